//! Reads a code location as people write it.

use std::sync::LazyLock;

use evlock_core::{CodeLocation, LineRange};
use regex::Regex;

static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?xi) ^(?<path>.+?)`?
          (?: \#L | :\s*L? | \(  | ,?\s+\(?(?:at\s+|on\s+)?(?:lines?\s*|L) )
          (?<first>[0-9]+) (?:[:C][0-9]+)? (?:\s*[-–]\s*L?(?<last>[0-9]+))? (?:$|[\s,;:)`C])",
    )
    .expect("a valid pattern")
});

/// `code:src/a.py#L12`, `src/a.py:12`, `src/a.py:12-14`, `src/a.py:12:5`, `src/a.py, line 12`, or a
/// bare path.
pub(crate) fn parse_location(text: &str) -> CodeLocation {
    let text = text.trim().trim_start_matches('`');
    let text = text.strip_prefix("code:").unwrap_or(text).trim_start();
    let Some(found) = LOCATION.captures(text) else {
        return CodeLocation { path: text.trim_end_matches('`').into(), ..CodeLocation::default() };
    };
    // A number too large to hold is still a line that does not exist.
    let number = |name| found.name(name).map(|digits| digits.as_str().parse().unwrap_or(u64::from(u32::MAX)));
    CodeLocation {
        path: found["path"].into(),
        lines: LineRange::reported(number("first"), number("last")),
        ..CodeLocation::default()
    }
}

/// Whether a document's `location` names code, and not a URL, a host or a part of a site.
pub(crate) fn names_code(text: &str) -> bool {
    let location = parse_location(text);
    let extension = location.path.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_host = !location.path.contains('/')
        && (extension.starts_with(|c: char| c.is_ascii_digit())
            || ["com", "org", "net", "io", "dev", "app", "test", "local", "internal", "example"]
                .contains(&extension)
            || location.path == "localhost");
    text.trim_start().starts_with("code:")
        || location.lines.is_some()
            && !text.contains("://")
            && !is_host
            && !location.path.contains([' ', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling() {
        for (text, path, lines) in [
            ("code:src/a.py#L12", "src/a.py", Some((12, 12))),
            ("src/a.py#L12-L14", "src/a.py", Some((12, 14))),
            ("`src/a.py:12-14`", "src/a.py", Some((12, 14))),
            ("src/a.py:12:5", "src/a.py", Some((12, 12))),
            ("src/a.py:12 (in login)", "src/a.py", Some((12, 12))),
            ("my dir/a.py, line 12", "my dir/a.py", Some((12, 12))),
            (r"C:\src\a.py:12", r"C:\src\a.py", Some((12, 12))),
            ("src/a.py", "src/a.py", None),
        ] {
            let location = parse_location(text);
            assert_eq!(
                (location.path.as_str(), location.lines.map(|lines| (lines.first, lines.last))),
                (path, lines)
            );
        }
    }

    #[test]
    fn a_service_is_not_code() {
        for text in [
            "https://app.test:8443/admin",
            "10.0.0.5:22",
            "app.example.com:443",
            "GET /admin",
            "host:db:5432",
        ] {
            assert!(!names_code(text), "{text}");
        }
        assert!(names_code("code:Makefile") && names_code("a.py:3"));
    }
}
