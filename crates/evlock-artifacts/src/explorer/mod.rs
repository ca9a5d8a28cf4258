//! What Windows' shell keeps of files: shortcuts, jump lists and the Recycle Bin.

mod items;
pub(crate) mod jump_list;
pub(crate) mod link;
pub(crate) mod recycle_bin;

use std::borrow::Cow;

use evlock_core::Result;

use crate::{Source, output::Output};

const LARGEST: u64 = 64 << 20;

/// The file's bytes, or nothing if there are too many.
fn whole<'a>(source: &'a Source, out: &mut Output) -> Result<Option<Cow<'a, [u8]>>> {
    if source.evidence.size() > LARGEST {
        out.lose(1, format!("it is larger than {} MiB", LARGEST >> 20));
        return Ok(None);
    }
    out.bytes = source.evidence.whole();
    source.evidence.bytes().map(Some)
}
