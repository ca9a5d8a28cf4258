//! Java.

use super::*;

/// A new array of up to this length has each of its items told apart.
const LONGEST_ARRAY: usize = 16;

pub(super) fn lower(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "program" => Op::Sequence(b.inside(n)),
        "block" | "constructor_body" | "synchronized_statement" => Op::Block(b.inside(n)),
        "expression_statement" | "parenthesized_expression" => b.unwrapped(n),
        "null_literal" | "annotation_type_declaration" => Op::Literal(Literal::Null),
        // Assertions are off unless they are switched on.
        "assert_statement" => {
            let failure = at(
                n,
                Op::Throw(at(n, Op::Sequence(b.all(children(n).into_iter().skip(1).collect()))).into()),
            );
            branch(at(n, Op::Inspect(Vec::new())), at(n, branch(b.first(n), nothing(n), failure)), nothing(n))
        }
        "decimal_integer_literal" => number(b.text(n)),
        "string_literal" | "character_literal" => {
            let quotes = if b.text(n).starts_with("\"\"\"") { 3 } else { 1 };
            text_literal(n, &unescaped(unquoted(b.text(n), quotes), b.language)).op
        }
        "class_literal" => {
            children(n).first().map_or(Op::Unknown(Vec::new()), |&class| type_expression(b, class).op)
        }
        kind if kind.ends_with("_literal") => Op::Literal(Literal::Other),
        "field_access" => b.access(n, "object", "field"),
        "array_access" => Op::Index(b.field(n, "array").into(), b.field(n, "index").into()),
        "array_initializer" => Op::List(b.inside(n)),
        "array_creation_expression" => array(b, n),
        "method_invocation" => {
            let name = n.child_by_field_name("name").unwrap_or(n);
            let span = Span { start: n.start_byte() as u32, end: name.end_byte() as u32 };
            let callee = match b.optional(n, "object") {
                Some(object) => b.member(span, object, b.text(name)),
                None => b.name(name),
            };
            call(b, n, at(span, callee), false)
        }
        "object_creation_expression" => creation(b, n),
        "explicit_constructor_invocation" => {
            let callee = b.field(n, "constructor");
            call(b, n, callee, false)
        }
        "method_reference" => method_reference(b, n),
        "lambda_expression" => Op::Function(function(b, n)),
        "unary_expression" => unary(b.field_text(n, "operator"), b.field(n, "operand")),
        "cast_expression" => {
            let value = b.field(n, "value");
            typed(declared_type(b, n, "type"), value).op
        }
        "instanceof_expression" => instance_test(b, n),
        _ => statement(b, n),
    }
}

fn statement(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    match n.kind() {
        "local_variable_declaration" => Op::Sequence(
            fields(n, "declarator").into_iter().map(|each| at(each, local(b, n, each))).collect(),
        ),
        "resource" if n.child_by_field_name("name").is_some() => local(b, n, n),
        "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration" => {
            let class = class(b, n, n.child_by_field_name("body"), Vec::new());
            declare(n, b.field_text(n, "name"), Op::Class(class), Binding::Block)
        }
        "package_declaration" | "import_declaration" => {
            let name = children(n)
                .into_iter()
                .find(|child| child.kind().ends_with("identifier"))
                .map_or("", |name| b.text(name));
            let all = n.kind() == "package_declaration" || child_of_kind(n, "asterisk").is_some();
            b.index.imports.push(format!("{name}{}", if all { ".*" } else { "" }).into());
            Op::Literal(Literal::Null)
        }
        "yield_statement" => Op::Break(None, Some(b.first(n).into())),
        "for_statement" => {
            let mut steps = b.all(fields(n, "init"));
            steps.push(at(
                n,
                repeat(
                    b.loop_test(n),
                    b.field(n, "body"),
                    at(n, Op::Sequence(b.all(fields(n, "update")))),
                    true,
                ),
            ));
            Op::Block(steps)
        }
        "enhanced_for_statement" => Op::Each {
            target: typed(
                declared_type(b, n, "type"),
                variable(n.child_by_field_name("name").unwrap_or(n), b.field_text(n, "name")),
            )
            .into(),
            source: b.field(n, "value").into(),
            over: Over::Items,
            binding: Binding::Block,
            body: b.field(n, "body").into(),
            otherwise: nothing(n).into(),
        },
        "switch_expression" => {
            let subject = b.field(n, "condition");
            Op::Switch(
                subject.into(),
                children_of(n, "body").into_iter().flat_map(|group| cases(b, group)).collect(),
            )
        }
        "try_statement" | "try_with_resources_statement" => {
            let mut body =
                n.child_by_field_name("resources").map(|resources| b.inside(resources)).unwrap_or_default();
            body.push(b.field(n, "body"));
            let handlers =
                children(n).into_iter().filter(|clause| clause.kind() == "catch_clause").map(|catch| {
                    let caught = child_of_kind(catch, "catch_formal_parameter").unwrap_or(catch);
                    (variable(caught, b.field_text(caught, "name")), b.field(catch, "body"))
                });
            Op::Try {
                handlers: handlers.collect(),
                body: at(n, Op::Block(body)).into(),
                otherwise: nothing(n).into(),
                finally: child_of_kind(n, "finally_clause")
                    .map_or(nothing(n), |finally| b.first(finally))
                    .into(),
            }
        }
        _ => b.common(n),
    }
}

fn type_of(written: &str) -> Type {
    let written = written.trim();
    let element = |inner: &str| {
        Some(Box::new(Type::named(inner.split(['<', '[', '>']).next().unwrap_or_default().trim())))
    };
    match (written.strip_suffix("[]"), written.split_once('<')) {
        (Some(inner), _) => Type { element: element(inner), ..Type::named("[]") },
        (None, Some((name, arguments))) => Type {
            element: element(arguments.rsplit(',').next().unwrap_or_default()),
            ..Type::named(name.trim())
        },
        (None, None) => Type::named(written),
    }
}

fn declared_type(b: &Builder<'_>, n: Syntax<'_>, field: &str) -> Option<Type> {
    Some(b.field_text(n, field)).filter(|written| !matches!(*written, "" | "var" | "void")).map(type_of)
}

/// A type's name as the expression that finds its class.
fn type_expression(b: &mut Builder<'_>, n: Syntax<'_>) -> Node {
    let name = type_of(b.text(n)).name;
    let mut segments = name.split('.').map(str::trim).take(DEEPEST / 10);
    let first = variable(n, segments.next().unwrap_or_default());
    let whole = segments.fold(first, |object, segment| at(n, Op::Member(object.into(), segment.into())));
    b.index.references.extend(whole.last_name().map(|name| (name.clone(), n.into())));
    whole
}

/// What it costs, in nodes, to repeat the type of a declaration for one of its names.
fn type_size(declaration: Syntax<'_>) -> usize {
    declaration.child_by_field_name("type").map_or(0, |written| written.byte_range().len() / 16)
}

fn local(b: &mut Builder<'_>, declaration: Syntax<'_>, n: Syntax<'_>) -> Op {
    if !b.may_copy(|| type_size(declaration)) {
        return Op::Unknown(Vec::new());
    }
    let value = b.field(n, "value");
    let is_array = n.child_by_field_name("dimensions").is_some();
    let target = variable(n.child_by_field_name("name").unwrap_or(n), b.field_text(n, "name"));
    b.name_function(&value, target.last_name());
    // The type stays with the variable, for what is assigned to it later.
    b.assign(
        typed(declared_type(b, declaration, "type").filter(|_| !is_array), target),
        value,
        Binding::Block,
    )
}

fn call(b: &mut Builder<'_>, n: Syntax<'_>, callee: Node, constructs: bool) -> Op {
    let arguments = n.child_by_field_name("arguments").map(|list| b.inside(list)).unwrap_or_default();
    b.call(n, callee, arguments, constructs)
}

fn array(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let length = match fields(n, "dimensions")[..] {
        [only] => b.text(only).trim_matches(['[', ']']).parse::<usize>().ok(),
        _ => None,
    };
    match (b.optional(n, "value"), length) {
        (Some(items), _) => items.op,
        (None, Some(length @ ..=LONGEST_ARRAY)) => Op::List(vec![at(n, Op::Literal(Literal::Other)); length]),
        (None, _) => Op::Composite(Type::named("[]"), Vec::new()),
    }
}

/// `value instanceof Type`, with the variable that it may declare.
fn instance_test(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let (value, tested) = (b.field(n, "left"), declared_type(b, n, "right"));
    let types = Vec::from_iter(tested.as_ref().map(|tested| tested.last_segment().into()));
    let Some(name) = n.child_by_field_name("name") else { return Op::IsA(value.into(), types) };
    let kept = b.temporary(value.span);
    Op::Sequence(vec![
        at(n, set(kept.clone(), value, Binding::Block)),
        at(n, b.assign(variable(name, b.text(name)), typed(tested, kept.clone()), Binding::Block)),
        at(n, Op::IsA(kept.into(), types)),
    ])
}

fn creation(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let mut callee = n.child_by_field_name("type").map_or(nothing(n), |class| type_expression(b, class));
    if let (Some(outer), Op::Name(inner)) =
        (n.child(0).filter(|outer| outer.is_named() && !outer.is_extra()), &callee.op)
    {
        callee.op = Op::Member(b.node(outer).into(), inner.clone());
    }
    if let Some(body) = child_of_kind(n, "class_body") {
        let class = class(b, body, Some(body), vec![callee]);
        for outline in b
            .index
            .functions
            .iter_mut()
            .rev()
            .take_while(|outline| class.span.contains(outline.function.span))
        {
            outline.inline |= class.methods.iter().any(|method| method.span == outline.function.span);
        }
        callee = at(body, Op::Class(class));
    }
    call(b, n, callee, true)
}

/// `Type::method` as a lambda that passes its arguments on.
fn method_reference(b: &mut Builder<'_>, n: Syntax<'_>) -> Op {
    let Some((owner, method)) = b.text(n).rsplit_once("::") else { return Op::Unknown(Vec::new()) };
    let names_type = owner.rsplit('.').next().is_some_and(|name| name.starts_with(char::is_uppercase));
    let owner = match children(n).first() {
        Some(&owner) if names_type => type_expression(b, owner),
        _ => b.first(n),
    };
    let is_of_string = owner.last_name().is_some_and(|name| name.as_ref() == "String")
        && !matches!(method, "valueOf" | "new");
    Op::Function(b.function(n, |b| {
        let given = b.temporary(n);
        let (callee, arguments) = match method.trim() {
            "new" => (owner, vec![at(n, Op::Spread(given.clone().into()))]),
            method if is_of_string => {
                let first =
                    at(n, Op::Index(given.clone().into(), at(n, Op::Literal(Literal::Integer(0))).into()));
                (at(n, b.member(n, first, method)), Vec::new())
            }
            method => (at(n, b.member(n, owner, method)), vec![at(n, Op::Spread(given.clone().into()))]),
        };
        let call = at(n, Op::Call { callee: callee.into(), arguments, constructs: method == "new" });
        let parameters = vec![Parameter { gathers: Gathers::Rest, ..Parameter::new(given) }];
        Function {
            kind: FunctionKind::Lambda,
            parameters,
            body: Some(at(n, Op::Return(call.into()))),
            ..Function::default()
        }
    }))
}

/// One case for each label of a group or rule.
fn cases(b: &mut Builder<'_>, n: Syntax<'_>) -> Vec<Case> {
    let (labels, statements): (Vec<_>, Vec<_>) =
        children(n).into_iter().partition(|child| child.kind() == "switch_label");
    let test = |b: &mut Builder<'_>, test: Syntax<'_>| match test.kind() {
        "pattern" | "guard" => {
            let bound = child_of_kind(test, "type_pattern").and_then(|pattern| children(pattern).pop());
            at(
                test,
                Op::Inspect(Vec::from_iter(bound.map(|name| {
                    at(name, declare(name, b.text(name), Op::Name(SUBJECT.into()), Binding::Block))
                }))),
            )
        }
        _ => subject_equals(b.node(test)),
    };
    let mut cases: Vec<Case> = (labels.into_iter())
        .map(|label| Case {
            tests: children(label).into_iter().map(|each| test(b, each)).collect(),
            body: nothing(label),
            falls_through: true,
        })
        .collect();
    if let Some(last) = cases.last_mut() {
        (last.body, last.falls_through) = (at(n, Op::Sequence(b.all(statements))), n.kind() != "switch_rule");
    }
    cases
}

/// The keywords and the annotations' names of a declaration.
fn modifiers(b: &Builder<'_>, n: Syntax<'_>) -> Vec<Name> {
    let Some(list) = n.child(0).filter(|first| first.kind() == "modifiers") else { return Vec::new() };
    let word = |each: Syntax<'_>| {
        if each.is_named() {
            b.field_text(each, "name").rsplit('.').next().unwrap_or_default()
        } else {
            b.text(each)
        }
    };
    list.children(&mut list.walk()).map(word).map(Into::into).collect()
}

fn has(modifiers: &[Name], word: &str) -> bool {
    modifiers.iter().any(|modifier| modifier.as_ref() == word)
}

fn parameter(b: &Builder<'_>, n: Syntax<'_>) -> Parameter {
    let declarator = child_of_kind(n, "variable_declarator");
    let name = declarator.unwrap_or(n).child_by_field_name("name").unwrap_or(n);
    let gathers = if declarator.is_some() { Gathers::Rest } else { Gathers::One };
    let declared = declared_type(b, n, "type").filter(|_| n.child_by_field_name("dimensions").is_none());
    Parameter {
        target: variable(n, b.text(name)),
        declared,
        default: None,
        gathers,
        annotations: modifiers(b, n),
    }
}

/// The body that MyBatis gives a method with `@Select("…")` or its like.
fn mapped_statement(b: &mut Builder<'_>, n: Syntax<'_>, annotations: &[Name]) -> Option<Node> {
    ["Select", "Insert", "Update", "Delete"].iter().any(|verb| has(annotations, verb)).then_some(())?;
    let (marks, text) = (n.child(0)?, b.text);
    let mut nodes = Vec::new();
    for each in children_of(n, "parameters") {
        let own = variable(each, b.field_text(each, "name"));
        let alias = b.text(each).split_once("@Param(\"").and_then(|(_, rest)| rest.split('"').next());
        let name = alias.unwrap_or(if children_of(n, "parameters").len() == 1 {
            crate::ir::CONTEXT
        } else {
            "<unnamed>"
        });
        nodes.push(at(each, set(variable(each, name), own, Binding::Block)));
    }
    nodes.extend(super::templates::statement_in(b, text, marks.byte_range()));
    nodes.push(at(marks, Op::Return(at(marks, Op::Unknown(Vec::new())).into())));
    Some(at(marks, Op::Sequence(nodes)))
}

fn function(b: &mut Builder<'_>, n: Syntax<'_>) -> Arc<Function> {
    b.function(n, |b| {
        let annotations = modifiers(b, n);
        let listed = n
            .child_by_field_name("parameters")
            .map(|list| if list.kind() == "identifier" { vec![list] } else { children(list) });
        let parameters = listed.unwrap_or_default().into_iter().map(|each| parameter(b, each)).collect();
        let (kind, body) = match n.kind() {
            "lambda_expression" => (FunctionKind::Lambda, Some(returning(b.field(n, "body")))),
            "constructor_declaration" => (FunctionKind::Constructor, b.optional(n, "body")),
            "method_declaration" => (
                if has(&annotations, "static") { FunctionKind::Static } else { FunctionKind::Method },
                b.optional(n, "body"),
            ),
            _ => (FunctionKind::Static, Some(at(n, Op::Block(b.inside(n))))),
        };
        let name = b.declared_name(n);
        // A framework can call even a private method that is annotated for it.
        let body = body.or_else(|| mapped_statement(b, n, &annotations));
        let is_marked = annotations
            .iter()
            .any(|mark| mark.starts_with(char::is_uppercase) && &**mark != "SuppressWarnings");
        let private = has(&annotations, "private") && !is_marked || kind == FunctionKind::Lambda;
        Function {
            name,
            kind,
            parameters,
            body,
            returns: declared_type(b, n, "type"),
            private,
            annotations,
            ..Function::default()
        }
    })
}

fn class(b: &mut Builder<'_>, n: Syntax<'_>, body: Option<Syntax<'_>>, mut bases: Vec<Node>) -> Arc<Class> {
    let kind = match n.kind() {
        "interface_declaration" => ClassKind::Interface,
        "enum_declaration" => ClassKind::Enum,
        "record_declaration" => ClassKind::Record,
        _ => ClassKind::Class,
    };
    for clause in children(n)
        .into_iter()
        .filter(|clause| matches!(clause.kind(), "superclass" | "super_interfaces" | "extends_interfaces"))
    {
        bases.extend(
            children(child_of_kind(clause, "type_list").unwrap_or(clause))
                .into_iter()
                .map(|base| type_expression(b, base)),
        );
    }
    let mut class = Class {
        span: n.into(),
        name: b.field_text(n, "name").into(),
        kind,
        bases,
        annotations: modifiers(b, n),
        ..Class::default()
    };
    let components = children_of(n, "parameters");
    let members = body.map(children).unwrap_or_default().into_iter();
    let members = members.flat_map(|member| {
        if member.kind() == "enum_body_declarations" { children(member) } else { vec![member] }
    });
    for member in components.into_iter().chain(members) {
        match member.kind() {
            "method_declaration" | "constructor_declaration" | "static_initializer" | "block" => {
                class.methods.push(function(b, member))
            }
            "field_declaration" | "constant_declaration" | "formal_parameter" | "enum_constant" => {
                let annotations = modifiers(b, member);
                let constant = matches!(member.kind(), "constant_declaration" | "enum_constant");
                let declarators = Some(fields(member, "declarator"))
                    .filter(|list| !list.is_empty())
                    .unwrap_or(vec![member]);
                if !b.may_copy(|| declarators.len() * (annotations.len() + type_size(member))) {
                    continue;
                }
                for each in declarators {
                    let value = if member.kind() == "enum_constant" {
                        Some(at(each, Op::Literal(Literal::Other)))
                    } else {
                        b.optional(each, "value")
                    };
                    class.fields.push(Field {
                        span: each.into(),
                        name: b.field_text(each, "name").into(),
                        declared: declared_type(b, member, "type"),
                        value,
                        is_static: constant || has(&annotations, "static"),
                        is_final: constant || has(&annotations, "final"),
                        annotations: annotations.clone(),
                    });
                }
            }
            "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration" => {
                class.classes.extend(b.nested(
                    member,
                    || None,
                    |b| Some(self::class(b, member, member.child_by_field_name("body"), Vec::new())),
                ));
            }
            _ => {}
        }
    }
    b.class(class)
}
