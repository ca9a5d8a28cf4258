//! Where each claim of a verdict, or each event of a trace, lies in its file. Finding that takes one
//! pass; after it, a page reads only its own bytes.

use std::{
    cell::Cell,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::FileExt,
};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::reads::{LARGEST_LIMIT, LARGEST_OFFSET};

#[derive(Default)]
pub(super) struct Items {
    /// Where the first begins, and then where each ends, for as many as a page can reach.
    bounds: Vec<u64>,
    pub total: usize,
}

impl Items {
    pub fn of_lines(file: &File) -> io::Result<Self> {
        let (mut reader, mut items, mut end) = (BufReader::new(file), Self { bounds: vec![0], total: 0 }, 0);
        while let length @ 1.. = reader.skip_until(b'\n')? {
            end += length as u64;
            items.add(end);
        }
        Ok(items)
    }

    pub fn of_claims(file: &File) -> io::Result<Self> {
        let (position, mut items) = (Cell::new(0), Self::default());
        let mut reader = serde_json::Deserializer::from_reader(Counting(BufReader::new(file), &position));
        reader.deserialize_map(Claims(&mut items, &position))?;
        Ok(items)
    }

    fn add(&mut self, end: u64) {
        self.bounds.extend((self.total < LARGEST_OFFSET + LARGEST_LIMIT).then_some(end));
        self.total += 1;
    }

    pub fn memory(&self) -> usize {
        size_of::<u64>() * self.bounds.capacity()
    }

    /// Of an item as it is stored.
    pub fn length(&self, number: usize) -> usize {
        (self.bounds[number + 1] - self.bounds[number]) as usize
    }

    pub fn read(&self, file: &File, number: usize) -> Option<Box<RawValue>> {
        let mut bytes = vec![0; self.length(number)];
        file.read_exact_at(&mut bytes, self.bounds[number]).ok()?;
        let bytes = bytes.trim_ascii();
        serde_json::from_slice(bytes.strip_prefix(b",").unwrap_or(bytes)).ok()
    }
}

/// serde_json takes a byte at a time, and none beyond the bracket that opens a list or closes an object.
struct Counting<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.set(self.1.get() + length as u64))
    }
}

struct Claims<'a>(&'a mut Items, &'a Cell<u64>);

impl<'de> Visitor<'de> for Claims<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a verdict")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "claims" => fields.next_value_seed(Claims(self.0, self.1))?,
                _ => fields.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut claims: A) -> Result<(), A::Error> {
        *self.0 = Items { bounds: vec![self.1.get()], total: 0 };
        while claims.next_element::<IgnoredAny>()?.is_some() {
            self.0.add(self.1.get());
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Claims<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
