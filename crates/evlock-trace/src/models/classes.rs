//! The classes of data-flow bug, and the words and weaknesses by which a finding names its kind.

use std::sync::LazyLock;

use evlock_core::data;
use serde::Deserialize;

use super::Words;
use crate::strings::Syntax;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Class {
    pub name: String,
    /// What the sink takes: "an SQL statement".
    pub sink: String,
    pub cwe: Vec<u32>,
    pub words: Vec<String>,
    /// Words for its sink or its outcome, which findings of other kinds use too.
    pub topics: Vec<String>,
    /// Classes that scanners confuse with this one.
    pub kin: Words,
    /// Classes that it is a kind of.
    pub within: Words,
    /// The language that its sinks read, unless a model says otherwise.
    pub syntax: Syntax,
    /// Whether such sinks are so common that only a finding of this class is about them.
    pub only_if_claimed: bool,
    /// Whether a finding of this class can be true of a constant argument.
    pub never_refuted: bool,
    /// A user's class, for which no built-in sanitiser counts.
    #[serde(skip)]
    pub custom: bool,
}

/// The signs of a kind of finding that is not data flow.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reading {
    pub cwe: Vec<u32>,
    pub words: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Vocabulary {
    classes: Vec<Class>,
    /// Data flow of no stated class.
    pub data_flow: Reading,
    /// Words that claim an injection, of whatever class.
    pub injection: Vec<String>,
    /// Words for untrusted input, and for its coming to a sink.
    pub input: Vec<String>,
    pub reaching: Vec<String>,
    /// Words after which a finding that names no class goes on to claim something else.
    pub asides: Vec<String>,
    pub call_site: Reading,
    pub error: Reading,
    pub hotpath: Reading,
    /// Whatever no check can establish.
    pub other: Reading,
    /// Words of `other` that may only tell what an injection leads to.
    pub outcomes: Vec<String>,
    /// Words for an injection that happens past the sink, whatever its argument is.
    pub beyond_sink: Vec<String>,
    /// Words that make a finding about how often code runs one about its cost.
    pub cost: Vec<String>,
    /// Wording that outranks a data-flow weakness, which scanners give to such findings too.
    pub not_data_flow: Vec<String>,
}

pub(crate) fn vocabulary() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
        data::settings(include_bytes!("../../models/classes.yml")).expect("the built-in models are tested")
    });
    &VOCABULARY
}

pub(crate) fn classes() -> &'static [Class] {
    &vocabulary().classes
}

impl Class {
    pub fn named(name: &str) -> Self {
        let custom = || Self {
            name: name.into(),
            sink: format!("a sink of class {name}"),
            custom: true,
            ..Self::default()
        };
        classes().iter().find(|class| class.name == name).cloned().unwrap_or_else(custom)
    }

    /// Whether a list of classes in a rule includes this one.
    pub fn is_among(&self, listed: &Words) -> bool {
        listed.iter().any(|name| name == self.name || name == "all" && !self.custom)
    }
}
