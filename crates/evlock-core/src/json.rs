//! JSON as evlock writes it: what would steer a terminal or hide from a reader is escaped.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::{
    Digest,
    text::{is_deceptive, steers},
};

/// JSON lets such characters stand raw in a string. The serialiser writes each string in whole characters, and a
/// buffer never parts what one call wrote.
struct Escaping<'a> {
    to: &'a mut dyn Write,
    is_escaped: fn(char) -> bool,
}

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() && memchr::memchr(0x7f, bytes).is_none() {
            return self.to.write_all(bytes).map(|()| bytes.len());
        }
        let (text, mut from) = (str::from_utf8(bytes).map_err(io::Error::other)?, 0);
        for (at, c) in text.char_indices().filter(|&(_, c)| c >= '\x7f' && (self.is_escaped)(c)) {
            self.to.write_all(&bytes[from..at])?;
            c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(self.to, "\\u{unit:04x}"))?;
            from = at + c.len_utf8();
        }
        self.to.write_all(&bytes[from..]).map(|()| bytes.len())
    }

    /// The caller's writer is the caller's to flush.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Every value is serialised to this one type, whatever it is written to, and so is compiled once.
type Escaped<'a> = BufWriter<Escaping<'a>>;

fn escaped(
    to: &mut dyn Write,
    is_escaped: fn(char) -> bool,
    write: &mut dyn FnMut(&mut Escaped<'_>) -> serde_json::Result<()>,
) -> io::Result<()> {
    let mut to = BufWriter::with_capacity(1024, Escaping { to, is_escaped });
    write(&mut to)?;
    to.write_all(b"\n")?;
    to.flush()
}

/// Indented, with a final line end.
pub fn write_pretty(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    escaped(&mut to, is_deceptive, &mut |to| serde_json::to_writer_pretty(to, value))
}

/// On one line, with its line end.
pub fn write_line(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    escaped(&mut to, is_deceptive, &mut |to| serde_json::to_writer(to, value))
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
    Digest::of(written(|to| escaped(to, steers, &mut |to| serde_json::to_writer(to, value))))
}

#[test]
fn a_character_is_escaped_wherever_the_buffer_ends() {
    for length in (1000..1030).chain([5000]) {
        let lead = "a".repeat(length);
        assert_eq!(line(&[&lead, "é\u{202e}\x7f\n"]), format!("[\"{lead}\",\"é\\u202e\\u007f\\n\"]\n"));
    }
}
