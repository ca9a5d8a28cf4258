//! Where a reader puts its records, and its account of what it could not read.

use std::ops::Range;

use evlock_core::{Result, text::shortened};

use crate::{
    Field, FilePlace, Options, Position, ReadSummary, Record, Time,
    fields::{MOST_FIELDS, is_blank},
    flat::Flat,
    format::{Format, Scope},
    time::{Clock, DateOrder, Unread},
};

const MOST_NOTES: usize = 24;

/// Input text, short enough for a note.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", evlock_core::text::shown(&shortened(text, 48)))
}

#[derive(Clone, Copy)]
enum Place {
    File,
    Line(u64),
    Byte(u64),
}

struct Note {
    reason: String,
    first: Place,
    times: u64,
}

pub(crate) struct Output<'a> {
    pub options: &'a Options,
    /// The bytes of the records that come next.
    pub bytes: Range<u64>,
    /// The order that the file's own dates show.
    pub date_order: Option<DateOrder>,
    /// Set if the file tells of the machine that it lay on.
    origin: Option<&'a FilePlace>,
    /// Whether a record was of a source that keeps only some events, and whether one was of a source that keeps all.
    extents: [bool; 2],
    path: &'a str,
    sink: &'a mut dyn FnMut(Record) -> Result<()>,
    reading: ReadSummary,
    place: Place,
    notes: Vec<Note>,
    unlisted: u64,
    is_skipped: bool,
}

impl<'a> Output<'a> {
    pub fn new(
        member: Option<String>,
        options: &'a Options,
        sink: &'a mut dyn FnMut(Record) -> Result<()>,
    ) -> Self {
        let reading = ReadSummary { member, ..ReadSummary::default() };
        Self {
            options,
            bytes: 0..0,
            date_order: None,
            origin: None,
            extents: [false; 2],
            path: "",
            sink,
            reading,
            place: Place::File,
            notes: Vec::new(),
            unlisted: 0,
            is_skipped: false,
        }
    }

    pub fn begin(&mut self, format: &dyn Format, origin: &'a FilePlace) {
        self.origin = (format.scope() != Scope::Any || origin.is_collectors_output()).then_some(origin);
        self.extents[0] = format.scope() == Scope::Traces;
        self.path = &origin.path;
    }

    /// That of the file's first line, for times that give none.
    pub fn year(&mut self) -> Option<i16> {
        let given = self.options.year_given_for(self.path);
        let is_first = self.reading.yearless.is_none();
        self.reading.yearless.get_or_insert_with(|| self.path.into());
        match given {
            None if self.options.year.is_none() => self.note("a time has no year, and is left out; give --year"),
            Some(None) => self.note("a time has no year, and is left out, since the log may lie on either side of New Year; give --year YEAR=PATH"),
            Some(Some(year)) if is_first && self.options.year != Some(year) => self.note(format!("its times begin in {year}")),
            _ => {}
        }
        given.unwrap_or(self.options.year)
    }

    /// For a record from a source that keeps only some events. A file that has others is a log all the same.
    pub fn is_from(&mut self, keeps_all: bool) {
        self.extents[usize::from(keeps_all)] = true;
    }

    pub fn emit(&mut self, mut record: Record, item: u64) -> Result<()> {
        record.set(Field::Host, self.origin.and_then(FilePlace::host));
        record.position = Position { member: self.reading.member.clone(), bytes: self.bytes.clone(), item };
        self.reading.records += 1;
        record.whole.decode_commands();
        if record.is_full() {
            self.lose(
                1,
                format!("a record's links and addresses past its first {MOST_FIELDS} fields are left out"),
            );
        }
        (self.sink)(record)
    }

    pub fn emit_with(&mut self, record: Record, item: u64, said: &Flat) -> Result<()> {
        self.emit(Record { whole: said.whole(), ..record }, item)
    }

    pub fn imported_from(&mut self, tool: &str) {
        self.reading.imported_from.get_or_insert_with(|| tool.into());
    }

    pub fn at_line(&mut self, number: u64) {
        self.place = Place::Line(number);
    }

    pub fn at_byte(&mut self, offset: u64) {
        self.place = Place::Byte(offset);
    }

    /// For a file that turns out not to be of the format that its first bytes suggest.
    pub fn skip(&mut self, reason: &str) {
        self.is_skipped = true;
        self.note(reason);
    }

    pub fn lost(&self) -> u64 {
        self.reading.lost
    }

    pub fn note(&mut self, reason: impl AsRef<str>) {
        self.add_note(reason.as_ref(), MOST_NOTES);
    }

    /// Losses have room of their own, so that other notes cannot crowd them out.
    pub fn lose(&mut self, records: u64, reason: impl AsRef<str>) {
        self.reading.lost += records;
        self.add_note(reason.as_ref(), 2 * MOST_NOTES);
    }

    fn add_note(&mut self, reason: &str, room: usize) {
        if let Some(note) = self.notes.iter_mut().find(|note| note.reason == reason) {
            note.times += 1;
        } else if self.notes.len() < room {
            self.notes.push(Note { reason: reason.into(), first: self.place, times: 1 });
        } else {
            self.unlisted += 1;
        }
    }

    pub fn clock(&self) -> Clock<'a> {
        let Clock { zone, order } = self.options.clock();
        let of_machine = || self.origin?.machine.as_ref()?.zone.as_ref();
        Clock { zone: zone.or_else(of_machine), order: order.or(self.date_order) }
    }

    /// A machine may keep the logs of others, which lie in other zones.
    pub fn clock_of(&self, host: &str) -> Clock<'a> {
        let own = self.origin.and_then(|origin| origin.machine.as_ref()?.name.as_deref());
        if own.is_none_or(|own| crate::fields::is_same_machine(own, host)) {
            self.clock()
        } else {
            self.options.clock()
        }
    }

    /// Reads a time, and notes why if it cannot.
    pub fn time(&mut self, clock: Clock, text: Option<&str>, meaning: &'static str) -> Option<Time> {
        let text = text.map(str::trim).filter(|text| !is_blank(text) && *text != "0")?;
        let time = clock.read(text, meaning);
        if time.is_ok_and(Time::means_never) {
            return None;
        }
        match time {
            Ok(Time { has_zone: true, .. }) => {}
            Ok(_) if clock.zone.is_some() => self.note("a change of clocks repeats or skips this time, so it has no zone"),
            Ok(_) => self.note("a time has no zone; give --timezone"),
            Err(Unread::Ambiguous) => self.note(
                "a date may have its day or its month first, so it is left out; set date_order in the mapping file",
            ),
            Err(Unread::Unknown) => self.note("a time cannot be read, and is left out"),
        }
        time.ok()
    }

    pub fn finish(mut self, format: Option<&str>) -> ReadSummary {
        self.reading.format = format.filter(|_| !self.is_skipped).map(Into::into);
        self.reading.is_partial = self.extents == [true, false];
        for Note { reason, first, times } in self.notes {
            let more = if times > 1 { format!(" and {} more", times - 1) } else { String::new() };
            self.reading.notes.push(match first {
                Place::File if times > 1 => format!("{reason} ({times} times)"),
                Place::File => reason,
                Place::Line(number) => format!("line {number}{more}: {reason}"),
                Place::Byte(offset) => format!("byte {offset}{more}: {reason}"),
            });
        }
        if self.unlisted > 0 {
            self.reading.notes.push(format!("{} more notes are not listed", self.unlisted));
        }
        self.reading
    }
}
