//! The path that a list of shell items spells, as libyal's libfwsi describes them.

use crate::bytes::{narrow, slice, u16_at, wide};

const FILE_EXTENSION: &[u8] = b"\x04\x00\xef\xbe";

/// The long name of a file's or a folder's item, or else its short one.
fn name(item: &[u8]) -> Option<String> {
    let long = memchr::memmem::find(item, FILE_EXTENSION).and_then(|mark| {
        let block = &item[mark.checked_sub(4)?..];
        let name_at = match u16_at(block, 2)? {
            3..7 => 20,
            7 => 38,
            8 => 42,
            _ => 46,
        };
        block.get(name_at..).map(wide)
    });
    let short = item.get(14..)?;
    long.or_else(|| Some(if item[2] & 4 == 0 { narrow(short) } else { wide(short) }))
        .filter(|name| !name.is_empty())
}

/// Only its end, if it begins at a place with no path of its own, such as a library.
pub(super) fn path(mut list: &[u8]) -> Option<String> {
    let mut path = None::<String>;
    while let Some(item) = u16_at(list, 0).filter(|size| *size > 2).and_then(|size| slice(list, 0, size)) {
        list = &list[item.len()..];
        path = match item[2] {
            0x20..0x30 if item.get(4) == Some(&b':') => Some(narrow(&item[3..])),
            0x40..0x50 | 0xc3 => item.get(5..).map(narrow).filter(|share| share.starts_with(r"\\")),
            0x30..0x40 | 0xb1 | 0x74 => name(item).map(|name| match &path {
                Some(folder) => format!("{}\\{name}", folder.trim_end_matches('\\')),
                None => name,
            }),
            _ => None,
        };
    }
    path
}
