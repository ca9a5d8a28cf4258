//! The names under which credentials are kept, and under which scanners report them.

use crate::Finding;

/// What a name says of its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Secret,
    /// A secret in a URL, or if the value looks like a password. Elsewhere `key` and `session` are ordinary.
    Likely,
    /// A secret in a URL, or if the value looks drawn at random.
    Maybe,
}

/// These end a name even where its words run together, as in `PGPASSWORD`.
const ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "passwort",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "masterkey",
    "signingkey",
    "encryptionkey",
    "authkey",
    "appkey",
    "subscriptionkey",
    "keybase",
    "sessid",
    "sessionkey",
    "jsessionid",
    "samlresponse",
    "clientassertion",
    "sharedkey",
    "storepass",
    "keypass",
    "requirepass",
    "masterauth",
];
const WORDS: [&str; 12] =
    ["bearer", "pass", "pwd", "pw", "psk", "pin", "otp", "totp", "jwt", "credential", "credentials", "creds"];
const LIKELY_WORDS: [&str; 3] = ["key", "auth", "session"];
const DOUBTFUL_WORDS: [&str; 5] = ["sid", "sig", "signature", "code", "ticket"];
/// These follow a name, and leave its meaning.
const QUALIFIERS: [&str; 10] =
    ["confirm", "confirmation", "again", "repeat", "new", "old", "value", "hash", "plain", "text"];

/// The lower-case words of `user[newPassword2]` or `X-Api-Key`.
fn words(name: &str) -> Vec<String> {
    let name = name.to_owned().replace("%5B", "[").replace("%5D", "]");
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        if c.is_ascii_alphabetic() {
            if !last.is_ascii_alphabetic() || last.is_ascii_lowercase() && c.is_ascii_uppercase() {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.push(c.to_ascii_lowercase()));
        }
        last = c;
    }
    words
}

pub(super) fn holds(name: &str) -> Option<Holds> {
    let mut words = words(name);
    while words.pop_if(|word| QUALIFIERS.contains(&word.as_str())).is_some() {}
    let (last, whole) = (words.last()?.as_str(), words.concat());
    if ENDINGS.iter().any(|ending| whole.ends_with(ending)) || WORDS.contains(&last) {
        Some(Holds::Secret)
    } else if LIKELY_WORDS.contains(&last) || whole.ends_with("sessionid") {
        Some(Holds::Likely)
    } else {
        DOUBTFUL_WORDS.contains(&last).then_some(Holds::Maybe)
    }
}

/// Whether a finding says that what it points at is a secret. A wrong yes only masks too much.
pub fn reports_a_secret(finding: &Finding) -> bool {
    const WEAKNESSES: [u32; 7] = [256, 259, 260, 321, 540, 615, 798];
    const SCANNERS: [&str; 8] = [
        "gitleaks",
        "trufflehog",
        "secret",
        "ggshield",
        "gitguardian",
        "noseyparker",
        "kingfisher",
        "whispers",
    ];
    let letters = |text: &str| words(text).concat();
    let says_so = |text: &str| {
        let words = words(text);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.trim_end_matches('s')));
        has(&["hardcoded", "hard", "leaked", "committed", "embedded", "detected", "found", "generic"])
            && has(&["password", "secret", "credential", "token", "key"])
    };
    finding.reported_secret.is_some()
        || finding.cwe.iter().any(|cwe| WEAKNESSES.contains(cwe))
        || finding.tool.iter().any(|tool| SCANNERS.iter().any(|name| letters(tool).contains(name)))
        || finding.rule.iter().any(|rule| says_so(rule) || holds(rule) == Some(Holds::Secret))
        || finding.cwe.is_empty() && says_so(&finding.statement)
}
