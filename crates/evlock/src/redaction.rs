//! Learns what a run must not pass on: the credentials in its evidence, and the folders of whoever scanned.

use std::collections::{BTreeSet, HashMap};

use evlock_core::{
    ClaimVerdict, Claims, CodeLocation, Extras, Finding, PackedVerdict, Result, Role, Search,
    credentials::{Redactor, Syntax, held_in, reported_in, reports_a_secret},
    data, is_absolute,
};
use evlock_store::{Question, Recorded};
use percent_encoding::percent_decode_str;
use rayon::prelude::*;

use crate::{judging::Files, record::RunRecord};

/// A longer span is a whole file, and not a secret in it.
const LONGEST_REPORTED: u64 = 8 << 10;
const MOST_CITED: usize = 100;

#[derive(Default)]
pub(crate) struct Redaction {
    pub redactor: Redactor,
    /// One for each file that holds a credential.
    pub warnings: Vec<String>,
}

impl Redaction {
    /// From the files that are at hand. Redacting `claims` does not change what is learnt from them.
    pub fn learn(record: &RunRecord, findings: &[&Finding], claims: &Claims, files: &Files) -> Result<Self> {
        let evidence = Vec::from_iter(record.evidence().into_keys().filter_map(|path| files.get(path)));
        let held = evidence.par_iter().map(|file| held_in(file)).collect::<Result<Vec<_>>>()?;
        let (mut values, mut folders, mut warnings) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (file, mut held) in evidence.iter().zip(held) {
            values.append(&mut held.values);
            warnings.extend(held.first_line.map(|line| {
                let source = file.source();
                format!("{source}:{line}: looks like it holds a credential; it is kept as it is, and masked in reports")
            }));
        }
        warnings.sort();
        let tells = |finding: &&&Finding| {
            reports_a_secret(finding)
                || finding.locations.iter().any(|place| is_absolute(&place.whole_path()))
        };
        let telling: HashMap<_, _> =
            findings.par_iter().filter(tells).map(|&found| (found.id.as_str(), found)).collect();
        folders.par_extend(findings.par_iter().flat_map_iter(|finding| home_folders_in_words(finding)));
        for (index, brief) in claims.briefs().iter().enumerate() {
            if let Some(finding) = telling.get(&*brief.id) {
                let claim = claims.get(index);
                folders.extend(finding.locations.iter().flat_map(|place| folders_above(place, &claim)));
                if reports_a_secret(finding) {
                    values.extend(reported_values(finding, &claim, files)?);
                }
            }
        }
        Ok(Self { redactor: Redactor::new(values, folders), warnings })
    }

    /// A search of the code is made of words from it, which may be parts of a secret.
    pub fn conceal(&self, lookups: &mut [Recorded]) {
        for Recorded { question, .. } in lookups {
            let Question::Search(search) = question else { continue };
            let is_private = match search {
                Search::Mentions { .. }
                | Search::Matching { .. }
                | Search::Folders { .. }
                | Search::InCheckout { .. } => true,
                Search::Index { query } => self.redactor.text(query) != *query,
                Search::FileName { .. } | Search::Module { .. } => false,
            };
            if is_private {
                *question = Question::concealing(search);
            }
        }
    }

    /// Redacts all of a verdict but the words of its claims, and says whether that changed it.
    pub fn clean_head(&self, verdict: &mut PackedVerdict) -> bool {
        let redactor = &self.redactor;
        let gone = verdict.baseline.iter_mut().flat_map(|baseline| &mut baseline.gone);
        let texts = verdict.warnings.iter_mut().chain(gone.map(|claim| &mut claim.statement));
        let mut changed = texts.filter_map(|text| redactor.clean(text).then_some(())).count() > 0;
        changed |= redactor.clean_fields(&mut verdict.triage);
        changed |= redactor.clean_fields(&mut verdict.approval);
        changed |= redactor.clean_fields(&mut verdict.questions);
        for index in 0..verdict.claims.len() {
            let dismissal = verdict.claims.standing_mut(index).dismissal.as_mut();
            changed |= dismissal.is_some_and(|dismissal| redactor.clean(&mut dismissal.reason));
        }
        changed
    }

    pub fn clean_extras(&self, extras: &mut Extras) {
        let mut texts =
            Vec::from_iter(extras.card.iter_mut().chain(extras.facts.iter_mut().map(|(_, value)| value)));
        texts.extend(
            extras.runs.iter_mut().flat_map(|run| [&mut run.command, &mut run.seen, &mut run.output]),
        );
        texts.extend(extras.timeline.iter_mut().map(|moment| &mut moment.summary));
        texts.extend(
            extras
                .tables
                .iter_mut()
                .chain(&mut extras.opening)
                .flat_map(|table| table.rows.iter_mut().flatten()),
        );
        for (name, text) in &mut extras.files {
            match name.rsplit('.').next() {
                Some("json") => self.clean_json(text, data::pretty),
                Some("jsonl") => {
                    let mut lines = Vec::from_iter(text.split_inclusive('\n').map(String::from));
                    lines.iter_mut().for_each(|line| self.clean_json(line, data::line));
                    *text = lines.concat();
                }
                _ => texts.push(text),
            }
        }
        texts.into_iter().for_each(|text| _ = self.redactor.clean(text));
    }

    /// Masking the text itself could cut an escape in two.
    fn clean_json(&self, text: &mut String, write: fn(&serde_json::Value) -> String) {
        if let Ok(mut value) = data::json(text)
            && self.redactor.clean_value(&mut value)
        {
            *text = write(&value);
        }
    }
}

fn reported_values(finding: &Finding, claim: &ClaimVerdict, files: &Files) -> Result<Vec<String>> {
    let mut values = Vec::from_iter(
        finding.reported_secret.iter().flat_map(|secret| reported_in(&format!("`{secret}`"), Syntax::Data)),
    );
    for place in &finding.locations {
        values.extend(
            place.snippet.iter().flat_map(|snippet| reported_in(&snippet.0, Syntax::of_file(&place.path))),
        );
    }
    let has_lines = finding.locations.iter().any(|place| place.lines.is_some() || place.snippet.is_some());
    for span in claim.spans().filter(|span| span.role == Role::Location && has_lines) {
        if let Some(file) =
            files.get(&span.evidence).filter(|_| span.end.saturating_sub(span.start) <= LONGEST_REPORTED)
        {
            values.extend(reported_in(&file.text(span.range())?, Syntax::of_file(&span.source)));
        }
    }
    Ok(values)
}

/// What a finding's words put before the name of a file that it cites, if that lies in somebody's home.
fn home_folders_in_words(finding: &Finding) -> Vec<String> {
    let texts = [&finding.statement].into_iter().chain(finding.prose.iter().map(|prose| &prose.0));
    let cited = finding.locations.iter().map(|place| &place.path);
    let cited = cited.chain(finding.references.iter().map(|reference| &reference.path)).take(MOST_CITED);
    let above = |word: &str| {
        let path =
            &word[["/home/", "/Users/", "/root/"].iter().filter_map(|home| word.find(home)).min()?..];
        let end = cited.clone().filter_map(|file| path.rfind(&format!("/{file}"))).min()?;
        path[..end].trim_start_matches('/').contains('/').then(|| path[..end].to_owned())
    };
    texts.flat_map(|text| text.split_whitespace()).filter_map(above).collect()
}

/// The part of an absolute path that lies above the repository, in each spelling.
fn folders_above(place: &CodeLocation, claim: &ClaimVerdict) -> Vec<String> {
    let whole = place.whole_path();
    if !is_absolute(&whole) {
        return Vec::new();
    }
    let is_separator = |c: char| c == '/' || c == '\\';
    let path = whole.strip_prefix("file://").unwrap_or(&whole);
    let spellings = [path.into(), percent_decode_str(path).decode_utf8_lossy()];
    let plain = spellings[1].replace('\\', "/");
    let found = claim.spans().find(|span| plain.ends_with(&format!("/{}", span.source)));
    let depth = found.map_or(1, |span| span.source.split('/').count());
    let above = spellings.iter().filter_map(|path| path.rsplitn(depth + 1, is_separator).nth(depth));
    // One folder, such as `/app`, names nobody, and is also the start of many a route.
    above.filter(|above| above.trim_start_matches('/').contains(is_separator)).map(String::from).collect()
}
