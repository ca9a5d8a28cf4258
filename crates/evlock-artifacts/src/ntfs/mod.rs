//! NTFS's file table and change journal. Their rows have MFTECmd's names, so that an export passes the same code.

mod folders;
pub(crate) mod journal;
pub(crate) mod table;

/// Stands for the start of a path whose drive letter is not known, as in Prefetch.
pub(crate) const UNKNOWN_VOLUME: &str = r"\VOLUME{}";
