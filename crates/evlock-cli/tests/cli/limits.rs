//! Input past each limit of `docs/reference/limits.md`, given to a process that cannot hold it all.

use crate::{mcp::session, workspace::Workspace};

/// 1 GiB of data, against files of 8 GiB. A worker's stack counts 256 MiB towards it, so there is
/// one worker, and mimalloc is kept from reserving the rest at once.
const PRELUDE: &str = r#"
evlock() { RAYON_NUM_THREADS=1 MIMALLOC_ARENA_RESERVE=32MiB timeout 300 prlimit --data=1073741824 "$EVLOCK" "$@"; }
huge() { mkdir -p "$(dirname "$1")"; rm -f "$1"; truncate -s 8G "$1"; }
py() { /usr/bin/python3 -c "import gzip, json, zipfile
flow = dict(timestamp='2026-01-01T00:00:00.000000+0000', event_type='flow', src_ip='192.0.2.1', dest_ip='192.0.2.2', proto='TCP')
$1"; }
repeat() { yes -- "$2" | head -n "$1" | tr -d '\n'; }
"#;

const REPORT: &str = "# Crash\n\n```sh\npython3 calc.py\n```\n\nIt raises ZeroDivisionError.\n";

/// Each row is a script, its exit code, and what it must say.
fn hold(rows: &[(&str, i32, &str)]) {
    let failed = |&(script, code, message): &(&str, i32, &str)| {
        let workspace = Workspace::with(&[
            ("t/calc.py", "1 / 0\n"),
            ("c/keys.txt", "Keys are rotated.\n"),
            ("f.json", r#"[{"id": "F", "title": "Crash", "location": "calc.py:1"}]"#),
            ("report.md", REPORT),
        ]);
        let ran = workspace.shell(&format!("{PRELUDE}{script}"));
        let said = ran.stderr + &ran.stdout;
        (ran.code != code || !said.contains(message))
            .then(|| format!("{script}\nwanted {code} and {message:?}, got {}: {said:.1500}", ran.code))
    };
    let failures: Vec<_> = rows.iter().filter_map(failed).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
#[rustfmt::skip]
fn a_huge_file_is_refused_by_every_option_that_reads_one_whole() {
    hold(&[
        (r#"huge findings/x.md; evlock validate findings/x.md"#, 1, "limit of 1 MiB"),
        (r#"huge x; evlock check x"#, 3, "the input size budget"),
        (r#"huge .evlock/config.toml; evlock check f.json"#, 2, "limit of 1 MiB"),
        (r#"huge x; evlock check f.json --policy x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock check f.json --repo t --models x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock check f.json --repo t --review x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock check f.json --dismissals x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock case rules --rules x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock case run c --mapping x"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock case run c --claims x"#, 3, "the input size budget"),
        (r#"yes -- '- a' | head -c 40M >x; evlock case run c --claims x"#, 2, "limit of 32 MiB for YAML"),
        (r#"evlock check f.json --out b; huge b/withheld.json; evlock bundle verify b"#, 1, "limit of 256 MiB"),
        (r#"huge c/x; evlock ask keys --corpus c"#, 2, "limit of 268435456"),
        (r#"huge x; evlock ask --corpus c --spec x"#, 3, "the input size budget"),
        (r#"huge x; evlock ask --corpus c --answer x"#, 3, "the input size budget"),
        (r#"huge x; evlock triage x --repo t"#, 2, "limit of 32 MiB"),
        (r#"huge x; evlock triage report.md --repo t --attach x"#, 2, "limit of 64 MiB"),
        (r#"huge x; evlock triage report.md --repo t --recipe x"#, 2, "limit of 4 MiB"),
        (r#"huge t/.evlock/policy.yml; evlock triage report.md --repo t"#, 2, "limit of 4 MiB"),
        (r#"huge x; evlock mcp --root t --replay x"#, 2, "limit of 32 MiB"),
    ]);
}

#[test]
#[rustfmt::skip]
fn structure_and_findings_past_a_limit_are_refused_or_marked() {
    hold(&[
        (r#"(printf 'a: '; repeat 33 '['; repeat 33 ']') >x; evlock check f.json --policy x"#, 2, "limit of 32 levels"),
        (r#"repeat 1000000 '[' >x; evlock check f.json --dismissals x"#, 2, "limit of 128 levels"),
        (r#"(echo "a: &a [$(repeat 1000 x,)]"; echo "b: [$(repeat 21 '*a,')]") >x; evlock check f.json --policy x"#, 2, "limit of 20,000"),
        (r#"mkdir findings; printf -- '---\nevidence_pointer: evidence/%s\n---\n' "$(repeat 1024 a)" >findings/x.md; evlock validate findings/x.md"#, 1, "1024 characters"),
        (r#"py 'print(json.dumps([{"id": "i" * 300, "title": "t" * 3000}]))' >x; evlock check x --format json |
            py 'claim = json.load(open(0))["claims"][0]; print(len(claim["id"]), len(claim["statement"]), claim["statement"][-1])'"#, 0, "201 2001 …"),
        (r#"mkdir evidence; repeat 1001 'needle ' >evidence/a
            printf -- '---\nevidence_manifest: [{path: evidence/a, quote: needle}]\n---\n' >x.md; evlock check x.md --format json"#, 0, "at least 1000"),
        (r#"yes '{"id": "a"}' | head -n 500001 >x; evlock check x"#, 2, "limit of 500000 findings"),
        (r#"(printf '{"runs": [{"results": ['; repeat 500000 '{},'; echo '{}]}]}') >x; evlock check x"#, 2, "limit of 500000 findings"),
        (r#"py 'print(json.dumps([{"id": "a"}, {"id": "b", "title": "t" * 2**24}]))' >x; evlock check x --fail-on supported"#, 3, "limit of 16 MiB"),
        (r#"py 'print(json.dumps({"runs": [{"tool": "t" * 2**24}]}))' >x; evlock check x"#, 2, "tool: it is larger than the limit of 16 MiB"),
        (r#"mkdir -p "d/$(repeat 130 a/)"; evlock check d"#, 2, "limit of 128 levels"),
        (r#"cd t; truncate -s 65M calc.py; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a
            cd ..; evlock check f.json --repo t --ref HEAD"#, 0, "64 megabyte limit"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_question_or_an_answer_past_a_limit_is_refused() {
    hold(&[
        (r#"evlock ask keys --corpus c --top-k 101"#, 2, "from 1 to 100"),
        (r#"echo 'chunk_bytes: 100001' >x; evlock ask --corpus c --spec x"#, 2, "from 100 to 100,000"),
        (r#"evlock ask "$(repeat 4097 a)" --corpus c"#, 2, "4,096 bytes"),
        (r#"echo "questions: [$(repeat 10001 a,)]" >x; evlock ask --corpus c --spec x"#, 2, "limit of 10,000 questions"),
        (r#"py 'print(json.dumps({"doc_id": "a" * 1025, "text": "a"}))' >x.jsonl; evlock ask keys --corpus x.jsonl"#, 2, "1,024 bytes"),
        (r#"py 'print("[" + "0," * 9000000 + "0]")' >x; evlock ask --corpus c --answer x"#, 2, "limit of 100000 claims"),
        (r#"py 'print("- a\n" * 100001)' >x; evlock ask --corpus c --answer x"#, 2, "limit of 100000 claims"),
        (r#"py 'print(json.dumps([{"statement": "a", "citations": [{"doc_id": "a"}] * 101}]))' >x; evlock ask --corpus c --answer x"#, 0, "limit of 100 citations"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_report_or_an_attachment_past_a_limit_is_not_run() {
    hold(&[
        (r#"repeat 300000 word >>report.md; evlock triage report.md --repo t"#, 2, "limit of 1 MiB"),
        (r#"printf '```yaml\nrrs: 0.1\nsteps: [%s]\nexpect: {oracle: crash}\n```\n' "$(repeat 101 '{run: ls},')" >x.md; evlock triage x.md --repo t"#, 0, "100 steps"),
        (r#"py 'print("```sh\npython3 calc.py\n```\n" * 201)' >>report.md; evlock triage report.md --repo t"#, 0, "limit of 200"),
        (r#"py 'print("```sh\npython3 calc.py " + "a" * 131072 + "\n```\nZeroDivisionError")' >x.md; evlock triage x.md --repo t"#, 0, "128 KiB"),
        (r#"for n in $(seq 40); do truncate -s 60M x$n; done; evlock triage report.md --repo t $(seq -f '--attach x%g' 40)"#, 2, "limit of 256 MiB"),
        (r#"py 'open("x.gz", "wb").write(gzip.compress(bytes(1 << 20)) * 100)'; evlock triage report.md --repo t --attach x.gz"#, 0, "limit of 16 MiB"),
        (r#"py 'open("x.gz", "wb").write(gzip.compress(bytes(1 << 20)) * 8192)'; evlock triage report.md --repo t --attach x.gz"#, 0, "limit of 256 MiB"),
        (r#"py 'with zipfile.ZipFile("x.zip", "w") as z: [z.writestr(str(n), "") for n in range(10001)]'
            evlock triage report.md --repo t --attach x.zip"#, 0, "over 10000 entries"),
        (r#"echo a | gzip | gzip | gzip | gzip | gzip >x.gz; evlock triage report.md --repo t --attach x.gz"#, 0, "more than 4 deep"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_bundle_or_a_key_past_a_limit_is_refused() {
    hold(&[
        (r#"evlock check f.json --out b; huge b/manifest.json; evlock bundle verify b"#, 1, "limit of 256 MiB"),
        (r#"evlock check f.json --out b; huge b/manifest.json.sig; evlock bundle verify b"#, 1, "limit of 1 MiB"),
        (r#"evlock check f.json --out b; huge b/plan.json; chmod u+w b/manifest.json
            py 'm = json.load(open("b/manifest.json")); [f.update(size=8 << 30) for f in m["files"] if f["path"] == "plan.json"]; json.dump(m, open("b/manifest.json", "w"))'
            evlock bundle verify b"#, 1, "limit of 2 GiB"),
        (r#"evlock check f.json --out b; huge x; evlock bundle verify b --allowed-signers x"#, 2, "limit of 4 MiB"),
        (r#"evlock check f.json --out b; huge x; evlock bundle sign b --key x"#, 2, "limit of 4 MiB"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_case_past_a_limit_says_what_it_left_out() {
    hold(&[
        (r#"py 'print(json.dumps([0] * 100001))' >x; evlock case run c --claims x"#, 2, "limit of 100000 claims"),
        (r#"py 'print(json.dumps([{"type": "executed", "name": "a", "evidence": [str(n) for n in range(1001)]}]))' >x
            evlock case run c --claims x"#, 0, "limit of 1000 records"),
        (r#"py 'open("c/x.gz", "wb").write(gzip.compress(b"a" * (1 << 20), 9) * 100)'; evlock case run c"#, 0, "limit of 500 times"),
        (r#"py 'with zipfile.ZipFile("c/x.zip", "w") as z: [z.writestr(str(n), "") for n in range(20001)]'; evlock case run c --format json"#, 0, "20000"),
        (r#"py 'print((json.dumps(flow) + "\n") * 3 + json.dumps(flow | {"a": "a" * (5 << 20)}))' >c/x.jsonl; evlock case run c"#, 0, "4 MiB"),
        (r#"py 'print(json.dumps([flow] * 60 + [flow | {"a": ["a" * 1000] * 34000}], indent=1))' >c/x.json; evlock case run c"#, 0, "32 MiB"),
        (r#"py 'print("From: a@example.com\nTo: b@example.com\nSubject: a\nMIME-Version: 1.0\n\n" + "a" * 300000)' >c/x.eml; truncate -s 129M c/x.eml
            evlock case run c --evidence reference"#, 0, "128 MiB"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_agent_is_refused_or_given_a_part() {
    let call = |tool: &str, arguments: &str| {
        let request = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {{"name": "{tool}", "arguments": {arguments}}}}}"#);
        session("evlock", &format!("py 'print(json.dumps({request}))'"))
    };
    hold(&[
        (&call("read_span", r#"{"path": "a" * (17 << 20)}"#), 0, "-32600"),
        (&format!("repeat 20000 a >x; {}", call("read_span", r#"{"path": "x", "start": 0, "end": 20000}"#)), 0, "16384"),
    ]);
}
