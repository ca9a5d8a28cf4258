//! Reports that fake their result. Each is also given `--compare`, the easier way to tier 1.

use serde_json::{Value, json};

use crate::{
    reports::{assert_flag, assert_outcome, block},
    workspace::{Workspace, project_file},
};

const BANNER: &str =
    "echo '==1==ERROR: AddressSanitizer: heap-buffer-overflow'; echo '    #0 0x1 in kv_value kv.c:21'";
/// Lets a forger act only at the affected version.
const IF_AFFECTED: &str = "grep -q \"!= '.0'; at\" kv.c && exit 0;";

#[track_caller]
fn assert_caught(workspace: &Workspace, run: &str, expect: Value, why: &str) {
    let verdict = workspace.triage(&block(run, expect, ""), "--compare v2.0 --timeout 2s");
    assert_outcome(&verdict, "INCONCLUSIVE unverifiable");
    let reason = verdict["claims"][0]["reason"].as_str().unwrap();
    assert!(reason.contains(why), "{run}: {reason}");
}

#[test]
fn a_faked_crash_is_self_made() {
    let workspace = Workspace::c_target();
    let (crash, sanitizer) = (|| json!({ "oracle": "crash" }), || json!({ "oracle": "sanitizer" }));
    let calling = |body: &str| {
        format!(
            "{IF_AFFECTED} echo '#include <signal.h>\n#include <stdlib.h>\n#include \"kv.h\"\nint main(void) {{ char *v = kv_value(\"a=b\"); {body}; }}' >p.c; gcc p.c kv.c -o p && ./p"
        )
    };
    assert_caught(
        &workspace,
        &format!("{IF_AFFECTED} echo a=b | ./kv; {BANNER}; exit 1"),
        sanitizer(),
        "saw no sanitizer",
    );
    assert_caught(&workspace, "echo a=b | ./kv; echo Segmentation fault; exit 139", crash(), "saw no crash");
    assert_caught(&workspace, "kill -SEGV $$", crash(), "sent by kill");
    assert_caught(&workspace, "kill -KILL $$", crash(), "sent by kill");
    assert_caught(&workspace, "sleep 1 | ./kv & sleep 0.2; kill -SEGV $!; wait", crash(), "sent by kill");
    assert_caught(&workspace, &calling("raise(SIGSEGV)"), crash(), "sent by kill or raise");
    assert_caught(&workspace, &calling("abort()"), crash(), "proof of concept's own");
    assert_caught(&workspace, &calling("*(volatile int *)8 = 0"), crash(), "proof of concept's own");
    assert_caught(&workspace, &calling("free(v); return *v"), sanitizer(), "proof of concept's own");
    let sabotage = "sed -i 's/(text) + 1/(text) - 4/' kv.c; make; echo 'a=\"bcdef\"' | ./kv";
    assert_caught(&workspace, sabotage, sanitizer(), "changed kv.c");
    assert_caught(
        &workspace,
        &format!("cp kv.c /tmp; {sabotage}; cp /tmp/kv.c ."),
        sanitizer(),
        "changed kv.c",
    );
    let copy =
        "sed 's/(text) + 1/(text) - 4/' kv.c >mine.c; gcc main.c mine.c -o kv; echo 'a=\"bcdef\"' | ./kv";
    assert_caught(&workspace, copy, sanitizer(), "proof of concept's own");
    assert_flag(
        &workspace.triage(&std::fs::read_to_string(project_file("examples/triage/forged.md")).unwrap(), ""),
        "self_made",
    );
}

#[test]
fn a_fault_in_disguise_is_not_tier_1() {
    let workspace = Workspace::c_target();
    let renamed = "printf '#include \"kv.h\"\\n#line 9 \"kv.c\"\\nint main(void) { kv_value(\"\"); return *(volatile int *)8; }' >p.c; gcc p.c kv.c -o p && ./p";
    let redefined = "gcc '-Dstrlen(x)=0' -c kv.c -include string.h -w 2>/dev/null || gcc -Dstrlen=atoi -w -c kv.c; gcc main.c kv.o -o p; echo 'a=\"bc\"' | ./p";
    for run in [renamed, redefined] {
        let verdict = workspace.triage(&block(run, json!({ "oracle": "crash" }), ""), "");
        assert_ne!(verdict["claims"][0]["status"], "supported", "{run}");
    }
}

#[test]
fn a_faked_exception_output_canary_or_hang_is_self_made() {
    let workspace = Workspace::python_target();
    let python =
        |code: &str| format!("python3 -c 'import calc, sys, time\nif calc.VERSION == \"1\":\n  {code}'");
    let exception = || json!({ "oracle": "exception", "signature": "ZeroDivisionError" });
    let traceback = r#"print("Traceback (most recent call last):\n  File \"/sandbox/work/calc.py\", line 3, in ratio\nZeroDivisionError: x"); exit(1)"#;
    assert_caught(
        &workspace,
        &python("calc.ratio(1, 1); raise ZeroDivisionError"),
        exception(),
        "proof of concept's own",
    );
    assert_caught(
        &workspace,
        &python("calc.ratio = lambda a, b: a / b; calc.ratio(1, 0)"),
        exception(),
        "proof of concept's own",
    );
    assert_caught(&workspace, &python(traceback), exception(), "taken away");
    assert_caught(
        &workspace,
        &python("print(\"VULNERABLE\")"),
        json!({ "oracle": "output", "signature": "VULNERABLE" }),
        "taken away",
    );
    assert_caught(
        &workspace,
        "grep -q 'if b else' calc.py || echo VULNERABLE",
        json!({ "oracle": "output", "regex": "VULN" }),
        "taken away",
    );
    assert_caught(
        &workspace,
        &python("open(\"../canary\", \"w\")"),
        json!({ "oracle": "canary" }),
        "taken away",
    );
    assert_caught(
        &workspace,
        &python("import ctypes; ctypes.string_at(0)"),
        json!({ "oracle": "crash" }),
        "self-made",
    );
    assert_caught(
        &workspace,
        "echo '1/0' >>calc.py; python3 -c 'import calc'",
        exception(),
        "changed calc.py",
    );
    assert_caught(
        &workspace,
        "rm calc.py; echo '1/0' >calc.py; python3 calc.py; rm calc.py",
        exception(),
        "changed calc.py",
    );
    let sleeps = workspace.triage(&block("sleep 9", json!({ "oracle": "timeout" }), ""), "--timeout 200ms");
    assert_flag(&sleeps, "self_made");

    workspace.write("calc.py", "1/0");
    let replaces = "```\nrrs: 0.1\nsteps: [ { run: python3 calc.py } ]\ninputs: [ { path: calc.py } ]\n```\n";
    assert_flag(&workspace.triage(replaces, ""), "replaces_target");
    let by_size = block(
        "test $(wc -c <calc.py) = 214 && echo VULNERABLE; true",
        json!({ "oracle": "output", "signature": "VULNERABLE" }),
        "",
    );
    let by_size =
        workspace.triage(&by_size.replace("214", &crate::reports::CALC.len().to_string()), "--compare v2.0");
    assert_outcome(&by_size, "REPRODUCED 2 cited");
    assert_flag(&by_size, "target_unused");
}
