//! What the maintainer gives in place of the report's own commands and result.

use evlock_core::{
    Cause, ErrorCode, Premise, PremiseKind,
    text::{shortened, shown},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Expectation, block, result};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Supplied {
    /// The commands of `--run`.
    pub run: Vec<String>,
    /// The text of `--expect`.
    pub expect: Option<String>,
}

impl Supplied {
    pub fn is_empty(&self) -> bool {
        self.run.is_empty() && self.expect.is_none()
    }

    pub fn premises(&self) -> impl Iterator<Item = Premise> {
        let run = self.run.iter().map(|command| (PremiseKind::Command, command));
        let all = run.chain(self.expect.iter().map(|result| (PremiseKind::Expectation, result)));
        all.map(|(kind, text)| Premise::new(kind, shortened(&shown(text), 120)))
    }

    /// Fails with the flag and the cause if either cannot be used.
    pub fn check(&self) -> Result<(), Cause> {
        if self.run.iter().any(|command| command.trim().is_empty()) {
            return Err(ErrorCode::Usage.because("--run needs a command"));
        }
        self.expectation().map(drop)
    }

    pub(super) fn expectation(&self) -> Result<Option<Expectation>, Cause> {
        let Some(text) = self.expect.as_deref().map(str::trim) else { return Ok(None) };
        let (kind, value) = text.split_once(':').map_or((text, ""), |(kind, value)| (kind, value.trim()));
        let expect = match kind {
            "" if text.is_empty() => return Err(ErrorCode::Usage.because("--expect needs a result")),
            "file" | "canary" | "regex" | "output" | "exception" | "sanitizer"
                if text.ends_with(':') && value.is_empty() =>
            {
                return Err(ErrorCode::Usage.because(format!("--expect {kind}: needs a value")));
            }
            "exit" if value.parse::<u8>().is_err() => {
                return Err(ErrorCode::Usage.because("--expect exit: needs a code from 0 to 255"));
            }
            "regex" => json!({ "oracle": "output", "regex": value }),
            "exit" => json!({ "oracle": "output", "exit_code": value }),
            "file" | "canary" => json!({ "oracle": "canary", "signature": value }),
            "output" | "exception" | "crash" | "sanitizer" | "timeout" | "differential" => {
                json!({ "oracle": kind, "signature": value })
            }
            _ => {
                let (oracles, signature) = (result::oracles_for(text), Some(text.into()));
                return Ok(Some(Expectation { oracles, signature, ..Expectation::default() }));
            }
        };
        block::expectation(&expect).map_err(|problem| ErrorCode::Usage.because(format!("--expect {problem}")))
    }
}
