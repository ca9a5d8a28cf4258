//! From a tree-sitter tree to the IR. What all languages share is here; each has its own file.

mod aliases;
mod escapes;
mod go;
mod index;
mod java;
mod javascript;
mod nodes;
mod python;
mod templates;
mod top_level;

use std::sync::Arc;

use escapes::unescaped;
use evlock_core::{Cause, ErrorCode};
pub(crate) use go::package_name;
pub(crate) use index::is_mutator;
use nodes::*;
pub(crate) use templates::Engine;
use tree_sitter::Node as Syntax;

use crate::{
    ir::{
        Binding, Case, Class, ClassKind, Escaping, Field, Function, FunctionKind, Gathers, Index, Literal,
        Name, Node, Op, Operator, Outline, Over, Parameter, SUBJECT, Span, Type, Unit,
    },
    language::{Language, SourceText},
    syntax::{children, children_of},
};

const DEEPEST: usize = 600;
/// Lowering repeats some code, as `a` in `a += 1`, and nesting makes that exponential. A file may have
/// this many copied nodes, and one more for each of its bytes.
const FREE_COPIES: usize = 100_000;

/// Parses and lowers a file, or says why that cannot be done.
pub(crate) fn lower(path: &str, source: SourceText) -> Result<Unit, Cause> {
    let template = Engine::of(path, &source.text);
    let language = (template.map(Engine::host).or(Language::of_file(path, &source.text)))
        .filter(|language| language.has_data_flow())
        .ok_or(ErrorCode::Unsupported.because("has no grammar"))?;
    let embedded = template.and_then(|engine| templates::embedded_code(&source.text, engine));
    let mut builder = Builder {
        text: embedded.as_ref().map_or(&source.text, |code| &code.text),
        prints: embedded.as_ref().map(|code| code.prints.clone()).unwrap_or_default(),
        language,
        index: Index::default(),
        depth: 0,
        functions: Vec::new(),
        temporaries: 0,
        narrowed: None,
        copies_left: Some(FREE_COPIES + source.text.len()),
    };
    let body = match template {
        Some(engine) => templates::lower(&mut builder, engine, &source.text)?,
        None => {
            let tree = source.parse(path)?;
            builder.note_errors(tree.root_node());
            builder.node(tree.root_node())
        }
    };
    builder
        .copies_left
        .ok_or(ErrorCode::OverLimit.because("grows too large when its shorthand is written out"))?;
    let mut unit = Unit {
        path: path.into(),
        language,
        template,
        index: builder.index,
        source,
        body: top_level::flattened(body),
    };
    let mut index = std::mem::take(&mut unit.index);
    aliases::alter_through_parts(&mut index);
    top_level::nest_functions(&mut index);
    top_level::sort(unit.statements(), &mut index);
    Ok(Unit { index, ..unit })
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
    /// Where the calls begin that stand for a template's output.
    prints: rustc_hash::FxHashMap<u32, Escaping>,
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

impl<'t> Builder<'t> {
    fn text(&self, syntax: Syntax<'_>) -> &'t str {
        self.text.get(syntax.byte_range()).unwrap_or_default()
    }

    fn field_text(&self, syntax: Syntax<'_>, name: &str) -> &'t str {
        syntax.child_by_field_name(name).map_or("", |child| self.text(child))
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

    /// `object.name`, from the fields that hold the two.
    fn access(&mut self, syntax: Syntax<'_>, object: &str, name: &str) -> Op {
        let object = self.field(syntax, object);
        self.member(syntax, object, self.field_text(syntax, name))
    }

    /// The name of a declaration, unless it is anonymous.
    fn declared_name(&self, syntax: Syntax<'_>) -> Option<Name> {
        Some(self.field_text(syntax, "name")).filter(|name| !name.is_empty()).map(Into::into)
    }

    /// What the grammars name alike. Anything else is not modelled.
    fn common(&mut self, syntax: Syntax<'_>) -> Op {
        match syntax.kind() {
            "identifier" => self.name(syntax),
            "this" => Op::This,
            "super" => Op::Super,
            kind @ ("true" | "false") => Op::Literal(Literal::Bool(kind == "true")),
            "binary_expression" | "binary_operator" | "boolean_operator" => self.infix(syntax),
            "update_expression" | "inc_statement" | "dec_statement" => self.step(syntax),
            "ternary_expression" | "if_statement" => self.conditional(syntax),
            "assignment_expression" | "augmented_assignment_expression" => {
                let (target, value) = (self.field(syntax, "left"), self.field(syntax, "right"));
                self.compound(syntax, self.field_text(syntax, "operator"), target, value, Binding::Existing)
            }
            "return_statement" => {
                let value = self.first(syntax);
                self.hand_on(&value);
                Op::Return(value.into())
            }
            "throw_statement" | "raise_statement" => Op::Throw(self.first(syntax).into()),
            "break_statement" => Op::Break(self.label(syntax), None),
            "continue_statement" => Op::Continue(self.label(syntax)),
            "labeled_statement" => {
                let body = children(syntax).get(1).map_or(nothing(syntax), |&body| self.node(body));
                Op::Labelled(self.label(syntax).unwrap_or_default(), body.into())
            }
            kind @ ("while_statement" | "do_statement") => repeat(
                self.loop_test(syntax),
                self.field(syntax, "body"),
                nothing(syntax),
                kind == "while_statement",
            ),
            _ => Op::Unknown(self.inside(syntax)),
        }
    }

    fn label(&self, syntax: Syntax<'_>) -> Option<Name> {
        children(syntax).first().map(|&label| self.text(label).into())
    }

    fn temporary(&mut self, span: impl Into<Span>) -> Node {
        self.temporaries += 1;
        variable(span, &format!("<{}>", self.temporaries))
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
            Some(sign) if self.may_copy(|| target.size()) => match (self.language, sign) {
                (Language::Python, "+") => at(span, binary(Operator::AddInPlace, target.clone(), value)),
                _ => at(span, operation(sign, target.clone(), value)),
            },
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

    /// Lowers a function. `describe` fills in all but its span and whether its body yields.
    fn function(
        &mut self,
        span: impl Into<Span>,
        describe: impl FnOnce(&mut Self) -> Function,
    ) -> Arc<Function> {
        self.functions.push(OpenFunction::default());
        let function = describe(self);
        let generator = self.functions.pop().is_some_and(|open| open.yields) || function.generator;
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
