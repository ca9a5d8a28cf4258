//! Fingerprints, groups, and the comparison with a baseline and a team's dismissals.

mod baseline;
mod dismissals;
mod statements;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

pub use baseline::Earlier;
pub use dismissals::Dismissals;
use evlock_core::{
    Brief, ClaimVerdict, Claims, Digest, Evidence, Finding, Result, Role, Standing, Status, Support, data,
};
use rayon::prelude::*;
use statements::{Statement, statement_at};

/// A larger file is generated, and its spans are known by their digests alone.
const LARGEST_READ: u64 = 2 << 20;
/// How many digits of a fingerprint stand for the rule, the file and the statement's first words.
const ANCHOR_DIGITS: usize = 8;
const CITED_DIGITS: usize = 8;
/// Of this many statements of a proof, every choice is tried.
const MOST_COMPARED: usize = 12;

struct Marks {
    identity: String,
    cited: String,
    /// Claims that share one of these are about the same thing.
    places: Vec<Digest>,
    start: Option<u64>,
}

type Statements = OnceLock<Result<Vec<Statement>>>;

/// Cuts each file into statements once, however many findings point into it.
pub struct Marker<'a> {
    files: &'a BTreeMap<String, Arc<Evidence>>,
    statements: HashMap<&'a str, Statements>,
}

impl<'a> Marker<'a> {
    pub fn new(files: &'a BTreeMap<String, Arc<Evidence>>) -> Self {
        let readable = files.iter().filter(|(_, code)| code.size() <= LARGEST_READ);
        Self { files, statements: readable.map(|(path, _)| (path.as_str(), Statements::default())).collect() }
    }

    /// Gives each claim its fingerprint and group, in place of whatever standing it had.
    pub fn mark(&self, claims: &mut Claims, findings: &[&Finding]) -> Result<()> {
        let all = claims.par_iter().zip(findings).map(|(claim, finding)| self.marks(&claim, finding));
        let all = all.collect::<Result<Vec<_>>>()?;
        let mut in_file_order = Vec::from_iter(0..all.len());
        in_file_order.sort_by_key(|&index| all[index].start);
        let mut twins = HashMap::<_, usize>::new();
        for index in in_file_order {
            let Marks { identity, cited, .. } = &all[index];
            let number = twins.entry(identity).and_modify(|count| *count += 1).or_insert(1);
            *claims.standing_mut(index) = Standing::default();
            claims.standing_mut(index).fingerprint = Some(format!("{identity}:{number}:{cited}"));
        }
        let mut first_at = HashMap::new();
        for (index, marks) in all.iter().enumerate() {
            let first = marks.places.iter().find_map(|place| first_at.get(place).copied()).unwrap_or(index);
            for place in &marks.places {
                first_at.entry(place).or_insert(first);
            }
            if first != index {
                let group = Some(claims.briefs()[first].id.to_string());
                claims.standing_mut(first).group.clone_from(&group);
                claims.standing_mut(index).group = group;
            }
        }
        Ok(())
    }

    /// `fingerprint`, with the identity that this version gives the claim.
    pub fn renewed(&self, fingerprint: &str, claim: &ClaimVerdict, finding: &Finding) -> Result<String> {
        Ok(self.marks(claim, finding)?.identity + &fingerprint[parts(fingerprint).1.len()..])
    }

    fn statement_of(&self, span: &Support) -> Result<Option<&Statement>> {
        let Some(cell) = self.statements.get(span.evidence.as_str()) else { return Ok(None) };
        let statements = cell.get_or_init(|| statements::of(&self.files[&span.evidence]));
        Ok(statement_at(statements.as_ref().map_err(Clone::clone)?, span.start))
    }

    /// A path has one hop for each line, so only its statements outlast a formatter.
    fn digests<'s>(
        &self,
        claim: &ClaimVerdict,
        spans: impl Iterator<Item = &'s Support>,
    ) -> Result<std::vec::IntoIter<Digest>> {
        let mut digests = Vec::new();
        for span in spans {
            let evidence = self.files.get(&span.evidence).filter(|_| span.role == Role::Quote);
            let statement = if claim.location.is_some() { self.statement_of(span)? } else { None };
            digests.push(match (statement, evidence) {
                (Some(statement), _) => statement.digests()[1],
                (None, Some(evidence)) => Digest::of(statements::unformatted(&evidence.text(span.range())?)),
                // A new scan has another date and other cookies, and shows the same fact.
                (None, None) if span.role == Role::Fact => Digest::of(
                    span.note.as_deref().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), ""),
                ),
                (None, None) => span.sha256,
            });
        }
        Ok(digests.into_iter())
    }

    /// Whether `claim` is refuted by a proof that shows, unchanged, all the code that `cited` stands for.
    /// That it shows more is no reason to doubt a dismissal.
    pub fn still_proves(&self, claim: &ClaimVerdict, cited: &str) -> Result<bool> {
        let Some(location) = claim.location.as_ref().filter(|_| claim.status == Status::Refuted) else {
            return Ok(false);
        };
        let words = self.statement_of(location)?.map_or(location.sha256, |statement| statement.digests()[0]);
        let always = BTreeSet::from_iter(self.digests(claim, [location].into_iter())?.chain([words]));
        let shown = |role| self.digests(claim, claim.supports.iter().filter(move |span| span.role == role));
        let mut others = Vec::new();
        for digest in shown(Role::Sink)?.chain(shown(Role::Safe)?) {
            others.extend((!always.contains(&digest) && !others.contains(&digest)).then_some(digest));
        }
        others.truncate(MOST_COMPARED);
        Ok((0..1_u32 << others.len()).any(|chosen| {
            let some = others
                .iter()
                .enumerate()
                .filter(|(index, _)| chosen >> index & 1 == 1)
                .map(|(_, digest)| digest);
            data::digest(&BTreeSet::from_iter(always.iter().chain(some))).short(CITED_DIGITS) == cited
        }))
    }

    fn marks(&self, claim: &ClaimVerdict, finding: &Finding) -> Result<Marks> {
        let statement = claim.location.as_ref().map_or(Ok(None), |span| self.statement_of(span))?;
        // Line numbers and counts in a message come and go.
        let message = || finding.statement.replace(|c: char| !c.is_alphabetic(), "");
        let class = finding.rule.clone().or(finding.cwe.first().map(u32::to_string));
        let (path, head, words) = match (&claim.location, statement, finding.locations.first()) {
            (Some(span), Some(statement), _) => {
                (span.source.as_str(), statement.head(), statement.digests()[0])
            }
            (Some(span), None, _) => (span.source.as_str(), "", span.sha256),
            (None, _, Some(reported)) => (reported.path.as_str(), "", Digest::of(message())),
            // An id may be used again for another finding.
            (None, _, None) => ("", finding.id.as_str(), Digest::of(message())),
        };
        let anchor = data::digest(&(
            &finding.tool,
            class.unwrap_or_else(|| if path.is_empty() { String::new() } else { message() }),
            path,
            head,
        ));
        let identity = anchor.short(ANCHOR_DIGITS) + &words.short(12);

        let cited = self
            .digests(claim, claim.location.iter().chain(&claim.supports))?
            .chain([words])
            .collect::<BTreeSet<_>>();
        Ok(Marks {
            identity,
            cited: data::digest(&cited).short(CITED_DIGITS),
            places: places(claim, finding, statement),
            start: claim.location.as_ref().map(|span| span.start),
        })
    }
}

/// A traced sink says its own class. An untraced place has the one that its finding gives.
fn places(claim: &ClaimVerdict, finding: &Finding, statement: Option<&Statement>) -> Vec<Digest> {
    let place =
        |span: &Support, start: u64, class: &str| Digest::of(format!("{}:{start}:{class}", span.evidence));
    let sink = claim.spans().find(|span| span.role == Role::Sink);
    let mut places =
        Vec::from_iter(sink.map(|sink| place(sink, sink.start, sink.note.as_deref().unwrap_or_default())));
    if let Some((span, statement)) = claim
        .location
        .as_ref()
        .zip(statement)
        .filter(|(span, statement)| span.line > 1 || span.end <= statement.end + 1)
    {
        places.extend(finding.cwe.iter().map(|cwe| place(span, statement.start, &cwe.to_string())));
    }
    places.shrink_to_fit();
    places
}

/// The parts of a fingerprint: anchor, identity, identity with its number, and what is cited.
fn parts(fingerprint: &str) -> (&str, &str, &str, &str) {
    let (numbered, cited) = fingerprint.rsplit_once(':').unwrap_or((fingerprint, ""));
    let identity = numbered.split(':').next().unwrap_or_default();
    (identity.get(..ANCHOR_DIGITS).unwrap_or_default(), identity, numbered, cited)
}

fn fingerprint_of(claim: &Brief) -> &str {
    claim.standing.fingerprint.as_deref().unwrap_or_default()
}
