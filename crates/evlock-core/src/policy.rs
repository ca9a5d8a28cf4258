use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Stands for every check in [`Policy::mandatory`].
const EVERY_CHECK: &str = "*";

/// Which checks are mandatory, and what fails a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    pub name: String,
    /// Checks that make a claim `unverifiable` when they cannot run or finish; `*` is every check.
    pub mandatory: Vec<String>,
    /// Whether a warning makes a claim `unsupported`.
    pub warnings_fail: bool,
    /// Whether no status can fail the command, whatever `--fail-on` says.
    pub never_fail: bool,
    /// How many separate passages a claim about a corpus must cite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_supports: Option<usize>,
}

/// The `standard` policy.
impl Default for Policy {
    fn default() -> Self {
        Self {
            name: "standard".into(),
            mandatory: vec![EVERY_CHECK.into()],
            warnings_fail: false,
            never_fail: false,
            min_supports: None,
        }
    }
}

impl Policy {
    /// The built-in policy called `standard`, `strict` or `audit`.
    pub fn named(name: &str) -> Option<Self> {
        let base = Self { name: name.into(), ..Self::default() };
        match name {
            "standard" => Some(base),
            "strict" => Some(Self { warnings_fail: true, ..base }),
            "audit" => Some(Self { never_fail: true, ..base }),
            _ => None,
        }
    }

    /// Whether it is one of evlock's own. A number of supports adds to a policy, and leaves its name.
    #[doc(hidden)]
    pub fn is_built_in(&self) -> bool {
        Self::named(&self.name) == Some(Self { min_supports: None, ..self.clone() })
    }

    pub(crate) fn requires(&self, check: &str) -> bool {
        self.mandatory.iter().any(|name| name == check || name == EVERY_CHECK)
    }

    pub(crate) fn named_checks(&self) -> impl Iterator<Item = &str> {
        self.mandatory.iter().map(String::as_str).filter(|&name| name != EVERY_CHECK)
    }
}
