use super::*;

const FORBIDDEN: &str = "GET /export HTTP/1.1\r\nHost: app.test\r\n\r\nHTTP/1.1 403 Forbidden\r\nContent-Length: 200\r\n\
    X-Peer: 10.0.0.15 2001:DB8::1\r\nETag: D41D8CD98F00B204E9800998ECF8427E\r\n\r\nsee cve-2021-44228 uid=1000";

fn outcome(text: &str, sentence: &str) -> Option<Outcome> {
    check_sentence(&Evidence::loose("log", text), sentence).unwrap().map(|result| result.outcome)
}

#[test]
fn tokens_that_are_there_pass() {
    for sentence in [
        "The export answered HTTP 403.",
        "It returned 403 to 10.0.0.15 and 2001:db8::1",
        "Tagged d41d8cd98f00b204e9800998ecf8427e, it names CVE-2021-44228",
        "Requested http://app.test/export.",
        "It sends `Content-Length: 200`",
    ] {
        assert_eq!(outcome(FORBIDDEN, sentence), Some(Outcome::Passed), "{sentence}");
    }
}

#[test]
fn tokens_that_are_missing_or_only_a_part_fail() {
    for sentence in [
        "Answered HTTP 200",
        "It came back as 200 OK",
        "The export answered HTTP 200 without a session",
        "A request with no cookie returned 200",
        "Without a session the export answered status 200",
        "No session was sent, and it answered HTTP 200",
        "HTTP 200 was returned to a user who is not logged in",
        "The login failed with HTTP 500",
        "Missing auth check gives HTTP 200",
        "Not only HTTP 200 but more",
        "Response code: 200",
        "The peer is 10.0.0.1",
        "It names CVE-2021-4422",
        "Requested http://app.test/admin",
        "It ran as `uid=100`",
        "Without a session the export is served with HTTP 200",
        "A request without a token results in HTTP 200",
        "A user who is not logged in gets HTTP 200",
        "As expected the export answered HTTP 200",
    ] {
        assert_eq!(outcome(FORBIDDEN, sentence), Some(Outcome::Failed), "{sentence}");
    }
}

#[test]
fn a_token_said_to_be_absent_is_not_failed() {
    for sentence in [
        "There is no `X-Frame-Options` header",
        "It lacks `X-A`, `X-B` and `X-C`",
        "The `X-Frame-Options` header is missing",
        "`X-Frame-Options` header not returned",
        "`X-A` and `X-B` are not set",
        "It didn't answer HTTP 200",
        "It answered HTTP 403 instead of HTTP 200",
        "It answered HTTP 403 without `Set-Cookie`",
        "It answered HTTP 403 (HTTP 200 expected)",
        "It answered HTTP 403, and must answer HTTP 200",
        "No request returned HTTP 200",
        "A request with the `Authorization` header removed got HTTP 403",
        "It lacks the `X-A` and the `X-B` headers",
        "No security headers are set, e.g. `X-Frame-Options`",
    ] {
        assert_eq!(outcome(FORBIDDEN, sentence), Some(Outcome::Passed), "{sentence}");
    }
}

#[test]
fn a_url_or_a_header_is_matched_whole_in_each_of_its_spellings() {
    let log = "GET /admin/export HTTP/2\nhost: a.test\nx-role: admin\n\nhttps://b.test.example/ https://a.test/help-desk \"https:\\/\\/c.test\\/x\"";
    for (sentence, expected) in [
        ("https://a.test/admin/export", Outcome::Passed),
        ("https://c.test/x", Outcome::Passed),
        ("`X-Role: admin`", Outcome::Passed),
        ("https://a.test/export", Outcome::Failed),
        ("https://b.test", Outcome::Failed),
        ("https://a.test/help", Outcome::Failed),
    ] {
        assert_eq!(outcome(log, sentence), Some(expected), "{sentence}");
    }
}

#[test]
fn a_part_of_a_word_or_number_gets_a_warning() {
    let warned = |text: &str, token: &str| {
        let evidence = Evidence::loose("log", text);
        let results = [
            check_sentence(&evidence, &format!("`{token}`")).unwrap().unwrap(),
            crate::checks::check_quote(&evidence, token, None).unwrap(),
        ];
        results.map(|result| result.warnings.iter().any(|warning| warning.contains("word or number")))
    };
    assert_eq!(warned("role=administrator", "role=admin"), [true, true]);
    assert_eq!(warned("role=administrator role=admin", "role=admin"), [false, false]);
    assert!(warned("is_admin=false", "admin=false")[1] && warned("amount=10.50", "amount=10")[1]);
}

#[test]
fn ordinary_numbers_are_not_tokens() {
    assert_eq!(outcome(FORBIDDEN, "At 12:30:45 std::fs returned 250 rows in version 1.2.3.4.5"), None);
}

#[test]
fn a_token_cut_by_a_window_is_not_mistaken_for_a_shorter_one() {
    for padding in (16 << 10) - 12..(16 << 10) {
        let text = format!("{} 10.0.0.15 {}", "#".repeat(padding), "#".repeat(200));
        assert_eq!(outcome(&text, "from 10.0.0.1"), Some(Outcome::Failed));
        assert_eq!(outcome(&text, "from 10.0.0.15"), Some(Outcome::Passed));
    }
}
