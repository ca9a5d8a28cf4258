//! What a run records of the calls that a proof must account for.

use super::value::{Fact, Id};
use crate::{ir::Name, models::Sink, program::Site, reason::Reason, strings::Syntax};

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
    /// The first node made after it.
    pub moment: Id,
    /// The calls that are made on its result, such as `.fetchall()`.
    pub uses: Vec<Site<'a>>,
}

impl Hit<'_> {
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
    pub file: Option<Name>,
}
