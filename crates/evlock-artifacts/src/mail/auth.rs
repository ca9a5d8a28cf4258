//! What the receiving server found when it authenticated a mail. Each server writes above the headers
//! that it was given, so anything below its own may be the sender's.

use evlock_core::text::among;

use crate::fields::address;

/// The first is preferred.
const RESULT_HEADERS: [&str; 2] = ["authentication-results", "received-spf"];

/// A header's name in lower case, and its unfolded value.
pub(super) type Header = (String, String);

pub(super) struct AuthResult {
    pub outcome: Option<&'static str>,
    pub words: String,
    /// Set if it is only taken to be the receiving server's.
    pub assumed: Option<&'static str>,
}

/// Without comments and quoted strings, which can hold the sender's words.
fn bare(value: &str) -> String {
    let (mut text, mut depth, mut is_quoted) = (String::new(), 0u32, false);
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            '"' if depth == 0 => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => text.push(c.to_ascii_lowercase()),
            _ => {}
        }
    }
    text
}

fn word_after(text: &str, key: &str) -> Option<String> {
    let mut words = text.split([' ', ';']).filter(|word| !word.is_empty()).skip_while(|word| *word != key);
    words.nth(1).map(Into::into)
}

/// The part of a host's name that its owner registered, near enough to compare two of them.
fn site(host: &str) -> String {
    let labels: Vec<&str> = host.trim_end_matches('.').rsplit('.').collect();
    let is_national =
        labels.len() > 2 && labels[0].len() == 2 && among("co com org net ac gov edu", labels[1]);
    match labels[..labels.len().min(2 + usize::from(is_national))].join(".") {
        site if among("com.office365 com.exchangelabs", &site) => "com.outlook".into(),
        site => site,
    }
}

/// Whether the mail came to this hop from another server of the same owner.
fn is_internal(received: &str) -> bool {
    let text = bare(received);
    let Some(greeting) = word_after(&text, "from") else { return true };
    // The sender chooses its greeting; the name in brackets is the one that the server looked up.
    let lower = received.to_ascii_lowercase();
    let comment =
        lower.split(" by ").next().and_then(|from| from.split(['(', ')']).nth(1)).unwrap_or_default();
    if comment.split(' ').filter_map(address).any(|ip| ip.is_loopback()) {
        return true;
    }
    let looked_up = comment.split(' ').next().filter(|name| !name.is_empty() && address(name).is_none());
    word_after(&text, "by").is_some_and(|by| site(&by) == site(looked_up.unwrap_or(&greeting)))
}

fn results(name: &str, value: &str) -> Vec<(String, String)> {
    let text = bare(value);
    let first_word = |text: &str| {
        text.split_whitespace().next().unwrap_or_default().trim_end_matches([';', ',']).to_owned()
    };
    if name == "received-spf" {
        return vec![("spf".into(), first_word(&text))];
    }
    let pairs = text.split(';').filter_map(|clause| clause.split_once('='));
    let pairs = pairs.map(|(method, result)| (method.split_whitespace().last().unwrap_or_default(), result));
    pairs
        .filter(|(method, _)| among("spf dkim dmarc", method))
        .map(|(method, result)| (method.into(), first_word(result)))
        .collect()
}

/// DMARC decides. Without it, SPF and DKIM must not disagree.
fn outcome(results: &[(String, String)]) -> Option<&'static str> {
    let decide = |methods: &str| {
        let any =
            |words| results.iter().any(|(method, result)| among(methods, method) && among(words, result));
        match (any("fail softfail hardfail"), any("pass")) {
            (true, false) => Some("auth_failed"),
            (false, true) => Some("auth_passed"),
            _ => None,
        }
    };
    decide("dmarc").or_else(|| decide("spf dkim"))
}

fn is_receivers(headers: &[Header], index: usize, finding: &AuthResult) -> bool {
    let hops: Vec<usize> = (0..headers.len()).filter(|at| headers[*at].0 == "received").collect();
    let border = hops.iter().copied().find(|at| !is_internal(&headers[*at].1)).or(hops.last().copied());
    let Some(border) = border.filter(|border| *border < index) else { return true };
    // Some servers write their result just below their own hop. A sender could too, but only a
    // pass would serve it.
    let is_next_to_hop = !headers[border + 1..index]
        .iter()
        .any(|(name, _)| among("received from to subject date message-id dkim-signature", name));
    let (name, value) = &headers[index];
    let server = match name.as_str() {
        "received-spf" => {
            value.split_once('(').and_then(|(_, comment)| comment.split(':').next()).map(str::to_lowercase)
        }
        _ => bare(value).split([';', ' ']).find(|word| !word.is_empty()).map(Into::into),
    };
    let by = word_after(&bare(&headers[border].1), "by");
    let is_same_server = server.zip(by).is_some_and(|(server, by)| site(&server) == site(&by));
    is_next_to_hop && is_same_server && finding.outcome == Some("auth_failed")
}

/// Headers that were tidied by hand often lose their order or the server's name. With one hop and no other
/// result against it, a failure has no likelier author than the receiving server.
fn is_lone_failure(headers: &[Header], index: usize, finding: &AuthResult) -> bool {
    let is_against = |(at, (name, value)): (usize, &Header)| {
        let is_other_result = at != index && RESULT_HEADERS.contains(&name.as_str());
        is_other_result && (at < index || outcome(&results(name, value)) != Some("auth_failed"))
    };
    finding.outcome == Some("auth_failed")
        && headers.iter().filter(|(name, _)| name == "received").count() == 1
        && !headers.iter().enumerate().any(is_against)
}

/// The receiving server's finding; or an error if there are results, but none that is surely its own.
pub(super) fn finding(headers: &[Header]) -> Result<Option<AuthResult>, &'static str> {
    let mut found = Ok(None);
    for wanted in RESULT_HEADERS {
        let Some(index) = headers.iter().position(|(name, _)| name == wanted) else { continue };
        // A server may write one header for each method (RFC 8601, section 4). They stand above the next hop.
        let server = |value: &str| bare(value).split([';', ' ']).find(|word| !word.is_empty()).map(site);
        let own = headers[index + 1..].iter().take_while(|(name, _)| name != "received");
        let has_hop_below = headers[index..].iter().any(|(name, _)| name == "received");
        let further = own.filter(|(name, value)| {
            has_hop_below
                && name == RESULT_HEADERS[0]
                && name == wanted
                && server(value) == server(&headers[index].1)
        });
        let results = Vec::from_iter(
            std::iter::once(&headers[index]).chain(further).flat_map(|(_, value)| results(wanted, value)),
        );
        let words: Vec<String> =
            results.iter().map(|(method, result)| format!("{method}={result}")).collect();
        let finding = AuthResult { outcome: outcome(&results), words: words.join(" "), assumed: None };
        if !is_receivers(headers, index, &finding) {
            if is_lone_failure(headers, index, &finding) {
                let assumed = Some(
                    "a failed authentication lies below the only Received header, and is taken to be the receiving server's",
                );
                return Ok(Some(AuthResult { assumed, ..finding }));
            }
            found =
                Err("authentication results lie below the receiving server's own headers, where the sender \
                could have put them, and are not used");
        } else if !results.is_empty() {
            return Ok(Some(finding));
        }
    }
    found
}
