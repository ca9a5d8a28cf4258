//! The terms of a text, in any script.

use std::{borrow::Cow, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashSet;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// English words that tell no passage from another.
const COMMON: &str = "a about an and any are as at be been being but by can could did do does for from had has have he her \
    his how i if in into is it its me my no not of on or our s she should so such t than that the their them then there \
    these they this those to us was we were what when where which who whom whose why will with would you your";

/// Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, which joins its particles.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Visits each word in lower case. An unspaced script gives each pair of neighbours, or a character that has none.
pub(crate) fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let folded = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().collect::<String>().to_lowercase()
    };
    let is_letter = |c: char| c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c);
    for run in folded.split(|c| !is_letter(c)).filter(|run| !run.is_empty()) {
        if run.is_ascii() {
            visit(run);
            continue;
        }
        let letters: Vec<_> =
            run.char_indices().map(|(at, c)| (at..at + c.len_utf8(), is_unspaced(c))).collect();
        for part in letters.chunk_by(|a, b| a.1 == b.1) {
            let width = if part[0].1 { part.len().min(2) } else { part.len() };
            part.windows(width).for_each(|word| visit(&run[word[0].0.start..word[width - 1].0.end]));
        }
    }
}

/// The term that a word counts as, unless it is too common.
pub(crate) fn term(word: &str) -> Option<Cow<'_, str>> {
    static LISTED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| COMMON.split(' ').collect());
    (!LISTED.contains(word)).then(|| Stemmer::create(Algorithm::English).stem(word))
}
