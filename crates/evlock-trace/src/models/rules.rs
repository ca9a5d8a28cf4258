//! The format of a models file. `docs/tracing.md` describes it for users.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Words;
use crate::charset::Anchored;

/// What is known of one language's libraries.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Library {
    pub sources: Vec<Source>,
    /// Parameters, and variables set from a literal, that stand for untrusted input.
    pub source_variables: Words,
    pub sinks: Vec<Sink>,
    pub sanitisers: Vec<Sanitiser>,
    pub guards: Vec<Guard>,
    pub propagators: Vec<Propagator>,
    pub handlers: Vec<Handler>,
    /// Values that an attacker cannot set.
    pub trusted: Words,
    /// Calls and properties whose result keeps none of their input's text.
    pub harmless: Words,
    /// Calls that do not return.
    pub exits: Words,
    /// Names of functions that may reject their argument.
    pub validators: Words,
    /// Annotations and tags that may restrict a parameter or a field.
    pub constraints: Words,
    /// Types that cannot hold text.
    pub scalar_types: Words,
    /// The methods of lists, maps and string builders, by what they do.
    pub containers: BTreeMap<Container, Words>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    #[serde(rename = "match")]
    pub patterns: Words,
    /// Whether it can be a nested object, and not only text.
    #[serde(default)]
    pub structured: bool,
    /// The classes for which an attacker may not control enough of it.
    #[serde(default)]
    pub weak_for: Words,
    /// The argument that receives the input, in place of the result.
    pub fills: Option<usize>,
    /// Who must be untrusted for this to be an attack, if it is not a client's request.
    pub given_by: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sink {
    #[serde(rename = "match", default)]
    pub patterns: Words,
    /// In place of a call: text that is built with this start.
    pub prefix: Option<String>,
    pub class: String,
    /// Positions from 0, keyword names, `receiver`, `last`, `all`, or `1..`. The default is 0.
    #[serde(default)]
    pub arguments: Words,
    /// Other arguments, which may do harm or not. Input in one keeps a finding from being refuted.
    #[serde(default)]
    pub unsure: Words,
    #[serde(default)]
    pub shape: Shape,
    /// The name is a common one, so it counts only when the finding claims this class.
    #[serde(default)]
    pub loose: bool,
    /// It is a property that is assigned, and not a function.
    #[serde(default)]
    pub assigned: bool,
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
    /// A program and its arguments, which no shell reads unless one is asked for.
    Argv,
    /// A query document, in which text is only data.
    Query,
    /// A template, and the values that fill it.
    Format,
    /// A URL, or options with one.
    Url,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sanitiser {
    #[serde(rename = "match")]
    pub patterns: Words,
    /// The classes that it makes the value safe for; `all` is every built-in class.
    #[serde(default)]
    pub classes: Words,
    /// The classes that it may or may not make the value safe for.
    #[serde(default)]
    pub weakens: Words,
    /// Words in the call that switch part of it off.
    #[serde(default)]
    pub unless: Words,
    /// It fails on input that it does not accept, so calling it also checks its argument.
    #[serde(default)]
    pub rejects: bool,
    /// It is an encoding that decoding undoes.
    #[serde(default)]
    pub reversible: bool,
    /// It is the user's, and is taken at its word.
    #[serde(skip)]
    pub added: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Guard {
    #[serde(rename = "match")]
    pub patterns: Words,
    #[serde(default)]
    pub test: Test,
    /// The value that is tested. The default is argument 0.
    #[serde(default)]
    pub subject: Words,
    /// What it is tested against: a pattern, a list, a prefix or another value.
    #[serde(default)]
    pub against: Words,
    #[serde(default)]
    pub anchored: Anchored,
    /// For `safe`: the classes that a passing value is safe for.
    #[serde(default)]
    pub classes: Words,
    /// It is the user's, and is taken at its word.
    #[serde(skip)]
    pub added: bool,
}

/// What a guard's result says of its subject.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Test {
    /// True means that it is safe.
    #[default]
    Safe,
    /// False means that it is safe.
    Unsafe,
    Equals,
    Contains,
    Prefix,
    Matches,
    Empty,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Propagator {
    #[serde(rename = "match")]
    pub patterns: Words,
    #[serde(default)]
    pub effect: Effect,
    /// Where the data comes from. The default is the receiver and all arguments.
    #[serde(default)]
    pub from: Words,
    /// For `replace` and `split`: the argument that says what to look for.
    #[serde(default)]
    pub against: Words,
    /// The argument that receives the data, beside the result.
    pub fills: Option<usize>,
}

/// What a propagator makes of its input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    /// Text that holds it.
    #[default]
    Copy,
    /// The inputs one after another.
    Concat,
    /// The first text is a template for the rest.
    Format,
    /// A structure read from it.
    Parse,
    Decode,
    /// A path with its `..` resolved.
    Normalise,
    Replace,
    Split,
    /// The very same value.
    Same,
    /// A library's function, which stays the same sink. What becomes of the project's own is not known.
    Wrap,
    /// The part of the first input that the second names.
    Part,
    /// Sets that part to the third.
    SetPart,
    /// A list of the inputs.
    Items,
    /// A list of what the inputs hold.
    Collect,
    /// A map of what the inputs hold.
    Map,
    Range,
    /// Calls the function among the inputs with the inputs after it.
    Invoke,
    /// The same, once the caller has returned.
    Later,
    /// Calls the function with one that gives the result.
    Promise,
    /// Calls the container method of the same name on the first input.
    Method,
}

impl Effect {
    /// Whether it says what becomes of a function among the inputs, which is otherwise a callback.
    pub fn handles_functions(self) -> bool {
        matches!(
            self,
            Self::Invoke | Self::Later | Self::Promise | Self::Same | Self::Wrap | Self::Items | Self::Method
        )
    }
}

/// The shape of a function that a framework calls. Every condition that is given must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Handler {
    pub function: Words,
    /// One of its annotations or decorators.
    pub annotation: Words,
    /// One of its class's bases.
    pub base: Words,
    /// Its first parameters, by name or type; `_` is a destructuring pattern.
    pub parameters: Words,
    /// The types that its first parameters then have.
    pub types: Words,
    /// Its parameters from this position on are untrusted.
    pub inputs_from: Option<usize>,
    /// Only parameters with one of these annotations are.
    pub marked: Words,
    /// Parameters with one of these annotations or types are not.
    pub unless_marked: Words,
    /// Whether the inputs come from a URL pattern in a file of routes.
    pub routed_elsewhere: bool,
    /// Whether the text that it returns is sent as HTML.
    pub returns_html: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Container {
    Append,
    Prepend,
    Extend,
    Insert,
    Get,
    Put,
    Remove,
    Pop,
    Shift,
    First,
    Last,
    Any,
    Clear,
    Keys,
    Values,
    Entries,
    Copy,
    Slice,
    Same,
    Text,
    Contains,
    Each,
    Filter,
    Find,
    Then,
    Reverse,
    Shuffle,
}
