use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work stopped. A finding that fails its checks is a result, never an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad usage or an unreadable input.
    #[error("{0}")]
    Input(String),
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

impl Error {
    /// An input that cannot be used, by its name.
    #[doc(hidden)]
    pub fn at(name: impl Display, cause: impl Display) -> Self {
        Self::Input(format!("{name}: {cause}"))
    }
}
