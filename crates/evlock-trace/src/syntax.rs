//! Syntax trees, for the checks that need the shape of code and not its data. The grammars name
//! like things alike, so one list of node kinds serves every language.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use evlock_core::{Cause, ErrorCode, Evidence, Materials, Place, Result, Role, Support, locked};
use tree_sitter::{Node, Tree};

use crate::{
    ir::Span,
    language::{Language, SourceText, is_test},
    project::{MOST_MENTIONS, mentions},
};

const FUNCTIONS: &str = "function_declaration function_definition function_expression function_item generator_function_declaration \
    method_declaration method_definition constructor_declaration arrow_function lambda lambda_expression func_literal closure_expression";
const CALLS: &str = "call call_expression method_invocation new_expression object_creation_expression";
/// The deepest that a tree is searched; hostile code can nest without end.
const DEEPEST: usize = 600;
const MOST_RECENT: usize = 4;

pub(crate) fn is_one_of(kinds: &str, node: Node<'_>) -> bool {
    kinds.split_whitespace().any(|kind| kind == node.kind())
}

pub(crate) fn is_function(node: Node<'_>) -> bool {
    is_one_of(FUNCTIONS, node)
}

pub(crate) fn is_call(node: Node<'_>) -> bool {
    is_one_of(CALLS, node)
}

/// The named children, without comments.
pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let count = node.named_child_count() as u32;
    let wanted = |child: &Node<'_>| !child.is_extra();
    // For a few, indexing costs less than making a cursor.
    if count <= 3 {
        return (0..count).filter_map(|index| node.named_child(index)).filter(wanted).collect();
    }
    node.named_children(&mut node.walk()).filter(wanted).collect()
}

/// The children of a field, or none if it is absent.
pub(crate) fn children_of<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field).map(children).unwrap_or_default()
}

/// `node` and all below it, in the order of the text, without going below those that `enters` refuses.
pub(crate) fn descendants<'t>(node: Node<'t>, enters: impl Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut pending) = (Vec::new(), vec![(node, 0)]);
    while let Some((next, depth)) = pending.pop() {
        found.push(next);
        if depth < DEEPEST && (next == node || enters(next)) {
            pending.extend(children(next).into_iter().rev().map(|child| (child, depth + 1)));
        }
    }
    found
}

pub(crate) struct Parsed {
    pub file: Arc<Evidence>,
    pub language: Language,
    pub source: SourceText,
    tree: Tree,
}

/// The files that were parsed last. A scanner lists its findings file by file.
#[derive(Default)]
pub(crate) struct RecentTrees(Mutex<VecDeque<Arc<Parsed>>>);

impl RecentTrees {
    pub fn open(&self, materials: &dyn Materials, path: &str) -> Result<Result<Arc<Parsed>, Cause>> {
        let is_there = materials.file(Place::Repository, path)?.is_ok();
        if let Some(known) = locked(&self.0).iter().find(|known| is_there && known.file.source() == path) {
            return Ok(Ok(known.clone()));
        }
        Ok(Parsed::open(materials, path)?.map(Arc::new).inspect(|parsed| {
            let mut recent = locked(&self.0);
            recent.push_front(parsed.clone());
            recent.truncate(MOST_RECENT);
        }))
    }
}

impl Parsed {
    /// The parsed file, or why it cannot be had.
    pub fn open(materials: &dyn Materials, path: &str) -> Result<Result<Self, Cause>> {
        let Ok(file) = materials.file(Place::Repository, path)? else {
            return Ok(Err(ErrorCode::Unsupported.because("has no grammar")));
        };
        Ok(SourceText::of(&file)?.and_then(|source| {
            let language = Language::of_file(path, &source.text)
                .ok_or(ErrorCode::Unsupported.because("has no grammar"))?;
            Ok(Self { tree: source.parse(path)?, file, language, source })
        }))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node<'_>) -> &str {
        self.source.at(node.into())
    }

    pub fn pin(&self, node: Node<'_>, role: Role, note: impl Into<String>) -> Result<Support> {
        Ok(self.file.pin(self.source.to_pin(node.into()), role)?.noted(note))
    }

    /// The nodes around the start of `span`, innermost first.
    pub fn around(&self, span: Span) -> Vec<Node<'_>> {
        let mut nodes = vec![self.root()];
        let holds = |node: &Node<'_>| node.byte_range().contains(&(span.start as usize));
        while let Some(inner) =
            children(nodes[nodes.len() - 1]).into_iter().find(holds).filter(|_| nodes.len() < DEEPEST)
        {
            nodes.push(inner);
        }
        nodes.reverse();
        nodes
    }

    /// The name of a function, or of the variable that it is assigned to.
    pub fn name_of(&self, function: Node<'_>) -> Option<&str> {
        let mut named = function;
        // C and C++ wrap the name in declarators.
        while let Some(inner) = named.child_by_field_name("declarator") {
            named = inner;
        }
        let assigned = || {
            function.parent().and_then(|parent| {
                ["name", "left", "key"]
                    .iter()
                    .find_map(|field| parent.child_by_field_name(field))
                    .filter(|_| !is_function(parent))
            })
        };
        let name = Some(named)
            .filter(|&named| named != function)
            .or(function.child_by_field_name("name"))
            .or_else(|| {
                assigned()
                    .filter(|_| function.parent().is_some_and(|parent| !parent.kind().contains("class")))
            })?;
        self.text(name).rsplit(['.', ':']).next()
    }

    /// The last name of what a call calls.
    pub fn callee_of(&self, call: Node<'_>) -> &str {
        let callee = ["function", "name", "constructor", "type"]
            .iter()
            .find_map(|field| call.child_by_field_name(field));
        callee.and_then(|callee| self.text(callee).rsplit(['.', ':', '>']).next()).unwrap_or_default().trim()
    }

    pub fn calls_of(&self, name: &str) -> Vec<Node<'_>> {
        descendants(self.root(), |_| true)
            .into_iter()
            .filter(|&node| is_call(node) && self.callee_of(node) == name)
            .collect()
    }

    pub fn definitions_of(&self, name: &str) -> Vec<Node<'_>> {
        descendants(self.root(), |_| true)
            .into_iter()
            .filter(|&node| is_function(node) && self.name_of(node) == Some(name))
            .collect()
    }

    /// Whether `name` has one definition among this file and `others`.
    pub fn defines_once(&self, others: &[Self], name: &str) -> bool {
        [self].into_iter().chain(others).map(|file| file.definitions_of(name).len()).sum::<usize>() == 1
    }

    /// The other files that mention `name`, parsed, and whether those are all of them.
    pub fn others_mentioning(&self, materials: &dyn Materials, name: &str) -> Result<(Vec<Self>, bool)> {
        let paths = materials.search(&mentions(self.language, &[name], None))?;
        let others: Vec<_> =
            paths.iter().filter(|path| *path != self.file.source() && !is_test(path)).collect();
        let mut parsed = Vec::new();
        for path in others.iter().take(MOST_MENTIONS) {
            materials.keep_going()?;
            parsed.extend(Self::open(materials, path)?);
        }
        let complete = parsed.len() == others.len();
        Ok((parsed, complete))
    }
}
