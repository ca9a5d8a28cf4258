//! Scopes, modules, and what a name stands for.

use std::rc::Rc;

use super::{
    Frame, Machine, Scope, Variable,
    value::{Form, Id, Kept, Kind, Object, ScopeId, Slot, UNSET},
};
use crate::{
    ir::{Binding, EXPORTS, Literal, Name, Node, Op, Unit},
    language::Language,
    lower::package_name,
    models::Path,
    project::{MOST_MENTIONS, Site},
};

const GO_BUILT_INS: [&str; 24] = [
    "any", "bool", "byte", "cap", "close", "copy", "error", "float32", "float64", "int", "int32", "int64",
    "len", "max", "min", "print", "println", "recover", "rune", "string", "uint", "uint32", "uint64", "_",
];

impl<'a> Machine<'a, '_> {
    pub(super) fn open_scope(&mut self, parent: Option<ScopeId>, is_function: bool) -> ScopeId {
        let (names, wildcards) = Default::default();
        let lasting = self.setting_up > 0 || self.frame.function.is_none() || self.run.graph.is_start_up;
        let (unit, frame) = (self.frame.unit, self.frame.number);
        self.scopes.push(Scope {
            parent,
            names,
            unit,
            frame,
            is_function,
            lasting,
            this: None,
            class: None,
            wildcards,
        });
        self.scopes.len() - 1
    }

    pub(super) fn chain(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&scope| self.scopes[scope].parent)
    }

    /// Runs `work` in a new activation whose names are those of `scope`.
    pub(super) fn within<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_frame(self.scopes[scope].unit, scope, work)
    }

    pub(super) fn in_frame<T>(
        &mut self,
        unit: &'a Unit,
        scope: ScopeId,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.frame_count += 1;
        let outer = std::mem::replace(&mut self.frame, Frame::new(self.frame_count, unit, scope));
        self.outer_frames.push(outer);
        let result = work(self);
        if let Some(outer) = self.outer_frames.pop() {
            self.frame = outer;
        }
        result
    }

    fn new_slot(&mut self, variable: Variable<'a>) -> Slot {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// A slot for a field or a global, which no block holds.
    pub(super) fn lasting_slot(&mut self) -> Slot {
        self.new_slot(Variable { outlives_block: true, lasting: true, ..Variable::default() })
    }

    pub(super) fn declare(&mut self, name: &Name, binding: Binding) -> Slot {
        let outlives_block = binding == Binding::Function;
        let scope = self
            .chain(self.frame.scope)
            .find(|&scope| !outlives_block || self.scopes[scope].is_function)
            .unwrap_or(self.frame.scope);
        if let Some(&slot) = self.scopes[scope].names.get(name) {
            return slot;
        }
        let slot = self.new_slot(Variable {
            constant: binding == Binding::Constant,
            outlives_block,
            lasting: self.scopes[scope].lasting,
            ..Variable::default()
        });
        self.scopes[scope].names.insert(name.clone(), slot);
        slot
    }

    /// JavaScript's `var x` with no value.
    pub(super) fn declare_once(&mut self, target: &'a Node) -> Id {
        if let Op::Name(name) = &target.op {
            let slot = self.declare(name, Binding::Function);
            if self.read(slot) == UNSET {
                let null = self.run.graph.literal(Literal::Null, self.site(target.span));
                self.state.slots.insert(slot, null);
            }
        }
        UNSET
    }

    pub(super) fn slot_of(&mut self, name: &Name) -> Option<Slot> {
        let mut scope = Some(self.frame.scope);
        while let Some(inner) = scope {
            if let Some(slot) = self.slot_in_scope(inner, name) {
                return Some(slot);
            }
            scope = self.scopes[inner].parent;
        }
        None
    }

    /// A file's definition is run when its name is first used.
    pub(super) fn slot_in_scope(&mut self, scope: ScopeId, name: &Name) -> Option<Slot> {
        let Scope { parent, unit, names, .. } = &self.scopes[scope];
        if let slot @ Some(_) = names.get(name) {
            return slot.copied();
        }
        let (unit, &number) = (*unit, unit.index.top.deferred.get(name).filter(|_| parent.is_none())?);
        if self.defining.insert((scope, number)) {
            self.settle(|machine| {
                machine.within(scope, |machine| {
                    machine.at_start_up(true, |machine| machine.eval(&unit.statements()[number]))
                })
            });
        }
        self.scopes[scope].names.get(name).copied()
    }

    /// Marks a value as kept under `name` between requests.
    pub(super) fn shared(&mut self, value: Id, name: &Name, unit: &'a Unit) -> Id {
        self.kept_as(value, name, unit, false)
    }

    fn kept_as(&mut self, value: Id, name: &Name, unit: &'a Unit, is_local: bool) -> Id {
        let graph = &self.run.graph;
        let (is_object, is_code) = match graph[graph.core(value)].kind {
            Kind::Function(_)
            | Kind::Class(_)
            | Kind::Import(..)
            | Kind::Library
            | Kind::Pending(..)
            | Kind::Unset => (false, true),
            _ => (graph[value].structural, false),
        };
        if is_code {
            value
        } else {
            self.run.graph.add(
                Kind::Shared(value, Rc::new(Kept { name: name.clone(), unit, is_object, is_local })),
                None,
            )
        }
    }

    /// Marks `value` as kept wherever `like` is.
    pub(super) fn shared_like(&mut self, mut like: Id, mut value: Id) -> Id {
        while let Some(inner) = self.run.graph[like].kind.wrapped().filter(|_| value != UNSET) {
            if let Kind::Shared(_, kept) = &self.run.graph[like].kind {
                value = self.run.graph.add(Kind::Shared(value, kept.clone()), None);
            }
            like = inner;
        }
        value
    }

    /// A variable as seen from the current activation.
    fn variable(&mut self, scope: ScopeId, slot: Slot, name: &Name, site: Site<'a>) -> Id {
        let mut value = self.read(slot);
        if value == UNSET {
            return self.run.graph.named(
                Kind::Unknown(format!("`{name}`, which is set elsewhere").into(), Vec::new()),
                site,
                Path::variable(name),
            );
        }
        let Scope { lasting, frame, unit, .. } = self.scopes[scope];
        if !lasting || frame == self.frame.number {
            return value;
        }
        // Set-up saw only the last of its values, and the function may be called between them.
        if self.variables[slot].writes > 1 && self.settled_slots.get(&slot) == Some(&value) {
            let earlier = self.run.graph.add(Kind::Parameter, Some(site));
            value = self.run.graph.choice(vec![value, earlier]);
        }
        if self.variables[slot].constant && !self.run.graph[value].structural {
            return value;
        }
        let shared = self.kept_as(value, name, unit, self.scopes[scope].parent.is_some());
        // Python declares no constants, so a variable that no function sets is taken for one.
        if self.language == Language::Python
            && self.run.graph[value].constant.is_some()
            && !unit.index.writes.rebound.contains(name)
        {
            self.rely_on(shared);
            return value;
        }
        shared
    }

    pub(super) fn look_up(&mut self, name: &Name, site: Site<'a>) -> Id {
        let mut next = Some(self.frame.scope);
        while let Some(scope) = next {
            next = self.scopes[scope].parent;
            if let Some(slot) = self.slot_in_scope(scope, name) {
                return self.variable(scope, slot, name, site);
            }
            if let Some(owner) = self.owner_of(scope, name, false, site) {
                return self.member(owner, &Literal::Text(name.clone()), site);
            }
        }
        self.global(name, site)
    }

    /// A name that no scope declares.
    pub(super) fn global(&mut self, name: &Name, site: Site<'a>) -> Id {
        let unit = site.unit;
        if let Some(variable) = self.template_variable(name, site) {
            return variable;
        }
        let found = match self.language {
            Language::Java => self.java_global(name, site),
            Language::Go if GO_BUILT_INS.contains(&name.as_ref()) => None,
            Language::Go => self.go_symbol(unit.folder(), name, site),
            _ => None,
        };
        let wildcards = self
            .modules
            .get(unit.path.as_str())
            .map(|&scope| self.scopes[scope].wildcards.clone())
            .unwrap_or_default();
        let found = found.or_else(|| {
            wildcards.into_iter().rev().find_map(|module| self.wildcard_member(module, name, site))
        });
        found.unwrap_or_else(|| self.library_value(Path::global(name, None), site))
    }

    fn wildcard_member(&mut self, module: Id, name: &Name, site: Site<'a>) -> Option<Id> {
        let Kind::Import(specifier, from) = self.run.graph[module].kind.clone() else { return None };
        let has_it = match self.program.imported(from, &specifier) {
            Some(file) => {
                self.program.unit(&file).is_ok_and(|unit| unit.source.text.contains(&**name))
                    && self.rules.matching(&Path::global(name, None)).is_empty()
            }
            None => {
                self.language == Language::Go
                    || !self.rules.matching(&Path::global(&format!("{specifier}.{name}"), None)).is_empty()
                    || &**name == "request"
            }
        };
        has_it.then(|| self.member(module, &Literal::Text(name.clone()), site))
    }

    fn java_global(&mut self, name: &Name, site: Site<'a>) -> Option<Id> {
        let imports = &site.unit.index.imports;
        if let Some(import) = imports.iter().find(|import| import.rsplit('.').next() == Some(name)) {
            // A static import, or that of a nested class, names a member of the class before it.
            let (owner, _) = import.rsplit_once('.')?;
            let owner_name = owner.rsplit('.').next().filter(|owner| owner.starts_with(char::is_uppercase));
            let Some(owner_name) = owner_name else { return self.java_class(import, site) };
            let owner = self
                .java_class(owner, site)
                .unwrap_or_else(|| self.library_value(Path::global(owner_name, None), site));
            return Some(self.member(owner, &Literal::Text(name.clone()), site));
        }
        let packages = imports.iter().filter_map(|import| import.strip_suffix('*')).chain([""]);
        packages
            .filter(|_| name.starts_with(char::is_uppercase))
            .find_map(|package| self.java_class(&format!("{package}{name}"), site))
    }

    pub(super) fn java_class(&mut self, qualified: &str, site: Site<'a>) -> Option<Id> {
        let scope = self.module(self.program.java_class(site.unit, qualified)?);
        self.module_member(scope, &qualified.rsplit('.').next()?.into(), site)
    }

    /// The files of a Go package that mention `name`.
    pub(super) fn go_files(&self, folder: &str, name: &str) -> Vec<&'a Unit> {
        let paths = self.program.mentions(Language::Go, &[name], Some(folder));
        let wanted = paths.iter().filter(|path| !path.ends_with("_test.go")).take(MOST_MENTIONS);
        wanted.filter_map(|path| self.program.unit(path).ok()).collect()
    }

    fn go_symbol(&mut self, folder: &str, name: &Name, site: Site<'a>) -> Option<Id> {
        fn declares(node: &Node, name: &Name) -> bool {
            match &node.op {
                Op::Sequence(nodes) | Op::List(nodes) => nodes.iter().any(|node| declares(node, name)),
                Op::Assign { target, value, .. } => {
                    !matches!(value.op, Op::Import(_)) && declares(target, name)
                }
                _ => node.last_name() == Some(name),
            }
        }
        let has_it = |unit: &&Unit| match unit.index.top.deferred.contains_key(name) {
            true => !unit.index.top.imports.contains_key(name),
            false => unit.index.top.eager.iter().any(|&number| declares(&unit.statements()[number], name)),
        };
        let unit = self.go_files(folder, name).into_iter().find(has_it)?;
        let scope = self.module(unit);
        self.module_member(scope, name, site)
    }

    pub(super) fn module_member(&mut self, scope: ScopeId, name: &Name, site: Site<'a>) -> Option<Id> {
        let slot = self.slot_in_scope(scope, name)?;
        Some(self.variable(scope, slot, name, site))
    }

    /// The top level of a file, evaluated once for what it defines.
    pub(super) fn module(&mut self, unit: &'a Unit) -> ScopeId {
        match self.modules.get(unit.path.as_str()) {
            Some(&scope) => scope,
            None => self.settle(|machine| machine.run_module(unit)),
        }
    }

    pub(super) fn run_module(&mut self, unit: &'a Unit) -> ScopeId {
        self.in_frame(unit, 0, |machine| {
            let scope = machine.open_scope(None, true);
            machine.frame.scope = scope;
            machine.modules.insert(&unit.path, scope);
            let site = machine.site(Default::default());
            let predefined = match unit.language {
                Language::JavaScript => {
                    let exports = machine.allocate(Object::of(Form::Map), site);
                    let module = Object {
                        fields: vec![(Literal::Text(EXPORTS.into()), exports)],
                        ..Object::of(Form::Map)
                    };
                    vec![(EXPORTS, exports), ("module", machine.allocate(module, site))]
                }
                // A file that is only being set up is not the one that is run as a script.
                Language::Python if machine.setting_up > 0 => {
                    vec![("__name__", machine.run.graph.literal(Literal::Text(unit.stem().into()), site))]
                }
                _ => Vec::new(),
            };
            for (name, value) in predefined {
                let slot = machine.declare(&name.into(), Binding::Block);
                machine.write(slot, value);
            }
            let before = machine.snapshot();
            let mut numbers = unit.index.top.eager.clone();
            if machine.setting_up == 0 {
                let statements = unit.statements().iter().enumerate();
                numbers.extend(
                    statements.filter(|(_, it)| machine.is_on_route(machine.site(it.span))).map(|it| it.0),
                );
                numbers.sort_unstable();
                numbers.dedup();
            }
            machine.at_start_up(true, |machine| {
                machine.sequence(numbers.iter().map(|&number| &unit.statements()[number]))
            });
            if !machine.state.live && !machine.run.out_of_steps {
                machine.state = before;
            }
            scope
        })
    }

    /// Runs `work` as a part of the program's start, or as code that runs later.
    pub(super) fn at_start_up<T>(&mut self, is_start_up: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.run.graph.is_start_up, is_start_up);
        let result = work(self);
        self.run.graph.is_start_up = before;
        result
    }

    /// The file's code, if the trace may run it. A file with no functions costs nothing to enter.
    pub(super) fn entered(&self, path: &str) -> Option<&'a Unit> {
        self.plan.entered.iter().any(|entered| **entered == *path).then(|| self.program.unit(path).ok())?
    }

    pub(super) fn import(&mut self, specifier: &Name, site: Site<'a>) -> Id {
        let name = match self.language {
            Language::Go => package_name(specifier).into(),
            Language::Python => specifier.to_string(),
            _ => specifier.trim_start_matches("node:").replace('/', "."),
        };
        if self.language != Language::JavaScript {
            return self.run.graph.named(
                Kind::Import(specifier.clone(), site.unit),
                site,
                Path::global(&name, None),
            );
        }
        let file = self.program.imported(site.unit, specifier);
        let copied = file.as_ref().and_then(|file| self.program.copied_library(file));
        if let Some(library) = copied.filter(|name| self.rules.lists(|library| &library.copied, name)) {
            self.run.granted.insert("that the project's copy of a library does what the library does");
            return self.library_value(Path::global(&library, None), site);
        }
        match file.map(|file| (self.entered(&file), file)) {
            Some((Some(unit), _)) => {
                let scope = self.module(unit);
                let module = self.scopes[scope].names.get("module").map_or(UNSET, |&slot| self.read(slot));
                let exports = self.member(module, &Literal::Text(EXPORTS.into()), site);
                self.shared(exports, &"<exports>".into(), unit)
            }
            Some((None, file)) => {
                self.run.graph.add(Kind::Pending(file.as_str().into(), Vec::new()), Some(site))
            }
            None if specifier.starts_with('.')
                && specifier.ends_with(".json")
                && !self.program.writes_file(specifier) =>
            {
                self.setting(crate::models::Giver::Settings, None, Path::variable(specifier), site)
            }
            None if specifier.starts_with('.') => self.run.graph.unknown(
                format!("the module {specifier}, which was not found"),
                Vec::new(),
                site,
            ),
            None => self.library_value(Path::global(&name, None), site),
        }
    }

    pub(super) fn import_all(&mut self, module: &'a Node) -> Id {
        let (module, site) = (self.eval(module), self.site(module.span));
        if self.language != Language::JavaScript {
            self.scopes[self.frame.scope].wildcards.push(module);
        } else if let Some((id, exports)) =
            self.slot_of(&EXPORTS.into()).and_then(|slot| self.as_object(self.read(slot)))
        {
            let mut exports = (*exports).clone();
            self.extend_with(&mut exports, self.run.graph.core(module), site);
            self.change(id, |object| *object = exports);
        }
        UNSET
    }

    /// A member of a Python module or a Go package, if that is the project's own.
    pub(super) fn imported_member(
        &mut self,
        specifier: &Name,
        from: &'a Unit,
        name: &Name,
        site: Site<'a>,
    ) -> Option<Id> {
        if self.language == Language::Go {
            let folder = self.program.go_package(from, specifier)?;
            let missing = |machine: &mut Self| {
                machine.run.graph.unknown(format!("`{name}`, which was not found"), Vec::new(), site)
            };
            return Some(self.go_symbol(&folder, name, site).unwrap_or_else(|| missing(self)));
        }
        let deeper: Name =
            format!("{specifier}{}{name}", if specifier.ends_with('.') { "" } else { "." }).into();
        if self.program.imported(from, &deeper).is_some() {
            return Some(self.run.graph.named(
                Kind::Import(deeper.clone(), from),
                site,
                Path::global(&deeper, None),
            ));
        }
        let file = self.program.imported(from, specifier)?;
        let Some(unit) = self.entered(&file) else {
            return Some(self.run.graph.add(Kind::Pending(file.as_str().into(), Vec::new()), Some(site)));
        };
        let scope = self.module(unit);
        let declared = self.module_member(scope, name, site);
        Some(declared.unwrap_or_else(|| {
            self.within(scope, |machine| machine.global(name, Site { unit, span: Default::default() }))
        }))
    }
}
