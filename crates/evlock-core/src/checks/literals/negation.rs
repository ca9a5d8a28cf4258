//! Which tokens does a sentence say are absent? A "without" about something else must not excuse a
//! token: "answered HTTP 200 without a session" still asserts the 200.

use std::ops::Range;

use crate::text::among;

/// Stands for a token among the words.
const TOKEN: &str = "\0";

const DENIES_CLAUSE: &str = "not no never cannot neither nor none nothing instead rather fails failed \
    expected should must would ought usually normally";
/// These reach only a token that is their object.
const DENIES_NOUN: &str = "without lack lacks lacked lacking omit omits omitted omitting missing absent absence \
    removing dropping stripping";
const FILLERS: &str = "the a an any of both such as like including header headers";
const REPORTS: &str = "answer answers answered return returns returned respond responds responded replies replied \
    get gets got gave gives yields yielded received receives shows showed produced produces reached succeeded \
    served serves results resulted sees saw";
const AUXILIARIES: &str = "is are was were does do did has have had remains appears occurs";
const GONE: &str = "not no never missing absent nowhere unset omitted removed gone stripped lacking expected deleted required";
const THERE: &str = "set sent returned present found included";
const JOINS: &str = ", and or nor the a an";
const BREAKS: &str = ", ; . and but yet although though while whereas because so then";

/// For each token, whether the sentence says that it is absent.
pub(super) fn is_denied(sentence: &str, tokens: &[Range<usize>]) -> Vec<bool> {
    let mut marked = String::new();
    let mut from = 0;
    for token in tokens {
        marked += &sentence[from..token.start].replace(TOKEN, " ");
        marked += " \0 ";
        from = token.end;
    }
    marked += &sentence[from..].replace(TOKEN, " ");
    let spaced =
        (marked.to_lowercase().replace("n't", " not").replace("n’t", " not").replace("with no ", "without "))
            .replace("as expected", "")
            .replace(", e.g.", " such as")
            .replace(", such as", " such as")
            .replace(", including", " including")
            .replace(['(', ')'], " , ")
            .replace("not only", "")
            .replace("not just", "")
            .replace(',', " , ")
            .replace(';', " ; ")
            .replace(". ", " . ");
    let mut words: Vec<&str> = (spaced.split_whitespace())
        .map(|word| if word.len() > 1 { word.trim_matches(|c: char| c.is_ascii_punctuation()) } else { word })
        .filter(|word| !matches!(*word, "" | "`") && !word.starts_with("http"))
        .collect();
    // The commas of a list do not end its clause.
    for index in 1..words.len() {
        let next = words[index..].iter().position(|word| !among(JOINS, word));
        if let Some(joins @ 1..) = next
            && words[index - 1] == TOKEN
            && words[index + joins] == TOKEN
        {
            words[index..index + joins].fill("");
        }
    }
    words.retain(|word| !word.is_empty());
    (words.split(|word| among(BREAKS, word)))
        .flat_map(|clause| {
            let places = (0..clause.len()).filter(|&index| clause[index] == TOKEN);
            places.map(|index| denied_before(&clause[..index]) || denied_after(&clause[index + 1..]))
        })
        .collect()
}

fn denied_before(words: &[&str]) -> bool {
    let denies = |(index, word): (usize, &&str)| {
        let between = &words[index + 1..];
        if among(DENIES_NOUN, word) {
            let mut others = between.iter().filter(|&&word| word != TOKEN && !among(FILLERS, word));
            return others.clone().count() <= 2
                && !others.any(|word| among(REPORTS, word) || among("is was with in", word));
        }
        // "failed to send" denies, and "failed with" reports. So does a later verb: "not logged in gets".
        among(DENIES_CLAUSE, word)
            && (!word.starts_with("fail") || between.first() == Some(&"to"))
            && !between.iter().skip(2).any(|word| among(REPORTS, word))
    };
    words.iter().enumerate().any(denies)
}

/// "`X-Frame-Options` header is missing": only the token's own verb counts.
fn denied_after(words: &[&str]) -> bool {
    let mut rest = words.iter().skip_while(|&&word| word == TOKEN).take(5).take_while(|&&word| word != TOKEN);
    // A headline drops the auxiliary: "`X-Frame-Options` header not set".
    let mut headline = rest.clone().skip_while(|word| among("header headers flag", word));
    if headline.next() == Some(&"not") && headline.next().is_some_and(|word| among(THERE, word)) {
        return true;
    }
    let verb = rest.by_ref().take(3).find(|word| {
        among(AUXILIARIES, word) || among("never missing absent removed stripped omitted expected", word)
    });
    verb.is_some_and(|verb| among(GONE, verb) || rest.take(2).any(|word| among(GONE, word)))
}

/// Words that no other language of the Latin script uses much.
const ENGLISH: &str = "the and with without that this it its are were has have had does did not from to by but which \
    sets sends sent shows carries contains includes holds uses allows present value";

/// Whether its denials can be read: it is English, or has no words but its tokens.
pub(super) fn is_readable(sentence: &str) -> bool {
    let prose =
        sentence.split('`').step_by(2).flat_map(str::split_whitespace).filter(|word| !word.contains('/'));
    let words =
        Vec::from_iter(prose.map(|word| word.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase()));
    let says_nothing = |word: &String| word.is_empty() || among("http header response", word);
    words.iter().all(says_nothing) || words.iter().any(|word| among(ENGLISH, word) || among(REPORTS, word))
}
