//! Reads a claims file. One bad claim does not hide the rest.

use evlock_artifacts::{Field, Options};
use evlock_core::{data, text::shortened};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    Rules, Subject,
    rules::{Method, Rule},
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

pub fn read_claims(bytes: &[u8], rules: &Rules, options: &Options) -> Result<Vec<Claim>, String> {
    let read = |(number, item)| Claim::read(number, item, rules, options);
    Ok((1..).zip(data::claim_list(bytes)?).map(read).collect())
}

pub(crate) fn scalar(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{key}` must be one value")),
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
            if let Err(cause) = self.set(&word(key), value, options) {
                self.errors.push(cause);
            }
        }
        if self.evidence.len() > MOST_CITED {
            self.evidence.clear();
            self.errors.push(format!("it cites more than the limit of {MOST_CITED} records"));
        }
        for name in self.kind.iter().chain(&self.of).filter(|name| rules.get(name).is_none()) {
            self.errors.push(format!("`{name}` is not a type of claim; those are {}", rules.names()));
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
    }

    fn set(&mut self, key: &str, value: &Value, options: &Options) -> Result<(), String> {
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
            _ if REMARKS.contains(&key) => {}
            _ => self.warnings.extend(self.subject.set(key, &text()?, options)?),
        }
        Ok(())
    }

    pub(crate) fn rule<'a>(&self, rules: &'a Rules) -> Option<&'a Rule> {
        rules.get(self.kind.as_deref()?)
    }

    /// The sentence of the report. Only a claim that can never be supported keeps its author's words.
    pub(crate) fn statement(&self, rules: &Rules) -> String {
        let Some(rule) = self.rule(rules) else {
            let label = if self.sigma.is_some() { "Sigma match" } else { "Unchecked" };
            return format!("{label}: {}", self.note.as_deref().unwrap_or("a claim with no type"));
        };
        let prefixed = |what: &str| Rule { says: format!("{}: {what}", rule.says), ..Rule::default() };
        match (rule.method, self.of.as_deref().and_then(|name| rules.get(name))) {
            (Method::Absence, Some(denied)) => format!("{}: {}", rule.says, denied.sentence(&self.subject)),
            (Method::Absence, None) => prefixed("something took place").sentence(&self.subject),
            (Method::Approval, _) => {
                let what = self.action.as_ref().map(|action| action.replace('_', " ")).or(self.note.clone());
                prefixed(&what.unwrap_or("not named".into()).replace(['{', '}'], "")).sentence(&self.subject)
            }
            // A record need not confirm these, so the sentence does not assert them.
            _ => rule.sentence(&self.subject.keeping(|field| !rule.optional.contains(&field))),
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
