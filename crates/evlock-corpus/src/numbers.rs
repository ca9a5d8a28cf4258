//! Holds the numbers of a statement to those of the passages that it quotes.

use std::collections::BTreeSet;

use evlock_core::{
    CheckResult, Outcome,
    text::{among, shortened},
};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
    seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
/// After one of these, another number than the passage's may still be true.
const LOOSE: &str = "over under than least most about around nearly almost roughly approximately not to exceeds beyond below above";
/// These follow a number without being what it counts.
const NO_UNIT: &str = "and or to of in on at is are was were the a an for by with as that it";

/// A number, with the words on either side.
struct Quantity {
    value: String,
    before: String,
    unit: String,
    is_in_digits: bool,
}

fn spelled(word: &str) -> Option<usize> {
    let small = |word| SMALL.split(' ').position(|known| known == word);
    let (tens, ones) = word.split_once('-').unwrap_or((word, "zero"));
    small(word).or_else(|| Some(20 + 10 * TENS.split(' ').position(|known| known == tens)? + small(ones)?))
}

fn quantities(text: &str) -> Vec<Quantity> {
    let text = text.to_lowercase().replace('%', " percent ");
    let words =
        text.split(|c: char| !c.is_alphanumeric() && !",.-".contains(c)).filter(|word| !word.is_empty());
    // "90-day" is a number and its unit, and "twenty-one" is one number.
    let parts = |word| if spelled(word).is_some() { vec![word] } else { Vec::from_iter(word.split('-')) };
    let words = Vec::from_iter(words.flat_map(parts));
    let quantity = |(index, written): (usize, &&str)| {
        let word = written.trim_matches([',', '.']).replace(',', "");
        let in_digits = word.parse::<f64>().ok().filter(|_| word.starts_with(|c: char| c.is_ascii_digit()));
        let unit = words
            .get(index + 1)
            .filter(|_| !written.ends_with([',', '.']))
            .map_or("", |unit| unit.trim_matches([',', '.']));
        Some(Quantity {
            value: in_digits.or(spelled(&word).map(|number| number as f64))?.to_string(),
            before: index.checked_sub(1).map_or("", |index| words[index]).into(),
            unit: if among(NO_UNIT, unit) { String::new() } else { unit.trim_end_matches('s').into() },
            is_in_digits: in_digits.is_some(),
        })
    };
    words.iter().enumerate().filter_map(quantity).collect()
}

/// It fails a number where the passages give just one other for the same unit. Any other that they lack may be a
/// sum or a conversion, and is only told.
pub(crate) fn compare(statement: &str, passages: &str) -> Option<CheckResult> {
    let (said, quoted) = (quantities(statement), quantities(passages));
    let lacking =
        Vec::from_iter(said.iter().filter(|one| quoted.iter().all(|other| other.value != one.value)));
    for one in lacking.iter().filter(|one| {
        !one.unit.is_empty() && !among(LOOSE, &one.before) && (one.is_in_digits || one.value != "1")
    }) {
        let of_unit = Vec::from_iter(quoted.iter().filter(|other| other.unit == one.unit));
        let is_repeated = |other: &Quantity| {
            said.iter().any(|again| (&again.value, &again.unit) == (&other.value, &other.unit))
        };
        if let [other] = of_unit[..]
            && !is_repeated(other)
        {
            let detail = format!(
                "the statement says {} where the quoted text says {} ({})",
                one.value,
                other.value,
                shortened(&one.unit, 40)
            );
            return Some(
                CheckResult::new(Outcome::Failed, "contradicted_number", detail)
                    .next("correct the number, or cite the passage that gives it"),
            );
        }
    }
    let missing =
        BTreeSet::from_iter(lacking.iter().filter(|one| one.is_in_digits).map(|one| one.value.as_str()));
    let detail = format!(
        "the statement has a number that the quoted text does not: {}",
        shortened(&Vec::from_iter(missing.clone()).join(" or "), 80)
    );
    (!missing.is_empty())
        .then(|| CheckResult::new(Outcome::Inconclusive, "other_number", detail).next("compare the numbers"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_number_for_the_same_unit_fails() {
        let outcome = |statement, passage| compare(statement, passage).map(|result| result.outcome);
        let policy = "Keys are rotated every 90 days.";
        for statement in ["Keys rotate every 30 days", "a 30-day rotation", "every thirty days."] {
            assert_eq!(outcome(statement, policy), Some(Outcome::Failed), "{statement}");
        }
        for statement in ["every 3 months", "less often than 30 days", "every 90 days, and not every 30 days"]
        {
            assert_eq!(outcome(statement, policy), Some(Outcome::Inconclusive), "{statement}");
        }
        assert_eq!(outcome("every 90 days", "every ninety days"), None);
        assert_eq!(outcome("It took 30 days", "10 days, and then 20 days"), Some(Outcome::Inconclusive));
    }
}
