//! From a tree-sitter tree to the IR. What all languages share is here; each has its own file.

mod go;
mod java;
mod javascript;
mod python;

use std::sync::Arc;

pub(crate) use go::package_name;
use tree_sitter::Node as Syntax;

use crate::{
    ir::{
        Binding, Class, Function, Index, Literal, Loop, Name, Node, Op, Operator, Outline, SUBJECT, Span,
        Unit,
    },
    language::{Language, SourceText},
    syntax::{children, children_of},
};

const DEEPEST: usize = 600;
/// Lowering repeats some code, as `a` in `a += 1`, and nesting makes that exponential. A file may have
/// this many copied nodes, and one more for each of its bytes.
const FREE_COPIES: usize = 100_000;
/// Methods that change their receiver, in any of the languages.
const MUTATORS: [&str; 22] = [
    "add",
    "addAll",
    "append",
    "appendleft",
    "assign",
    "concat",
    "extend",
    "fill",
    "insert",
    "load",
    "merge",
    "offer",
    "push",
    "put",
    "putAll",
    "putIfAbsent",
    "set",
    "setProperty",
    "setdefault",
    "splice",
    "unshift",
    "update",
];

/// Parses and lowers a file, or says why that cannot be done.
pub(crate) fn lower(path: &str, source: SourceText) -> Result<Unit, String> {
    let language =
        Language::of(path).filter(|language| language.has_data_flow()).ok_or("has no data-flow support")?;
    let tree = source.parse(path)?;
    let mut builder = Builder {
        text: &source.text,
        language,
        index: Index::default(),
        depth: 0,
        functions: Vec::new(),
        temporaries: 0,
        narrowed: None,
        copies_left: Some(FREE_COPIES + source.text.len()),
    };
    builder.note_errors(tree.root_node());
    let body = builder.node(tree.root_node());
    builder.copies_left.ok_or("grows too large when its shorthand is written out")?;
    let index = builder.index;
    Ok(Unit { path: path.into(), language, source, body, index })
}

/// What is known of a function while its body is being lowered.
#[derive(Default)]
struct OpenFunction {
    yields: bool,
    /// Python's `global` and `nonlocal` names.
    outer_names: Vec<Name>,
}

struct Builder<'t> {
    text: &'t str,
    language: Language,
    index: Index,
    depth: usize,
    functions: Vec<OpenFunction>,
    temporaries: usize,
    /// The span for the node being lowered, when it is not that of its syntax.
    narrowed: Option<Span>,
    /// None once overdrawn, and the file is then refused.
    copies_left: Option<usize>,
}

fn fields<'t>(syntax: Syntax<'t>, name: &str) -> Vec<Syntax<'t>> {
    syntax
        .children_by_field_name(name, &mut syntax.walk())
        .filter(|child| child.is_named() && !child.is_extra())
        .collect()
}

fn child_of_kind<'t>(syntax: Syntax<'t>, kind: &str) -> Option<Syntax<'t>> {
    syntax.children(&mut syntax.walk()).find(|child| child.kind() == kind)
}

fn at(span: impl Into<Span>, op: Op) -> Node {
    Node { span: span.into(), op }
}

fn nothing(span: impl Into<Span>) -> Node {
    at(span, Op::Literal(Literal::Null))
}

fn text_literal(span: impl Into<Span>, text: &str) -> Node {
    at(span, Op::Literal(Literal::Text(text.into())))
}

fn variable(span: impl Into<Span>, name: &str) -> Node {
    at(span, Op::Name(name.into()))
}

fn binary(operator: Operator, left: Node, right: Node) -> Op {
    Op::Binary(operator, left.into(), right.into())
}

fn pair(key: Node, value: Node) -> Op {
    Op::Pair(key.into(), value.into())
}

fn branch(test: Node, then: Node, otherwise: Node) -> Op {
    Op::If(test.into(), then.into(), otherwise.into())
}

fn repeat(test: Node, body: Node, update: Node, tests_first: bool) -> Op {
    Op::Loop(Loop { otherwise: nothing(test.span), test, body, update, tests_first }.into())
}

fn subject_equals(value: Node) -> Node {
    at(value.span, binary(Operator::Equal, variable(value.span, SUBJECT), value))
}

fn number(text: &str) -> Op {
    let digits = text.trim_end_matches(['l', 'L']);
    let is_octal = digits.len() > 1 && digits.starts_with('0');
    Op::Literal(digits.parse().ok().filter(|_| !is_octal).map_or(Literal::Other, Literal::Integer))
}

/// The text of a string literal's content. An escape that is not known keeps its backslash, as
/// regular expressions need.
fn unescaped(content: &str) -> String {
    let mut text = String::with_capacity(content.len());
    let mut chars = content.chars();
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some('n')) => text.push('\n'),
            (_, Some('r')) => text.push('\r'),
            (_, Some('t')) => text.push('\t'),
            (_, Some(quoted @ ('\\' | '"' | '\'' | '`'))) => text.push(quoted),
            (c, other) => text.extend([c].into_iter().chain(other)),
        }
    }
    text
}

/// The operation that `sign` stands for in every language.
fn operation(sign: &str, left: Node, right: Node) -> Op {
    let operator = match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "==" | "===" | "is" => Operator::Equal,
        "<" => Operator::Less,
        ">" => Operator::Greater,
        "<=" => Operator::AtMost,
        ">=" => Operator::AtLeast,
        "in" => Operator::In,
        "&&" | "and" => Operator::And,
        "||" | "or" => Operator::Or,
        "??" => Operator::Coalesce,
        "instanceof" => return Op::Inspect(vec![left, right]),
        "!=" | "!==" | "<>" | "is not" | "not in" => {
            let span = Span { start: left.span.start, end: right.span.end };
            return Op::Not(
                at(span, operation(if sign == "not in" { "in" } else { "==" }, left, right)).into(),
            );
        }
        _ => Operator::Bits,
    };
    binary(operator, left, right)
}

fn unary(sign: &str, operand: Node) -> Op {
    let zero = at(operand.span, Op::Literal(Literal::Integer(0)));
    match sign {
        "!" | "not" => Op::Not(operand.into()),
        "-" => binary(Operator::Subtract, zero, operand),
        _ => binary(Operator::Bits, zero, operand),
    }
}

impl<'t> Builder<'t> {
    fn text(&self, syntax: Syntax<'_>) -> &'t str {
        self.text.get(syntax.byte_range()).unwrap_or_default()
    }

    fn field_text(&self, syntax: Syntax<'_>, name: &str) -> &'t str {
        syntax.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn note_errors(&mut self, root: Syntax<'_>) {
        let mut pending = vec![root];
        while let Some(syntax) = pending.pop() {
            if syntax.is_error() || syntax.is_missing() {
                self.index.errors.push(syntax.into());
            } else if syntax.has_error() {
                let before = pending.len();
                pending.extend(syntax.children(&mut syntax.walk()).filter(Syntax::has_error));
                // A missing token that the grammar hides shows only in its parent.
                self.index.errors.extend((pending.len() == before).then(|| Span::from(syntax)));
            }
        }
    }

    fn may_copy(&mut self, nodes: impl FnOnce() -> usize) -> bool {
        self.copies_left = self.copies_left.and_then(|left| left.checked_sub(nodes()));
        self.copies_left.is_some()
    }

    /// Runs `lower` one level deeper, or gives `fallback` for code that is nested too deeply.
    fn nested<T>(
        &mut self,
        syntax: Syntax<'_>,
        fallback: impl FnOnce() -> T,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.depth >= DEEPEST {
            self.index.errors.push(syntax.into());
            return fallback();
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }

    fn node(&mut self, syntax: Syntax<'_>) -> Node {
        let op = self.nested(
            syntax,
            || Op::Unknown(Vec::new()),
            |builder| match builder.language {
                Language::Python => python::lower(builder, syntax),
                Language::Java => java::lower(builder, syntax),
                Language::Go => go::lower(builder, syntax),
                _ => javascript::lower(builder, syntax),
            },
        );
        at(self.narrowed.take().unwrap_or(syntax.into()), op)
    }

    /// The first child, for syntax that only wraps it. It keeps its own span, without the `;` or brackets.
    fn unwrapped(&mut self, syntax: Syntax<'_>) -> Op {
        let inner = self.first(syntax);
        self.narrowed = Some(inner.span);
        inner.op
    }

    /// The lowered field, or null if it is absent.
    fn field(&mut self, syntax: Syntax<'_>, name: &str) -> Node {
        self.optional(syntax, name).unwrap_or_else(|| nothing(syntax))
    }

    fn optional(&mut self, syntax: Syntax<'_>, name: &str) -> Option<Node> {
        syntax.child_by_field_name(name).map(|child| self.node(child))
    }

    /// The lowered first child, or null if there is none.
    fn first(&mut self, syntax: Syntax<'_>) -> Node {
        children(syntax).first().map_or_else(|| nothing(syntax), |&child| self.node(child))
    }

    fn all(&mut self, list: Vec<Syntax<'_>>) -> Vec<Node> {
        list.into_iter().map(|child| self.node(child)).collect()
    }

    fn inside(&mut self, syntax: Syntax<'_>) -> Vec<Node> {
        self.all(children(syntax))
    }

    /// A loop's test; an absent one always holds.
    fn loop_test(&mut self, syntax: Syntax<'_>) -> Node {
        let test = syntax
            .child_by_field_name("condition")
            .filter(|test| test.is_named() && test.kind() != "empty_statement");
        test.map_or(at(syntax, Op::Literal(Literal::Bool(true))), |test| self.node(test))
    }

    fn conditional(&mut self, syntax: Syntax<'_>) -> Op {
        branch(
            self.field(syntax, "condition"),
            self.field(syntax, "consequence"),
            self.field(syntax, "alternative"),
        )
    }

    fn infix(&mut self, syntax: Syntax<'_>) -> Op {
        operation(
            self.field_text(syntax, "operator"),
            self.field(syntax, "left"),
            self.field(syntax, "right"),
        )
    }

    fn label(&self, syntax: Syntax<'_>) -> Option<Name> {
        children(syntax).first().map(|&label| self.text(label).into())
    }

    fn temporary(&mut self, span: impl Into<Span>) -> Node {
        self.temporaries += 1;
        variable(span, &format!("<{}>", self.temporaries))
    }

    fn name(&mut self, syntax: Syntax<'_>) -> Op {
        let name: Name = self.text(syntax).into();
        self.index.references.push((name.clone(), syntax.into()));
        Op::Name(name)
    }

    fn member(&mut self, span: impl Into<Span>, object: Node, name: &str) -> Op {
        let name: Name = name.into();
        self.index.references.push((name.clone(), span.into()));
        Op::Member(object.into(), name)
    }

    /// A target is not a use of its name.
    fn forget_reference(&mut self, span: Span) {
        let recent = self.index.references.iter().rev().take(4096).position(|reference| reference.1 == span);
        if let Some(back) = recent {
            self.index.references.remove(self.index.references.len() - 1 - back);
        }
    }

    fn outline_of(&mut self, node: &Node) -> Option<&mut Outline> {
        let span = match &node.op {
            Op::Function(function) => function.span,
            Op::Typed(_, inner) => return self.outline_of(inner),
            _ => return None,
        };
        self.index.functions.iter_mut().rev().find(|outline| outline.function.span == span)
    }

    fn name_function(&mut self, value: &Node, name: Option<&Name>) {
        if let (Some(name), Some(outline)) = (name, self.outline_of(value)) {
            outline.name = Some(name.clone());
        }
    }

    fn alter(&mut self, container: &Node) {
        match &container.op {
            Op::Name(name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty()
            }
            Op::Member(inner, name) => {
                *self.index.writes.altered.entry(name.clone()).or_default() |= !self.functions.is_empty();
                self.alter(inner);
            }
            Op::Index(inner, _) | Op::Dereference(inner) | Op::Typed(_, inner) => self.alter(inner),
            _ => {}
        }
    }

    fn call(&mut self, span: impl Into<Span>, callee: Node, arguments: Vec<Node>, constructs: bool) -> Op {
        if let Some(reference) =
            self.index.references.iter_mut().rev().take(4096).find(|reference| reference.1 == callee.span)
        {
            reference.1 = span.into();
        }
        if let Op::Member(receiver, method) = &callee.op
            && MUTATORS.contains(&method.as_ref())
        {
            self.alter(receiver);
        }
        for argument in arguments.iter().chain([&callee]) {
            let argument = if let Op::Pair(_, value) = &argument.op { value } else { argument };
            if let Some(outline) = self.outline_of(argument) {
                outline.inline = true;
            }
        }
        for argument in &arguments {
            match &argument.op {
                Op::Name(name) | Op::Member(_, name) => drop(self.index.writes.passed.insert(name.clone())),
                Op::AddressOf(target) => self.alter(target),
                _ => {}
            }
        }
        Op::Call { callee: callee.into(), arguments, constructs }
    }

    fn note_write(&mut self, target: &Node, binding: Binding) {
        match &target.op {
            Op::Name(name) if binding == Binding::Existing && !self.functions.is_empty() => {
                self.index.writes.rebound.insert(name.clone());
            }
            Op::Name(_) => {}
            Op::List(parts) | Op::Map(parts) => parts.iter().for_each(|part| self.note_write(part, binding)),
            Op::Pair(_, part) | Op::Default(part, _) | Op::Spread(part) => self.note_write(part, binding),
            _ => self.alter(target),
        }
    }

    fn assign(&mut self, target: Node, value: Node, binding: Binding) -> Op {
        self.forget_reference(target.span);
        self.name_function(&value, target.last_name());
        self.note_write(&target, binding);
        Op::Assign { target: target.into(), value: value.into(), binding }
    }

    /// `target = value`, or `target += value` and its like.
    fn compound(
        &mut self,
        span: impl Into<Span>,
        sign: &str,
        target: Node,
        value: Node,
        binding: Binding,
    ) -> Op {
        let value = match sign.strip_suffix('=').filter(|sign| !sign.is_empty()) {
            Some(sign) if self.may_copy(|| target.size()) => at(span, operation(sign, target.clone(), value)),
            _ => value,
        };
        self.assign(target, value, binding)
    }

    /// `x++` or `--x`, with the value that each has.
    fn step(&mut self, syntax: Syntax<'_>) -> Op {
        let (text, target) = (self.text(syntax), self.first(syntax));
        let (forth, back) =
            if text.starts_with("++") || text.ends_with("++") { ("+=", "-") } else { ("-=", "+") };
        let one = || at(syntax, Op::Literal(Literal::Integer(1)));
        let stepped = self.compound(syntax, forth, target, one(), Binding::Existing);
        if text.starts_with(['+', '-']) { stepped } else { operation(back, at(syntax, stepped), one()) }
    }

    /// Lowers a function. `describe` fills in all but its span and whether it yields.
    fn function(
        &mut self,
        span: impl Into<Span>,
        describe: impl FnOnce(&mut Self) -> Function,
    ) -> Arc<Function> {
        self.functions.push(OpenFunction::default());
        let function = describe(self);
        let generator = self.functions.pop().is_some_and(|open| open.yields);
        let function = Arc::new(Function { span: span.into(), generator, ..function });
        self.index.functions.push(Outline {
            name: function.name.clone(),
            function: function.clone(),
            inline: false,
        });
        function
    }

    fn yields(&mut self, value: Node) -> Op {
        if let Some(open) = self.functions.last_mut() {
            open.yields = true;
        }
        Op::Yield(value.into())
    }

    fn class(&mut self, class: Class) -> Arc<Class> {
        let class = Arc::new(class);
        self.index.classes.push(class.clone());
        class
    }

    /// Declares a function or a class under its name.
    fn declare(&self, span: impl Into<Span> + Copy, name: &str, value: Op, binding: Binding) -> Op {
        Op::Assign { target: variable(span, name).into(), value: at(span, value).into(), binding }
    }
}

/// Moves declarations of functions and types to the front, since they can be used above their place.
fn hoisted(mut nodes: Vec<Node>) -> Vec<Node> {
    fn is_declaration(node: &Node) -> bool {
        match &node.op {
            Op::Assign { target, value, .. } => {
                target.span == value.span && matches!(value.op, Op::Function(_))
            }
            Op::Sequence(parts) => parts.first().is_some_and(is_declaration),
            _ => false,
        }
    }
    nodes.sort_by_key(|node| !is_declaration(node));
    nodes
}

#[cfg(test)]
mod tests {
    use evlock_core::Evidence;
    use proptest::prelude::*;

    use super::*;

    const WORDS: &str = "( ) { } [ ] , ; : . = := => -> + ! ? * & @ < > \n \t 'a' \"b\" `c${x}` 1 x y é if else for in range while def \
        func function class new return try catch except switch case match import from lambda type struct var const int";

    #[test]
    fn utf16_that_stops_inside_a_character_has_its_spans_in_bounds() {
        for bytes in [&b"\xff\xfea\0b"[..], b"\xfe\xff\0a\xd8\0b", b"\xff\xfea\0\0\xd8"] {
            let ranges = crate::lowered_ranges(&Evidence::loose("a.js", bytes)).unwrap();
            assert!(ranges.iter().all(|range| range.end <= bytes.len() as u64), "{ranges:?}");
        }
    }

    #[test]
    fn code_that_multiplies_is_refused() {
        let (names, long) = ("a,\n".repeat(2000) + "a", "b.\n".repeat(2000) + "B");
        let (open, close) = ("[".repeat(40), "]".repeat(40));
        for (path, text) in [
            ("a.js", "a[".repeat(40) + "0" + &"] += 1".repeat(40)),
            ("a.ts", "a[".repeat(40) + "0" + &"]++".repeat(40)),
            ("a.java", format!("class A {{ int a = {}0{}; }}", "a[".repeat(40), "]++".repeat(40))),
            ("a.java", format!("class A {{ {} int {names}; }}", "@B\n".repeat(2000))),
            ("a.java", format!("class A {{ {long} {names}; }}")),
            ("a.java", format!("class A {{ void f() {{ {long} {names}; }} }}")),
            ("a.go", format!("package a\ntype A struct {{ {names} int `{long}` }}")),
            ("a.py", format!("match a:\n  case {open}{names}{close}: pass\n")),
        ] {
            let source = SourceText::of(&Evidence::loose(path, text.clone())).unwrap().unwrap();
            assert!(lower(path, source).is_err_and(|why| why.starts_with("grows")), "{text:.60}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_lowers_with_its_spans_in_bounds(words in prop::collection::vec(prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..60)) {
            let text = words.join(" ");
            for path in ["a.js", "a.tsx", "a.py", "a.java", "a.go"] {
                if let Ok(unit) = SourceText::of(&Evidence::loose(path, text.clone()))?.and_then(|source| lower(path, source)) {
                    let mut spans = unit.index.references.iter().map(|reference| reference.1).chain(unit.index.errors.iter().copied());
                    prop_assert!(spans.all(|span| span.start <= span.end && span.end as usize <= text.len()));
                }
            }
        }
    }
}
