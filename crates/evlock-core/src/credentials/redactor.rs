//! A value that is known to be a secret in one place is masked in every other, where nothing gives it away.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    ops::{ControlFlow, Range},
};

use aho_corasick::{AhoCorasick, MatchKind};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    MASK, Syntax, find, joined,
    names::{Holds, holds},
    replaced,
    values::is_placeholder,
};
use crate::{ClaimVerdict, Evidence, Result, text::revealed};

/// Stands for the folders above a checkout.
const SOME_FOLDER: &str = "…";
const LONGEST_VALUE: usize = 4096;

/// Takes out of a run's text what must not be passed on: credentials, the sender's folders, and characters
/// that a person does not see.
#[derive(Default)]
pub struct Redactor {
    values: Option<AhoCorasick>,
    folders: Option<AhoCorasick>,
}

type Step<'a> = &'a dyn Fn(&str) -> Cow<'_, str>;

fn searcher(words: BTreeSet<String>) -> Option<AhoCorasick> {
    let words = Vec::from_iter(words.into_iter().filter(|word| word.len() <= LONGEST_VALUE));
    let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&words);
    (!words.is_empty()).then(|| build().expect("its size is within the limits on input"))
}

/// Where the words stand whole. `%3D` and `\n` end in a letter, and are no part of the word after them.
fn whole_words<'a>(words: Option<&'a AhoCorasick>, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    words.into_iter().flat_map(move |words| words.find_iter(text)).map(|found| found.range()).filter(
        move |range| {
            let (before, inside, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
            let follows_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _]);
            !(before.ends_with(is_word) && inside.starts_with(is_word) && !follows_escape
                || inside.ends_with(is_word) && after.starts_with(is_word))
        },
    )
}

impl Redactor {
    pub fn new(mut values: BTreeSet<String>, folders: BTreeSet<String>) -> Self {
        values.retain(|value| !MASK.contains(value.as_str()));
        Self { values: searcher(values), folders: searcher(folders) }
    }

    /// The ranges of `text` that hold a credential, in order and apart.
    pub fn find(&self, text: &str, syntax: Syntax) -> Vec<Range<usize>> {
        joined(find(text, syntax).into_iter().chain(whole_words(self.values.as_ref(), text)).collect())
    }

    /// The numbers of the known values that `evidence` holds.
    pub fn known_in(&self, evidence: &Evidence) -> Result<BTreeSet<usize>> {
        let (mut found, encoding) = (BTreeSet::new(), evidence.encoding()?);
        if let Some(values) = &self.values {
            evidence.scan(evidence.whole(), 2 * LONGEST_VALUE, |_, bytes, _| {
                found
                    .extend(values.find_iter(&*encoding.text(bytes)).map(|value| value.pattern().as_usize()));
                ControlFlow::Continue(())
            })?;
        }
        Ok(found)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        let steps: [Step<'_>; 3] = [
            &|text| replaced(text, &self.find(text, Syntax::Data), MASK),
            &|text| replaced(text, &Vec::from_iter(whole_words(self.folders.as_ref(), text)), SOME_FOLDER),
            &|text| revealed(text),
        ];
        for step in steps {
            if let Cow::Owned(changed) = step(&text) {
                text = Cow::Owned(changed);
            }
        }
        text
    }

    /// Redacts `text` in place, and says whether that changed it.
    pub fn clean(&self, text: &mut String) -> bool {
        let Cow::Owned(clean) = self.text(text) else { return false };
        *text = clean;
        true
    }

    /// The same for every string of a value, and for whatever stands under a secret's name.
    pub fn clean_value(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => self.clean(text),
            Value::Array(items) => {
                items.iter_mut().filter_map(|item| self.clean_value(item).then_some(())).count() > 0
            }
            Value::Object(fields) => fields.iter_mut().fold(false, |changed, (name, value)| {
                let by_name = holds(name) == Some(Holds::Secret) && mask_whole(value);
                self.clean_value(value) | by_name | changed
            }),
            _ => false,
        }
    }

    /// The same for a value of any type that is written as JSON.
    pub fn clean_fields<T: Serialize + DeserializeOwned>(&self, fields: &mut T) -> bool {
        let mut value = serde_json::json!(fields);
        let changed = self.clean_value(&mut value);
        if changed && let Ok(clean) = T::deserialize(value) {
            *fields = clean;
        }
        changed
    }

    /// The same for the words of a claim. Its id and its paths are names, by which other things find it.
    pub fn clean_claim(&self, claim: &mut ClaimVerdict) -> bool {
        let mut changed = claim.case.as_mut().is_some_and(|case| self.clean_fields(case));
        let (mut texts, mut spans) = (vec![&mut claim.statement, &mut claim.reason], Vec::new());
        texts.extend(claim.warnings.iter_mut().chain(&mut claim.not_established).chain(&mut claim.next_step));
        texts.extend(claim.tool.iter_mut().chain(&mut claim.rule).chain(&mut claim.severity));
        texts.extend(claim.trace.iter_mut().flat_map(|trace| &mut trace.trigger_conditions));
        texts.extend(claim.standing.dismissal.iter_mut().map(|dismissal| &mut dismissal.reason));
        for result in &mut claim.checks {
            texts.extend(
                [&mut result.detail].into_iter().chain(&mut result.warnings).chain(&mut result.next_step),
            );
            spans.extend(&mut result.context);
        }
        spans.extend(claim.supports.iter_mut().chain(&mut claim.location));
        texts.extend(spans.into_iter().flat_map(|span| span.note.iter_mut().chain(&mut span.locator)));
        texts.into_iter().for_each(|text| changed |= self.clean(text));
        changed
    }
}

fn mask_whole(value: &mut Value) -> bool {
    match value {
        Value::String(text) if !is_placeholder(text) => {
            *text = MASK.into();
            true
        }
        Value::Array(items) => items.iter_mut().filter_map(|item| mask_whole(item).then_some(())).count() > 0,
        _ => false,
    }
}
