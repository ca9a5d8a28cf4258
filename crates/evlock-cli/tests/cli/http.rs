//! The HTTP API, against the real server on loopback.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::workspace::{EVLOCK, Workspace, bytes_read, each, project_file};

const TOKEN: &str = "tok-5ecret-5ecret";

struct Server {
    child: Child,
    address: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

struct Reply {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(status >= 400, self.head.contains("application/problem+json"));
        self
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Server {
    fn start(workspace: &Workspace, flags: &str, variables: &[(&str, &str)]) -> Self {
        let log = File::options().append(true).create(true).open(workspace.path(".log")).unwrap();
        let mut command = workspace.command(EVLOCK);
        command.args(["serve", "--root", ".", "--listen", "127.0.0.1:0"]).args(flags.split_whitespace());
        let mut child =
            command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, address: line.rsplit('/').next().unwrap().into() }
    }

    fn connect(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    fn raw(&self, request: &str) -> Reply {
        let mut bytes = Vec::new();
        self.connect(request).read_to_end(&mut bytes).unwrap();
        let split = bytes.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&bytes[..split]).to_lowercase();
        Reply { status: head[9..12].parse().unwrap(), head, body: bytes[split + 4..].into() }
    }

    /// In HTTP/1.0, so that a streamed answer needs no decoding.
    fn request(&self, route: &str, headers: &str, body: &str) -> String {
        let host = if headers.contains("Host:") { "" } else { "Host: localhost\r\n" };
        format!("{route} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}", body.len())
    }

    fn send(&self, route: &str, headers: &str, body: &str) -> Reply {
        self.raw(&self.request(route, headers, body))
    }

    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), "", "")
    }

    /// Gives the run's route.
    fn run(&self, request: Value) -> String {
        format!(
            "/v1/runs/{}",
            self.send("POST /v1/runs", "", &request.to_string()).is(201).json()["run_id"].as_str().unwrap()
        )
    }
}

fn examples() -> Workspace {
    let workspace = Workspace::empty();
    workspace
        .shell(&format!("cp -r '{0}'/phishing/* '{0}'/shop/* .", project_file("examples").display()))
        .exits(0);
    workspace
}

#[test]
fn the_command_line_http_and_the_library_give_one_verdict() {
    let workspace = examples();
    let server = Server::start(&workspace, "", &[]);
    let mut check = evlock::CheckOptions::new([workspace.path("findings"), workspace.path("scans")]);
    (check.root, check.repo, check.run.out) =
        (workspace.path(""), Some(workspace.path("")), Some(workspace.path(".one")));
    let mut case = evlock::case::CaseOptions::new(workspace.path("case"));
    (case.cache, case.run.out) = (Some(workspace.path(".cache")), Some(workspace.path(".two")));
    let mut ask = evlock::AskOptions::new(workspace.path("findings"));
    (ask.question, ask.run.out) = (Some("session".into()), Some(workspace.path(".three")));
    for (request, words, run) in [
        (
            json!({ "kind": "check", "inputs": ["findings", "./scans/"], "repo": "." }),
            "check findings scans --repo .",
            evlock::check(&check),
        ),
        (json!({ "kind": "case", "case": "case" }), "case run case", evlock::case::run(&case)),
        (
            json!({ "kind": "ask", "corpus": "findings", "question": "session" }),
            "ask session --corpus findings",
            evlock::ask(&ask),
        ),
    ] {
        let by_http = server.get(&server.run(request)).is(200).text();
        assert_eq!(workspace.run(&format!("{words} --format json")).exits(0).stdout, by_http);
        assert_eq!(run.unwrap().json(), by_http);
    }
}

#[test]
fn a_run_is_read_paged_packed_and_verified() {
    let workspace = examples();
    let server = Server::start(&workspace, "", &[]);
    let run = server.run(json!({ "kind": "case", "case": "case" }));
    let page = server.get(&format!("{run}/claims?offset=3&limit=2")).is(200).json();
    assert_eq!(
        (each(&page["items"], "id"), &page["total"], &page["next_offset"]),
        (vec!["downloaded-1", "executed-1"], &json!(8), &json!(5))
    );
    assert_eq!(server.get(&format!("{run}/trace?limit=1")).is(200).json()["items"][0]["event"], "started");
    assert_eq!(server.get(&format!("{run}/manifest")).is(200).json()["kind"], "case");
    assert!(server.get(&format!("{run}/report")).is(200).text().contains("executed-1"));
    workspace.write("got.zip", server.get(&format!("{run}/bundle")).is(200).body);
    workspace.run("bundle verify got.zip").exits(0);
    workspace.write(&format!("{}/verdict.md", run.replace("/v1/runs", ".evlock/bundles")), "edited");
    for route in ["verify", "replay"] {
        assert_eq!(server.send(&format!("POST {run}/{route}"), "", "").is(200).json()["result"], "broken");
    }
    server.get(&format!("{run}/bundle")).is(409);
    assert_eq!(
        server.send("POST /v1/validate", "", r#"{"document": "findings/none.md"}"#).is(200).json()["valid"],
        false
    );
}

#[test]
fn each_limit_on_a_request_holds() {
    let workspace = Workspace::sample();
    let server = Server::start(&workspace, "--client-timeout 300ms --max-disk 100", &[]);
    let padded = |size: usize| format!("{:size$}", r#"{"document": "findings/one.md"}"#);
    server.send("POST /v1/validate", "", &padded(8192)).is(200);
    server.send("POST /v1/validate", "", &padded(8193)).is(413);
    let head = "POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n";
    // The last chunk never comes, so the answer shows that the body was counted as it arrived.
    server
        .raw(&format!(
            "{head}Transfer-Encoding: chunked\r\n\r\n{}",
            format!("1000\r\n{}\r\n", padded(4096)).repeat(3)
        ))
        .is(413);
    server.raw(&format!("{head}Content-Length: 10\r\n\r\n{{")).is(408);
    assert!(server.connect(head).read_to_end(&mut Vec::new()).is_ok(), "a stalled head is dropped");
    for media_type in ["application/xml", "TEXT/XML; charset=utf-8", "application/soap+xml"] {
        server.send("POST /v1/runs", &format!("Content-Type: {media_type}\r\n"), "{}").is(415);
    }
    server.get("/v1/runs?offset=1000000&limit=100").is(200);
    for query in ["offset=1000001", "limit=101", "limit=0", "offset=-1", "limit=1&limit=2"] {
        server.get(&format!("/v1/runs?{query}")).is(422);
    }
    server.send("POST /v1/runs", "", "{").is(400);
    server.send("POST /v1/runs", "", r#"{"kind": "triage"}"#).is(422);
    assert!(
        server
            .send("POST /v1/runs", "", r#"{"kind": "check", "inputs": ["findings"]}"#)
            .is(422)
            .text()
            .contains("disk budget")
    );
    server.get("/v1/runs/..%2f..").is(404);
    assert!(server.send("DELETE /v1/runs", "", "").is(405).head.contains("allow:"));
    server.send("PUT /v1/inputs/a", "", "").is(403);
    for header in ["Host: rebound.example\r\n", "Origin: http://page.example\r\n", "Origin: null\r\n"] {
        server.send("GET /v1/runs", header, "").is(403);
    }
    workspace.run("serve --root . --listen 0.0.0.0:0").exits(2).says("only a loopback");
}

#[test]
fn an_item_over_two_mebibytes_points_to_the_paged_route() {
    let findings = vec![json!({ "title": "x".repeat(1900), "location": "a.py:1" }); 1000];
    let workspace = Workspace::with(&[("many.json", &json!(findings).to_string())]);
    let server = Server::start(&workspace, "", &[]);
    let run = server.run(json!({ "kind": "check", "inputs": ["many.json"] }));
    assert!(server.get(&run).is(413).text().contains("/claims"));
    assert_eq!(
        server.get(&format!("{run}/claims?offset=990")).is(200).json()["items"].as_array().unwrap().len(),
        10
    );
}

#[test]
fn paths_stay_under_the_root_and_errors_tell_nothing_of_it() {
    let (workspace, outside) =
        (Workspace::with(&[("c/a", ""), ("p.yml", "never_fail: private words")]), Workspace::sample());
    workspace.link("link", outside.path(""));
    let server = Server::start(&workspace, "", &[]);
    let relative =
        format!("../{}/findings", outside.path("x").parent().unwrap().file_name().unwrap().to_str().unwrap());
    let mut requests = vec![
        json!({ "kind": "case", "case": "c", "policy": "p.yml" }),
        json!({ "kind": "case", "case": "c", "claims": "p.yml" }),
    ];
    for path in [outside.path("findings").to_str().unwrap(), "link", "link/findings", &relative, "-", ""] {
        requests.extend([
            json!({ "kind": "check", "inputs": [path] }),
            json!({ "kind": "case", "case": path }),
            json!({ "kind": "ask", "corpus": path, "question": "a" }),
        ]);
    }
    for request in requests {
        let told = server.send("POST /v1/runs", "", &request.to_string()).is(422).text();
        assert!(
            !told.contains("private") && !told.contains(std::env::temp_dir().to_str().unwrap()),
            "{told}"
        );
    }
}

#[test]
fn the_token_is_needed_and_is_written_nowhere() {
    let workspace = examples();
    let server = Server::start(&workspace, "", &[("EVLOCK_API_TOKEN", TOKEN)]);
    let (header, bearer) = (
        format!("x-api-token: {TOKEN}\r\n"),
        format!("Authorization: bearer {TOKEN}\r\nHost: other.example\r\n"),
    );
    server.get("/health").is(200);
    let replies = [
        server.get(&format!("/v1/runs?token={TOKEN}")).is(401),
        server.send("GET /v1/none", &format!("x-api-token: {TOKEN}x\r\n"), "").is(401),
        server.send("POST /v1/runs", &header, r#"{"kind": "case", "case": "case"}"#).is(201),
        server.send("GET /v1/runs", &bearer, "").is(200),
        server.send(&format!("GET /v1/runs/{TOKEN}"), &header, "").is(404),
        server.send("POST /v1/runs", &header, &json!({ "kind": TOKEN }).to_string()).is(422),
        server.send("POST /v1/runs", &header, &json!({ "kind": "case", "case": TOKEN }).to_string()).is(422),
    ];
    assert!(replies.iter().all(|reply| !reply.text().contains(TOKEN) && !reply.head.contains(TOKEN)));
    assert!(workspace.read(".log").contains("GET /v1/runs 401"));
    workspace.shell(&format!("grep -r {TOKEN} .")).exits(1);
}

#[test]
fn made_up_tokens_share_one_bucket() {
    let workspace = Workspace::empty();
    let server =
        Server::start(&workspace, "", &[("EVLOCK_API_TOKEN", TOKEN), ("EVLOCK_API_RATE_LIMIT", "2")]);
    let with = |token: &str| server.send("GET /v1/runs", &format!("x-api-token: {token}\r\n"), "");
    assert_eq!(["a", "b", "c", TOKEN, TOKEN].map(|token| with(token).status), [401, 401, 429, 200, 200]);
    assert!(with(TOKEN).is(429).head.contains("retry-after: "));
    server.get("/health").is(200);
}

#[test]
fn an_upload_is_bounded_and_overwrites_nothing() {
    let workspace = Workspace::empty();
    let server = Server::start(&workspace, "--max-upload 10", &[]);
    let put = |name: &str, body| server.send(&format!("PUT /v1/inputs/{name}"), "", body).status;
    assert_eq!(
        [put("a.txt", "kettle"), put("a.txt", "kettle"), put("a.txt", "other"), put("b", "eleven bytes")],
        [201, 200, 409, 413]
    );
    assert_eq!([put("..%2fa", ""), put(".git", "")], [422; 2]);
    assert_eq!(workspace.shell("ls -A inputs").stdout, "a.txt\n");
    server.run(json!({ "kind": "ask", "corpus": "inputs", "question": "kettle" }));
}

#[test]
fn an_error_has_a_code_for_its_cause() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    let workspace = Workspace::with(&[("case/a.csv", ""), ("deep.json", &deep), ("odd.yml", "claims: 7")]);
    let server = Server::start(&workspace, "", &[]);
    for (request, code) in [
        (json!({ "kind": "case", "case": "gone" }), "not_found"),
        (json!({ "kind": "case", "case": "../case" }), "not_allowed"),
        (json!({ "kind": "case", "case": "case", "claims": "deep.json" }), "over_limit"),
        (json!({ "kind": "case", "case": "case", "claims": "odd.yml" }), "invalid"),
        (json!({ "kind": "case", "case": "case", "timezone": "Mars" }), "usage"),
        (json!({ "kind": "check", "inputs": ["odd.yml"] }), "unsupported"),
    ] {
        assert_eq!(
            server.send("POST /v1/runs", "", &request.to_string()).is(422).json()["code"],
            code,
            "{request}"
        );
    }
}

#[test]
fn runs_are_bounded_and_outlast_a_kill() {
    let workspace = Workspace::with(&[("c/a.txt", &"A kettle boils.\n".repeat(20_000))]);
    let server = Server::start(&workspace, "--max-runs 1", &[]);
    let asking =
        |number| json!({ "kind": "ask", "corpus": "c", "question": format!("kettle{}", "?".repeat(number)) });
    server.run(asking(0));
    let mut waiting: Vec<_> = (1..120)
        .map(|number| server.connect(&server.request("POST /v1/runs", "", &asking(number).to_string())))
        .collect();
    server.get("/health").is(200);
    let mut last = String::new();
    waiting.last_mut().unwrap().read_to_string(&mut last).unwrap();
    assert!(last.contains(" 429 "), "{last}");
    waiting[0].read_to_end(&mut Vec::new()).unwrap();
    drop(server);

    let server = Server::start(&workspace, "", &[]);
    let listed = server.get("/v1/runs?limit=100").is(200).json();
    assert!(listed["total"].as_u64().is_some_and(|total| (2..65).contains(&total)));
    for id in each(&listed["items"], "run_id") {
        assert_eq!(
            server.send(&format!("POST /v1/runs/{id}/verify"), "", "").is(200).json()["result"],
            "verified"
        );
    }
}

#[test]
fn schemathesis_finds_no_server_error_and_no_undocumented_answer() {
    let workspace = examples();
    let server = Server::start(&workspace, "--max-upload 1KiB", &[]);
    let run = server.run(json!({ "kind": "check", "inputs": ["findings", "scans"], "repo": "." }));
    let checks =
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let words = format!(
        "-m schemathesis.cli run http://{}/openapi.json --checks {checks} --max-examples 15 --seed 6 --phases coverage,fuzzing --request-timeout 120",
        server.address
    );
    workspace.python(words.split(' ')).exits(0);
    workspace
        .write("schemathesis.toml", format!("[parameters]\nid = \"{}\"\n", run.rsplit('/').next().unwrap()));
    workspace
        .python(
            words
                .replace("coverage,fuzzing", "fuzzing --include-path-regex id")
                .replace("--max-examples 15", "--max-examples 2")
                .split(' '),
        )
        .exits(0);
}

#[test]
fn a_page_reads_its_own_bytes_and_follows_a_change_of_the_file() {
    let finding = |n| json!({ "finding_id": format!("F{n}"), "location": "a.py:1", "evidence": "é \"], {" });
    let workspace = Workspace::with(&[
        ("f.json", &json!(Vec::from_iter((0..1000).map(finding))).to_string()),
        ("a.py", "x = 1\n"),
    ]);
    let server = Server::start(&workspace, "", &[]);
    let run = server.run(json!({ "kind": "check", "inputs": ["f.json"], "repo": "." }));
    let path = run.replace("/v1/runs", ".evlock/bundles") + "/verdict.json";
    let (stored, before) = (workspace.json(&path), bytes_read(&server.child));
    let page = |offset: usize| server.get(&format!("{run}/claims?offset={offset}&limit=25")).is(200).json();
    let pages = (0..1000).step_by(25).flat_map(|offset| page(offset)["items"].as_array().unwrap().clone());
    assert_eq!(Value::from_iter(pages), stored["claims"]);
    assert!(bytes_read(&server.child) - before < 5 * workspace.read(&path).len());

    workspace.edit(&path, |verdict| verdict["claims"] = json!([{ "id": "only" }]));
    assert_eq!(page(0), json!({ "items": [{ "id": "only" }], "total": 1, "next_offset": null }));
}

#[test]
fn what_a_killed_server_was_receiving_is_cleared_and_what_a_live_one_is_stays() {
    let workspace = Workspace::empty();
    let start = || Server::start(&workspace, "--max-upload 1MiB --client-timeout 10m", &[]);
    let first = start();
    let _upload =
        first.connect("PUT /v1/inputs/a.log HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nhalf");
    workspace.wait_for("grep -r half inputs");
    drop(start());
    workspace.shell("grep -r half inputs").exits(0);
    drop(first);
    drop(start());
    assert_eq!(workspace.shell("ls -A inputs").stdout, "");
}
