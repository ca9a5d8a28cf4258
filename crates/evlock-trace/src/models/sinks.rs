//! A dangerous call, and the role of each of its arguments.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Words;
use crate::strings::{Syntax, format::Style};

/// Arguments are named by their positions from 0, keywords, keys of an object of options, `receiver`,
/// `last`, `all`, or `1..`. One that has no role here keeps a finding open, unless it is constant.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sink {
    #[serde(rename = "match", default)]
    pub patterns: Words,
    /// In place of a call: text that is built with this start.
    pub prefix: Option<String>,
    pub class: String,
    /// The arguments in which input does harm. The default is 0, and `result` is what the call gives.
    #[serde(default)]
    pub arguments: Words,
    /// The language in which it reads them, if that is not the class's.
    pub syntax: Option<Syntax>,
    /// Further arguments in which input does harm, by the language of each.
    #[serde(default)]
    pub read_as: BTreeMap<Syntax, Words>,
    /// Arguments in which input does no harm of this class.
    #[serde(default)]
    pub data: Words,
    /// Values for a statement's placeholders, which are data unless a library has made SQL of them.
    #[serde(default)]
    pub bound: Words,
    /// Whether it writes a bound object into the statement, and does not quote it.
    #[serde(default)]
    pub expands_objects: bool,
    /// Objects of options, whose keys may replace the other arguments.
    #[serde(default)]
    pub options: Words,
    /// Arguments which may do harm or not, even if another list names them.
    #[serde(default)]
    pub unsure: Words,
    /// An option that names a folder which the path cannot leave.
    #[serde(default)]
    pub confined_by: Words,
    /// An argument that decides whether the call is safe.
    pub loader: Option<Loaders>,
    /// Arguments that give the reply's media type.
    #[serde(default)]
    pub media: Words,
    /// The type of a reply that is given none.
    #[serde(default)]
    pub default_type: DefaultType,
    /// Fields of its result that replace the argument when they are set.
    #[serde(default)]
    pub replaced_by: Words,
    /// Fields and methods of its result that may do harm or not.
    #[serde(default)]
    pub amended_by: Words,
    #[serde(default)]
    pub shape: Shape,
    /// For the shape `format`: how the template is read. The default is the language's `printf`.
    pub style: Option<Style>,
    /// The name is a common one, so it counts only when the finding claims this class.
    #[serde(default)]
    pub loose: bool,
    /// It is a property that is assigned, and not a function.
    #[serde(default)]
    pub assigned: bool,
    /// It only builds a value, so what counts is where that is used.
    #[serde(default)]
    pub builds: bool,
    /// It adds to what was written to the reply before.
    #[serde(default)]
    pub writes: bool,
    /// The path may be that of a folder.
    #[serde(default)]
    pub folder: bool,
    /// It resolves the `..` of a URL's path.
    #[serde(default)]
    pub normalises: bool,
    /// It refuses a path that still has `..` in it.
    #[serde(default)]
    pub refuses_climbing: bool,
    /// It only prepares a command, which sees what is added to its list or its result until it is started.
    #[serde(default)]
    pub keeps_list: bool,
    /// It counts only if its first argument names this header.
    pub header: Option<String>,
    /// For a loose one: libraries whose method of this name is something else.
    #[serde(default)]
    pub not_on: Words,
    /// The library lets none of these characters through.
    #[serde(default)]
    pub refuses: String,
    /// Constants that stand for something that a client sends.
    #[serde(default)]
    pub special: Words,
    /// Why the call may do harm whatever its arguments are.
    pub unproven: Option<String>,
    /// Why input may do no harm here.
    pub unconfirmed: Option<String>,
    /// It counts only if this argument's name matches: `0 *.ResponseWriter`.
    #[serde(default)]
    pub when: Words,
    /// Words in the call, or in its file, that may make it safe.
    #[serde(default)]
    pub unless: Words,
    #[serde(default)]
    pub unless_in_file: Words,
    /// Words of which its file needs one for it to be unsafe.
    #[serde(default)]
    pub needs_in_file: Words,
    /// Where the model was confirmed: `doc: …`, `source: …` or `run: …`.
    #[serde(default)]
    #[allow(dead_code, reason = "it is for readers, and a test requires it")]
    pub checked: String,
    /// It is the user's, so the names of variables count.
    #[serde(skip)]
    pub added: bool,
}

/// The values of an argument that make a call safe, and those that leave it unsafe.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Loaders {
    pub argument: Words,
    pub safe: Words,
    pub r#unsafe: Words,
    /// Methods that give a safe one more to load.
    pub extended_by: Words,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DefaultType {
    #[default]
    Html,
    /// HTML if it starts with a tag, and otherwise plain text.
    Sniffed,
    /// HTML if it starts with one of the tags that the MIME Sniffing standard lists.
    Detected,
    Plain,
    /// The call writes into a document, and not into a reply.
    Document,
}

/// How a sink reads its arguments.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shape {
    /// All that they contain.
    #[default]
    Whole,
    /// Text only; an object or a list is sent in another form.
    Text,
    /// One after another.
    Joined,
    /// A program and its arguments, which no shell reads unless one is asked for.
    Argv,
    /// A query document, in which text is only data.
    Query,
    /// A template, and the values that fill it.
    Format,
    /// A tagged template of SQL.
    Tagged,
    /// A URL or a statement, or options with one.
    Url,
}
