//! Globs from outside.

use evlock_core::{Cause, ErrorCode};
use globset::{Glob, GlobMatcher};

// `globset` panics on a glob whose regular expression is too large or too deep.
const LONGEST: usize = 1024;
const MOST_BRACES: usize = 32;

pub fn glob(text: &str) -> Result<GlobMatcher, Cause> {
    if text.len() > LONGEST || text.matches('{').count() > MOST_BRACES {
        return Err(ErrorCode::OverLimit.because(format!(
            "a glob is over the limit of {LONGEST} bytes or {MOST_BRACES} pairs of braces"
        )));
    }
    Ok(Glob::new(text).map_err(|error| error.to_string())?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_globs_compile_and_larger_ones_are_refused() {
        let nested = |depth| "{b,c".repeat(depth) + "a" + &"}".repeat(depth);
        assert!(glob(&nested(MOST_BRACES)).is_ok() && glob(&"?*".repeat(LONGEST / 2)).is_ok());
        assert!(glob(&nested(200)).is_err() && glob(&"?*".repeat(500_000)).is_err());
    }
}
