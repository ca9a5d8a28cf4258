use evlock_artifacts::Field::*;
use evlock_core::Digest;

use crate::{found, utf16};

const HOP: &str = "Received: from out.evil.example (out.evil.example [203.0.113.9]) by mx.corp.example;\n \
    Fri, 1 Mar 2024 10:00:00 +0000\n";
const ENVELOPE: &str = "From: Bank <a@evil.example>\nTo: b@corp.example\nSubject: Pay\n";

pub fn message() -> String {
    format!(
        "Authentication-Results: mx.corp.example; spf=fail (dmarc=pass); dkim=none\n{HOP}{ENVELOPE}\
        Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n\
        <a href=\"https://evil.example/?a&amp;b\">https://bank.example</a>\n--b\n\
        Content-Type: text/plain; charset=iso-8859-1\nContent-Disposition: attachment; filename=a.js\n\
        Content-Transfer-Encoding: base64\n\n6Q==\n--b--\n"
    )
}

#[test]
fn a_mail_has_its_links_and_the_hash_of_what_it_carries() {
    let found = found(message());
    assert_eq!(
        found.show(&[Outcome, Sender, Url, Name, Sha256]),
        [
            "mail|auth_failed|a@evil.example|https://evil.example/?a&b||".into(),
            format!("attachment|auth_failed|a@evil.example||a.js|{}", Digest::of([0xe9]).short(64))
        ]
    );
    assert_eq!(found.time(1), "2024-03-01T10:00:00Z");
}

#[test]
fn only_the_receiving_servers_result_counts() {
    let result = |words| format!("Authentication-Results: mx.corp.example; {words}\n");
    let (fail, pass) = (result("dmarc=fail"), result("dmarc=pass"));
    for (headers, outcome) in [
        (format!("{pass}{HOP}{fail}"), "auth_passed"),
        (format!("{HOP}{fail}"), "auth_failed"),
        (format!("{HOP}{pass}"), ""),
        (format!("{HOP}Received: from a by out.evil.example; x\n{fail}"), ""),
        (format!("{HOP}Authentication-Results: other.example; dmarc=fail\n"), "auth_failed"),
        (format!("{HOP}Authentication-Results: spf=fail\n"), "auth_failed"),
        (format!("{HOP}Authentication-Results: spf=fail\n{pass}"), ""),
        (format!("{HOP}{HOP}Authentication-Results: spf=fail\n"), ""),
        (format!("Received-SPF: Pass\n{HOP}Authentication-Results: spf=fail\n"), "auth_passed"),
        (format!("Received-SPF: Fail (no)\n{HOP}{pass}"), "auth_failed"),
        (format!("{}{HOP}", result("spf=fail; dkim=pass")), ""),
    ] {
        assert_eq!(
            found(format!("{headers}{ENVELOPE}")).show(&[Outcome]),
            [format!("mail|{outcome}")],
            "{headers}"
        );
    }
}

#[test]
fn bare_headers_name_their_attachments() {
    let (a, b) = ("a".repeat(64), "b".repeat(64));
    let (name, hash) = ("X-Attachment-Name", "X-Attachment-SHA256");
    let paired =
        format!("Evidence-ID: M-1\n{ENVELOPE}{name}: a.zip\n{hash}: {a}\n{name}: b.zip\n{hash}: {b}");
    let expected = ["mail|M-1||".into(), format!("attachment||a.zip|{a}"), format!("attachment||b.zip|{b}")];
    assert_eq!(found(&paired).show(&[Alias, Name, Sha256]), expected);
    assert_eq!(found(utf16(&format!("\u{feff}{paired}"))).show(&[Alias, Name, Sha256]), expected);
    let apart = found(format!("{ENVELOPE}{name}: a.zip\n{name}: b.zip\n{hash}: {a}\n{hash}: {b}\n"));
    assert!(apart.records.iter().all(|file| file.get(Name).is_none() || file.get(Sha256).is_none()));
}

#[test]
fn an_mbox_parts_at_postmarks_only() {
    let one = format!(
        "From a@evil.example Fri Mar  1 10:00:00 2024\n{ENVELOPE}\nFrom now on, see http://a.example/.\n\n"
    );
    assert_eq!(found(one.repeat(2)).show(&[Url]), ["mail|http://a.example/"; 2]);
}

#[test]
fn a_safe_link_also_gives_the_link_that_it_wraps() {
    let wrap = |link: &str| {
        let escaped = percent_encoding::utf8_percent_encode(link, percent_encoding::NON_ALPHANUMERIC);
        format!("https://eur01.safelinks.protection.outlook.com/?url={escaped}&data=05%7C01&reserved=0")
    };
    let links = |link: &str| {
        let body = format!("Content-Type: text/html\n\n<a href=\"{}\">Pay</a>", link.replace('&', "&amp;"));
        found(format!("{ENVELOPE}{body}")).records[0].all(Url).map(String::from).collect::<Vec<_>>()
    };
    let link = "https://evil.example/a?b=1&c=%20";
    let nested: Vec<_> =
        std::iter::successors(Some(link.to_owned()), |link| Some(wrap(link))).take(6).collect();
    assert_eq!(links(&nested[1]), [&nested[1], link]);
    assert_eq!(links(&nested[4]).last().unwrap(), link);
    assert_eq!(links(&nested[5]).last(), Some(&nested[1]));
    for other in [wrap(link).replace("outlook.com", "outlook.com.a.example"), wrap("no link")] {
        assert_eq!(links(&other), [other]);
    }
}
