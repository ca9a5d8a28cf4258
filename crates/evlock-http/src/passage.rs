//! Some decoded text of an exchange, as a span's `locator` names it.

use std::{fmt, ops::Range};

use evlock_core::{Side, Support};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    /// Of its exchange, from 0.
    pub index: usize,
    pub side: Side,
    /// In the decoded message.
    pub range: Range<usize>,
}

impl fmt::Display for Passage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exchange {}, {}, bytes {}..{}",
            self.index + 1,
            self.side,
            self.range.start,
            self.range.end
        )
    }
}

impl Passage {
    pub fn of(span: &Support) -> Option<Self> {
        let (number, rest) = span.locator.as_ref()?.strip_prefix("exchange ")?.split_once(", ")?;
        let (side, bytes) = rest.split_once(", bytes ")?;
        let (start, end) = bytes.split_once("..")?;
        Some(Self {
            index: number.parse::<usize>().ok()?.checked_sub(1)?,
            side: Side::BOTH.into_iter().find(|known| known.to_string() == side)?,
            range: start.parse().ok()?..end.parse().ok()?,
        })
    }
}
