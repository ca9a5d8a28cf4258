//! A Bloom filter of the words in each block of records. It spares a search for a name that is not there from
//! reading the case, and can only add candidates.

use evlock_artifacts::{Field, Kind, Record};

use crate::{
    condition::{Condition, number},
    mention::clues,
    query::{Loosely, Selection},
    spelling::{ascii_domain, folded},
    subject::HASHES,
};

pub(super) const BLOCK: i64 = 128;
const BITS: usize = 64_000;
/// Of a filter as it is stored: its bits, and then its period.
pub(super) const BYTES: usize = BITS / 8 + 16;
/// More than a day with no zone can be off by.
const TWO_DAYS: i64 = 2 * 86_400;
/// A word is known by this many of its last bytes.
const ENDINGS: [usize; 2] = [3, 7];
/// A record that lacks one of these may be about any value of it.
const SOUGHT: [Field; 6] = [Field::Name, Field::Ip, Field::SourceIp, Field::Sha256, Field::Sha1, Field::Md5];

/// The first bits say, exactly, what some record of a kind lacks. The others are shared among the words.
const EXACT_BITS: usize = Kind::ALL.len() * Field::ALL.len();
/// These repeat what the source said, or are no part of any search for a word.
const RESTATED: [Field; 9] = {
    use Field::*;
    [Host, Provider, Channel, EventId, Detail, Pid, ParentPid, Port, SourcePort]
};

/// The two bits that stand for something.
type Mark = [usize; 2];

pub(super) struct Filter {
    bits: Vec<u8>,
    /// The earliest and the latest second that one of its records may tell of.
    period: [i64; 2],
}

/// A block passes if it meets the period, and has all the marks of any one list.
pub(super) struct Sieve {
    lists: Vec<Vec<Mark>>,
    period: [i64; 2],
}

fn mark(ending: u64) -> Mark {
    let mixed = u128::from(ending ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    let mixed = ((mixed >> 64) as u64 ^ mixed as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
    let bit = |half: u64| EXACT_BITS + ((half * (BITS - EXACT_BITS) as u64) >> 32) as usize;
    [bit(mixed >> 32), bit(mixed & 0xffff_ffff)]
}

/// Visits the endings before each byte that is no letter or digit, and with `is_closed` those at the end.
fn each_ending(text: &[u8], is_closed: bool, mut visit: impl FnMut(Mark)) {
    let mut window = 0u64;
    let mut end = |window: u64, at: usize| {
        for length in ENDINGS {
            if length <= at {
                visit(mark(window << (64 - 8 * length)));
            }
        }
    };
    for (at, &byte) in text.iter().enumerate() {
        if !byte.is_ascii_alphanumeric() {
            end(window, at);
        }
        // This bit is all that tells a letter's case.
        window = window << 8 | u64::from(byte | 0x20);
    }
    if is_closed {
        end(window, text.len());
    }
}

fn marks_of(word: &str, is_closed: bool) -> Option<Vec<Mark>> {
    let mut marks = Vec::new();
    each_ending(word.as_bytes(), is_closed, |mark| marks.push(mark));
    (!marks.is_empty()).then_some(marks)
}

fn lacking(kind: Kind, field: Field) -> Mark {
    [kind as usize * Field::ALL.len() + field as usize; 2]
}

/// Of a record whose file may be any: its name is cut, in 8.3 form or a variable.
fn vague(kind: Kind) -> Mark {
    lacking(kind, Field::NameCut)
}

impl Default for Filter {
    fn default() -> Self {
        Self { bits: vec![0; BITS / 8], period: [i64::MAX, i64::MIN] }
    }
}

impl Filter {
    pub fn stored(self) -> Vec<u8> {
        [self.bits, self.period.map(i64::to_le_bytes).concat()].concat()
    }

    pub fn add(&mut self, record: &Record) {
        let is_event = record.kind != Kind::Shimcache
            && record.get(Field::Until).or(record.get(Field::Occurred)).is_none();
        let (first, last) = match record.time.filter(|time| is_event && !time.is_bound()) {
            Some(time) if time.has_zone && !time.is_day => (time.at.as_second() - 1, time.at.as_second() + 1),
            Some(time) => (time.at.as_second() - TWO_DAYS, time.at.as_second() + TWO_DAYS),
            None => (i64::MIN, i64::MAX),
        };
        self.period = [self.period[0].min(first), self.period[1].max(last)];
        let mut set = |mark: Mark| mark.into_iter().for_each(|bit| self.bits[bit / 8] |= 1 << (bit % 8));
        let has_whole = !record.whole.packed().is_empty();
        let typed = record.fields.iter().filter(|(field, _)| !(has_whole && RESTATED.contains(field)));
        for text in typed.map(|(_, value)| value.as_bytes()).chain(record.whole.value_bytes()) {
            each_ending(text, true, &mut set);
            if !text.is_ascii() {
                each_ending(folded(&String::from_utf8_lossy(text)).as_bytes(), true, &mut set);
            }
        }
        record
            .all(Field::Domain)
            .filter(|name| !name.is_ascii())
            .for_each(|name| each_ending(ascii_domain(name).as_bytes(), true, &mut set));
        for field in SOUGHT {
            let own = if field == Field::SourceIp && record.kind.is_of_access() { Field::Ip } else { field };
            // Of a connection that came in, the program is not the one that made it.
            if record.get(own).is_none() || field == Field::Name && record.is_inbound() {
                set(lacking(record.kind, field));
            }
        }
        let is_open = |name: &str| {
            name.contains(['~', '%', ':']) || name.starts_with('.') || !name.contains('.') && name.len() < 3
        };
        if record.get(Field::NameCut).is_some()
            || record.get(Field::Name).is_some_and(is_open)
            || record.get(Field::Path).is_some_and(|path| path.contains('~'))
        {
            set(vague(record.kind));
        }
    }
}

impl Sieve {
    /// Nothing if the selection names no word that every record it wants must have.
    pub fn of(selection: &Selection) -> Option<Self> {
        let about = &selection.about;
        // No key finds a source's own field, so there the period alone is worth having.
        let lists =
            Self::lists(selection).or_else(|| (!about.conditions.is_empty()).then(|| vec![Vec::new()]))?;
        let period = [
            about.after.map_or(i64::MIN, |at| at.as_second()),
            about.before.map_or(i64::MAX, |at| at.as_second()),
        ];
        Some(Self { lists, period })
    }

    fn lists(selection: &Selection) -> Option<Vec<Vec<Mark>>> {
        let about = &selection.about;
        let Some(loosely) = selection.loosely else {
            let marks = |condition: &Condition| match condition {
                Condition::Is(value) if number(value).is_none() => marks_of(&folded(value), true),
                Condition::Contains { contains } if contains.is_ascii() => marks_of(contains, false),
                _ => None,
            };
            let all = Vec::from_iter(about.conditions.values().filter_map(marks).flatten());
            return (!all.is_empty()).then(|| vec![all]);
        };
        let lists = |(field, clue): &(Field, String)| {
            let is_file = matches!(field, Field::Path | Field::Name);
            // A name may be logged without its extension.
            let word = clue
                .rsplit_once('.')
                .filter(|_| is_file || *field == Field::Target)
                .map_or(clue.as_str(), |(stem, _)| stem);
            let mut any = vec![marks_of(word, true).filter(|_| !clue.contains(['~', '%']))?];
            for kind in selection.kinds() {
                any.extend(is_file.then(|| vec![vague(kind)]));
                any.extend(
                    (loosely == Loosely::Possibly)
                        .then(|| vec![lacking(kind, if is_file { Field::Name } else { *field })]),
                );
            }
            Some(any)
        };
        let clues = clues(about);
        let is_sought = |field: &Field| *field == Field::Path || SOUGHT.contains(field);
        let is_plain = |field: &Field| is_sought(field) || matches!(field, Field::Url | Field::Domain);
        match loosely {
            Loosely::Possibly => clues.iter().filter(|(field, _)| is_sought(field)).find_map(lists),
            Loosely::Mentioning
                if HASHES.iter().chain(&[Field::Domain, Field::Url]).any(|&field| about.has(field)) =>
            {
                None
            }
            Loosely::Unplaced | Loosely::Subdomain => None,
            _ if clues.is_empty() || !clues.iter().all(|(field, _)| is_plain(field)) => None,
            _ => clues.iter().map(lists).collect::<Option<Vec<_>>>().map(|all| all.concat()),
        }
    }

    pub fn passes(&self, filter: &[u8]) -> bool {
        let has = |mark: &Mark| {
            mark.iter().all(|bit| filter.get(bit / 8).is_some_and(|byte| byte & 1 << (bit % 8) != 0))
        };
        let ([first, last], _) = filter.get(BITS / 8..).unwrap_or_default().as_chunks() else { return true };
        i64::from_le_bytes(*first) <= self.period[1]
            && self.period[0] <= i64::from_le_bytes(*last)
            && self.lists.iter().any(|all| all.iter().all(has))
    }
}
