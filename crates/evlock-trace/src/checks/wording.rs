//! Finding what a finding's prose asserts, and not what it denies.

/// Endings of the text before a word that deny the word.
const DENIALS: [&str; 15] = [
    " not",
    " no",
    " never",
    " isn t",
    " aren t",
    " rather than",
    " instead of",
    " safe from",
    " safe against",
    " immune to",
    " rules out",
    " unlike",
    " prevents",
    " avoids",
    " blocks",
];
/// Beginnings of the text after a word that deny the word.
const LATER_DENIALS: [&str; 7] =
    ["is not ", "isn t ", "is prevented", "is mitigated", "is blocked", "is impossible", "does not apply"];
/// Words that may stand between a denial and what it denies.
const FILLERS: [&str; 12] = [
    "a",
    "an",
    "actually",
    "really",
    "classic",
    "exploitable",
    "as",
    "vulnerable",
    "to",
    "risk",
    "of",
    "silently",
];
/// "No XSS protection" denies the protection.
const DEFENCES: [&str; 6] = ["protect", "defen", "filter", "prevent", "mitigat", "guard"];

/// The words of `text`, in lower case with single spaces around each.
pub(super) fn spaced(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> =
        lower.split(|c: char| !c.is_alphanumeric() && c != '+').filter(|word| !word.is_empty()).collect();
    format!(" {} ", words.join(" "))
}

/// Each place where one of `words` begins a word of `wording`, with that word.
pub(super) fn mentions<'w>(
    words: &'w [impl AsRef<str>],
    wording: &'w str,
) -> impl Iterator<Item = (usize, &'w str)> {
    wording.match_indices(' ').filter_map(move |(space, _)| {
        let rest = &wording.as_bytes()[space + 1..];
        let begins =
            |word: &&str| word.as_bytes().first() == rest.first() && rest.starts_with(word.as_bytes());
        Some((space + 1, words.iter().map(AsRef::as_ref).find(begins)?))
    })
}

pub(super) fn first_mention(words: &[impl AsRef<str>], wording: &str) -> Option<usize> {
    mentions(words, wording).next().map(|(at, _)| at)
}

/// The first mention that is not denied.
pub(super) fn first_assertion(words: &[impl AsRef<str>], wording: &str) -> Option<usize> {
    mentions(words, wording).find(|&(at, word)| !is_denied(wording, at, word)).map(|(at, _)| at)
}

/// `wording` with each denied mention of `words` left out.
pub(super) fn without_denied(words: &[String], wording: String) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (at, word) in mentions(words, &wording).filter(|&(at, word)| is_denied(&wording, at, word)) {
        if from <= at {
            kept.extend([&wording[from..at], "-"]);
            from = at + word.trim_end().len();
        }
    }
    if from == 0 { wording } else { kept + &wording[from..] }
}

fn is_denied(wording: &str, at: usize, word: &str) -> bool {
    let after = wording[at + word.trim_end().len()..].split_once(' ').map_or("", |(_, after)| after);
    let is_defence = |text: &str| DEFENCES.iter().any(|defence| text.starts_with(defence));
    if is_defence(after) {
        return false;
    }
    if LATER_DENIALS.iter().filter_map(|denial| after.strip_prefix(denial)).any(|rest| !is_defence(rest)) {
        return true;
    }
    let mut before = wording[..at].trim_end();
    for _ in 0..FILLERS.len() {
        if let Some(earlier) = DENIALS.iter().find_map(|denial| before.strip_suffix(denial)) {
            return !earlier.ends_with(" nothing");
        }
        match before.rsplit_once(' ') {
            Some((earlier, last)) if FILLERS.contains(&last) => before = earlier,
            _ => break,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_reaches_only_the_words_right_after_it() {
        let asserts = |text| first_assertion(&["xss "], &spaced(text)).is_some();
        assert!(
            ["XSS", "No escaping, so XSS", "No XSS protection", "Not safe: XSS", "XSS is not prevented"]
                .into_iter()
                .all(asserts)
        );
        assert!(
            ![
                "Not XSS",
                "XSS is not possible",
                "This avoids XSS",
                "It isn't vulnerable to XSS",
                "CSRF rather than XSS"
            ]
            .into_iter()
            .any(asserts)
        );
    }
}
