//! The `exchange`, `side` and `facts` of a manifest entry.

use evlock_core::{ExchangeClaim, Fact, Facts, Finding, data};
use serde_json::{Map, Value};

use super::paths::check_evidence_path;

const MOST_FACTS: usize = 100;
const LONGEST_FACT: usize = 4000;

/// With a fault as its key and its cause.
pub(super) fn read_about(entry: &Map<String, Value>) -> Result<ExchangeClaim, (String, String)> {
    fn typed<T: serde::de::DeserializeOwned>(
        value: Option<Value>,
        key: &str,
    ) -> Result<Option<T>, (String, String)> {
        data::typed(value.unwrap_or_default()).map_err(|cause| (key.into(), cause.into()))
    }
    let field = |key| entry.get(key).cloned();
    let mut about = ExchangeClaim {
        exchange: typed(field("exchange"), "exchange")?,
        side: typed(field("side"), "side")?,
        facts: Vec::new(),
    };
    let listed = entry.get("facts").map_or(&[][..], data::items);
    if listed.len() > MOST_FACTS {
        return Err((
            "facts".into(),
            format!("has {} entries, over the limit of {MOST_FACTS}", listed.len()),
        ));
    }
    for (index, mut value) in listed.iter().cloned().enumerate() {
        let at = format!("facts[{index}]");
        let own = value.as_object_mut().and_then(|fields| fields.remove("exchange"));
        let is_blank = |field: &Value| field.as_str().is_some_and(|text| text.trim().is_empty());
        if value.to_string().len() > LONGEST_FACT
            || value.as_object().is_some_and(|fields| fields.values().any(is_blank))
        {
            return Err((
                at,
                format!("has an empty field, or is longer than the limit of {LONGEST_FACT} bytes"),
            ));
        }
        let exchange = typed(own, &format!("{at}.exchange"))?.or(about.exchange.clone());
        let fact: Fact = data::typed(value).map_err(|cause| (at.clone(), cause.into()))?;
        if let Some(fault) = fact.fault() {
            return Err((at, fault.into()));
        }
        if let Fact::SameBody { path: Some(path), .. } = &fact {
            check_evidence_path(path).map_err(|why| (format!("{at}.path"), why.to_string()))?;
        }
        match about.facts.iter_mut().find(|facts| facts.exchange == exchange) {
            Some(facts) => facts.all.push(fact),
            None => about.facts.push(Facts { exchange, all: vec![fact] }),
        }
    }
    Ok(about)
}

/// A document with typed facts and no words of its own claims just those facts.
pub(super) fn let_facts_speak(finding: &mut Finding, has_other_words: bool) {
    let said = Vec::from_iter(
        finding.references.iter().flat_map(|reference| &reference.about.facts).map(Facts::to_string),
    );
    if said.is_empty() || !finding.statement.is_empty() {
        return;
    }
    finding.statement = evlock_core::text::capitalised(&said.join("; "));
    let has_sentence = finding.references.iter().any(|reference| reference.supports.is_some());
    finding.says_only_facts =
        !has_other_words && !has_sentence && finding.cwe.is_empty() && finding.locations.is_empty();
}
