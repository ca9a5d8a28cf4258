use std::{fmt::Display, ops::Deref};

use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of error it is. Messages change between versions, and these do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// Options that are missing, or do not go together.
    Usage,
    /// What was named is not there.
    NotFound,
    /// It is there, and cannot be read.
    Unreadable,
    /// It is not what its format asks for.
    Invalid,
    /// It is of a format or a version that evlock does not read.
    Unsupported,
    /// It passes a limit of size, count or nesting.
    OverLimit,
    /// To go on would leave the root, overwrite something or give a secret away.
    NotAllowed,
    /// git, a proposer, a package manager or a cluster failed.
    ToolFailed,
    /// A bundle fails verification.
    Broken,
    /// A budget was hit, or the disk failed.
    Unfinished,
    /// Replay asked for what the run did not record.
    NotRecorded,
    /// Replay needs a file that is withheld.
    NotAtHand,
}

/// Why an input cannot be used. Plain text converts to one with the code `Invalid`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Cause {
    code: ErrorCode,
    message: String,
}

impl ErrorCode {
    #[doc(hidden)]
    pub fn because(self, message: impl Display) -> Cause {
        Cause { code: self, message: message.to_string() }
    }

    #[doc(hidden)]
    pub fn error(self, message: impl Display) -> Error {
        Error::Input(self.because(message))
    }
}

impl Cause {
    /// What sort of cause it is.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// With the file, the line or the key in front.
    #[doc(hidden)]
    pub fn at(self, place: impl Display) -> Self {
        self.worded(|message| format!("{place}: {message}"))
    }

    #[doc(hidden)]
    pub fn worded(self, word: impl FnOnce(&str) -> String) -> Self {
        Self { message: word(&self.message), ..self }
    }
}

impl Deref for Cause {
    type Target = str;

    fn deref(&self) -> &str {
        &self.message
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Self {
        Self { code: ErrorCode::Invalid, message }
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Self {
        ErrorCode::Invalid.because(message)
    }
}

impl From<Cause> for String {
    fn from(cause: Cause) -> Self {
        cause.message
    }
}

/// Why work stopped. A finding that fails its checks is a result, never an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad usage or an unreadable input.
    #[error("{0}")]
    Input(Cause),
    /// A bundle that the command relies on fails verification.
    #[error("{0}")]
    Broken(String),
    /// The work could not finish: a budget was hit, or the disk failed.
    #[error("{0}")]
    Unfinished(String),
    /// Replay asked for something that the run did not record.
    #[error("replay refused: {0} was not recorded; a fresh run is a new bundle")]
    NotRecorded(String),
    /// Replay needs a file that is withheld, or kept by reference and not supplied.
    #[error("{0} is not at hand")]
    NotAtHand(String),
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        error.code().because(error)
    }
}

impl Error {
    /// What sort of error it is, for a program to act on.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Input(cause) => cause.code,
            Self::Broken(_) => ErrorCode::Broken,
            Self::Unfinished(_) => ErrorCode::Unfinished,
            Self::NotRecorded(_) => ErrorCode::NotRecorded,
            Self::NotAtHand(_) => ErrorCode::NotAtHand,
        }
    }

    /// An input that cannot be used, by its name.
    #[doc(hidden)]
    pub fn at(name: impl Display, cause: impl Into<Cause>) -> Self {
        Self::Input(cause.into().at(name))
    }
}
