//! Reads a claims file. One bad claim does not hide the rest.

use evlock_artifacts::{Field, Kind, Options};
use evlock_core::{
    Cause, data,
    text::{capitalised, shortened},
};
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    Rules, Subject,
    condition::Condition,
    measure::{self, Bounds, Count},
    rules::{Method, Rule},
    subject::claimable,
};

const MOST_CITED: usize = 1000;

/// Keys that say nothing checkable. Any other unknown key might narrow the claim, and is not passed over.
const REMARKS: [&str; 10] = [
    "status",
    "case_status",
    "verdict",
    "title",
    "description",
    "reason",
    "rationale",
    "note",
    "notes",
    "tags",
];

#[derive(Debug, Clone, Default, Serialize)]
pub struct Claim {
    #[serde(skip)]
    pub(crate) id: String,
    #[serde(rename = "type")]
    pub(crate) kind: Option<String>,
    #[serde(flatten)]
    pub(crate) subject: Subject,
    /// `failure`, if the claim is about attempts that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) count: Option<Count>,
    /// Among the records that share these fields with it, or with none all of its own; and so is `last`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) first: Option<Vec<Field>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last: Option<Vec<Field>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) duration: Option<Bounds<SignedDuration>>,
    /// What came after it, and how soon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) then: Option<Box<Claim>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) within: Option<SignedDuration>,
    /// The type that an `absent` claim denies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) action: Option<String>,
    pub(crate) evidence: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confidence: Option<String>,
    /// The bundle path of a Sigma rule that the cited records match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sigma: Option<String>,
    #[serde(skip)]
    pub(crate) note: Option<String>,
    #[serde(skip)]
    pub(crate) severity: Option<String>,
    #[serde(skip)]
    pub(crate) ignored: Vec<Field>,
    #[serde(skip)]
    pub(crate) errors: Vec<String>,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
    /// Its number in its file, and what stands there.
    #[serde(skip)]
    pub(crate) given: (usize, Value),
}

pub fn claims_file(claims: Vec<Value>) -> String {
    data::pretty(&json!({ "claims": claims }))
}

pub fn read_claims(bytes: &[u8], rules: &Rules, options: &Options) -> Result<Vec<Claim>, Cause> {
    let read = |(number, item)| Claim::read(number, item, rules, options);
    Ok((1..).zip(data::claim_list(bytes)?).map(read).collect())
}

pub(crate) fn scalar(key: &str, value: &Value) -> Result<String, Cause> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{key}` must be one value").into()),
    }
}

pub(crate) fn word(text: &str) -> String {
    text.trim().to_lowercase().replace([' ', '-'], "_")
}

impl Claim {
    fn read(number: usize, item: Value, rules: &Rules, options: &Options) -> Self {
        let mut claim = Self { id: format!("C{number}"), ..Self::default() };
        match &item {
            Value::Object(fields) => claim.fill(fields, rules, options),
            Value::String(sentence) => claim.note = Some(sentence.clone()),
            _ => claim.errors.push(format!("claim {number} is not a mapping")),
        }
        Self { given: (number, item), ..claim }
    }

    /// What the same words mean under other rules, or in another zone.
    pub(crate) fn read_again(&self, rules: &Rules, options: &Options) -> Self {
        Self::read(self.given.0, self.given.1.clone(), rules, options)
    }

    fn fill(&mut self, fields: &Map<String, Value>, rules: &Rules, options: &Options) {
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            if let Err(cause) = self.set(&word(key), value, rules, options) {
                self.errors.push(cause.into());
            }
        }
        if self.evidence.len() > MOST_CITED {
            self.evidence.clear();
            self.errors.push(format!("it cites more than the limit of {MOST_CITED} records"));
        }
        for name in self.kind.iter().chain(&self.of).filter(|name| rules.get(name).is_none()) {
            self.errors.push(format!("`{name}` is not a type of claim; those are {}", rules.names()));
        }
        let is_of_cloud = self
            .denied(rules)
            .or(self.rule(rules))
            .is_some_and(|rule| rule.proving_kinds().all(Kind::is_of_cloud) && !rule.enough.is_empty());
        if let Some(action) = self.action.take_if(|_| is_of_cloud) {
            self.errors.extend(self.subject.set("action", &action, options).err().map(String::from));
        }
        if let Some(rule) = self.rule(rules) {
            self.ignored = rule.ignores.iter().copied().filter(|&field| self.subject.has(field)).collect();
            if rule.lacking(&self.subject).is_none() {
                self.subject = self.subject.keeping(|field| !rule.ignores.contains(&field));
            }
            if self.of.is_some() && rule.method != Method::Absence {
                self.errors.push("`of` belongs to a claim of absence".into());
            }
            if self.action.is_some() && rule.method != Method::Approval {
                self.errors.push("`action` belongs to a claim of the type action".into());
            }
        }
        self.errors.extend(self.misfit(rules));
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.count.is_some() || self.first.is_some() || self.last.is_some() || self.duration.is_some()
    }

    /// What is wrong with its outcome, count or order.
    fn misfit(&self, rules: &Rules) -> Option<String> {
        let named = self.of.as_ref().or(self.kind.as_ref())?;
        let is_of_events = |claim: &Self| {
            claim.rule(rules).is_some_and(|rule| matches!(rule.method, Method::Record | Method::Lineage))
        };
        let unclaimed =
            self.first.iter().chain(&self.last).flatten().find(|&&field| !self.subject.has(field));
        Some(match &self.then {
            _ if self.outcome.is_some()
                && rules.get(named).is_some()
                && self.resolved(named, rules).is_none() =>
            {
                format!("a claim of the type {named} has no `outcome: failure`")
            }
            _ if (self.is_measured() || self.then.is_some()) && !is_of_events(self) => {
                "only a claim of an event has a count, an order or a duration".into()
            }
            _ if let Some(field) = unclaimed => {
                format!("`first` or `last` names `{}`, which the claim does not give", field.as_str())
            }
            None if self.within.is_some() => "`within` belongs beside `then`".into(),
            Some(next) if !next.errors.is_empty() => format!("`then`: {}", next.errors.join("; ")),
            Some(next) if !is_of_events(next) || next.is_measured() || !next.evidence.is_empty() => {
                "`then` takes a claim of one event, with no count, duration or evidence".into()
            }
            _ => return None,
        })
    }

    /// A type's failed attempts have a rule of their own.
    fn resolved<'a>(&self, name: &str, rules: &'a Rules) -> Option<&'a Rule> {
        self.outcome.as_ref().map_or(rules.get(name), |outcome| rules.get(&format!("{name}_{outcome}")))
    }

    pub(crate) fn denied<'a>(&self, rules: &'a Rules) -> Option<&'a Rule> {
        self.resolved(self.of.as_deref()?, rules)
    }

    fn set(&mut self, key: &str, value: &Value, rules: &Rules, options: &Options) -> Result<(), Cause> {
        let text = || scalar(key, value);
        match key {
            "id" | "claim_id" => self.id = shortened(&text()?, 200).into(),
            "type" | "claim_type" => self.kind = Some(word(&text()?)),
            "of" | "kind" => self.of = Some(word(&text()?)),
            "action" => self.action = Some(shortened(&text()?, 200).into()),
            "statement" => self.note = Some(shortened(&text()?, 2000).into()),
            "confidence" => self.confidence = Some(shortened(&text()?, 200).into()),
            "severity" => self.severity = Some(shortened(&text()?, 200).into()),
            "sigma" => self.sigma = Some(text()?),
            "evidence" | "evidence_ids" | "evidence_id" => {
                for id in data::items(value) {
                    self.evidence.push(shortened(&scalar(key, id)?, 200).into());
                }
            }
            "outcome" => match word(&text()?).as_str() {
                "success" | "succeeded" | "accepted" => {}
                "failure" | "failed" => self.outcome = Some("failure".into()),
                other => return Err(format!("`outcome`: `{other}` is neither success nor failure").into()),
            },
            "count" => self.count = Some(measure::count(value)?),
            "first" => self.first = measure::among(key, value)?,
            "last" => self.last = measure::among(key, value)?,
            "duration" => self.duration = Some(measure::duration(value)?),
            "within" => self.within = Some(measure::length(key, value)?),
            "then" => self.then = Some(Self::read(1, value.clone(), rules, options).into()),
            "where" | "contains" => {
                let named = value.as_object().filter(|named| !named.is_empty());
                for (name, value) in
                    named.ok_or(format!("`{key}` must give a value for each of some fields"))?
                {
                    match key {
                        "where" => {
                            _ = self.subject.conditions.insert(name.clone(), Condition::read(name, value)?)
                        }
                        _ => self.set(name, &json!({ "contains": value }), rules, options)?,
                    }
                }
            }
            _ if REMARKS.contains(&key) => {}
            _ if let (Some(field), Ok(Condition::Contains { contains })) =
                (claimable(key), Condition::read(key, value)) =>
            {
                if !matches!(
                    field,
                    Field::CommandLine | Field::Path | Field::Url | Field::Subject | Field::Target
                ) {
                    return Err(format!(
                        "`{key}` cannot take `contains`; command_line, path, url, subject and target can"
                    )
                    .into());
                }
                self.subject.contains.insert(field, contains);
            }
            _ => self.warnings.extend(self.subject.set(key, &text()?, options)?),
        }
        Ok(())
    }

    pub(crate) fn rule<'a>(&self, rules: &'a Rules) -> Option<&'a Rule> {
        let name = self.kind.as_deref()?;
        if self.of.is_some() { rules.get(name) } else { self.resolved(name, rules) }
    }

    /// The sentence of the report. Only a claim that can never be supported keeps its author's words.
    pub(crate) fn statement(&self, rules: &Rules) -> String {
        let Some(rule) = self.rule(rules) else {
            let label = if self.sigma.is_some() { "Sigma match" } else { "Unchecked" };
            return format!("{label}: {}", self.note.as_deref().unwrap_or("a claim with no type"));
        };
        let prefixed = |what: &str| Rule { says: format!("{}: {what}", rule.says), ..Rule::default() };
        match (rule.method, self.denied(rules)) {
            (Method::Absence, Some(denied)) => format!("{}: {}", rule.says, denied.sentence(&self.subject)),
            (Method::Absence, None) => prefixed("something took place").sentence(&self.subject),
            (Method::Approval, _) => {
                let what = self.action.as_ref().map(|action| action.replace('_', " ")).or(self.note.clone());
                prefixed(&what.unwrap_or("not named".into()).replace(['{', '}'], "")).sentence(&self.subject)
            }
            // A record need not confirm these, so the sentence does not assert them.
            _ => self.with_measures(
                rule.sentence(&self.subject.keeping(|field| !rule.optional.contains(&field))),
                rules,
            ),
        }
    }

    fn with_measures(&self, mut sentence: String, rules: &Rules) -> String {
        for (end, among) in [("first", &self.first), ("last", &self.last)] {
            sentence += &match among.as_deref() {
                None => continue,
                Some([]) => format!("; it is the {end} such record held"),
                Some(fields) => format!(
                    "; of the records held with that {}, it is the {end}",
                    Vec::from_iter(fields.iter().map(|field| field.as_str())).join(" and ")
                ),
            };
        }
        sentence.extend(self.duration.map(|bounds| format!("; it lasted {bounds}")));
        if let Some(next) = &self.then {
            let soon = self.within.map_or("later".into(), |within| format!("within {within:#}"));
            sentence += &format!("; {soon}: {}", next.statement(rules));
        }
        match self.count {
            Some(Count { bounds, distinct: Some(field) }) => {
                format!("The records held show this with {bounds} values of {}: {sentence}", field.as_str())
            }
            Some(Count { bounds, .. }) => {
                // One line of a log may stand for several events.
                let counted = if self.kind.as_deref() == Some(crate::rules::ANY_RECORD) {
                    "records"
                } else {
                    "logged events"
                };
                format!("{} show this: {sentence}", capitalised(&format!("{bounds} {counted}")))
            }
            None => sentence,
        }
    }

    /// In the form of a claims file.
    pub(crate) fn written(&self, statement: Option<String>) -> Value {
        let mut written = json!(self);
        if !self.id.is_empty() {
            written["id"] = json!(self.id);
        }
        if let Some(statement) = statement {
            written["statement"] = json!(statement);
        }
        written
    }
}
