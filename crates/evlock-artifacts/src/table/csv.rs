//! Delimited text.

use std::borrow::Cow;

use evlock_core::{Evidence, Result, text::shortened};

use super::{Layout, Rows};
use crate::{
    Options, Source,
    dialect::{Dialect, respell},
    flat::Flat,
    format::{Format, Part},
    output::Output,
    text::{Head, LONGEST_LINE, Lines, Mark, Storage},
    time,
};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down the header may lie.
const TITLE_LINES: usize = 30;
const LONGEST_NAME: usize = 64;
const MOST_LINES_IN_ROW: usize = 500;
const OTHER_TABLE: &str = "a row is of another table; save each table as a file of its own";

pub(crate) struct Csv {
    storage: Storage,
    separator: u8,
    names: Vec<String>,
    /// Where the first row may begin.
    first_row: Mark,
    /// Rows above the header that lie under a lesser header of their own.
    rows_above: u64,
    layout: Layout,
    /// Set if the columns are a tool's own, which another reader knows.
    dialect: Option<Dialect>,
}

#[derive(PartialEq)]
enum Flaw {
    OpenQuote,
    StrayQuote,
}

fn split(line: &str, separator: u8) -> Result<Vec<Cow<'_, str>>, Flaw> {
    let (mut cells, mut rest) = (Vec::with_capacity(16), line);
    loop {
        if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
            let (mut end, mut has_quotes) = (0, false);
            loop {
                end += inside[end..].find('"').ok_or(Flaw::OpenQuote)?;
                if !inside[end + 1..].starts_with('"') {
                    break;
                }
                (end, has_quotes) = (end + 2, true);
            }
            let (cell, after) = (&inside[..end], inside[end + 1..].trim_start_matches(' '));
            if after.bytes().next().is_none_or(|next| next == separator) {
                cells.push(if has_quotes { cell.replace("\"\"", "\"").into() } else { cell.into() });
                let Some(after) = after.get(1..) else { return Ok(cells) };
                rest = after;
                continue;
            }
            // A command line may begin with a quoted path in a cell that is not itself quoted.
            if cell.contains([char::from(separator), '\n']) {
                return Err(Flaw::StrayQuote);
            }
        }
        let end = rest.bytes().position(|byte| byte == separator);
        cells.push(rest[..end.unwrap_or(rest.len())].into());
        let Some(end) = end else { return Ok(cells) };
        rest = &rest[end + 1..];
    }
}

/// What is kept from row to row.
struct Body {
    rows: Rows,
    /// Set below another table's header, until this one's comes again.
    is_of_other_table: bool,
}

impl Csv {
    /// The header is the line, of the first few, that has the most known names.
    pub fn recognise(evidence: &Evidence, head: &Head, options: &Options) -> Result<Option<Self>> {
        let mut ignore = |_| Ok(());
        let mut out = Output::new(None, options, &mut ignore);
        let mut lines = Lines::new(evidence, head.storage, 0..head.text.len() as u64 * 2 + 4)?;
        let (mut best, mut most, mut rows_above) = (None::<Self>, 1, 0);
        for _ in 0..TITLE_LINES {
            let Some(line) = lines.next(&mut out)? else { break };
            let text = line.text.into_owned();
            let first_row = lines.mark();
            let is_row = best
                .as_ref()
                .is_some_and(|csv| split(&text, csv.separator).is_ok_and(|cells| csv.fits(&cells)));
            for separator in SEPARATORS {
                let Ok(cells) = split(&text, separator) else { continue };
                let mut names: Vec<String> = cells.iter().map(|name| name.trim().into()).collect();
                while names.last().is_some_and(String::is_empty) {
                    names.pop();
                }
                if names.len() <= most {
                    continue;
                }
                respell(&mut names);
                let layout = Layout::new(names.iter().map(String::as_str), &options.mapping);
                let dialect = Dialect::of(&Flat::from_cells(&names, &cells));
                let known = if dialect.is_some() { names.len() } else { layout.known_columns() };
                // Prose and code have commas too, but their pieces are longer than names.
                if known > most
                    && names.iter().all(|name| name.len() <= LONGEST_NAME)
                    && known * 12 >= names.len()
                {
                    most = known;
                    best = Some(Self {
                        storage: head.storage,
                        separator,
                        names,
                        first_row,
                        rows_above,
                        layout,
                        dialect,
                    });
                }
            }
            rows_above += u64::from(is_row);
        }
        Ok(best.map(|csv| csv.with_date_order(head)))
    }

    /// One date such as 13/02 settles the order of all, unless another gainsays it.
    fn with_date_order(mut self, head: &Head) -> Self {
        // A row's last cell may run over several lines, or its first.
        let cells_of = |line: &str| {
            let owned = |line: &str| {
                Some(Vec::from_iter(split(line, self.separator).ok()?.into_iter().map(Cow::into_owned)))
            };
            owned(line)
                .or_else(|| owned(&format!("{line}\"")))
                .filter(|cells| cells.len() >= self.names.len())
                .or_else(|| owned(&format!("\"{line}")))
        };
        let rows = head.lines().filter(|line| line.contains(['/', '-'])).filter_map(cells_of);
        let mut shown = Vec::new();
        for cells in rows.filter(|cells| cells.len() >= self.names.len()) {
            let is_date = |index: &usize| self.dialect.is_some() && self.names[*index].contains("Time");
            let dates = self
                .layout
                .date_columns()
                .chain((0..self.names.len()).filter(is_date))
                .map(|index| &cells[index]);
            shown.extend(
                dates
                    .filter(|date| date.as_bytes().get(4) != Some(&b'-'))
                    .filter_map(|date| time::order_shown(date)),
            );
        }
        shown.dedup();
        if let [order] = shown[..] {
            self.layout.order.get_or_insert(order);
        }
        self
    }

    fn fits(&self, cells: &[Cow<str>]) -> bool {
        cells.get(self.names.len()..).is_some_and(|extra| extra.iter().all(|cell| cell.trim().is_empty()))
    }

    /// Whether the cells are mostly names of columns, and one of them a name of this table.
    fn is_other_header(&self, cells: &[Cow<str>], options: &Options) -> bool {
        let is_value = |cell: &Cow<str>| {
            cell.starts_with(|c: char| c.is_ascii_digit()) || cell.contains(['.', '/', '\\', ':'])
        };
        !cells.iter().any(is_value)
            && cells.iter().any(|cell| {
                !cell.is_empty() && self.names.iter().any(|name| name.eq_ignore_ascii_case(cell.trim()))
            })
            && cells.iter().filter(|cell| options.mapping.column(cell).is_some()).count() * 2
                > self.names.len()
    }

    fn row(&self, cells: &[Cow<str>], body: &mut Body, out: &mut Output) -> Result<()> {
        let is_header = cells
            .iter()
            .zip(&self.names)
            .all(|(cell, name)| cell.trim_matches([' ', '\u{feff}']).eq_ignore_ascii_case(name));
        body.is_of_other_table &= !(is_header && self.fits(cells));
        if is_header
            || cells.iter().all(|cell| cell.trim().is_empty())
            || cells.len() == 1 && cells[0].starts_with('#')
        {
            return Ok(());
        }
        if !self.fits(cells) {
            out.lose(1, format!("a row has {} cells where the header has {}", cells.len(), self.names.len()));
            return Ok(());
        }
        body.is_of_other_table |= self.is_other_header(cells, out.options);
        if body.is_of_other_table {
            out.lose(1, OTHER_TABLE);
            return Ok(());
        }
        if let Some(dialect) = self.dialect {
            let cells = Vec::from_iter(cells.iter().map(|cell| Cow::Borrowed(cell.trim())));
            return dialect.read(&Flat::from_cells(&self.names, &cells), 0, out);
        }
        let record = body.rows.record(cells, out);
        out.emit_with(record, 0, &Flat::from_cells(&self.names, cells))
    }

    /// Reads on to the closing quote. If that makes no row, only the first line is lost.
    fn long_row(&self, mut text: String, lines: &mut Lines, body: &mut Body, out: &mut Output) -> Result<()> {
        let (second, mut closed) = (lines.mark(), 0);
        for _ in 1..MOST_LINES_IN_ROW {
            let Some(line) = lines.next(out)?.filter(|_| text.len() < LONGEST_LINE) else { break };
            text.extend(["\n", &line.text]);
            out.bytes.end = line.bytes.end;
            // Only a lone quote ends a cell. The row is split once, when its last one has closed.
            if line.text.split("\"\"").any(|part| part.contains('"')) {
                closed += 1;
                if closed > self.names.len() {
                    break;
                }
                if split(&format!("\"\n{}", line.text), self.separator) == Err(Flaw::OpenQuote) {
                    continue;
                }
                match split(&text, self.separator) {
                    Ok(cells) if self.fits(&cells) => return self.row(&cells, body, out),
                    _ => break,
                }
            }
        }
        lines.rewind(second);
        out.at_line(second.number - 1);
        out.lose(1, format!("a quote is not closed within {MOST_LINES_IN_ROW} lines"));
        Ok(())
    }
}

impl Format for Csv {
    fn name(&self) -> String {
        format!("{} CSV", self.dialect.map_or(self.layout.format, |dialect| dialect.name))
    }

    fn read(&self, source: &Source, part: &Part, out: &mut Output) -> Result<()> {
        if self.dialect.is_none() && !self.layout.unmapped.is_empty() {
            let names = self.layout.unmapped.join(", ");
            out.note(format!(
                "what a row says under {} is not read; map each such column, or map it to `ignore`",
                shortened(&names, 200)
            ));
        }
        out.date_order = self.layout.order;
        let Mark { offset, number } = self.first_row;
        let mut lines =
            Lines::new(&source.evidence, self.storage, part.bytes.start.max(offset)..part.bytes.end)?;
        lines.rewind(Mark { number, ..lines.mark() });
        let mut body = Body { rows: Rows::new(self.layout.clone()), is_of_other_table: false };
        if self.rows_above > 0 {
            out.lose(self.rows_above, OTHER_TABLE);
        }
        while let Some(line) = lines.next(out)? {
            out.bytes = line.bytes.clone();
            match split(&line.text, self.separator) {
                Ok(cells) => self.row(&cells, &mut body, out)?,
                Err(Flaw::StrayQuote) => out.lose(1, "a quote closes in the middle of a cell"),
                Err(Flaw::OpenQuote) => {
                    let text = line.text.to_string();
                    self.long_row(text, &mut lines, &mut body, out)?;
                }
            }
        }
        Ok(())
    }
}
