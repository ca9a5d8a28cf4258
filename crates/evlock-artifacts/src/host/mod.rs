//! What a host keeps about the programs that ran on it and the people who logged on.

pub(crate) mod auditd;
pub(crate) mod listing;
pub(crate) mod plaso;
pub(crate) mod prefetch;
pub(crate) mod sshd;

/// Linux keeps this much of a program's name.
pub(crate) const LONGEST_COMM: usize = 15;
