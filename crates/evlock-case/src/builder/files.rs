//! Follows suspect files to their copies on hosts, and to their runs.

use std::collections::BTreeSet;

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;

use super::{Builder, MOST_FOR_AN_INDICATOR, best_hash};
use crate::{
    Entry, Subject,
    compare::{Comparison, same_host},
    subject::{HASHES, file_name},
};

const DOWNLOADS: [Kind; 2] = [Kind::Download, Kind::FileStream];
const TRACES: [Kind; 6] =
    [Kind::Download, Kind::FileStream, Kind::FileCreated, Kind::FileEntry, Kind::Amcache, Kind::Shimcache];
const RUNS: [Kind; 4] = [Kind::ProcessStart, Kind::Prefetch, Kind::LastRun, Kind::Process];

fn with_hash(mut subject: Subject, hash: Option<(Field, &str)>) -> Subject {
    subject.fields.extend(hash.map(|(hash, value)| (hash, value.into())));
    subject
}

fn hash_of(file: &Subject) -> Option<(Field, &str)> {
    HASHES.iter().find_map(|&hash| Some((hash, file.get(hash)?)))
}

impl Builder<'_> {
    /// Records of these kinds that share a hash with `file`, or a name where no hash differs.
    fn of_file(&self, kinds: &[Kind], file: &Subject) -> Result<Vec<Entry>> {
        let mut found = Vec::new();
        for (&field, value) in &file.fields {
            found.extend(self.any_of(kinds, &Subject::of([(field, value.as_str())]))?);
        }
        let differs =
            |entry: &Entry, hash| entry.record.get(hash).zip(file.get(hash)).is_some_and(|(a, b)| a != b);
        found.retain(|entry| !HASHES.iter().any(|&hash| differs(entry, hash)));
        Ok(found)
    }

    /// Gives each copy on a host, and each file of which there is none.
    pub(super) fn delivery(&mut self, files: &[Subject], places: &BTreeSet<Subject>) -> Result<Vec<Subject>> {
        let (mut copies, mut undelivered) = (Vec::new(), Vec::new());
        let mut found = Vec::new();
        for file in files {
            let traces = self.of_file(&TRACES, file)?;
            undelivered.extend(traces.is_empty().then(|| file.clone()));
            found.extend(traces.into_iter().map(|entry| (hash_of(file), entry)));
        }
        for place in places {
            for visit in self.proofs("visited", place, MOST_FOR_AN_INDICATOR)? {
                self.propose("visited", self.subject(&visit, &[Field::Url]), Vec::new());
            }
            found.extend(self.any_of(&DOWNLOADS, place)?.into_iter().map(|entry| (None, entry)));
        }
        let mut seen = BTreeSet::new();
        for (hash, entry) in found.iter().filter(|(_, entry)| seen.insert(&entry.id)) {
            let copy = with_hash(self.subject(entry, &[Field::Path, Field::Name]), best_hash(entry));
            let is_download = entry.record.kind == Kind::Download || self.proves("downloaded", entry);
            let kind = if is_download { "downloaded" } else { "file_present" };
            self.propose(kind, copy.clone(), Vec::new());
            if self.proves(kind, entry) {
                self.note_reached(entry);
            }
            copies.push(with_hash(copy, *hash));
        }
        copies.extend(undelivered);
        Ok(copies)
    }

    /// Proposes that each file ran, whether or not anything shows it: the lock then says what would.
    pub(super) fn execution(&mut self, copies: &[Subject]) -> Result<()> {
        for copy in copies {
            let mut file = copy.keeping(|field| !matches!(field, Field::Host | Field::Path));
            file.fields.extend(copy.get(Field::Path).map(|path| (Field::Name, file_name(path).into())));
            let mut has_run_there = false;
            for run in self.of_file(&RUNS, &file)? {
                has_run_there |= self.run(copy, &run)?;
            }
            if !has_run_there {
                self.propose("executed", copy.clone(), Vec::new());
            }
        }
        Ok(())
    }

    /// Proposes one run. Gives whether it is of this very file, on the copy's host.
    fn run(&mut self, copy: &Subject, run: &Entry) -> Result<bool> {
        let hash = best_hash(run).filter(|&(hash, _)| copy.has(hash));
        let location = copy.keeping(|field| matches!(field, Field::Host | Field::Path));
        let is_same_path =
            copy.has(Field::Path) && Comparison::of(&location, run, &self.case.hosts).confirms(&[]);
        let is_tied = hash.is_some() || is_same_path;
        // A claim by name alone gets the lock's caveat that it may be another file.
        let program = self.subject(run, if is_tied { &[Field::Path, Field::Name] } else { &[Field::Name] });
        let is_new = self.propose("executed", with_hash(program.clone(), hash), Vec::new()).is_some();
        if is_new && self.proves("executed", run) {
            self.note_reached(run);
            self.aftermath(&program)?;
        }
        Ok(is_tied
            && program.get(Field::Host).zip(copy.get(Field::Host)).is_none_or(|(a, b)| same_host(a, b)))
    }

    fn aftermath(&mut self, program: &Subject) -> Result<()> {
        let follows: [(_, &[Field]); 2] = [
            ("connected", &[Field::Path, Field::Name, Field::Ip, Field::Port]),
            ("persistence", &[Field::Path, Field::Name, Field::Target]),
        ];
        for (kind, fields) in follows {
            for entry in self.proofs(kind, program, MOST_FOR_AN_INDICATOR)? {
                if !entry.record.is_inbound() {
                    self.propose(kind, self.subject(&entry, fields), Vec::new());
                }
            }
        }
        Ok(())
    }
}
