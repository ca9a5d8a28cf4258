//! Findings that rest on recorded exchanges and port scans.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each, project_file, utf16};

const SESSION: &str = "GET /admin HTTP/1.1\r\nHost: shop.example\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n\
    GET /login HTTP/1.1\r\nHost: shop.example\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 42\r\nX-Frame-Options: DENY\r\n\r\n\
    HTTP/1.1 500 Oops\r\nX-Inside: the body\r\n\r\n!\
    GET /me HTTP/1.1\r\nHost: shop.example\r\nCookie: sid=4f1d22c09be7a1c3\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\nann";

/// Each line is a status and the rest of a manifest entry.
#[track_caller]
fn hold(recording: impl AsRef<[u8]>, entries: &str) {
    let workspace = Workspace::empty();
    workspace.write("evidence/a", recording);
    let lines = Vec::from_iter(entries.lines().map(|line| line.trim().split_once(' ').unwrap()));
    for (number, (_, entry)) in lines.iter().enumerate() {
        workspace.write(
            &format!("findings/{number:02}.md"),
            format!("---\nevidence_manifest: [{{ path: evidence/a, {entry} }}]\n---\n"),
        );
    }
    let verdict = workspace.check("findings");
    assert_eq!(verdict["claims"].as_array().unwrap().len(), lines.len());
    for (claim, (status, entry)) in verdict["claims"].as_array().unwrap().iter().zip(lines) {
        assert_eq!(claim["status"], status, "{entry}: {}", claim["reason"]);
    }
}

#[test]
fn what_curl_and_chromium_recorded_decides_each_kind_of_fact() {
    let script = project_file("bench/exchanges.py");
    let run = format!(
        "import os, runpy, sys; os.environ['EVLOCK'] = {:?}; sys.path[0] = {:?}; runpy.run_path({script:?}, run_name='__main__')",
        env!("CARGO_BIN_EXE_evlock"),
        project_file("bench")
    );
    Workspace::empty().python(["-Bc", &run]).exits(0).says("78 near: unsupported");
}

#[test]
fn facts_hold_of_one_exchange_however_the_file_was_saved() {
    let entries =
        "supported exchange: /login, facts: [{ type: status, status: 200 }, { type: no_credentials }]
        unsupported facts: [{ type: status, status: 302 }, { type: header, name: X-Frame-Options }]
        unsupported exchange: GET /me, facts: [{ type: status, status: 200 }, { type: no_credentials }]
        cited facts: [{ type: status, status: 200 }]
        unsupported exchange: POST /login, facts: [{ type: status, status: 200 }]
        unsupported exchange: 'https://other.example/login', facts: [{ type: status, status: 200 }]
        unsupported facts: [{ type: status, status: 500 }]
        unsupported facts: [{ type: stat, status: 200 }]
        cited exchange: 2, supports: It is open to all, facts: [{ type: status, status: 200 }]
        cited supports: /admin redirected to a page that answered HTTP 200
        unsupported supports: /admin answered HTTP 200
        unsupported supports: /me answered HTTP 200 without a cookie
        cited supports: /me should not be sent without `Cookie`
        cited supports: Die Antwort hat keinen `Referrer-Policy` Header
        unsupported supports: The response has the `Referrer-Policy` header";
    hold(SESSION, entries);
    hold(utf16(SESSION), entries);
}

#[test]
fn what_a_recording_may_have_left_out_is_not_absent() {
    let missing = "facts: [{ type: no_header, name: X-Frame-Options }]";
    hold("HTTP/2 200\nserver: a\n\n", &format!("supported {missing}"));
    for excerpt in
        ["HTTP/2 200\nserver: a\n", "HTTP/2 200\nserver: a\n[...]\n\nbody", "HTTP/2 304\nserver: a\n\n"]
    {
        hold(excerpt, &format!("cited {missing}"));
    }
    let request = json!({ "method": "GET", "url": "https://a.example/", "headers": [{ "name": "Host", "value": "a.example" }] });
    for (maker, status) in [("WebInspector", "cited"), ("Firefox", "supported")] {
        let har = json!({ "log": { "creator": { "name": maker }, "entries": [{ "request": request }] } });
        hold(har.to_string(), &format!("{status} facts: [{{ type: no_credentials }}]"));
    }
    hold("GET /?key=1 HTTP/1.1\nHost: a\n\n", "cited facts: [{ type: no_credentials }]");
    hold("GET / HTTP/1.1\nHost: a\nX-Tenant: 7\n\n", "cited facts: [{ type: no_credentials }]");
}

#[test]
fn a_port_is_open_and_its_service_known_only_as_nmap_found_them() {
    let entries = "supported facts: [{ type: port_open, port: 22, host: 192.0.2.1, service: ssh }]
        supported facts: [{ type: port_open, port: 3306 }]
        cited facts: [{ type: port_open, port: 3306, service: mysql }]
        unsupported facts: [{ type: port_open, port: 22, service: ftp }]
        unsupported facts: [{ type: port_open, port: 22, protocol: udp }]
        unsupported facts: [{ type: port_open, port: 22, host: 192.0.2.10 }]
        unsupported facts: [{ type: port_open, port: 23 }]";
    hold(
        "Nmap scan report for db.example (192.0.2.1)\nPORT STATE SERVICE VERSION\n22/tcp open ssh OpenSSH 9.2\n23/tcp filtered telnet\n3306/tcp open mysql?\n",
        entries,
    );
    let port = |number, state, name, method| {
        format!(
            r#"<port protocol="tcp" portid="{number}"><state state="{state}"/><service name="{name}" method="{method}"/></port>"#
        )
    };
    let ports = [
        port(22, "open", "ssh", "probed"),
        port(23, "filtered", "telnet", "table"),
        port(3306, "open", "mysql", "table"),
    ]
    .concat();
    hold(
        format!(
            r#"<!DOCTYPE nmaprun><nmaprun><host><address addr="192.0.2.1"/><ports>{ports}</ports></host></nmaprun>"#
        ),
        entries,
    );
}

#[test]
fn a_scanners_rule_is_held_to_its_own_exchange() {
    let head = |extra: &str| format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{extra}\r\n");
    let instance = |extra| json!({ "uri": "http://a.example/", "method": "GET", "request-header": "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n", "response-header": head(extra) });
    let alert = |instances: Value| json!({ "pluginid": "10020", "alert": "Missing Anti-clickjacking Header", "instances": instances });
    let alerts = [
        json!([instance("")]),
        json!([instance(""), instance("X-Frame-Options: DENY\r\n")]),
        json!([{ "uri": "http://a.example/" }]),
    ]
    .map(alert);
    let result = |extra| json!({ "template-id": "http-missing-security-headers", "matcher-name": "x-frame-options", "response": head(extra) });
    let workspace = Workspace::with(&[
        ("zap.json", &json!({ "@version": "2.16", "site": [{ "alerts": alerts }] }).to_string()),
        ("nuclei.jsonl", &format!("{}\n{}\n", result("X-Frame-Options: DENY\r\n"), result(""))),
    ]);
    let verdict = workspace.check("zap.json nuclei.jsonl");
    assert_eq!(
        each(&verdict["claims"], "status"),
        ["supported", "unsupported", "unverifiable", "unsupported", "supported"]
    );
}

#[test]
fn base64_is_pinned_as_stored_and_shown_decoded_without_its_secrets() {
    let workspace = Workspace::with(&[(
        "response",
        "HTTP/1.1 200 OK\r\nSet-Cookie: sid=4f1d22c09be7a1c3; Path=/\r\n\r\n<b>4f1d22c09be7a1c3</b>",
    )]);
    let encoded = workspace.shell("base64 -w0 response").stdout;
    workspace.write(
        "burp.xml",
        format!(
            r#"<issues burpVersion="1"><issue><name>Cookie without HttpOnly flag set</name>
            <issueDetailItems><issueDetailItem>sid</issueDetailItem></issueDetailItems>
            <requestresponse><response base64="true"><![CDATA[{encoded}]]></response></requestresponse></issue></issues>"#
        ),
    );
    workspace
        .run("check burp.xml --out b")
        .exits(0)
        .says("supported[")
        .says("Set-Cookie")
        .never_says("4f1d22");
    let pinned = workspace.cited(&workspace.json("b/verdict.json")["claims"][0]["supports"][0]);
    assert_eq!(pinned, encoded[20..76]);
    let page = workspace.read("b/report.html");
    assert!(
        page.contains("<mark>Set-Cookie: [masked]; Path=/</mark>")
            && !page.contains("4f1d22")
            && !page.contains(&pinned)
    );
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn a_pages_own_markup_is_no_reflection_and_a_misspelt_name_no_absence() {
    let page = "GET /?a=%22%3E&b=x9%22&c=%3Cscript%3E HTTP/1.1\nHost: a\n\nHTTP/1.1 200 OK\nContent-Type: text/html\n\
        Set-Cookie: a=1; HttpOnly\n\n<input value=\"x9\"><script></script>";
    hold(
        page,
        r#"cited facts: [{ type: reflected, probe: '">' }]
        cited facts: [{ type: reflected, probe: 'x9"' }]
        cited facts: [{ type: reflected, probe: <script> }]
        cited facts: [{ type: no_credentials }]
        unsupported facts: [{ type: no_header, name: 'Set-Cookie:' }]
        unsupported facts: [{ type: no_cookie_flag, cookie: a, flag: Http-Only }]
        unsupported supports: The `a` cookie lacks the `HttpOnly` flag"#,
    );
}
