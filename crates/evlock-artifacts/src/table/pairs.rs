//! Proxy, firewall and DNS logs of `key=value` lines.

use evlock_core::Result;

use super::{Layout, Shapes, columns::Column, denial::is_denial, words};
use crate::{
    Field, Options, Source,
    fields::file_name,
    flat::Flat,
    format::{Format, Part},
    key_value::{Escapes, Pair, pairs},
    output::Output,
    text::{Head, Lines, Storage, squashed},
    time::Unread,
};

const LINES_TRIED: usize = 20;
const MOST_WORDS_IN_TIME: usize = 6;
const MOST_WORDS_IN_PATH: usize = 16;
/// An unknown column that looks like a status, so that a denial in it takes the outcome away and gives none.
const KEYLESS: &str = "keyless status";

pub(crate) struct Pairs(Storage);

impl Pairs {
    pub fn recognise(head: &Head, options: &Options) -> Option<Self> {
        let is_row = |line: &&str| {
            Layout::new(pairs(line, Escapes::Backslash).map(|pair| pair.name), &options.mapping)
                .known_columns()
                >= 3
        };
        let sample: Vec<&str> =
            head.lines().filter(|line| !line.starts_with('#')).take(LINES_TRIED).collect();
        (sample.iter().copied().filter(is_row).count() * 2 > sample.len()).then_some(Self(head.storage))
    }
}

/// Where each word ends.
fn word_ends(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices(' ').map(|(at, _)| at).chain([text.len()])
}

fn unbracketed(time: &str) -> &str {
    time.trim_matches(['[', ']', ' '])
}

/// The end of the longest time that `text` begins with.
fn time_end(text: &str, options: &Options) -> Option<usize> {
    let is_time = |end: &usize| options.clock().read(unbracketed(&text[..*end]), "") != Err(Unread::Unknown);
    word_ends(text).take(MOST_WORDS_IN_TIME).filter(is_time).last()
}

/// How much of `phrase`, an unquoted word and the loose ones after it, is the value.
fn value_end(pair: &Pair, phrase: &str, options: &Options) -> Option<usize> {
    use Column::*;
    match options.mapping.column(pair.name)? {
        // A time of day is no time by itself.
        Time if phrase.get(..3)?.contains(':') => {
            let dated = format!("1 Jan 2000 {phrase}");
            time_end(&dated, options)?
                .checked_sub(dated.len() - phrase.len())
                .filter(|end| *end >= pair.value.len())
        }
        Time | Date | Start | End => time_end(phrase, options),
        // A program's name needs no extension, so only a Windows path is known to go on.
        Program | Item | Parent if !pair.value.contains('\\') => None,
        Program | File | Item | Folder | Parent => {
            word_ends(phrase).take(MOST_WORDS_IN_PATH).find(|end| file_name(&phrase[..*end]).contains('.'))
        }
        _ if pair.value.bytes().all(|byte| byte.is_ascii_digit()) => None,
        Word | LooseWord | Verdict | Flag | Plain(Field::CommandLine | Field::Subject | Field::Detail) => {
            Some(phrase.len())
        }
        _ => None,
    }
}

/// Many logs leave a value with spaces unquoted, and its first word alone can say the opposite of the whole.
fn add_pair<'a>(pair: &Pair<'a>, flat: &mut Flat<'a>, options: &Options) {
    if pair.loose.is_empty() {
        return flat.push(pair.name, pair.value);
    }
    let mut value = format!("{} {}", pair.value, pair.loose);
    let end = if pair.is_quoted { None } else { value_end(pair, &value, options) };
    let rest = value.split_off(end.unwrap_or(pair.value.len()));
    flat.push(pair.name, value);
    if is_denial(rest.trim()) {
        flat.push(KEYLESS, rest);
    }
}

/// Names the time and the event, which such lines often put first with no key.
fn add_leading_words<'a>(line: &'a str, flat: &mut Flat<'a>, options: &Options) {
    let before = line.split('=').next().and_then(|start| start.rsplit_once([' ', '\t']));
    let Some((lead, _)) = before else { return };
    let is_time = |name: &str| matches!(options.mapping.column(name), Some(Column::Time | Column::Date));
    let end = time_end(lead, options);
    match end {
        Some(end) => flat.push("timestamp", unbracketed(&lead[..end])),
        // This gives a note that the time cannot be read.
        None if !flat.0.iter().any(|entry| is_time(&entry.name)) => flat.push("timestamp", lead),
        None => {}
    }
    let said = lead[end.unwrap_or(0)..].trim();
    for word in said.split_whitespace() {
        if word.len() > 2 && word.contains(char::is_alphabetic) && words::is_known(&squashed(word)) {
            flat.push("type", word);
        }
    }
    // The known words of `connection not established` would say that it was.
    if said.contains(' ') && is_denial(said) {
        flat.push(KEYLESS, said);
    }
}

impl Format for Pairs {
    fn name(&self) -> String {
        "key=value log".into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        let mut shapes = Shapes::default();
        Lines::new(&source.evidence, self.0, part.bytes.clone())?.each(out, |line, out| {
            if line.text.starts_with('#') {
                return Ok(());
            }
            let mut flat = Flat::default();
            pairs(&line.text, Escapes::Backslash).for_each(|pair| add_pair(&pair, &mut flat, out.options));
            add_leading_words(&line.text, &mut flat, out.options);
            match shapes.record(&flat, out) {
                Some(record) => return out.emit_with(record, 0, &flat),
                None => out.lose(1, "a line has fewer than two known keys"),
            }
            Ok(())
        })
    }
}
