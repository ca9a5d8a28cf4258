//! Brings a value to the one spelling that it can mean.

use evlock_artifacts::{Field, refanged, undoubled};
use evlock_core::text::{Spacing, normalise};

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];
const HIVES: [(&str, &str); 3] =
    [("hkey_local_machine", "hklm"), ("hkey_current_user", "hkcu"), ("hkey_users", "hku")];

/// A claim's value without what reports and models wrap it in. What has several readings stays as it is.
pub(crate) fn unwrapped(field: Field, value: &str) -> String {
    let plain = QUOTES.iter().find_map(|&(open, close)| between(value, open, close)).unwrap_or(value);
    match field {
        // Here a quote is part of the value.
        Field::CommandLine | Field::Subject => value.into(),
        Field::Ip | Field::SourceIp | Field::Domain | Field::Url => {
            refanged(between(plain, '<', '>').unwrap_or(plain)).into()
        }
        Field::Sender | Field::Recipient => {
            let (name, rest) = value.split_at(value.find('<').unwrap_or(0));
            refanged(between(rest, '<', '>').filter(|_| !name.contains('@')).unwrap_or(plain)).into()
        }
        Field::Path | Field::Name | Field::ParentPath | Field::ParentName | Field::Target => {
            ["[.]", "(.)", "[dot]"]
                .iter()
                .fold(undoubled(plain).into(), |path: String, dot| path.replace(dot, "."))
        }
        // A Kerberos service has a slash too, and then a realm or a host's name.
        Field::User
            if plain.split_once('/').is_some_and(|(_, account)| !account.contains(['/', '@', '.'])) =>
        {
            plain.replace('/', "\\")
        }
        Field::User => plain.replace(r"\\", r"\"),
        _ => plain.into(),
    }
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    let inside = text.strip_prefix(open)?.strip_suffix(close)?.trim();
    (!inside.is_empty() && !inside.contains([open, close])).then_some(inside)
}

/// In lower case, and with each accent joined to its letter.
pub(crate) fn folded(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => String::from_utf8_lossy(&normalise(text, Spacing::Prose)).to_lowercase(),
    }
}

/// A registry key's hive by its short name, and the rest, in lower case.
pub(crate) fn registry_parts(key: &str) -> Option<(String, String)> {
    let (hive, rest) = key.split_once('\\')?;
    let hive = hive.trim_end_matches(':').to_lowercase();
    let short = HIVES.iter().find(|(long, _)| *long == hive).map_or(hive.as_str(), |(_, short)| short);
    Some((short.into(), rest.to_lowercase()))
}

/// A domain as DNS carries it.
pub(crate) fn ascii_domain(domain: &str) -> String {
    let domain = folded(domain);
    if domain.is_ascii() {
        return domain;
    }
    // No label is longer than 63 bytes, and encoding takes the square of the length.
    let encoded = |label: &str| match label.is_ascii() || label.len() > 63 * 4 {
        true => label.to_owned(),
        false => format!("xn--{}", punycode(label)),
    };
    Vec::from_iter(domain.split(['.', '。']).map(encoded)).join(".")
}

/// RFC 3492, with its names for the numbers.
fn punycode(label: &str) -> String {
    let digit = |value: u64| char::from(b"abcdefghijklmnopqrstuvwxyz0123456789"[value as usize]);
    let mut output: String = label.chars().filter(char::is_ascii).collect();
    let basic = output.len() as u64;
    output.extend((basic > 0).then_some('-'));
    let points = || label.chars().map(u64::from);
    let (mut n, mut delta, mut bias, mut handled) = (128, 0, 72u64, basic);
    while let Some(next) = points().filter(|&point| point >= n).min() {
        delta += (next - n) * (handled + 1);
        for point in points() {
            delta += u64::from(point < next);
            if point != next {
                continue;
            }
            let mut q = delta;
            for t in (1u64..).map(|place| (36 * place).saturating_sub(bias).clamp(1, 26)) {
                if q < t {
                    break;
                }
                output.push(digit(t + (q - t) % (36 - t)));
                q = (q - t) / (36 - t);
            }
            output.push(digit(q));
            bias = adapted(delta / if handled == basic { 700 } else { 2 }, handled + 1);
            (delta, handled) = (0, handled + 1);
        }
        (delta, n) = (delta + 1, next + 1);
    }
    output
}

fn adapted(damped: u64, points: u64) -> u64 {
    let (mut delta, mut k) = (damped + damped / points, 0);
    while delta > 455 {
        (delta, k) = (delta / 35, k + 36);
    }
    k + 36 * delta / (delta + 38)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_has_one_spelling_on_the_wire() {
        for (written, carried) in [
            ("Bücher.example", "xn--bcher-kva.example"),
            ("bu\u{308}cher.example", "xn--bcher-kva.example"),
            ("p\u{430}ypal.example", "xn--pypal-4ve.example"),
            ("пример.рф", "xn--e1afmkfd.xn--p1ai"),
        ] {
            assert_eq!(ascii_domain(written), carried);
        }
    }
}
