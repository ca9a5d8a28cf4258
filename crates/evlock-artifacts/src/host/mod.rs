//! What a host keeps about the programs that ran on it and the people who logged on.

pub(crate) mod auditd;
pub(crate) mod crontab;
pub(crate) mod history;
pub(crate) mod listing;
pub(crate) mod logins;
mod new_years;
pub(crate) mod plaso;
pub(crate) mod prefetch;
pub(crate) mod syslog;
pub(crate) mod units;

/// Linux keeps this much of a program's name.
pub(crate) const LONGEST_COMM: usize = 15;

/// Whether the SHA-1 that Amcache holds for a file of this size is of all its bytes.
pub(crate) fn amcache_hashes_whole(size: Option<&str>) -> bool {
    const MOST_HASHED: u64 = 30 << 20;
    size.and_then(|size| size.parse().ok()).is_none_or(|size: u64| size <= MOST_HASHED)
}
