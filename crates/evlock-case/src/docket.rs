//! The claims of a case, as sealing and verifying see them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use evlock_artifacts::Field;
use evlock_core::{
    CaseClaim, Check, ClaimVerdict, Docket, Extras, Finding, InputSpan, Materials, Policy, Result, Status,
    TimelineRow, UniqueIds, Verdict, data, judge, locked,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    CaseSettings, Casefile, Entry,
    checks::{ClaimInProgress, checks},
    claim::{Claim, read_claims},
    outputs::{self, GroundTruth, read_ground_truth, warnings_of},
    premises::Premises,
    query::SourceSummary,
};

pub struct CaseDocket {
    pub settings: CaseSettings,
    /// When a live run began, and when its index was ready.
    pub times: Option<(Timestamp, Timestamp)>,
    pub(crate) inventory: Vec<SourceSummary>,
    pub(crate) truth: Option<GroundTruth>,
    /// What a model reported of its own use.
    pub(crate) usage: Value,
    pub(crate) claims: Vec<(Claim, Finding)>,
    /// The digests of the run's own inputs, which may lie among the sources.
    inputs: Arc<BTreeSet<evlock_core::Digest>>,
    case: Arc<Casefile>,
    premises: Premises,
    checks: Vec<Box<dyn Check<ClaimInProgress>>>,
    /// The records that judging has read, by id and file: two machines may have the same file.
    seen: Mutex<BTreeMap<(String, String), Entry>>,
}

impl CaseDocket {
    pub fn open(settings: &CaseSettings, case: Arc<Casefile>, materials: &dyn Materials) -> Result<Self> {
        let (mut claims, mut ids, mut usage) = (Vec::new(), UniqueIds::default(), Value::Null);
        for given in &settings.claims {
            let file = materials.kept(&given.original)?;
            for claim in file.parsed(|bytes| read_claims(bytes, &case.rules, &case.options))? {
                let mut finding = Finding {
                    id: claim.id.clone(),
                    statement: claim.statement(&case.rules),
                    origin: InputSpan { original: given.original.clone(), start: 0, end: file.size() },
                    tool: given.proposed_by.clone(),
                    severity: claim.severity.clone(),
                    details: Some(json!(claim)),
                    ..Finding::default()
                };
                ids.assign(&mut finding);
                claims.push((claim, finding));
            }
            if given.is_model {
                usage = data::drafted::<Value>(&file.bytes()?).unwrap_or_default()["usage"].clone();
            }
        }
        // A failure is told of by the claims that meet it.
        let _ = case.machines(materials);
        let truth =
            settings.ground_truth.as_deref().map(|path| materials.kept(path)?.parsed(read_ground_truth));
        let named = settings.claims.iter().map(|file| &file.original).chain(&settings.ground_truth);
        let inputs = named
            .chain(&settings.mapping)
            .chain(&settings.rules)
            .map(|path| Ok(materials.kept(path)?.record().sha256));
        Ok(Self {
            settings: settings.clone(),
            times: None,
            inventory: case.inventory(materials)?,
            truth: truth.transpose()?,
            inputs: Arc::new(inputs.collect::<Result<_>>()?),
            usage,
            claims,
            premises: Premises::new(settings, case.clone(), materials)?,
            case,
            checks: checks(),
            seen: Mutex::default(),
        })
    }

    /// The records that the claims rest on or come near, in order of time.
    fn timeline(&self, verdict: &Verdict) -> Vec<TimelineRow> {
        let seen = locked(&self.seen);
        let mut claims_of = BTreeMap::<_, Vec<String>>::new();
        for claim in &verdict.claims {
            for id in BTreeSet::from_iter(
                claim.spans().filter_map(|span| Some((span.evidence_id.clone()?, span.evidence.clone()))),
            ) {
                claims_of.entry(id).or_default().push(claim.id.clone());
            }
        }
        let mut entries: Vec<_> =
            claims_of.into_iter().filter_map(|(id, claims)| Some((seen.get(&id)?, claims))).collect();
        entries
            .sort_by_key(|(entry, _)| (entry.record.time.is_none(), entry.record.time.map(|time| time.at)));
        let row = |(entry, claims): (&Entry, _)| TimelineRow {
            time: entry.time(),
            id: entry.id.clone(),
            host: entry.record.get(Field::Host).or(self.case.hosts.of(entry)).unwrap_or_default().into(),
            kind: entry.record.kind.as_str().replace('_', " "),
            summary: entry.summary().split_once(' ').unwrap_or_default().1.into(),
            source: entry.source.clone(),
            claims,
        };
        entries.into_iter().map(row).collect()
    }
}

impl Docket for CaseDocket {
    fn findings(&self) -> Vec<&Finding> {
        self.claims.iter().map(|(_, finding)| finding).collect()
    }

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        let (claim, finding) = &self.claims[index];
        let trial_of = |claim, case| ClaimInProgress {
            case,
            inputs: self.inputs.clone(),
            claim,
            finding: finding.clone(),
            cited: Default::default(),
            ruling: Default::default(),
        };
        let in_progress = trial_of(claim.clone(), self.case.clone());
        let mut verdict = judge(&in_progress, &self.checks, materials, policy)?;
        verdict.decided_by = self.premises.deciding(verdict.status, materials, |case, materials| {
            let in_progress = trial_of(claim.read_again(&case.rules, &case.options), case);
            Ok(judge(&in_progress, &self.checks, materials, policy)?.status)
        })?;
        let (claim, rules, ruling) = (&in_progress.claim, &self.case.rules, in_progress.ruling.get());
        verdict.statement.extend(ruling.and_then(|ruling| ruling.addition.as_deref()));
        let mut case = CaseClaim::new(verdict.status);
        (case.claim_type, case.confidence) = (claim.kind.clone(), claim.confidence.clone());
        case.unchecked_note = claim.note.clone().filter(|note| !verdict.statement.contains(note));
        case.weaker_claim = ruling
            .and_then(|ruling| ruling.weaker.as_ref())
            .map(|weaker| weaker.written(Some(weaker.statement(rules))));
        case.would_settle = claim
            .rule(rules)
            .filter(|_| verdict.status == Status::Unsupported)
            .map(|rule| rule.settle.clone());
        verdict.case = Some(case);
        let read = in_progress.cited.get().into_iter().chain(ruling.map(|ruling| &ruling.rereads)).flatten();
        let mut seen = locked(&self.seen);
        seen.extend(
            read.map(|reread| ((reread.entry.id.clone(), reread.bundle_path().into()), reread.entry.clone())),
        );
        Ok(verdict)
    }

    fn warnings(&self) -> Vec<String> {
        let is_input = |held: &SourceSummary| {
            held.reading.records == 0 && held.sha256.is_some_and(|digest| self.inputs.contains(&digest))
        };
        let changed = self
            .settings
            .changed
            .keys()
            .map(|name| format!("{name} changed during the run; it was judged as it was before"));
        changed
            .chain(self.inventory.iter().filter(|held| !is_input(held)).flat_map(warnings_of))
            .chain(outputs::partly_read_archives(&self.inventory))
            .chain(self.case.searches.iter().flat_map(|searches| searches.warnings()))
            .chain(self.settings.notes.clone())
            .collect()
    }

    fn conclude(&self, verdict: &mut Verdict) -> Result<Extras> {
        Ok(outputs::extras(self, verdict, self.timeline(verdict)))
    }
}
