//! Where a finding stands in a team's backlog. None of this bears on its status.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Status;

/// The fields that a claim has in a `check`. They follow from the run as a whole.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Standing {
    /// `IDENTITY:N:CITED`. Moving or reformatting the code changes no part; editing what is cited changes the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The id of the first claim about the same sink and class, if there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Change>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
}

impl Standing {
    /// Whether it has a dismissal that has not lapsed.
    pub fn is_dismissed(&self) -> bool {
        self.dismissal.as_ref().is_some_and(|dismissal| dismissal.lapsed.is_none())
    }

    /// Whether `--fail-on` counts it.
    pub fn counts(&self) -> bool {
        let has_lapsed = self.dismissal.is_some() && !self.is_dismissed();
        has_lapsed
            || !self.is_dismissed() && matches!(self.baseline, None | Some(Change::New | Change::Worsened))
    }
}

/// A claim against the baseline. Statuses are ordered by the attention that they need.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    New,
    Worsened,
    Improved,
    Unchanged,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A person's decision, shown beside the status.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Dismissal {
    pub reason: String,
    pub who: String,
    /// The last day on which it holds, in UTC.
    pub expires: Option<String>,
    /// Why it no longer holds.
    pub lapsed: Option<String>,
}

impl fmt::Display for Dismissal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "by {}: {}", self.who, self.reason)?;
        match (&self.lapsed, &self.expires) {
            (Some(why), _) => write!(f, " (LAPSED: {why})"),
            (None, Some(day)) => write!(f, " (until {day})"),
            (None, None) => Ok(()),
        }
    }
}

/// The earlier run that a `check` was compared with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Baseline {
    pub run_id: String,
    pub gone: Vec<BaselineClaim>,
}

/// A claim of the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BaselineClaim {
    pub id: String,
    pub statement: String,
    pub status: Status,
    pub fingerprint: String,
    /// The status that it had before a strict policy failed its warning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unwarned_status: Option<Status>,
}

impl BaselineClaim {
    #[doc(hidden)]
    pub fn of(claim: &crate::ClaimVerdict) -> Option<Self> {
        let (id, statement) = (claim.id.clone(), claim.statement.clone());
        let unwarned_status = Some(claim.unwarned_status()).filter(|&status| status != claim.status);
        let fingerprint = claim.standing.fingerprint.clone()?;
        Some(Self { id, statement, status: claim.status, fingerprint, unwarned_status })
    }
}
