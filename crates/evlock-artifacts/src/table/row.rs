//! Turns the cells of a row into a record.

use std::borrow::Cow;

use evlock_core::text::among;
use rustc_hash::FxHashMap;

use super::{
    cells::{HASHES, Row},
    columns::Column::*,
    denial::DenialKind,
    judge::{Judgement, Said, judge},
    layout::{Known, Layout},
    words,
};
use crate::{
    Field, Kind, Record,
    flat::Flat,
    output::{Output, quoted},
    text::squashed,
};

const MOST_REMEMBERED: usize = 4096;
/// One or two engines flag many harmless files.
const ENGINES_FOR_MALICIOUS: u64 = 3;

const SUBJECTS: [Field; 12] = {
    use Field::*;
    [Name, Sha256, Sha1, Md5, Ip, SourceIp, Domain, Url, User, Target, Sender, Redacted]
};

pub(crate) fn verdict_of(detections: u64) -> &'static str {
    match detections {
        0 => "clean",
        ENGINES_FOR_MALICIOUS.. => "malicious",
        _ => "suspicious",
    }
}

/// Only the kernel's idle task has the process id 0. Tools also write it for a service that is stopped.
fn is_not_running(record: &Record) -> bool {
    let is_idle = |name: &str| {
        among("idle systemidleprocess systemprocess swapper swapper0 kerneltask", &squashed(name))
    };
    record.get(Field::Pid) == Some("0") && !record.get(Field::Name).is_some_and(is_idle)
}

/// Reads the rows of one table.
pub(crate) struct Rows {
    pub layout: Layout,
    /// A table uses few phrases, many times each.
    judged: FxHashMap<String, Judgement>,
    key: String,
    offer: Option<String>,
}

impl Rows {
    pub fn new(layout: Layout) -> Self {
        Self { layout, judged: FxHashMap::default(), key: String::new(), offer: None }
    }

    pub fn record(&mut self, cells: &[Cow<str>], out: &mut Output) -> Record {
        let row = Row { layout: &self.layout, cells };
        if let Some(tool) = self.layout.tool {
            out.imported_from(tool);
        }
        if self.layout.kind == Kind::Coverage {
            return row.coverage(out);
        }
        let is_lookup = self.layout.kind == Kind::Connection && row.is_lookup();
        let usual = if is_lookup { Kind::Dns } else { self.layout.kind };
        self.key.clear();
        self.key.push_str(usual.as_str());
        for (known, text) in row.words() {
            self.key.extend([&known.name, "=", text, "\0"]);
        }
        let mut judgement = self.judged.get(&self.key).cloned().unwrap_or_else(|| {
            let said: Vec<Said> = row
                .words()
                .map(|(known, text)| Said { column: known.column, name: &known.name, text })
                .collect();
            let judgement = judge(usual, &said, &out.options.mapping);
            if self.judged.len() < MOST_REMEMBERED && self.key.len() < 256 {
                self.judged.insert(self.key.clone(), judgement.clone());
            }
            judgement
        });
        if usual == Kind::Other && judgement.kind == Kind::Other {
            out.note(self.offer.get_or_insert_with(|| self.layout.offer()));
        }
        if let Some(denial) = row.denial(judgement.kind) {
            judgement = judgement.doubted(|_| denial);
        }
        let Judgement { kind, outcome, doubt } = judgement;
        let mut record = Record::new(kind);
        row.fill(&mut record, out);
        row.fill_direction(&mut record);
        row.fill_subject(&mut record, out);
        row.fill_times(&mut record, out);
        // Such as a row of totals, or of units.
        if kind != Kind::LogGap && !record.fields.iter().any(|(field, _)| SUBJECTS.contains(field)) {
            out.note("a row names no file, address or user, so it has no kind");
            record.kind = Kind::Other;
        }
        if kind == Kind::Process && is_not_running(&record) {
            out.note("a row has the process id 0, so it is of nothing that ran");
            record.kind = Kind::Other;
        }
        match doubt {
            Some(doubt) => out.note(doubt),
            None => row.fill_outcome(&mut record, outcome, out),
        }
        if record.kind == Kind::Other {
            record.set(Field::Detail, &*Flat::from_cells(&self.layout.names, cells).summary());
        }
        let mut detail = String::new();
        for text in row.words().map(|(_, text)| text).chain(row.first(Plain(Field::Detail))) {
            detail.extend([if detail.is_empty() { "" } else { "; " }, text]);
        }
        record.set(Field::Detail, &*detail);
        record
    }
}

impl Row<'_> {
    /// Why the row does not show an event of this kind, whatever its own words say.
    fn denial(&self, kind: Kind) -> Option<String> {
        let (_, name, text) = self.voices().find(|(voice, name, text)| {
            // Failed logons may be just what is covered.
            let is_what_is_covered = kind == Kind::Coverage && self.first(LooseWord) == Some(text);
            !is_what_is_covered && voice.denies(name, text, kind)
        })?;
        Some(format!("{} in column `{name}` gainsays the row, so it proves nothing", quoted(text)))
    }

    fn coverage(&self, out: &mut Output) -> Record {
        let mut record = Record::new(Kind::Coverage);
        for field in [Field::Host, Field::Alias, Field::Detail] {
            record.set(field, self.first(Plain(field)));
        }
        let word = self.first(LooseWord).unwrap_or_default();
        let squash = squashed(word);
        let squash = out.options.mapping.words.get(&squash).unwrap_or(&squash);
        let named = Kind::ALL.iter().copied().find(|kind| squashed(kind.as_str()) == *squash);
        let kind =
            named.or(words::event(squash).filter(|event| event.said.is_none()).map(|event| event.kind));
        record.set(Field::Target, kind.map_or(word, |kind| kind.as_str()));
        self.fill_times(&mut record, out);
        // A row that says the logging was off must not count as saying it was on.
        let is_on = |text: &str| among("on enabled active complete covered ok yes true", &squashed(text));
        if !self.all(Word).chain(self.all(Flag)).all(is_on) || self.denial(Kind::Coverage).is_some() {
            out.note("a row's status does not say that logging was on, so it is no statement of coverage");
            record.kind = Kind::Other;
        }
        record
    }

    /// Whether a row names its event a download and gives the saved file, in a table with no status.
    fn shows_saved(&self, record: &Record) -> bool {
        let says_how = |known: &&Known| {
            matches!(known.column, Word | LooseWord | Flag | DownloadSign | HttpStatus | Verdict)
        };
        let has_one_such_column = self.layout.known.iter().filter(says_how).count() == 1
            && self.voices().all(|(voice, name, _)| voice == DenialKind::Faint || self.layout.has_name(name));
        let is_download =
            |word: &str| words::event(&squashed(word)).is_some_and(|event| event.kind == Kind::Download);
        has_one_such_column
            && self.words().any(|(_, word)| is_download(word))
            && (record.has(Field::Path) || HASHES.iter().any(|&hash| record.has(hash)))
    }

    /// Frames and most redirects leave no title in a history.
    fn is_titled_history(&self) -> bool {
        let has_title =
            self.matching(|column| column == VisitSign).any(|(known, _)| known.name.ends_with("title"));
        has_title && self.layout.has_name("visitcount") && !self.layout.has(&[Transition, VisitSource, Word])
    }

    fn fill_outcome(&self, record: &mut Record, said: Option<&'static str>, out: &mut Output) {
        let detections = || self.first(Detections)?.split(['/', ' ']).next()?.parse().ok();
        let outcome = match record.kind {
            Kind::Reputation if self.layout.is_known_file_list => said.or(Some("known_file")),
            Kind::Reputation => said.or(detections().map(verdict_of)),
            Kind::Other => None,
            Kind::Download => said.or(self.shows_saved(record).then_some("complete")),
            Kind::Visit if said.is_none() && self.is_titled_history() => {
                out.note("the history gives no transitions, so a visit to a page with a title is taken as top-level");
                Some("top_level")
            }
            Kind::Dns => said.or(record.has(Field::Ip).then_some("answered")),
            _ => said,
        };
        let needs_one = matches!(
            record.kind,
            Kind::Reputation | Kind::Visit | Kind::Download | Kind::Connection | Kind::Request | Kind::Logon
        );
        if outcome.is_none() && needs_one {
            out.note(format!(
                "a {} row does not say how it ended, so it has no outcome",
                record.kind.as_str()
            ));
        }
        record.set(Field::Outcome, outcome);
    }
}
