//! The one small language that JavaScript, TypeScript, Python, Java and Go are lowered to. Control
//! flow stays structured, and every statement is an expression.

mod unit;

use std::sync::Arc;

pub(crate) use unit::{Index, Outline, Route, TopLevel, Unit, folder_of};

use crate::strings::format::Verb;

pub(crate) type Name = Arc<str>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The empty span at its start.
    pub fn beginning(self) -> Self {
        Self { end: self.start, ..self }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

impl From<tree_sitter::Node<'_>> for Span {
    fn from(node: tree_sitter::Node<'_>) -> Self {
        Self { start: node.start_byte() as u32, end: node.end_byte() as u32 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Integer(i64),
    Text(Name),
    /// A regular expression and its flags.
    Pattern(Name, Name),
    /// A constant that is never folded, such as a float.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    /// Python's `+=`, which changes a list where it is.
    AddInPlace,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// `&`, which also intersects sets.
    Intersect,
    /// Any other operator on numbers.
    Bits,
    Equal,
    Less,
    Greater,
    AtMost,
    AtLeast,
    In,
    And,
    Or,
    Coalesce,
}

/// What an assignment does with a bare name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    /// Sets the variable that is in scope.
    Existing,
    Block,
    Constant,
    /// Declares it in the enclosing function.
    Function,
}

/// What a loop over a collection gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Over {
    Items,
    Keys,
    Pairs,
}

/// A declared type, as it is written but without type arguments.
#[derive(Debug, Clone)]
pub(crate) struct Type {
    /// `[]` for an array or slice, and `map` for Go's map.
    pub name: Name,
    /// The element type, or the last type argument.
    pub element: Option<Box<Type>>,
    pub pointer: bool,
}

impl Type {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), element: None, pointer: false }
    }

    pub fn last_segment(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub span: Span,
    pub op: Op,
}

type Child = Box<Node>;

#[derive(Debug, Clone)]
pub(crate) enum Op {
    Literal(Literal),
    Name(Name),
    This,
    Super,
    /// The module with this specifier.
    Import(Name),
    /// Declares every name of a module.
    ImportAll(Child),
    Member(Child, Name),
    Index(Child, Child),
    /// A subject, and the bounds where they are given.
    Slice(Child, Option<Child>, Option<Child>),
    Call {
        callee: Child,
        arguments: Vec<Node>,
        constructs: bool,
    },
    /// A key and its value: an entry of a map, a keyword argument, or a part of a pattern.
    Pair(Child, Child),
    Spread(Child),
    Binary(Operator, Child, Child),
    Not(Child),
    /// Text made of these parts.
    Concat(Vec<Node>),
    List(Vec<Node>),
    Map(Vec<Node>),
    /// A value of a named type, made of these fields. With none it is the type's zero value.
    Composite(Type, Vec<Node>),
    Function(Arc<Function>),
    Class(Arc<Class>),
    Assign {
        target: Child,
        value: Child,
        binding: Binding,
    },
    /// A pattern, and its value when there is none.
    Default(Child, Child),
    Delete(Child),
    Typed(Type, Child),
    AddressOf(Child),
    Dereference(Child),
    /// Asks something of its operands, and keeps none of their text, as `instanceof` does.
    Inspect(Vec<Node>),
    /// JavaScript's `typeof`.
    TypeOf(Child),
    /// A field of a Python f-string, with a conversion or a format.
    Formatted(Child, Verb),
    /// Whether a value has one of these types.
    IsA(Child, Vec<Name>),
    /// Its value is that of its last node.
    Sequence(Vec<Node>),
    /// A sequence with its own variables.
    Block(Vec<Node>),
    If(Child, Child, Child),
    Loop(Box<Loop>),
    Each {
        target: Child,
        source: Child,
        over: Over,
        binding: Binding,
        body: Child,
        otherwise: Child,
    },
    Switch(Child, Vec<Case>),
    Try {
        body: Child,
        handlers: Vec<(Node, Node)>,
        otherwise: Child,
        finally: Child,
    },
    Labelled(Name, Child),
    Return(Child),
    Yield(Child),
    Throw(Child),
    /// With the value that a `switch` expression then has.
    Break(Option<Name>, Option<Child>),
    Continue(Option<Name>),
    Goto(Name),
    /// Runs when the function returns.
    Defer(Child),
    /// A template prints a value.
    Print(Child, Escaping),
    /// A template has another in it, which sees the same variables.
    Include(Child),
    /// Something that is not modelled, with what it contains.
    Unknown(Vec<Node>),
}

#[derive(Debug, Clone)]
pub(crate) struct Loop {
    pub test: Node,
    pub body: Node,
    pub update: Node,
    pub tests_first: bool,
    /// Runs unless the loop is left by `break`.
    pub otherwise: Node,
}

#[derive(Debug, Clone)]
pub(crate) struct Case {
    /// Conditions on [`SUBJECT`], of which one must hold. None for the default.
    pub tests: Vec<Node>,
    pub body: Node,
    pub falls_through: bool,
}

/// What a template's engine does to a value that it prints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escaping {
    /// Whatever the engine is set to do.
    Default,
    Html,
    /// It becomes the text of an element, wherever it is written.
    Text,
    Url,
    /// It becomes a literal that is safe in a script.
    Json,
    None,
    /// It is printed where the text before it does not tell the context.
    Unsure,
    /// It is built into an SQL statement.
    Sql,
    /// It is bound to a placeholder of one.
    Bound,
}

/// The variable that holds what a template is given.
pub(crate) const CONTEXT: &str = "<context>";
/// The variable that holds the subject of a `switch`.
pub(crate) const SUBJECT: &str = "<subject>";
/// The variable that holds what an ES module exports.
pub(crate) const EXPORTS: &str = "exports";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Gathers {
    #[default]
    One,
    Rest,
    Keywords,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub target: Node,
    pub declared: Option<Type>,
    pub default: Option<Node>,
    pub gathers: Gathers,
    pub annotations: Vec<Name>,
}

impl Parameter {
    pub fn new(target: Node) -> Self {
        Self { target, declared: None, default: None, gathers: Gathers::One, annotations: Vec::new() }
    }

    /// Empty for a pattern.
    pub fn name(&self) -> &str {
        if let Op::Name(name) = &self.target.op { name } else { "" }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FunctionKind {
    #[default]
    Plain,
    /// It keeps the `this` of its surroundings.
    Lambda,
    Method,
    Static,
    Constructor,
    Getter,
    Setter,
}

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub span: Span,
    pub name: Option<Name>,
    pub kind: FunctionKind,
    pub parameters: Vec<Parameter>,
    /// None for an abstract method.
    pub body: Option<Node>,
    /// What `this` is called, in Python and Go.
    pub receiver: Option<Name>,
    /// The type that a Go method belongs to.
    pub receiver_type: Option<Type>,
    pub returns: Option<Type>,
    /// Go's named results.
    pub results: Vec<Name>,
    pub annotations: Vec<Name>,
    pub decorators: Vec<Node>,
    /// Whether its language lets nothing outside its file or package call it.
    pub private: bool,
    pub generator: bool,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub span: Span,
    pub name: Name,
    pub declared: Option<Type>,
    pub value: Option<Node>,
    pub is_static: bool,
    pub is_final: bool,
    pub annotations: Vec<Name>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ClassKind {
    #[default]
    Class,
    Interface,
    Enum,
    /// Its constructor takes its fields in order.
    Record,
    /// A Go type that only renames another, its one base.
    Alias,
}

#[derive(Debug, Default)]
pub(crate) struct Class {
    pub span: Span,
    /// Empty for an anonymous class.
    pub name: Name,
    pub kind: ClassKind,
    pub bases: Vec<Node>,
    pub fields: Vec<Field>,
    pub methods: Vec<Arc<Function>>,
    pub classes: Vec<Arc<Class>>,
    pub annotations: Vec<Name>,
}

impl Node {
    /// How many nodes a clone makes. Functions and classes are shared, and count as one.
    pub fn size(&self) -> usize {
        1 + self.children().into_iter().map(Self::size).sum::<usize>()
    }

    /// The nodes right below it, but for those of a function or a class.
    pub fn children(&self) -> Vec<&Self> {
        match &self.op {
            Op::Literal(_)
            | Op::Name(_)
            | Op::This
            | Op::Super
            | Op::Import(_)
            | Op::Function(_)
            | Op::Class(_)
            | Op::Continue(_)
            | Op::Goto(_) => Vec::new(),
            Op::ImportAll(a)
            | Op::Member(a, _)
            | Op::Spread(a)
            | Op::Not(a)
            | Op::IsA(a, _)
            | Op::TypeOf(a)
            | Op::Formatted(a, _)
            | Op::Delete(a)
            | Op::Typed(_, a)
            | Op::AddressOf(a)
            | Op::Dereference(a)
            | Op::Labelled(_, a)
            | Op::Return(a)
            | Op::Yield(a)
            | Op::Throw(a)
            | Op::Print(a, _)
            | Op::Include(a)
            | Op::Defer(a) => vec![a],
            Op::Index(a, b)
            | Op::Pair(a, b)
            | Op::Binary(_, a, b)
            | Op::Default(a, b)
            | Op::Assign { target: a, value: b, .. } => vec![a, b],
            Op::Concat(parts)
            | Op::List(parts)
            | Op::Map(parts)
            | Op::Composite(_, parts)
            | Op::Inspect(parts)
            | Op::Sequence(parts)
            | Op::Block(parts)
            | Op::Unknown(parts) => parts.iter().collect(),
            Op::Slice(subject, from, to) => {
                [&**subject].into_iter().chain(from.as_deref()).chain(to.as_deref()).collect()
            }
            Op::Call { callee, arguments, .. } => [&**callee].into_iter().chain(arguments).collect(),
            Op::If(test, then, otherwise) => vec![test, then, otherwise],
            Op::Loop(it) => vec![&it.test, &it.body, &it.update, &it.otherwise],
            Op::Each { target, source, body, otherwise, .. } => vec![target, source, body, otherwise],
            Op::Switch(subject, cases) => {
                let cases = cases.iter().flat_map(|case| case.tests.iter().chain([&case.body]));
                [&**subject].into_iter().chain(cases).collect()
            }
            Op::Try { body, handlers, otherwise, finally } => {
                let handlers = handlers.iter().flat_map(|(caught, body)| [caught, body]);
                [&**body].into_iter().chain(handlers).chain([&**otherwise, &**finally]).collect()
            }
            Op::Break(_, value) => Vec::from_iter(value.as_deref()),
        }
    }

    /// The first name of `a.b.c`, `a.b.c()` or `a`.
    pub fn first_name(&self) -> Option<&Name> {
        match &self.op {
            Op::Name(name) => Some(name),
            Op::Member(inner, _) | Op::Call { callee: inner, .. } | Op::Typed(_, inner) => inner.first_name(),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&Name> {
        if let Op::Literal(Literal::Text(text)) = &self.op { Some(text) } else { None }
    }

    /// The last name of `a.b.c`, `a.b.c()` or `c`.
    pub fn last_name(&self) -> Option<&Name> {
        match &self.op {
            Op::Name(name) | Op::Member(_, name) => Some(name),
            Op::Call { callee: inner, .. } | Op::Typed(_, inner) => inner.last_name(),
            _ => None,
        }
    }
}
