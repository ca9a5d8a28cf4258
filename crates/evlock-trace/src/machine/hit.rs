//! What a run records of the calls that a proof must account for.

use super::value::{Fact, Id, Unread};
use crate::{ir::Name, models::Sink, project::Site, reason::Reason, strings::Syntax};

/// How a sink takes one of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// As text, in this language or else in its class's.
    Text(Option<Syntax>),
    /// An object does harm, and text does not.
    Structure,
    /// No model says.
    Unmodelled,
    /// As the value of a placeholder.
    Bound,
    /// As the connection, stream or builder that it acts on.
    Receiver,
    /// As data, for this reason.
    Data(&'static str),
}

/// One operand of a sink.
#[derive(Clone)]
pub(crate) struct Exposure {
    pub value: Id,
    pub reading: Reading,
    /// Why input here may do no harm.
    pub doubt: Option<(Reason, Name)>,
}

impl Exposure {
    pub fn new(value: Id, reading: Reading) -> Self {
        Self { value, reading, doubt: None }
    }

    pub fn text(value: Id) -> Self {
        Self::new(value, Reading::Text(None))
    }

    pub(super) fn doubted(mut self, reason: Reason, why: &str) -> Self {
        self.doubt = self.doubt.or(Some((reason, why.into())));
        self
    }

    /// Whether its model says that input in it does harm.
    pub fn is_dangerous(&self) -> bool {
        matches!(self.reading, Reading::Text(_) | Reading::Structure)
    }
}

/// One evaluation of a dangerous call.
#[derive(Clone)]
pub(crate) struct Hit<'a> {
    pub sink: &'a Sink,
    pub class: &'a str,
    pub name: Name,
    pub site: Site<'a>,
    /// Every operand, receiver and option.
    pub exposures: Vec<Exposure>,
    /// What was written to the same reply before.
    pub written: Option<Id>,
    /// The reply's media type, in which null is the sink's default.
    pub media: Id,
    /// The safe loader that it is given, and so its arguments are only data.
    pub loader: Option<Id>,
    pub result: Option<Id>,
    pub facts: Vec<Fact<'a>>,
    pub conditions: Vec<(Site<'a>, bool)>,
    /// The calls that lead to it, outermost first.
    pub stack: Vec<Site<'a>>,
    /// Whether it is evaluated once, before the run lost track of anything.
    pub is_certain: bool,
    /// The first node made after it.
    pub moment: Id,
    /// The calls that are made on its result, such as `.fetchall()`.
    pub uses: Vec<Site<'a>>,
}

impl Hit<'_> {
    /// Whether it is no sink, but what a probe shows.
    pub fn is_write(&self) -> bool {
        self.sink.class.is_empty()
    }

    pub fn dangerous(&self) -> impl Iterator<Item = Id> {
        self.exposures.iter().filter(|exposure| exposure.is_dangerous()).map(|exposure| exposure.value)
    }
}

/// A call with no model, or one into a file that was not entered.
pub(crate) struct OpaqueCall<'a> {
    pub site: Site<'a>,
    pub name: Name,
    /// What its arguments hold, but for functions.
    pub arguments: Vec<Id>,
    pub result: Id,
    /// The file of the callee, if it is the project's.
    pub file: Option<Unread>,
}

/// What becomes of a value that leaves the code that was run.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It is stored, or given to a call with no model.
    Unknown,
    /// It is given to code in a file that was not entered.
    Unread(Unread),
    Returned,
    Thrown,
    /// The project's own logger has it.
    Logged,
    /// An ORM compares a column with it.
    Compared,
    /// A library keeps it as data: in a row, a cookie or a parameter.
    Saved,
    /// It goes to the client as data.
    Sent,
}

pub(crate) struct Release<'a> {
    pub value: Id,
    pub fate: Fate,
    pub site: Site<'a>,
    pub facts: Vec<Fact<'a>>,
}
