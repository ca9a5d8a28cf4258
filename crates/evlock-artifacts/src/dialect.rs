//! Tools whose records have names of their own, in JSON or in CSV.

use evlock_core::Result;

use crate::{flat::Flat, output::Output, windows};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Windows,
}

impl Dialect {
    pub fn of(flat: &Flat) -> Option<Self> {
        windows::is_event(flat).then_some(Self::Windows)
    }

    pub fn name(self) -> &'static str {
        "Windows events"
    }

    pub fn read(self, flat: &Flat, item: u64, out: &mut Output) -> Result<()> {
        windows::read(flat, item, out)
    }
}
