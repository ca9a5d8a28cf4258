//! Little-endian numbers and Windows' strings at an offset. Nothing is read past the end.

use evlock_core::text::Encoding;

use crate::{Time, time::from_filetime};

fn array<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

pub(crate) fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    array(bytes, at).map(|number| u16::from_le_bytes(number).into())
}

pub(crate) fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    array(bytes, at).map(|number| u32::from_le_bytes(number) as usize)
}

pub(crate) fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    array(bytes, at).map(u64::from_le_bytes)
}

pub(crate) fn filetime_at(bytes: &[u8], at: usize, meaning: &'static str) -> Option<Time> {
    from_filetime(u64_at(bytes, at)?.into(), meaning)
}

pub(crate) fn slice(bytes: &[u8], at: usize, length: usize) -> Option<&[u8]> {
    bytes.get(at..)?.get(..length)
}

/// UTF-16, up to the first zero.
pub(crate) fn wide(bytes: &[u8]) -> String {
    let units = bytes.as_chunks::<2>().0;
    let length = units.iter().position(|unit| *unit == [0, 0]).unwrap_or(units.len());
    Encoding::Utf16Le.text(&bytes[..2 * length]).into_owned()
}

/// Single bytes, up to the first zero.
pub(crate) fn narrow(bytes: &[u8]) -> String {
    Encoding::Utf8.text(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]).into_owned()
}
