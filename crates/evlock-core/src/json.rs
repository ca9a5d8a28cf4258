//! JSON as evlock writes it: what would steer a terminal or hide from a reader is escaped.

use std::io::{self, Write};

use serde::Serialize;

use crate::{
    Digest,
    text::{is_deceptive, steers},
};

/// JSON lets such characters stand raw in a string. The serialiser writes each string in whole characters.
struct Escaping<W> {
    to: W,
    is_escaped: fn(char) -> bool,
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.to.write_all(bytes).map(|()| bytes.len());
        }
        for c in str::from_utf8(bytes).map_err(io::Error::other)?.chars() {
            match c != '\n' && (self.is_escaped)(c) {
                true => c
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(self.to, "\\u{unit:04x}"))?,
                false => self.to.write_all(c.encode_utf8(&mut [0; 4]).as_bytes())?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

/// Indented, with a final line end.
pub fn write_pretty(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping { to: &mut to, is_escaped: is_deceptive }, value)?;
    to.write_all(b"\n")
}

/// On one line, with its line end.
pub fn write_line(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(Escaping { to: &mut to, is_escaped: is_deceptive }, value)?;
    to.write_all(b"\n")
}

/// What `write` writes, as text.
pub fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("memory can be written to, and every type that is written has string keys");
    String::from_utf8(bytes).expect("only text is written")
}

pub fn pretty(value: &impl Serialize) -> String {
    written(|to| write_pretty(to, value))
}

pub fn line(value: &impl Serialize) -> String {
    written(|to| write_line(to, value))
}

/// Ids and fingerprints, which users store, are made of this, so its escapes never change.
pub fn digest(value: &impl Serialize) -> Digest {
    let write = |to: &mut Vec<u8>| Ok(serde_json::to_writer(Escaping { to, is_escaped: steers }, value)?);
    Digest::of(written(write) + "\n")
}
