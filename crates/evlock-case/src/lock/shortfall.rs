//! Explains a claim that is not proved: the nearest records, what each lacks, and what they do prove.

use evlock_artifacts::Field;
use evlock_core::Result;

use super::{Lock, Ruling, described, enough_for};
use crate::{
    Subject,
    casefile::RereadRecord,
    claim::Claim,
    query::{Loosely, Selection},
    rules::{Method, Pattern, Rule},
    subject::file_name,
};

const MOST_EXPLAINED: usize = 3;
/// Volatility cuts a name to this many characters.
const CUT_NAME: usize = 14;

pub(super) const PARENTAL: [Field; 4] =
    [Field::ParentPath, Field::ParentName, Field::ParentPid, Field::ParentGuid];

struct Near {
    reread: RereadRecord,
    /// The fewer of these, the nearer: differences, a wrong kind, silences.
    distance: (usize, bool, usize),
    code: &'static str,
    why: String,
}

impl Lock<'_> {
    pub(super) fn shortfall(&self) -> Result<Ruling> {
        let related = if self.cited.is_empty() { self.related()? } else { self.cited.to_vec() };
        let mut near: Vec<_> = related.into_iter().map(|reread| self.measure(reread)).collect();
        near.sort_by_key(|near| near.distance);
        let weaker = self.weaker(&near)?;
        // The same fault is told once, by the record that comes nearest.
        near.dedup_by(|a, b| a.why == b.why);
        near.truncate(MOST_EXPLAINED);
        let told: Vec<_> =
            near.iter().map(|near| format!("{}{}", described(&near.reread.entry), near.why)).collect();
        let (code, detail) = match near.first() {
            Some(nearest) => (nearest.code, told.join("; ")),
            None => ("no_record", "no record that could bear on it is about this subject".into()),
        };
        let mut ruling = Ruling::short(code, detail, near.into_iter().map(|near| near.reread).collect());
        ruling.weaker = weaker;
        if !self.cited.is_empty()
            && self.rule.method == Method::Record
            && self.rule.lacking(&self.claim.subject).is_none()
        {
            let uncited = self.search(enough_for(self.rule, &self.claim.subject, 1))?;
            ruling.next_step = self
                .standing(self.rule, &uncited)?
                .first()
                .map(|proof| format!("cite {}, which does support it", proof.entry.id));
        }
        Ok(ruling)
    }

    /// Records that share an identifying value with the claim, on its host and at its time if there are any.
    fn related(&self) -> Result<Vec<RereadRecord>> {
        let (subject, rules) = (&self.claim.subject, &self.case.rules);
        let weaker = self.rule.weaker.iter().filter_map(|name| rules.get(name)).flat_map(|rule| &rule.enough);
        let mut kinds: Vec<_> = self
            .rule
            .enough
            .iter()
            .chain(&self.rule.not_enough)
            .chain(weaker)
            .flat_map(|p| p.kinds.clone())
            .collect();
        kinds.sort();
        kinds.dedup();
        let name = subject.get(Field::Name).or(subject.get(Field::Path).map(file_name));
        let identifying = subject.fields.iter().filter(|(field, _)| {
            !matches!(field, Field::Path | Field::Name)
                && self.rule.needs.iter().any(|any| any.contains(field))
        });
        let mut clues: Vec<_> = identifying.map(|(&field, value)| (field, value.as_str())).collect();
        clues.extend(name.map(|name| (Field::Name, name)));
        clues
            .extend(name.and_then(|name| Some((Field::Name, &name[..name.char_indices().nth(CUT_NAME)?.0]))));
        // A record that fits but for its time explains most.
        let is_timed = subject.after.is_some() || subject.before.is_some();
        let mut found = if is_timed {
            self.search(enough_for(self.rule, &subject.at_any_time(), 1))?
        } else {
            Vec::new()
        };
        for (name, condition) in subject.conditions.iter().take(MOST_EXPLAINED) {
            let alone =
                Subject { conditions: [(name.clone(), condition.clone())].into(), ..Subject::default() };
            found.extend(self.search(enough_for(self.rule, &alone, 1))?.into_iter().take(MOST_EXPLAINED));
        }
        for clue in clues.into_iter().filter(|(field, _)| !PARENTAL.contains(field)) {
            let alone = Subject::of([clue]);
            let mut here = subject.keeping(|field| field == Field::Host);
            here.fields.extend(alone.fields.clone());
            let narrowed = (here != alone).then_some(here);
            for about in narrowed.into_iter().chain([alone]) {
                for reread in self.search(Selection::new(&[Pattern::of(&kinds)], about, 2))? {
                    if found.iter().all(|known| known.entry.id != reread.entry.id) {
                        found.push(reread);
                    }
                }
            }
        }
        if let Some(domain) = subject.get(Field::Domain).filter(|_| found.is_empty()) {
            let below = Selection::of(&kinds, Subject::of([(Field::Domain, domain)]), 2);
            return self.search(Selection { loosely: Some(Loosely::Subdomain), ..below });
        }
        Ok(found)
    }

    fn measure(&self, reread: RereadRecord) -> Near {
        let (rule, record) = (self.rule, &reread.entry.record);
        let comparison = self.compare(&self.claim.subject, &reread);
        // A parent is found through other records.
        let optional = if rule.method == Method::Lineage && record.get(Field::ParentPid).is_some() {
            &PARENTAL[..]
        } else {
            &rule.optional
        };
        let silences: Vec<_> = comparison.unconfirmed(optional).cloned().collect();
        let is_wrong_kind = !rule.accepts(record);
        let subject = &self.claim.subject;
        let name = subject.get(Field::Name).or(subject.get(Field::Path).map(file_name));
        let is_mention = |name: &str| {
            record.get(Field::Name).is_none_or(|own| !own.eq_ignore_ascii_case(name))
                && record
                    .get(Field::CommandLine)
                    .is_some_and(|line| line.to_lowercase().contains(&name.to_lowercase()))
        };
        let (code, why) = if !comparison.differences.is_empty() {
            let mention = if name.is_some_and(is_mention) {
                ", and a mention in its command line is not enough"
            } else {
                ""
            };
            ("other_subject", format!(" {}{mention}", comparison.differences.join(" and ")))
        } else if is_wrong_kind {
            let because = rule
                .not_enough
                .iter()
                .find(|pattern| pattern.fits(record))
                .and_then(|pattern| pattern.because.clone());
            (
                "wrong_kind",
                format!(
                    " is not enough: {}",
                    because.unwrap_or(format!("it does not prove a claim of the type {}", rule.name))
                ),
            )
        } else if !silences.is_empty() {
            ("unconfirmed", format!(" {}", silences.join(" and ")))
        } else {
            (
                "pid_alone",
                " is not tied to that parent: a PID alone is not enough, since PIDs are reused".into(),
            )
        };
        Near { distance: (comparison.differences.len(), is_wrong_kind, silences.len()), reread, code, why }
    }

    /// The same claim less what no record confirms, or else one of a weaker type.
    fn weaker(&self, near: &[Near]) -> Result<Option<Claim>> {
        let others = self.rule.weaker.iter().filter_map(|name| self.case.rules.get(name));
        let rules = [self.rule].into_iter().chain(others).filter(|rule| rule.method == Method::Record);
        for (rule, reread) in rules.flat_map(|rule| near.iter().map(move |near| (rule, &near.reread))) {
            if let Some(claim) = self.proved_by(rule, reread)
                && self.undercut(rule, reread)?.is_none()
            {
                return Ok(Some(claim));
            }
        }
        Ok(None)
    }

    fn proved_by(&self, rule: &Rule, reread: &RereadRecord) -> Option<Claim> {
        let mut asked =
            self.claim.subject.keeping(|field| !rule.ignores.contains(&field) && !PARENTAL.contains(&field));
        if let Some(name) = asked.get(Field::Path).map(file_name).map(str::to_owned) {
            asked.fields.entry(Field::Name).or_insert(name);
        }
        let comparison = self.compare(&asked, reread);
        let has_path = comparison.confirmed.has(Field::Path);
        let subject = comparison
            .confirmed
            .keeping(|field| !rule.optional.contains(&field) && (field != Field::Name || !has_path));
        let is_named = rule.lacking(&subject).is_none();
        (rule.accepts(&reread.entry.record) && comparison.differences.is_empty() && is_named).then(|| Claim {
            kind: Some(rule.name.clone()),
            subject,
            evidence: vec![reread.entry.id.clone()],
            ..Claim::default()
        })
    }
}
