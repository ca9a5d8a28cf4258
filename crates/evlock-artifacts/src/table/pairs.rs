//! Proxy, firewall and DNS logs of `key=value` lines.

use evlock_core::Result;

use super::{Layout, Shapes, columns::Column};
use crate::{
    Options, Source,
    flat::Flat,
    format::{Format, Part},
    output::Output,
    text::{Head, Lines, Storage, squashed},
};

pub(crate) struct Pairs(Storage);

impl Pairs {
    pub fn recognise(head: &Head, options: &Options) -> Option<Self> {
        let is_row = |line: &&str| {
            let flat = Flat::from_pairs(line);
            Layout::new(flat.0.iter().map(|entry| &*entry.name), &options.mapping).known_columns() >= 3
        };
        let sample: Vec<&str> = head.lines().filter(|line| !line.starts_with('#')).take(20).collect();
        (sample.iter().copied().filter(is_row).count() * 2 > sample.len()).then_some(Self(head.storage))
    }
}

/// Names the time and the event, which such lines often put first with no key.
fn name_leading_words<'a>(line: &'a str, flat: &mut Flat<'a>, out: &Output) {
    let before = line.split('=').next().and_then(|start| start.rsplit_once([' ', '\t']));
    let Some((lead, _)) = before else { return };
    let mut ends: Vec<usize> = lead.match_indices(' ').map(|(at, _)| at).take(5).collect();
    ends.push(lead.len());
    let stamp = |end: &usize| lead[..*end].trim_matches(['[', ']', ' ']);
    let is_time = |end: &usize| out.clock().read(stamp(end), "") != Err(crate::time::Unread::Unknown);
    let end = ends.into_iter().rfind(is_time);
    if let Some(end) = &end {
        flat.push("timestamp", stamp(end));
    }
    let has_column = |flat: &Flat, column| {
        flat.0.iter().any(|entry| {
            super::columns::named(&squashed(&entry.name)).is_some_and(|known| known.column == column)
        })
    };
    if end.is_none() && ![Column::Time, Column::Date].into_iter().any(|column| has_column(flat, column)) {
        flat.push("timestamp", lead);
    }
    for word in lead[end.unwrap_or(0)..].split_whitespace() {
        if word.len() > 2 && word.contains(char::is_alphabetic) && super::words::is_known(&squashed(word)) {
            flat.push("type", word);
        }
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
            let mut flat = Flat::from_pairs(&line.text);
            name_leading_words(&line.text, &mut flat, out);
            match shapes.record(&flat, out) {
                Some(record) => return out.emit_with(record, 0, &flat),
                None => out.lose(1, "a line has fewer than two known keys"),
            }
            Ok(())
        })
    }
}
