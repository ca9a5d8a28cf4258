//! Bytes that were decoded from evidence, in any number of steps, with the way back to the stored bytes.

use std::{borrow::Cow, ops::Range, sync::Arc};

use crate::{Digest, Evidence, EvidenceRecord, Result};

/// How the bytes of a piece stand to those that they came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Same,
    /// Each came from two.
    Wide,
    /// Each three came from four.
    Base64,
    /// Any of them may have come from all.
    Whole,
}

#[derive(Debug, Clone)]
struct Piece {
    at: usize,
    /// Empty for what was put in, such as the colon after a header's name.
    from: Range<usize>,
    scale: Scale,
}

#[derive(Debug, Default)]
struct Layer {
    pieces: Vec<Piece>,
    below: Option<Arc<Layer>>,
}

#[derive(Debug, Clone, Default)]
pub struct Derived<'a> {
    bytes: Cow<'a, [u8]>,
    layer: Arc<Layer>,
}

/// One more step of decoding, as it is being taken.
pub struct Deriving<'a> {
    source: &'a [u8],
    bytes: Vec<u8>,
    layer: Layer,
}

impl<'a> Derived<'a> {
    /// The bytes of `range`; UTF-16 becomes UTF-8.
    pub fn read(evidence: &'a Evidence, range: Range<u64>) -> Result<Self> {
        let (bytes, encoding, start) =
            (evidence.read(range.clone())?, evidence.encoding()?, range.start as usize);
        let pieces = vec![Piece { at: 0, from: start..start + bytes.len(), scale: Scale::Same }];
        let stored = Self { bytes, layer: Arc::new(Layer { pieces, below: None }) };
        if !encoding.is_utf16() {
            return Ok(stored);
        }
        let mut text = stored.derive();
        for (at, c) in encoding.chars(stored.bytes()) {
            let scale = if c.is_ascii() { Scale::Wide } else { Scale::Whole };
            text.push(c.encode_utf8(&mut [0; 4]).as_bytes(), at..at + 2 * c.len_utf16(), scale);
        }
        Ok(text.finish())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn derive(&self) -> Deriving<'_> {
        let layer = Layer { pieces: Vec::new(), below: Some(self.layer.clone()) };
        Deriving { source: &self.bytes, bytes: Vec::new(), layer }
    }

    pub fn part(&self, range: Range<usize>) -> Derived<'static> {
        let mut part = self.derive();
        part.copy(range);
        part.finish()
    }

    /// `bytes`, which all of this decodes to.
    pub fn decoded_to(&self, bytes: &[u8], scale: Scale) -> Derived<'static> {
        let mut decoded = self.derive();
        decoded.push(bytes, 0..self.bytes.len(), scale);
        decoded.finish()
    }

    /// The least range of stored bytes that holds all that `range` came from.
    pub fn stored(&self, mut range: Range<usize>) -> Option<Range<u64>> {
        for layer in std::iter::successors(Some(&*self.layer), |layer| layer.below.as_deref()) {
            let first = layer.pieces.partition_point(|piece| piece.at <= range.start).saturating_sub(1);
            let touched = layer.pieces[first..].iter().take_while(|piece| piece.at < range.end);
            let parts = touched.map(|piece| piece.behind(&range)).filter(|part| !part.is_empty());
            range = parts.reduce(|hull, part| hull.start.min(part.start)..hull.end.max(part.end))?;
        }
        Some(range.start as u64..range.end as u64)
    }
}

impl Piece {
    fn behind(&self, range: &Range<usize>) -> Range<usize> {
        let (start, end) = (range.start.saturating_sub(self.at), range.end - self.at);
        let (start, end) = match self.scale {
            Scale::Same => (start, end),
            Scale::Wide => (2 * start, 2 * end),
            Scale::Base64 => (start / 3 * 4, end.div_ceil(3) * 4),
            Scale::Whole => (0, self.from.len()),
        };
        self.from.start + start..self.from.end.min(self.from.start + end)
    }
}

impl Deriving<'_> {
    pub fn push(&mut self, bytes: &[u8], from: Range<usize>, scale: Scale) {
        let is_even = matches!(scale, Scale::Same | Scale::Wide);
        match self.layer.pieces.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if is_even && last.scale == scale && last.from.end == from.start => {
                last.from.end = from.end
            }
            _ => self.layer.pieces.push(Piece { at: self.bytes.len(), from, scale }),
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub fn copy(&mut self, range: Range<usize>) {
        self.push(&self.source[range.clone()], range, Scale::Same);
    }

    /// Adds what came from nowhere.
    pub fn insert(&mut self, text: &str) {
        self.push(text.as_bytes(), 0..0, Scale::Whole);
    }

    pub fn finish(self) -> Derived<'static> {
        Derived { bytes: self.bytes.into(), layer: Arc::new(self.layer) }
    }
}

/// Decoded bytes in the form that searches take. Its digest is not its own, so nothing is pinned in it.
pub fn searchable(bytes: Vec<u8>) -> Evidence {
    let (sha256, size) = (Digest::of(""), bytes.len() as u64);
    Evidence::in_memory(EvidenceRecord { path: String::new(), source: String::new(), sha256, size }, bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_leads_back_to_the_stored_bytes() {
        let stored = "\u{feff}é <YWJjZGVm>".encode_utf16().flat_map(u16::to_le_bytes);
        let evidence = Evidence::loose("log", Vec::from_iter(stored));
        let text = Derived::read(&evidence, evidence.whole()).unwrap();
        let inside = text.part(7..15).decoded_to(b"abcdef", Scale::Base64);
        assert_eq!(evidence.text(inside.stored(4..5).unwrap()).unwrap(), "ZGVm");
        let mut joined = inside.derive();
        joined.insert(": ");
        joined.copy(0..2);
        let joined = joined.finish();
        assert_eq!(joined.stored(0..2), None);
        assert_eq!(evidence.text(joined.stored(0..4).unwrap()).unwrap(), "YWJj");
    }
}
