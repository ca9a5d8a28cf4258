//! The format of a models file. `docs/reference/tracing.md` describes it for users.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Sink, Words};
use crate::strings::{Anchored, Escape, format::Style};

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
    pub renderers: Vec<Renderer>,
    /// Variables of the environment that a client sets.
    pub remote_variables: Words,
    /// The methods of ORMs that give rows, or a query for them, and those that write rows.
    pub row_reads: Words,
    pub row_writes: Words,
    /// Libraries that a project may keep a copy of, which is then not read.
    pub copied: Words,
    /// Inert calls that send their arguments to the client as data.
    pub replies: Words,
    /// Values that an attacker cannot set.
    pub trusted: Words,
    /// Calls and properties whose result keeps none of their input's text.
    pub harmless: Words,
    /// Calls that take every argument as data, whatever sink they are chained to. Their result is not known.
    pub inert: Words,
    /// Constants that hold the separator of a path.
    pub separators: Words,
    /// The types of the reply to a request.
    pub responses: Words,
    /// Calls whose result is markup, which escapes the text that is joined to it.
    pub markup: Words,
    /// Code that sets a variable of the environment, or a setting: a word of it, and a regular expression with `KEY` for the name.
    pub environment_writes: BTreeMap<String, String>,
    /// Calls that return only if their first argument is true.
    pub assertions: Words,
    /// Calls that do not return.
    pub exits: Words,
    /// Names of functions that may reject their argument.
    pub validators: Words,
    /// Annotations and tags that may restrict a parameter or a field.
    pub constraints: Words,
    /// The types and annotations for which a framework lets through only a number, a date or the like.
    pub converted: Words,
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
    /// Words in its file that may restrict it.
    #[serde(default)]
    pub unless_in_file: Words,
    /// Characters that a client may be unable to send in it as they are.
    #[serde(default)]
    pub lacks: String,
    /// How many of its first items name the program itself, and are no input.
    #[serde(default)]
    pub own_items: usize,
    /// Who must be untrusted for this to be an attack, if it is not a client's request.
    pub given_by: Option<String>,
    #[serde(default)]
    pub origin: Giver,
}

/// Whose data a source gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Giver {
    #[default]
    Client,
    /// Whoever starts the program.
    Arguments,
    /// The operator, who is trusted unless the user says otherwise.
    Environment,
    Settings,
    /// The names in a folder, none of which leads out of it.
    Listing,
    /// Whoever calls a library.
    #[serde(skip)]
    Caller,
}

/// A call that fills a template.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Renderer {
    #[serde(rename = "match")]
    pub patterns: Words,
    /// The argument that names the template, or `receiver` if that was loaded by name.
    pub template: Words,
    /// The arguments that hold its variables, and `keywords`.
    #[serde(default)]
    pub context: Words,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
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
    /// How it spells the characters that it changes.
    pub escapes: Option<Escape>,
    /// The characters that it changes.
    pub only: Option<String>,
    /// Or those that it leaves, beside letters and digits.
    #[serde(default)]
    pub except: String,
    /// Characters that its second argument decides about: false leaves them, and text is left in their place.
    #[serde(default)]
    pub optional: String,
    /// The quote that it puts around its result.
    pub wraps: Option<char>,
    /// Text of only these characters, as ranges, comes back without that quote.
    pub bare: Option<String>,
    /// Whether it spells an object without quoting it.
    #[serde(default)]
    pub expands_objects: bool,
    /// All that its result can hold, as ranges: `a-z0-9_-`.
    pub holds: Option<String>,
    /// The arguments that it cleans. The default is 0, or the receiver if there is none.
    #[serde(default)]
    pub from: Words,
    /// Arguments that do not weaken it. Any other leaves its effect in doubt.
    #[serde(default)]
    pub data: Words,
    /// Or else the only words, as keys and values, that its options may hold.
    #[serde(default)]
    pub options: Words,
    /// Whether it is safe only with such options.
    #[serde(default)]
    pub needs_options: bool,
    /// For Java: how the name of the library's package begins.
    #[serde(default)]
    pub package: Words,
    /// Where the model was confirmed: `doc: …`, `source: …` or `run: …`.
    #[serde(default)]
    #[allow(dead_code, reason = "it is for readers, and a test requires it")]
    pub checked: String,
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
    /// For `safe`: all that a passing value can hold, as ranges: `a-z0-9_-`.
    pub holds: Option<String>,
    /// An option whose characters it lets through too.
    pub widened_by: Option<String>,
    /// The argument that holds a pattern's flags.
    #[serde(default)]
    pub flags: Words,
    /// Arguments that do not weaken it. Any other leaves its effect in doubt.
    #[serde(default)]
    pub data: Words,
    /// Arguments that do not weaken it as long as no input is in them.
    #[serde(default)]
    pub fixed: Words,
    /// It throws in place of giving false.
    #[serde(default)]
    pub rejects: bool,
    /// For Java: how the name of the library's package begins.
    #[serde(default)]
    pub package: Words,
    /// Where the model was confirmed: `doc: …`, `source: …` or `run: …`.
    #[serde(default)]
    #[allow(dead_code, reason = "it is for readers, and a test requires it")]
    pub checked: String,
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
    /// It holds one of these characters.
    ContainsAny,
    Prefix,
    Suffix,
    /// It is a path whose first segments are these.
    Below,
    Matches,
    Empty,
    /// It is a path that starts at the root.
    Absolute,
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
    /// For `replace` and `split`: whether text in that argument is a regular expression.
    #[serde(default)]
    pub takes_pattern: bool,
    /// For `replace`: whether it stops after the first match, unless the pattern's flags say otherwise.
    #[serde(default)]
    pub first_only: bool,
    /// For `replace` and `split`: the argument that limits how often.
    #[serde(default)]
    pub count: Words,
    /// For `replace`: the argument that holds the pattern's flags.
    #[serde(default)]
    pub flags: Words,
    /// For `format`: how the template is read. The default is the language's `printf`.
    pub style: Option<Style>,
    /// For `format` and `join`: whether the values are escaped as HTML.
    #[serde(default)]
    pub escapes_values: bool,
    /// For `path`: whether an absolute part replaces all before it.
    #[serde(default)]
    pub restarts: bool,
    /// For `path`: whether the result has its `..` resolved.
    #[serde(default)]
    pub normalises: bool,
    /// Text with one of these characters does not get through.
    #[serde(default)]
    pub refuses: String,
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
    /// The same text, whole, as another type.
    Convert,
    Trim,
    Recase,
    /// The items of the first input, with the second between them.
    Join,
    /// The inputs as segments of one path.
    Path,
    /// The inputs as segments of a path that cannot leave the first.
    Confine,
    /// The items of a list, each quoted as one word of a shell.
    ShellWords,
    /// Replaces each of the pairs of texts that the receiver was made of.
    ReplacePairs,
    /// The second input as a URL, relative to the first.
    Url,
    /// The last segment of a path.
    LastSegment,
    /// The two halves of a path, of which the second has no separator.
    PathParts,
    /// The end of the last segment, from its last dot.
    Extension,
    /// The way from the first path to the second.
    Relative,
    /// The folder that the paths have in common.
    CommonRoot,
    /// A regular expression, from its text and its flags.
    Pattern,
    /// A literal of the language, or JSON.
    Quote,
    PercentDecode,
    /// Whether any of the items is true.
    Any,
    /// The inputs one after another.
    Concat,
    /// The first text is a template for the rest.
    Format,
    /// A tagged template of SQL, whose values are bound unless they are SQL themselves.
    Statement,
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
    /// For each of its first parameters, members of which it must use one: `query.* body=`. `-` is none.
    pub uses: Vec<Words>,
    /// How many parameters it has.
    pub arity: Option<usize>,
    /// The library's functions that it is given to.
    pub routed_by: Words,
    /// Whether a file of URL patterns must name it.
    pub in_routes: bool,
    /// Whether its own file must not call it.
    pub uncalled: bool,
    /// Libraries of which its file must name one.
    pub file_names: Words,
    /// Libraries of which the project must name one.
    pub project_names: Words,
    /// The types that its first parameters then have.
    pub types: Words,
    /// The type of its `this`, if it is a generator, as in Koa 1.
    pub receiver: Option<String>,
    /// Its parameters from this position on are untrusted.
    pub inputs_from: Option<usize>,
    /// Only parameters with one of these annotations are.
    pub marked: Words,
    /// Parameters with one of these annotations or types are not.
    pub unless_marked: Words,
    /// Whether the inputs come from a URL pattern in a file of routes.
    pub routed_elsewhere: bool,
    /// Whether the framework holds each input to its declared type, and fills in dependencies.
    pub converts: bool,
    /// Whether the text that it returns is sent as HTML.
    pub returns_html: bool,
    /// It is the user's, so the names of parameters count.
    #[serde(skip)]
    pub added: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Container {
    Append,
    Prepend,
    Extend,
    Insert,
    Get,
    /// All the values of a key, of which `get` gives one.
    GetAll,
    DeepCopy,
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
    /// Whether the function holds for some item.
    Some,
    Filter,
    Find,
    Then,
    Reverse,
    Shuffle,
}
