//! Proposes claims by following shared indicators from mail to connection. It decides nothing: its
//! claims pass the same lock as anyone's.

use std::collections::{BTreeMap, BTreeSet};

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;
use serde_json::Value;

use crate::{
    Casefile, Entry, Index, Subject, claim::Claim, lock::enough_for, query::Selection, subject::HASHES,
};

const MOST_OF_A_TYPE: usize = 100;
const MOST_FOR_AN_INDICATOR: usize = 20;

struct Builder<'a> {
    case: &'a Casefile,
    index: &'a Index,
    claims: Vec<Claim>,
    /// The subjects proposed so far, and how many were left out, by type.
    proposed: BTreeMap<&'static str, (BTreeSet<Subject>, usize)>,
    /// Each host that a suspect file reached, with the records that show it.
    reached: BTreeMap<String, Vec<String>>,
}

/// The claims in the form of a claims file, and a note for each type of which some were left out.
pub fn build_claims(case: &Casefile, index: &Index) -> Result<(Vec<Value>, Vec<String>)> {
    let mut builder =
        Builder { case, index, claims: Vec::new(), proposed: BTreeMap::new(), reached: BTreeMap::new() };
    let (mut files, places) = builder.mail()?;
    builder.reputation(&mut files)?;
    let copies = builder.delivery(&files, &places)?;
    builder.execution(&files, &copies)?;
    builder.network(&places)?;
    builder.containment();
    let cut = builder.proposed.iter().filter(|(_, (_, left_out))| *left_out > 0);
    let notes = cut
        .map(|(kind, _)| format!("the builder stopped at {MOST_OF_A_TYPE} claims of the type {kind}"))
        .collect();
    Ok((builder.claims.iter().map(|claim| claim.written(None)).collect(), notes))
}

fn best_hash(entry: &Entry) -> Option<(Field, &str)> {
    HASHES.iter().find_map(|&hash| Some((hash, entry.record.get(hash)?)))
}

/// Each value of these fields, as a subject of its own.
fn indicators(entry: &Entry, fields: &[Field]) -> Vec<Subject> {
    fields
        .iter()
        .flat_map(|&field| entry.record.all(field).map(move |value| Subject::of([(field, value)])))
        .collect()
}

impl Builder<'_> {
    fn proofs(&self, kind: &str, about: &Subject, most: usize) -> Result<Vec<Entry>> {
        self.case
            .rules
            .get(kind)
            .map_or(Ok(Vec::new()), |rule| self.index.select(&enough_for(rule, about, most)))
    }

    fn any_of(&self, kinds: &[Kind], about: &Subject) -> Result<Vec<Entry>> {
        self.index.select(&Selection::of(kinds, about.clone(), MOST_FOR_AN_INDICATOR))
    }

    /// The record's host, with these of its fields.
    fn subject(&self, entry: &Entry, fields: &[Field]) -> Subject {
        let mut subject = Subject::from_record(&entry.record, fields);
        let is_networked = matches!(entry.record.kind, Kind::Dns | Kind::Connection | Kind::Request);
        let host = self.index.host_of(entry).or(entry.record.get(Field::SourceIp).filter(|_| is_networked));
        subject.fields.extend(host.map(|host| (Field::Host, host.into())));
        let has_path = subject.has(Field::Path);
        subject.keeping(|field| field != Field::Name || !has_path)
    }

    fn propose(&mut self, kind: &'static str, subject: Subject, evidence: Vec<String>) -> Option<&mut Claim> {
        let (subjects, left_out) = self.proposed.entry(kind).or_default();
        if subjects.contains(&subject) || subjects.len() == MOST_OF_A_TYPE {
            *left_out += usize::from(!subjects.contains(&subject));
            return None;
        }
        subjects.insert(subject.clone());
        let id = format!("{}-{}", kind.replace('_', "-"), subjects.len());
        self.claims.push(Claim { id, kind: Some(kind.into()), subject, evidence, ..Claim::default() });
        self.claims.last_mut()
    }

    fn note_reached(&mut self, entry: &Entry) {
        if let Some(host) = self.index.host_of(entry) {
            let known = self.reached.keys().find(|known| crate::compare::same_host(known, host)).cloned();
            self.reached.entry(known.unwrap_or(host.into())).or_default().push(entry.id.clone());
        }
    }

    /// Gives the files and the places that failed mail carried.
    fn mail(&mut self) -> Result<(Vec<Subject>, BTreeSet<Subject>)> {
        let (mut files, mut places) = (Vec::new(), BTreeSet::new());
        for entry in self.proofs("phishing_email", &Subject::default(), MOST_OF_A_TYPE + 1)? {
            let subject =
                Subject::from_record(&entry.record, &[Field::Sender, Field::Subject, Field::MessageId]);
            self.propose("phishing_email", subject, vec![entry.id.clone()]);
            places.extend(indicators(&entry, &[Field::Domain]));
            if entry.record.kind == Kind::Attachment {
                files.push(Subject::of(
                    best_hash(&entry)
                        .into_iter()
                        .chain(entry.record.get(Field::Name).map(|name| (Field::Name, name))),
                ));
            }
        }
        files.retain(|file| !file.fields.is_empty());
        Ok((files, places))
    }

    fn reputation(&mut self, files: &mut Vec<Subject>) -> Result<()> {
        for entry in self.proofs("flagged_file", &Subject::default(), MOST_OF_A_TYPE + 1)? {
            let hash = Subject::of(best_hash(&entry));
            self.propose("flagged_file", hash.clone(), vec![entry.id.clone()]);
            let is_attached = |file: &Subject| {
                HASHES.iter().any(|&hash| file.has(hash) && file.get(hash) == entry.record.get(hash))
            };
            if !files.iter().any(is_attached) {
                files.push(Subject::of(
                    best_hash(&entry)
                        .into_iter()
                        .chain(entry.record.get(Field::Name).map(|name| (Field::Name, name))),
                ));
            }
        }
        Ok(())
    }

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

    /// Gives each copy on a host, with the file that it is of if that is known.
    fn delivery(
        &mut self,
        files: &[Subject],
        places: &BTreeSet<Subject>,
    ) -> Result<Vec<(Option<usize>, Subject)>> {
        const DOWNLOADS: [Kind; 2] = [Kind::Download, Kind::FileStream];
        const TRACES: [Kind; 3] = [Kind::FileCreated, Kind::Amcache, Kind::Shimcache];
        let mut found = Vec::new();
        for (number, file) in files.iter().enumerate() {
            found.extend(
                self.of_file(&[&DOWNLOADS[..], &TRACES].concat(), file)?
                    .into_iter()
                    .map(|entry| (Some(number), entry)),
            );
        }
        for place in places {
            for visit in self.proofs("visited", place, MOST_FOR_AN_INDICATOR)? {
                self.propose("visited", self.subject(&visit, &[Field::Url]), Vec::new());
            }
            found.extend(self.any_of(&DOWNLOADS, place)?.into_iter().map(|entry| (None, entry)));
        }
        let mut copies = Vec::new();
        for (file, entry) in found {
            let mut subject = self.subject(&entry, &[Field::Path, Field::Name]);
            subject.fields.extend(best_hash(&entry).map(|(hash, value)| (hash, value.into())));
            let kind = if DOWNLOADS.contains(&entry.record.kind) { "downloaded" } else { "file_present" };
            let is_proved = self.case.rules.get(kind).is_some_and(|rule| rule.accepts(&entry.record));
            if self.propose(kind, subject.clone(), Vec::new()).is_some() && is_proved {
                self.note_reached(&entry);
            }
            copies.push((file, subject));
        }
        Ok(copies)
    }

    /// Proposes that each file ran, whether or not anything shows it: the lock then says what would.
    fn execution(&mut self, files: &[Subject], copies: &[(Option<usize>, Subject)]) -> Result<()> {
        const RUNS: [Kind; 3] = [Kind::ProcessStart, Kind::Prefetch, Kind::Process];
        let undelivered =
            (0..files.len()).filter(|&number| copies.iter().all(|(file, _)| *file != Some(number)));
        for copy in copies.iter().map(|(_, copy)| copy).chain(undelivered.map(|number| &files[number])) {
            let mut file = copy.keeping(|field| !matches!(field, Field::Host | Field::Path));
            let name = copy.get(Field::Path).map(crate::subject::file_name);
            file.fields.extend(name.map(|name| (Field::Name, name.into())));
            let mut has_run_there = false;
            for run in self.of_file(&RUNS, &file)? {
                let mut subject = self.subject(&run, &[Field::Path, Field::Name]);
                let hash = best_hash(&run).filter(|&(hash, _)| file.has(hash));
                let is_same_path = copy.has(Field::Path)
                    && self
                        .index
                        .select(&Selection::of(
                            &[run.record.kind],
                            copy.keeping(|field| matches!(field, Field::Host | Field::Path)),
                            1,
                        ))?
                        .iter()
                        .any(|same| same.id == run.id);
                // A name alone ties nothing to this file.
                if hash.is_none() && !is_same_path {
                    continue;
                }
                has_run_there |= subject
                    .get(Field::Host)
                    .zip(copy.get(Field::Host))
                    .is_none_or(|(a, b)| crate::compare::same_host(a, b));
                let program = subject.clone();
                subject.fields.extend(hash.map(|(hash, value)| (hash, value.into())));
                if self.propose("executed", subject, Vec::new()).is_some() {
                    self.note_reached(&run);
                    self.aftermath(&program)?;
                }
            }
            if !has_run_there {
                self.propose("executed", copy.clone(), Vec::new());
            }
        }
        Ok(())
    }

    fn aftermath(&mut self, program: &Subject) -> Result<()> {
        let follows: [(_, &[Field]); 2] = [
            ("connected", &[Field::Path, Field::Name, Field::Ip, Field::Port]),
            ("persistence", &[Field::Path, Field::Name, Field::Target]),
        ];
        for (kind, fields) in follows {
            for entry in self.proofs(kind, program, MOST_FOR_AN_INDICATOR)? {
                self.propose(kind, self.subject(&entry, fields), Vec::new());
            }
        }
        Ok(())
    }

    fn network(&mut self, places: &BTreeSet<Subject>) -> Result<()> {
        const CONTACTS: [Kind; 2] = [Kind::Connection, Kind::Request];
        for place in places {
            let on_its_host = |builder: &Self, entry: &Entry| {
                let mut subject = builder.subject(entry, &[]);
                subject.fields.extend(place.fields.clone());
                subject
            };
            for contact in self.any_of(&CONTACTS, place)? {
                self.propose("connected", on_its_host(self, &contact), Vec::new());
            }
            for answer in self.proofs("resolved", place, MOST_FOR_AN_INDICATOR)? {
                self.propose("resolved", on_its_host(self, &answer), Vec::new());
                for address in indicators(&answer, &[Field::Ip]) {
                    for contact in self
                        .any_of(&CONTACTS, &address)?
                        .iter()
                        .filter(|contact| contact.record.get(Field::Domain).is_none())
                    {
                        self.propose(
                            "connected",
                            self.subject(contact, &[Field::Ip, Field::Port]),
                            Vec::new(),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn containment(&mut self) {
        for (host, mut evidence) in std::mem::take(&mut self.reached) {
            evidence.truncate(MOST_FOR_AN_INDICATOR);
            if let Some(claim) = self.propose("action", Subject::of([(Field::Host, host.as_str())]), evidence)
            {
                claim.action = Some("isolate_host".into());
            }
        }
        // With no host to name, a person must still be asked.
        let delivered = self.claims.iter().find(|claim| claim.kind.as_deref() == Some("downloaded"));
        if let Some(file) =
            delivered.filter(|_| !self.proposed.contains_key("action")).map(|claim| claim.subject.clone())
            && let Some(claim) = self.propose("action", file, Vec::new())
        {
            claim.action = Some("isolate_host".into());
        }
    }
}
