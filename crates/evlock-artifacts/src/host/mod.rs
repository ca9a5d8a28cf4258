//! What a host keeps about the programs that ran on it and the people who logged on.

pub(crate) mod auditd;
pub(crate) mod listing;
pub(crate) mod plaso;
pub(crate) mod prefetch;
pub(crate) mod sshd;
