//! `.evlock/recipe.yml`: how the maintainer builds the target.

use std::collections::BTreeMap;

use evlock_core::{
    Cause, data,
    data::plain,
    units::{parse_duration, parse_size},
};
use evlock_sandbox::Limits;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Absent, or the word `default`, for what is detected.
    #[serde(deserialize_with = "commands")]
    pub(super) build: Option<Vec<String>>,
    #[serde(deserialize_with = "commands")]
    pub(super) fetch: Option<Vec<String>>,
    #[serde(deserialize_with = "variables")]
    pub(super) env: BTreeMap<String, String>,
    /// Whether C and C++ compilers add AddressSanitizer and UndefinedBehaviorSanitizer.
    pub(super) sanitizers: Option<bool>,
    pub dependencies: Vec<String>,
    pub image: Option<String>,
    /// Scripts by name, each of which exits with 1 when its property is broken.
    pub properties: BTreeMap<String, String>,
    limits: GivenLimits,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GivenLimits {
    #[serde(deserialize_with = "milliseconds")]
    time: Option<u64>,
    #[serde(deserialize_with = "milliseconds")]
    build_time: Option<u64>,
    #[serde(deserialize_with = "size")]
    memory: Option<u64>,
    #[serde(deserialize_with = "data::whole")]
    processes: Option<u32>,
    #[serde(deserialize_with = "size")]
    output: Option<u64>,
    #[serde(deserialize_with = "size")]
    disk: Option<u64>,
}

fn commands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let is_command = |value: &Value| value.is_string() || value.is_boolean();
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(word) if word == "default" => Ok(None),
        Value::String(word) if word == "none" => Ok(Some(Vec::new())),
        Value::Array(items) if items.iter().all(is_command) => Ok(Some(items.iter().map(plain).collect())),
        one if is_command(&one) => Ok(Some(vec![plain(&one)])),
        _ => Err(de::Error::custom("`build` and `fetch` take a command or a list of commands")),
    }
}

fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let read = |(name, value): (String, Value)| match value {
        Value::Null => Ok((name, String::new())),
        _ if value.is_f64() || value.is_array() || value.is_object() => {
            Err(de::Error::custom(format!("put the value of {name} in quotes; without them, 3.10 is 3.1")))
        }
        _ => Ok((name, plain(&value))),
    };
    BTreeMap::deserialize(deserializer)?.into_iter().map(read).collect()
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    parse_size(&plain(&Value::deserialize(deserializer)?))
        .map(|size| Some(size.min(1 << 50)))
        .map_err(de::Error::custom)
}

fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let time = parse_duration(&plain(&Value::deserialize(deserializer)?)).map_err(de::Error::custom)?;
    Ok(Some(time.as_millis().min(1 << 40) as u64))
}

impl Recipe {
    pub fn parse(bytes: &[u8]) -> Result<Self, Cause> {
        data::typed(data::without_blanks(data::settings(bytes)?)).map(Option::unwrap_or_default)
    }

    pub(super) fn sets_time(&self) -> bool {
        self.limits.time.is_some()
    }

    pub(super) fn run_limits(&self) -> Limits {
        let (given, usual) = (&self.limits, Limits::RUN);
        Limits {
            time_ms: given.time.unwrap_or(usual.time_ms),
            memory: given.memory.unwrap_or(usual.memory),
            processes: given.processes.map_or(usual.processes, u64::from),
            output: given.output.unwrap_or(usual.output),
            disk: given.disk.unwrap_or(usual.disk),
        }
    }

    pub(super) fn build_limits(&self) -> Limits {
        let (run, usual) = (self.run_limits(), Limits::BUILD);
        Limits {
            time_ms: self.limits.build_time.unwrap_or(usual.time_ms),
            memory: usual.memory.max(run.memory),
            disk: usual.disk.max(run.disk),
            ..usual
        }
    }
}
