//! The facts that a scanner's rule asserts. One rule number may raise several alerts, so the name counts too.

use evlock_core::Fact;

#[derive(Default)]
pub(super) struct AssertedFacts {
    pub facts: Vec<Fact>,
    /// Whether they are all that the alert claims.
    pub is_whole: bool,
}

fn whole(facts: impl IntoIterator<Item = Fact>) -> AssertedFacts {
    let facts = Vec::from_iter(facts);
    AssertedFacts { is_whole: !facts.is_empty(), facts }
}

fn part(facts: impl IntoIterator<Item = Fact>) -> AssertedFacts {
    AssertedFacts { is_whole: false, ..whole(facts) }
}

fn header(name: &str, value: Option<&str>) -> Fact {
    Fact::Header { name: name.into(), value: value.map(String::from), side: None }
}

fn no_header(name: &str) -> Fact {
    Fact::NoHeader { name: name.into(), side: None }
}

fn no_directive(header: &str, directive: &str) -> Fact {
    Fact::NoDirective { header: header.into(), directive: directive.into() }
}

fn no_flag(cookies: &[&str], flag: &str) -> Vec<Fact> {
    let names = cookies.iter().map(|cookie| cookie.split('=').next().unwrap_or_default().trim());
    names
        .filter(|name| !name.is_empty())
        .map(|name| Fact::NoCookieFlag { cookie: name.into(), flag: flag.into() })
        .collect()
}

fn may_be_framed() -> [Fact; 2] {
    [no_header("X-Frame-Options"), no_directive("Content-Security-Policy", "frame-ancestors")]
}

fn reflected(probe: &str) -> Option<Fact> {
    (!probe.is_empty()).then(|| Fact::Reflected { probe: probe.into(), context: None })
}

/// After the messages and the source of ZAP's `pscanrules`.
pub(super) fn zap(rule: &str, name: &str, parameter: &str, attack: &str) -> AssertedFacts {
    match (rule, name.to_lowercase().as_str()) {
        ("10010", _) => whole(no_flag(&[parameter], "HttpOnly")),
        ("10011", _) => whole(no_flag(&[parameter], "Secure")),
        ("10020", "x-frame-options header not set") => whole([no_header("X-Frame-Options")]),
        ("10020", "missing anti-clickjacking header") => whole(may_be_framed()),
        ("10021", _) => whole([no_directive("X-Content-Type-Options", "nosniff")]),
        ("10035", "strict-transport-security header not set") => {
            whole([no_header("Strict-Transport-Security")])
        }
        ("10036", _) => part([header("Server", None)]),
        ("10037", _) => part([header("X-Powered-By", None)]),
        ("10038", "content security policy (csp) header not set") => {
            whole([no_header("Content-Security-Policy")])
        }
        ("10054", "cookie without samesite attribute") => whole(no_flag(&[parameter], "SameSite")),
        ("10054", "cookie with samesite attribute none") => {
            whole([Fact::CookieFlag { cookie: parameter.into(), flag: "SameSite=None".into() }])
        }
        ("10063", "permissions policy header not set") => whole([no_header("Permissions-Policy")]),
        ("10098", _) => part([header("Access-Control-Allow-Origin", Some("*"))]),
        // An attack that it sent encoded comes back otherwise.
        ("40012", _) => part(
            reflected(attack)
                .filter(|_| attack.contains(['<', '>', '"', '\'']) && !attack.contains(['%', '\0'])),
        ),
        _ => AssertedFacts::default(),
    }
}

pub(super) fn burp(name: &str, detail: &str, cookies: &[&str]) -> AssertedFacts {
    let payload = detail.split_once("The payload <b>").and_then(|(_, rest)| rest.split_once("</b>"));
    let payload = payload
        .filter(|_| detail.contains("echoed unmodified"))
        .map(|(payload, _)| evlock_core::text::xml_unescaped(payload));
    match name {
        "Cookie without HttpOnly flag set" => whole(no_flag(cookies, "HttpOnly")),
        "TLS cookie without secure flag set" | "SSL cookie without secure flag set" => {
            whole(no_flag(cookies, "Secure"))
        }
        "Strict transport security not enforced" if detail.is_empty() => {
            part([no_header("Strict-Transport-Security")])
        }
        "Frameable response (potential Clickjacking)" => {
            part([no_directive("X-Frame-Options", "deny"), no_directive("X-Frame-Options", "sameorigin")])
        }
        "Cross-site scripting (reflected)" => part(payload.as_deref().and_then(reflected)),
        _ => AssertedFacts::default(),
    }
}

pub(super) fn nuclei(template: &str, matcher: &str, extracted: &[&str]) -> AssertedFacts {
    const HEADERS: &str = "strict-transport-security content-security-policy permissions-policy x-frame-options \
        x-content-type-options x-permitted-cross-domain-policies referrer-policy clear-site-data \
        cross-origin-embedder-policy cross-origin-opener-policy cross-origin-resource-policy";
    match template {
        "http-missing-security-headers" if HEADERS.split(' ').any(|header| header == matcher) => {
            whole([no_header(matcher)])
        }
        "cookies-without-httponly" => whole(no_flag(extracted, "HttpOnly")),
        "cookies-without-secure" => whole(no_flag(extracted, "Secure")),
        "cors-misconfig" => part([Fact::OriginReflected {}]),
        _ => AssertedFacts::default(),
    }
}
