//! `.evlock/config.toml`. It may have arrived with the material under examination, so nothing in it
//! can weaken a check, run a command or move the output.

use std::{path::Path, time::Duration};

use evlock::{Budgets, Cause, Error, Result, Status};
use evlock_core::{
    data,
    text::Decoded,
    units::{parse_duration, parse_size},
};
use evlock_store::{Refusal, Root, input::read_at_most};
use serde::{Deserialize, Deserializer, de};

use crate::{arguments::sealing::RunFormat, output};

const PATH: &str = ".evlock/config.toml";
const LARGEST: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub format: Option<RunFormat>,
    pub policy: Option<String>,
    #[serde(deserialize_with = "statuses", alias = "fail-on")]
    pub fail_on: Option<Vec<Status>>,
    #[serde(deserialize_with = "size", alias = "max-disk")]
    pub max_disk: Option<u64>,
    #[serde(deserialize_with = "size", alias = "max-input")]
    pub max_input: Option<u64>,
    #[serde(deserialize_with = "duration", alias = "max-elapsed")]
    pub max_elapsed: Option<Duration>,
    #[serde(deserialize_with = "duration", alias = "max-cpu")]
    pub max_cpu: Option<Duration>,
    #[serde(flatten)]
    others: toml::Table,
}

fn with_unit<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, Cause>,
) -> Result<Option<T>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        _ => String::new(),
    };
    parse(&text).map(Some).map_err(de::Error::custom)
}

/// A list, or text as the flag takes it.
fn statuses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Status>>, D::Error> {
    let given = serde_json::Value::deserialize(deserializer)?;
    let words = Vec::from_iter(data::items(&given).iter().map(data::plain)).join(",");
    words.split_terminator(',').map(str::parse).collect::<Result<_, _>>().map(Some).map_err(de::Error::custom)
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    with_unit(deserializer, parse_size)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    with_unit(deserializer, parse_duration)
}

impl Config {
    /// The root's configuration, less what a file may not set.
    pub fn load(root: &Path) -> Result<Self> {
        let refused = |cause: Cause| Error::at(root.join(PATH).display(), cause);
        let bytes = match Root::new(root, "root")?.open(PATH) {
            Ok(file) => read_at_most(file, LARGEST).map_err(refused)?,
            Err(Refusal::Missing) => return Ok(Self::default()),
            Err(refusal) => return Err(refused(refusal.code().because(format!("it {refusal}")))),
        };
        let text = Decoded::new(&bytes).map_err(refused)?.text;
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(0, |span| {
                text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count()
            });
            refused((format!("line {}: {}", line + 1, error.message())).into())
        })?;
        let defaults = Budgets::default();
        let laxer = [
            config
                .policy
                .take_if(|policy| !["standard", "strict"].contains(&policy.as_str()))
                .map(|_| "policy"),
            config.max_disk.take_if(|limit| *limit > defaults.disk).map(|_| "max_disk"),
            config.max_input.take_if(|limit| *limit > defaults.input).map(|_| "max_input"),
        ];
        for key in laxer.into_iter().flatten() {
            output::warning(&format!(
                "{PATH}: `{key}` is ignored: only a flag or a variable can make it laxer than the default"
            ));
        }
        for key in config.others.keys() {
            output::warning(&format!(
                "{PATH}: `{key}` is ignored: it is not a setting that this file can make"
            ));
        }
        Ok(config)
    }
}
