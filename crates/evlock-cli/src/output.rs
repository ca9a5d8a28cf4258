//! Results go to standard output; progress, warnings and errors to standard error.

use std::{
    io::{BufWriter, ErrorKind, Write},
    ops::ControlFlow,
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use evlock::{Error, Result};
use evlock_core::{
    credentials::masked,
    data,
    text::{counted, printable},
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::arguments::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Unfinished = 3,
}

/// Writes a result. A reader that has gone away is no error, and the exit code still tells the result.
pub fn print(text: &str) -> Result<()> {
    is_still_read(text).map(drop)
}

fn is_still_read(text: &str) -> Result<bool> {
    let mut stdout = anstream::stdout().lock();
    outcome_of(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Writes a result as JSON, without holding it.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_with(|to| data::write_pretty(to, value))
}

/// Writes a result that has no styles, without holding it.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    outcome_of(buffered(std::io::stdout().lock(), write)).map(drop)
}

pub fn buffered(
    to: impl Write,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let mut to = BufWriter::with_capacity(64 << 10, to);
    write(&mut to).and_then(|()| to.flush())
}

fn outcome_of(written: std::io::Result<()>) -> Result<bool> {
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::Unfinished(format!(
            "cannot write to standard output: {}",
            evlock_store::describe(&error)
        ))),
    }
}

/// A result that is too long to hold.
#[derive(Default)]
pub struct Stream {
    held: String,
    failure: Option<Error>,
}

impl Stream {
    /// Breaks off once nobody reads.
    pub fn write(&mut self, text: &str) -> ControlFlow<()> {
        self.held += text;
        if self.held.len() < 64 << 10 {
            return ControlFlow::Continue(());
        }
        let written = is_still_read(&std::mem::take(&mut self.held));
        self.failure = written.clone().err();
        if written == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    pub fn finish(self, last: &str) -> Result<()> {
        self.failure.map_or_else(|| print(&(self.held + last)), Err)
    }
}

fn report(style: Style, label: &str, message: &str) {
    // There is nowhere left to say that standard error is closed.
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", printable(&masked(message)));
}

pub fn error(message: &str) {
    report(AnsiColor::Red.on_default().bold(), "error", message);
}

pub fn warning(message: &str) {
    report(AnsiColor::Yellow.on_default().bold(), "warning", message);
}

/// The first twenty, or `all`.
pub fn warnings(warnings: &[String], all: bool) {
    let (shown, rest) = warnings.split_at(if all { warnings.len() } else { warnings.len().min(20) });
    shown.iter().for_each(|text| warning(text));
    if !rest.is_empty() {
        warning(&format!("{} not shown; a run lists them with --all", counted(rest.len(), "more warning")));
    }
}

pub fn note(label: &str, message: &str) {
    report(Style::new().bold(), label, message);
}

/// A bar that is drawn only on a terminal, and is gone when dropped.
pub fn progress_bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar =
        ProgressBar::new(0).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// Prints `value` as JSON, or else its text.
pub fn show(format: Format, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    if format == Format::Json { print_json(value) } else { print(&text()) }
}
