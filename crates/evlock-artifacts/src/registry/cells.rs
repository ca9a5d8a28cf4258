//! The keys and values of a hive. The library parses each cell; a damaged one costs only what lies below it.

use std::{borrow::Cow, cell::Cell, ops::Range};

use regf::{BASE_BLOCK_SIZE, BIG_DATA_THRESHOLD, KeyNode, KeyValue, SubkeysList};

use crate::{
    Time,
    bytes::{slice, u16_at, u32_at, u64_at, wide},
    text::hex,
    time::from_filetime,
};

const ROOT_AT: usize = 36;
/// Cells may be shared, so a small hive could otherwise stand for any amount of data.
const MOST_READINGS: usize = 16;

pub(super) struct Cells<'a> {
    bytes: &'a [u8],
    /// How many more bytes may be read.
    room: Cell<usize>,
}

#[derive(Clone)]
pub(super) struct Key {
    pub offset: u32,
    pub name: String,
    node: KeyNode,
}

pub(super) struct Value<'a> {
    pub offset: u32,
    pub name: String,
    kind: u32,
    pub data: Cow<'a, [u8]>,
}

impl Key {
    pub fn parent(&self) -> u32 {
        self.node.parent
    }

    pub fn last_written(&self, meaning: &'static str) -> Option<Time> {
        from_filetime(self.node.last_written.into(), meaning)
    }
}

impl Value<'_> {
    pub fn text(&self) -> Option<String> {
        matches!(self.kind, 1 | 2 | 6).then(|| wide(&self.data))
    }

    pub fn number(&self) -> Option<u64> {
        match self.kind {
            4 => u32_at(&self.data, 0).map(|number| number as u64),
            11 => u64_at(&self.data, 0),
            _ => None,
        }
    }

    /// As text. Of binary data that is a short run of bytes, or else the words in it.
    pub fn shown(&self) -> Vec<String> {
        const LONGEST_IN_HEX: usize = 8;
        if let Some(plain) = self.text().or_else(|| Some(self.number()?.to_string())) {
            return vec![plain];
        }
        let units = |from: usize| self.data.get(from..).unwrap_or_default().as_chunks::<2>().0;
        let is_letter = |unit: &[u8; 2]| matches!(unit, [b' '..=b'~' | 0xc0.., 0]);
        let words = match self.kind {
            7 => Vec::from_iter(units(0).split(|unit| *unit == [0, 0]).filter(|word| !word.is_empty())),
            _ if self.data.len() <= LONGEST_IN_HEX => return vec![hex(&self.data)],
            _ => [0, 1]
                .iter()
                .flat_map(|&from| units(from).split(|unit| !is_letter(unit)))
                .filter(|word| word.len() > 3)
                .collect(),
        };
        words.into_iter().map(|word| wide(word.as_flattened())).collect()
    }
}

impl<'a> Cells<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, room: Cell::new(bytes.len().saturating_mul(MOST_READINGS)) }
    }

    /// Of a cell that is in use, with the size before it.
    pub fn place(&self, offset: u32) -> Option<Range<usize>> {
        let start = BASE_BLOCK_SIZE + offset as usize;
        let size = (u32_at(self.bytes, start)? as i32).checked_neg().filter(|size| *size >= 4)?;
        Some(start..start + size as usize).filter(|place| place.end <= self.bytes.len())
    }

    fn cell(&self, offset: u32) -> Option<&'a [u8]> {
        let place = self.place(offset)?;
        self.room.set(self.room.get().checked_sub(place.len())?);
        self.bytes.get(place.start + 4..place.end)
    }

    pub fn root(&self) -> Option<Key> {
        self.key(u32_at(self.bytes, ROOT_AT)? as u32)
    }

    pub fn key(&self, offset: u32) -> Option<Key> {
        let node = KeyNode::parse(self.cell(offset)?).ok()?;
        Some(Key { offset, name: node.name(), node })
    }

    /// With nothing in the place of each that is damaged.
    pub fn subkeys(&self, key: &Key) -> Vec<Option<Key>> {
        let list = |offset| SubkeysList::parse(self.cell(offset)?).ok();
        let lists = match key.node.has_subkeys().then(|| list(key.node.subkeys_list_offset)) {
            None => return Vec::new(),
            Some(Some(root)) if root.is_index_root() => root.get_offsets().into_iter().map(list).collect(),
            Some(only) => vec![only],
        };
        let child = |offset| self.key(offset).filter(|child| child.parent() == key.offset);
        let children = |list: Option<SubkeysList>| match list {
            Some(list) => list.get_offsets().into_iter().map(child).collect(),
            None => vec![None],
        };
        lists.into_iter().flat_map(children).collect()
    }

    /// The key at this path below another, in any letter case.
    pub fn below(&self, key: &Key, path: &str) -> Option<Key> {
        path.split('\\').try_fold(key.clone(), |key, name| {
            self.subkeys(&key).into_iter().flatten().find(|child| child.name.eq_ignore_ascii_case(name))
        })
    }

    /// With nothing in the place of each that is damaged.
    pub fn values(&self, key: &Key) -> Vec<Option<Value<'a>>> {
        let count = key.node.num_values as usize;
        match key.node.has_values().then(|| self.cell(key.node.values_list_offset)?.get(..4 * count)) {
            None => Vec::new(),
            Some(None) => vec![None],
            Some(Some(list)) => {
                list.as_chunks().0.iter().map(|at| self.value(u32::from_le_bytes(*at))).collect()
            }
        }
    }

    pub fn named(&self, key: &Key, name: &str) -> Option<Value<'a>> {
        self.values(key).into_iter().flatten().find(|value| value.name.eq_ignore_ascii_case(name))
    }

    fn value(&self, offset: u32) -> Option<Value<'a>> {
        let cell = self.cell(offset)?;
        let value = KeyValue::parse(cell).ok()?;
        let size = value.actual_data_size() as usize;
        let data = match () {
            () if size == 0 || value.is_data_resident() => slice(cell, 8, size.min(4))?.into(),
            () => match self.cell(value.data_offset)? {
                whole if whole.len() >= size => whole[..size].into(),
                index => self.joined(index, size)?.into(),
            },
        };
        Some(Value { offset, name: value.name(), kind: value.data_type, data })
    }

    /// Large data lies in segments.
    fn joined(&self, index: &[u8], size: usize) -> Option<Vec<u8>> {
        let list = self.cell(u32_at(index.strip_prefix(b"db")?, 2)? as u32)?;
        let mut data = Vec::new();
        for at in list.as_chunks().0.iter().take(u16_at(index, 2)?) {
            data.extend(self.cell(u32::from_le_bytes(*at))?.iter().take(BIG_DATA_THRESHOLD));
        }
        data.get(..size).map(Into::into)
    }
}
