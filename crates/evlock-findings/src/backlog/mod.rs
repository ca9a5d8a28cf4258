//! Fingerprints, groups, and the comparison with a baseline and a team's dismissals.

mod baseline;
mod dismissals;
mod statements;

use std::collections::{BTreeSet, HashMap};

pub use baseline::Earlier;
pub use dismissals::Dismissals;
use evlock_core::{ClaimVerdict, Digest, Evidence, Finding, Result, Role, Standing, Support, data};
use rayon::prelude::*;
use statements::{Statement, statement_at};

/// A larger file is generated, and its spans are known by their digests alone.
const LARGEST_READ: u64 = 2 << 20;
/// How many digits of a fingerprint stand for the rule, the file and the statement's first words.
const ANCHOR_DIGITS: usize = 8;

struct Marks {
    identity: String,
    cited: String,
    /// Claims that share one of these are about the same thing.
    places: Vec<String>,
}

/// Gives each claim its fingerprint and group, in place of whatever standing it had.
pub fn mark<'a>(
    claims: &mut [ClaimVerdict],
    findings: &[&Finding],
    file: impl Fn(&str) -> Option<&'a Evidence> + Sync,
) -> Result<()> {
    // Each file is cut into statements once, however many findings point into it.
    let of_code = claims.iter().filter(|claim| claim.location.is_some());
    let paths: BTreeSet<_> = of_code
        .flat_map(|claim| claim.location.iter().chain(&claim.supports))
        .map(|span| span.evidence.as_str())
        .collect();
    let readable = paths
        .into_par_iter()
        .filter_map(|path| Some((path, file(path).filter(|code| code.size() <= LARGEST_READ)?)));
    let statements =
        readable.map(|(path, code)| Ok((path, statements::of(code)?))).collect::<Result<HashMap<_, _>>>()?;
    let statement_of = |span: &Support| statement_at(statements.get(span.evidence.as_str())?, span.start);
    let of_claim = |index: usize| Ok((index, marks(&claims[index], findings[index], statement_of, &file)?));
    let mut all = (0..claims.len()).into_par_iter().map(of_claim).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|(index, _)| (claims[*index].location.as_ref().map(|span| span.start), *index));
    let mut twins = HashMap::<_, usize>::new();
    for (index, Marks { identity, cited, .. }) in &all {
        let number = twins.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        claims[*index].standing = Standing::default();
        claims[*index].standing.fingerprint = Some(format!("{identity}:{number}:{cited}"));
    }
    all.sort_by_key(|(index, _)| *index);
    let mut first_at = HashMap::new();
    for (index, marks) in &all {
        let first = marks.places.iter().find_map(|place| first_at.get(place).copied()).unwrap_or(*index);
        for place in &marks.places {
            first_at.entry(place).or_insert(first);
        }
        if first != *index {
            let group = Some(claims[first].id.clone());
            (claims[first].standing.group, claims[*index].standing.group) = (group.clone(), group);
        }
    }
    Ok(())
}

fn marks<'a, 'b>(
    claim: &ClaimVerdict,
    finding: &Finding,
    statement_of: impl Fn(&Support) -> Option<&'b Statement>,
    file: impl Fn(&str) -> Option<&'a Evidence>,
) -> Result<Marks> {
    let statement = claim.location.as_ref().and_then(&statement_of);
    // Line numbers and counts in a message come and go.
    let message = || finding.statement.replace(|c: char| !c.is_alphabetic(), "");
    let class = finding.rule.clone().or(finding.cwe.first().map(u32::to_string));
    let (path, head, words) = match (&claim.location, statement, finding.locations.first()) {
        (Some(span), Some(statement), _) => (span.source.as_str(), statement.head(), statement.digests()[0]),
        (Some(span), None, _) => (span.source.as_str(), "", span.sha256),
        (None, _, Some(reported)) => (reported.path.as_str(), "", Digest::of(message())),
        // An id may be used again for another finding.
        (None, _, None) => ("", finding.id.as_str(), Digest::of(message())),
    };
    let anchor = Digest::of(data::line(&(
        &finding.tool,
        class.unwrap_or_else(|| if path.is_empty() { String::new() } else { message() }),
        path,
        head,
    )));
    let identity = anchor.short(ANCHOR_DIGITS) + &words.short(12);

    // A path has one hop for each line, so only its statements outlast a formatter.
    let mut cited = BTreeSet::from([words]);
    for span in claim.location.iter().chain(&claim.supports) {
        let evidence = file(&span.evidence).filter(|_| span.role == Role::Quote);
        cited.insert(match (statement_of(span).filter(|_| claim.location.is_some()), evidence) {
            (Some(statement), _) => statement.digests()[1],
            (None, Some(evidence)) => Digest::of(statements::unformatted(&evidence.text(span.range())?)),
            (None, None) => span.sha256,
        });
    }
    Ok(Marks {
        identity,
        cited: Digest::of(data::line(&cited)).short(8),
        places: places(claim, finding, statement),
    })
}

/// A traced sink says its own class. An untraced place has the one that its finding gives.
fn places(claim: &ClaimVerdict, finding: &Finding, statement: Option<&Statement>) -> Vec<String> {
    let place = |span: &Support, start: u64, class: &str| format!("{}:{start}:{class}", span.evidence);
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
    places
}

/// The parts of a fingerprint: anchor, identity, identity with its number, and what is cited.
fn parts(fingerprint: &str) -> (&str, &str, &str, &str) {
    let (numbered, cited) = fingerprint.rsplit_once(':').unwrap_or((fingerprint, ""));
    let identity = numbered.split(':').next().unwrap_or_default();
    (identity.get(..ANCHOR_DIGITS).unwrap_or_default(), identity, numbered, cited)
}

fn fingerprint_of(claim: &ClaimVerdict) -> &str {
    claim.standing.fingerprint.as_deref().unwrap_or_default()
}
