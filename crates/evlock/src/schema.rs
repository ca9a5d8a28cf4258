//! `evlock schema`: JSON Schemas, generated from the types that write the files.

use evlock_core::{Policy, Verdict, data};
use evlock_store::bundle::{Environment, Manifest, Withheld};
use schemars::{JsonSchema, Schema, generate::SchemaSettings};

use crate::{
    Validation,
    bundle::{Difference, Verification},
    record::{ClaimFile, Event, OfRun, RunPlan},
};

type Generate = fn() -> Schema;

const SCHEMAS: [(&str, Generate); 17] = [
    ("verdict", of::<Verdict>),
    ("manifest", of::<Manifest>),
    ("claim", of::<OfRun<ClaimFile<Vec<evlock_core::Finding>>>>),
    ("plan", of::<OfRun<RunPlan>>),
    ("policy", policy),
    ("trace", of::<OfRun<Event>>),
    ("environment", of::<OfRun<Environment>>),
    ("withheld", of::<Withheld>),
    ("validation", of::<Validation>),
    ("verification", of::<Verification>),
    ("models", || schemars::schema_for!(evlock_trace::ModelsFile)),
    ("diff", of::<Difference>),
    ("spec", || schemars::schema_for!(evlock_corpus::Spec)),
    ("doctor", of::<crate::Doctor>),
    ("cache", of::<crate::cache::CacheListing>),
    ("rules", || schemars::schema_for!(evlock_case::RulesFile)),
    ("record", of::<crate::case::Record>),
];

fn of<T: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}

/// Fits both a policy that a user writes and a bundle's `policy.json`, which adds its run.
fn policy() -> Schema {
    let mut schema = schemars::schema_for!(Policy);
    if let Some(properties) = schema.get_mut("properties").and_then(|properties| properties.as_object_mut()) {
        properties.insert("run_id".into(), serde_json::json!({ "type": "string" }));
    }
    schema
}

/// The names that [`schema`] knows.
pub fn schema_names() -> impl Iterator<Item = &'static str> {
    SCHEMAS.iter().map(|&(name, _)| name)
}

/// The JSON Schema of one of evlock's files or outputs.
pub fn schema(name: &str) -> Option<String> {
    SCHEMAS.iter().find(|&&(known, _)| known == name).map(|(_, generate)| data::pretty(&generate()))
}
