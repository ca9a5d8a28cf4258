//! Events as Windows renders them in XML, and the files of scheduled tasks.

use std::ops::{ControlFlow, Range};

use evlock_core::{Evidence, Result};
use roxmltree::{Document, Node};

use super::task;
use crate::{
    Field, Kind, Record, Source,
    flat::Flat,
    format::{Format, Part, Scope},
    output::Output,
    text::{Head, LONGEST_LINE, Storage},
};

/// Flattening recurses, and an event is some five elements deep.
const DEEPEST: usize = 64;

pub(crate) struct Xml {
    storage: Storage,
    /// The element that is a record: `Event` or `Task`.
    element: &'static str,
}

fn add(node: Node, path: &str, flat: &mut Flat<'static>) {
    for child in node.children().filter(Node::is_element) {
        let label = child.attribute("Name").filter(|_| child.has_tag_name("Data"));
        let name =
            format!("{path}{}", evlock_core::text::shortened(label.unwrap_or(child.tag_name().name()), 200));
        for attribute in child.attributes().filter(|_| label.is_none()) {
            flat.push(format!("{name}.{}", attribute.name()), attribute.value().to_owned());
        }
        match child.first_element_child() {
            Some(_) => add(child, &format!("{name}."), flat),
            None => child.text().into_iter().for_each(|text| flat.push(name.clone(), text.to_owned())),
        }
    }
}

/// The values below an element, by their dotted paths.
pub(crate) fn flattened(xml: &str) -> Option<Flat<'static>> {
    // Windows writes control characters as they are, which XML forbids.
    let xml = xml.replace(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace(), "\u{fffd}");
    let (document, mut flat) = (Document::parse(&xml).ok()?, Flat::default());
    if document.descendants().any(|node| node.is_element() && node.ancestors().nth(DEEPEST + 1).is_some()) {
        return None;
    }
    add(document.root_element(), "", &mut flat);
    Some(flat)
}

impl Xml {
    pub fn recognise(head: &Head) -> Option<Self> {
        let has = |mark: &str| {
            head.text.trim_start().starts_with('<')
                && !head.text.trim_start()[1..].starts_with(char::is_numeric)
                && head.text.contains(mark)
        };
        let element = match () {
            () if has("<Event") && has("<EventID") => "Event",
            () if has("<Task") && has("/windows/2004/02/mit/task") => "Task",
            () => return None,
        };
        Some(Self { storage: head.storage, element })
    }

    /// Visits the bytes of each element, or of what there is of one that is cut. A file may be one line of any length.
    fn each_element(
        &self,
        evidence: &Evidence,
        span: Range<u64>,
        mut visit: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let (opening, closing, width) =
            (format!("<{}", self.element), format!("</{}", self.element), self.storage.width());
        let (mut tag, mut tag_at, mut start, mut going_on) = (Vec::new(), 0, None, Ok(()));
        evidence.scan(span.clone(), 0, |offset, bytes, _| {
            for (at, unit) in (offset..).step_by(width).zip(bytes.chunks_exact(width)) {
                let byte = self.storage.narrow(unit);
                let ended = match byte {
                    b'>' if tag == closing.as_bytes() => start.take().map(|start| start..at + width as u64),
                    b'>' | b' ' | b'\t' | b'\r' | b'\n' if tag == opening.as_bytes() => {
                        start.replace(tag_at).map(|cut| cut..tag_at)
                    }
                    _ => None,
                };
                if byte == b'<' {
                    tag_at = at;
                    tag.clear();
                }
                tag.extend((tag.len() <= closing.len()).then_some(byte));
                if let Some(Err(error)) = ended.map(&mut visit) {
                    going_on = Err(error);
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })?;
        going_on?;
        start.map_or(Ok(()), |start| visit(start..span.end))
    }
}

impl Format for Xml {
    fn scope(&self) -> Scope {
        if self.element == "Task" { Scope::Traces } else { Scope::Any }
    }

    fn name(&self) -> String {
        if self.element == "Task" { "task XML" } else { "Windows events XML" }.into()
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        self.each_element(&source.evidence, part.bytes.clone(), |bytes| {
            out.at_byte(bytes.start);
            out.bytes = bytes.clone();
            if bytes.end - bytes.start > LONGEST_LINE as u64 {
                out.lose(1, format!("an element is larger than {} MiB", LONGEST_LINE >> 20));
                return Ok(());
            }
            let stored = source.evidence.read(bytes)?;
            let text = self.storage.encoding.text(&stored);
            match flattened(&text) {
                None => {
                    out.lose(1, format!("an element is cut or damaged, or nested more than {DEEPEST} deep"))
                }
                Some(flat) if self.element == "Task" && source.origin.is_astray() => {
                    out.emit_with(Record::routine(), 0, &flat)?;
                }
                // Its date is its author's word, so it has no time.
                Some(flat) if self.element == "Task" => {
                    let mut record = Record::new(Kind::TaskCreated);
                    record.set(Field::Target, flat.get("RegistrationInfo.URI"));
                    task::describe(&mut record, &text);
                    out.emit_with(record, 0, &flat)?;
                }
                Some(flat) => {
                    let record = super::record(&flat, out);
                    out.emit(record, 0)?;
                }
            }
            Ok(())
        })
    }
}
