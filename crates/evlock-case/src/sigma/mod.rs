//! Sigma rules as a source of leads. A match is `cited`, and never more.

mod logsource;
mod modifiers;

use std::collections::{BTreeMap, BTreeSet};

use evlock_artifacts::Record;
use evlock_core::{
    Cause, ErrorCode, Materials, Result,
    text::{Decoded, counted},
};
use logsource::{Scope, event};
use rayon::prelude::*;
use rsigma_eval::{CompiledRule, Engine, JsonEvent, compile_rule, evaluate_rule};
use rsigma_parser::SigmaRule;
use serde_json::{Value, json};

use crate::{
    Casefile,
    entry::{record_id, unit_name},
};

const MOST_CITED: usize = 5;
const MOST_NAMED: usize = 5;
const NO_RULE: &str = "with no `detection`, such a file is no rule";

/// A rule file's name and content.
type File = (String, Vec<u8>);

pub struct SigmaRules {
    files: Vec<File>,
    /// Each with the number of its file.
    rules: Vec<(usize, SigmaRule)>,
    engines: Vec<(Scope, Engine)>,
    /// The files that did not load, by reason.
    refused: BTreeMap<String, Vec<String>>,
}

/// Each rule of a file, or why it cannot be used.
fn load(bytes: &[u8]) -> Vec<Result<(SigmaRule, Scope, CompiledRule), Cause>> {
    let parse = |Decoded { text, .. }: Decoded<'_>| {
        // A file that cannot be parsed may be a broken rule, and keeps its own reason.
        let has_rule = ["detection", "correlation", "filter"].iter().any(|key| {
            text.lines().any(|line| line.starts_with(&format!("{key}:")))
                || text.contains(&format!("\"{key}\""))
        });
        if !has_rule && evlock_core::data::settings::<Value>(bytes).is_ok() {
            return Err(Cause::from(NO_RULE));
        }
        rsigma_parser::parse_sigma_yaml(&text).map_err(|error| error.to_string().into())
    };
    let collection = match Decoded::new(bytes).and_then(parse) {
        Ok(collection) => collection,
        Err(cause) => return vec![Err(cause)],
    };
    let mut loaded: Vec<_> = collection.errors.iter().map(|error| Err(error.to_string().into())).collect();
    if !collection.correlations.is_empty() || !collection.filters.is_empty() {
        loaded.push(Err(ErrorCode::Unsupported.because("correlations and filters are not applied")));
    }
    loaded.extend(collection.rules.into_iter().map(|mut rule| {
        rule.detection.named.values_mut().for_each(modifiers::spell_out);
        let (scope, compiled) = (Scope::of(&rule.logsource)?, compile_rule(&rule));
        Ok((rule, scope, compiled.map_err(|error| error.to_string())?))
    }));
    if loaded.is_empty() { vec![Err("it holds no rule".into())] } else { loaded }
}

/// Whether one rule of the file matches every record.
pub(crate) fn matches_all<'a>(file: &[u8], records: impl Iterator<Item = &'a Record> + Clone) -> bool {
    load(file).into_iter().flatten().any(|(_, scope, rule)| {
        records.clone().all(|record| {
            scope.holds(record) && evaluate_rule(&rule, &JsonEvent::borrow(&event(record))).is_some()
        })
    })
}

impl SigmaRules {
    pub fn load(files: Vec<File>) -> Self {
        let each = files.par_iter().map(|(_, bytes)| load(bytes));
        let (mut rules, mut by_scope, mut refused) =
            (Vec::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, loaded) in each.collect::<Vec<_>>().into_iter().enumerate() {
            for one in loaded {
                match one {
                    Ok((rule, scope, mut compiled)) => {
                        // Titles and ids need not be unique, so a match is told by its number.
                        compiled.id = Some(rules.len().to_string());
                        by_scope.entry(scope).or_default().push(compiled);
                        rules.push((file, rule));
                    }
                    Err(cause) => refused.entry(cause.into()).or_default().push(files[file].0.clone()),
                }
            }
        }
        let engine = |(scope, compiled)| {
            let mut engine = Engine::new();
            engine.extend_compiled_rules::<Vec<_>>(compiled);
            (scope, engine)
        };
        Self { files, rules, engines: by_scope.into_iter().map(engine).collect(), refused }
    }

    pub fn loaded(&self) -> usize {
        self.rules.len()
    }

    /// Why rules did not load. Those with one reason are told together.
    pub fn notes(&self) -> Vec<String> {
        let note = |(cause, names): (&String, &Vec<String>)| {
            let more = names.len().saturating_sub(MOST_NAMED);
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let fate = if cause == NO_RULE { "passed over" } else { "did not load" };
            format!("Sigma: {}{more} {fate}: {cause}", names[..names.len().min(MOST_NAMED)].join(", "))
        };
        self.refused.iter().map(note).collect()
    }

    /// A claim for each rule that matches. `keep` stores a rule's file, and gives its path in the bundle.
    pub fn claims(
        &self,
        case: &Casefile,
        materials: &dyn Materials,
        mut keep: impl FnMut(&str, &[u8]) -> Result<String>,
    ) -> Result<Vec<Value>> {
        let (mut sources, mut seen) = (Vec::new(), BTreeSet::new());
        for name in case.retained() {
            sources.extend(
                case.source(name, materials)?.ok().filter(|source| seen.insert(unit_name(source, None))),
            );
        }
        let mut matches = BTreeMap::<usize, (usize, Vec<String>)>::new();

        let of_source = sources.par_iter().map(|source| {
            let mut found = BTreeMap::<usize, (usize, Vec<String>)>::new();
            evlock_artifacts::read(source, &case.options, &mut |record| {
                for rule in self.matching(&record) {
                    let (count, ids) = found.entry(rule).or_default();
                    let position = &record.position;
                    ids.extend(
                        (*count < MOST_CITED)
                            .then(|| record_id(&unit_name(source, position.member.as_deref()), position)),
                    );
                    *count += 1;
                }
                materials.keep_going()
            })?;
            Ok(found)
        });
        for (rule, (count, ids)) in of_source.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let all = matches.entry(rule).or_default();
            all.0 += count;
            all.1.extend(ids.into_iter().take(MOST_CITED - all.1.len()));
        }
        let (mut claims, mut kept) = (Vec::new(), BTreeMap::new());
        for (number, (rule, (count, ids))) in (1..).zip(matches) {
            let (file, rule) = &self.rules[rule];
            if !kept.contains_key(file) {
                kept.insert(file, keep(&self.files[*file].0, &self.files[*file].1)?);
            }
            // The rules' usual licence asks that a match credit the author.
            let author =
                rule.author.as_ref().map(|author| format!(" (rule by {author})")).unwrap_or_default();
            let id = rule.id.as_ref().map(|id| format!(" [{id}]")).unwrap_or_default();
            claims.push(json!({
                "id": format!("sigma-{number}"), "sigma": kept[file], "evidence": ids, "severity": rule.level,
                "statement": format!("{}{id}, in {}{author}", rule.title, counted(count, "record")),
            }));
        }
        Ok(claims)
    }

    fn matching(&self, record: &Record) -> Vec<usize> {
        let mut engines = self.engines.iter().filter(|(scope, _)| scope.holds(record)).peekable();
        let Some(event) = engines.peek().map(|_| event(record)) else { return Vec::new() };
        let results = engines.flat_map(|(_, engine)| engine.evaluate(&JsonEvent::borrow(&event)));
        results.filter_map(|result| result.header.rule_id?.parse().ok()).collect()
    }
}
