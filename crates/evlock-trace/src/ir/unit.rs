//! A lowered file, and what is known of it without running it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, Function, Name, Node, Op, Span};
use crate::{
    language::{Language, SourceText},
    lower::Engine,
};

/// A function, with what its surroundings say about it.
#[derive(Debug)]
pub(crate) struct Outline {
    pub function: Arc<Function>,
    /// Its own name, or that of what it is assigned to.
    pub name: Option<Name>,
    /// Whether it is written in a call, as an argument or as the callee.
    pub inline: bool,
}

/// Which names a file writes to, for deciding whether shared state can be taken as constant.
#[derive(Debug, Default)]
pub(crate) struct Writes {
    /// Variables that a function sets without declaring them.
    pub rebound: FxHashSet<Name>,
    /// Fields that are set and containers that are changed; true if a function does it.
    pub altered: FxHashMap<Name, bool>,
    /// Those of them whose content is changed, and not only they themselves replaced.
    pub inside: FxHashSet<Name>,
    /// Each assignment to a field, or to a variable that it does not declare, by its target.
    pub stores: Vec<(Name, Span)>,
    /// Names that are handed on whole, so that what they hold may be changed under another name.
    pub handed_on: FxHashSet<Name>,
    /// Objects that are written to under a key that the source does not spell out.
    pub keyed: FxHashSet<Name>,
}

/// A call that has the shape of one that registers a route or middleware.
#[derive(Debug)]
pub(crate) struct Route {
    pub span: Span,
    /// The last name of what it is called on.
    pub router: Option<Name>,
    pub verb: Name,
    /// None if there is none, or if it is not a constant.
    pub pattern: Option<Name>,
    pub arguments: Vec<Node>,
}

/// The statements of a file, by their numbers, sorted by when they must be run.
#[derive(Debug, Default)]
pub(crate) struct TopLevel {
    /// Definitions that do nothing else, and so can wait until their name is used.
    pub deferred: FxHashMap<Name, usize>,
    /// The others, but for those that only register a handler.
    pub eager: Vec<usize>,
    /// The names that stand for a module, or for a member of one.
    pub imports: FxHashMap<Name, (Name, Option<Name>)>,
    /// What is exported by name: its name here, and outside.
    pub exports: Vec<(Name, Name)>,
}

/// What lowering learns about a file beside its code.
#[derive(Debug, Default)]
pub(crate) struct Index {
    /// Inner functions come before those around them.
    pub functions: Vec<Outline>,
    /// The numbers of the functions by where they start, each with the place here of the one around it.
    pub nesting: Vec<(usize, Option<usize>)>,
    pub classes: Vec<Arc<Class>>,
    /// Each use of a name or a member; for a call, the span is the whole call.
    pub references: Vec<(Name, Span)>,
    /// The references that can lead to no call: imports, exports, and names that a member is read from.
    pub links: FxHashSet<Span>,
    /// What is read under a key that the source does not spell out; `this` for a method's own object.
    pub indexed: FxHashSet<Name>,
    /// The specifier of each `require` and `import()`.
    pub required: Vec<Name>,
    pub routes: Vec<Route>,
    pub top: TopLevel,
    /// The fixed text of a template, in order.
    pub texts: Vec<Span>,
    /// A template's own comments, which are neither run nor sent.
    pub comments: Vec<Span>,
    /// An imported name or module, and what it is called here.
    pub aliases: Vec<(Name, Name)>,
    /// Java's imports, and its package as `package.*`.
    pub imports: Vec<Name>,
    pub writes: Writes,
    /// Syntax errors, and code nested too deeply to lower.
    pub errors: Vec<Span>,
}

/// One lowered file.
pub(crate) struct Unit {
    pub path: String,
    /// For a template, the language of the programs that fill it.
    pub language: Language,
    pub template: Option<Engine>,
    pub source: SourceText,
    pub body: Node,
    pub index: Index,
}

impl Unit {
    /// The functions around `span`, innermost first.
    pub fn around(&self, span: Span) -> impl Iterator<Item = &Outline> {
        let Index { functions, nesting, .. } = &self.index;
        let after =
            nesting.partition_point(|&(number, _)| functions[number].function.span.start <= span.start);
        std::iter::successors(after.checked_sub(1), |&place| nesting[place].1)
            .map(|place| &functions[nesting[place].0])
            .filter(move |outline| outline.function.span.contains(span))
    }

    pub fn function_at(&self, span: Span) -> Option<&Function> {
        self.around(span).next().map(|outline| &*outline.function).filter(|function| function.span == span)
    }

    pub fn statements(&self) -> &[Node] {
        if let Op::Sequence(all) = &self.body.op { all } else { std::slice::from_ref(&self.body) }
    }

    /// The function's own name, or that of what it is assigned to.
    pub fn name_of(&self, function: &Function) -> Option<&Name> {
        self.around(function.span).next()?.name.as_ref()
    }

    pub fn class_of(&self, function: &Function) -> Option<&Arc<Class>> {
        let declares = |class: &&Arc<Class>| {
            class.methods.iter().any(|method| method.span == function.span)
                || class
                    .fields
                    .iter()
                    .any(|field| field.value.as_ref().is_some_and(|value| value.span == function.span))
        };
        self.index.classes.iter().find(declares)
    }

    pub fn folder(&self) -> &str {
        folder_of(&self.path)
    }

    /// The name that other files import it by.
    pub fn stem(&self) -> &str {
        let mut segments = self.path.rsplit('/');
        let name = segments.next().unwrap_or_default();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        if matches!(stem, "index" | "__init__") { segments.next().unwrap_or(stem) } else { stem }
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
