//! Rows that an ORM reads and writes. What a query is given only chooses rows, and what a row holds is
//! what its columns can.

use std::{rc::Rc, sync::Arc};

use super::{
    Call, Fate, Machine,
    value::{Change, ClassId, Declared, Form, Id, Kind, Object, UNSET},
};
use crate::{
    ir::{ClassKind, Literal, Name},
    language::Language,
    models::Path,
    project::{Column, Holder, Site, Table},
    scope::Untrusted,
};

const DEEPEST_ITEM: usize = 6;

/// A row, a list of rows, a query for them, or the model itself.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Rows {
    /// None if the model was not found.
    pub table: Option<Arc<Table>>,
    class: Option<ClassId>,
}

impl<'a> Machine<'a, '_> {
    pub(super) fn is_row_method(&self, name: &str) -> bool {
        self.rules.lists(|library| &library.row_reads, name)
            || self.rules.lists(|library| &library.row_writes, name)
    }

    fn rows_of_class(&mut self, class: ClassId) -> Option<Rows> {
        let table = self.program.table(self.classes[class].unit, self.classes[class].class)?;
        Some(Rows { table: Some(table), class: Some(class) })
    }

    fn rows_in(&mut self, value: Id, depth: usize) -> Option<Rows> {
        let mut found = None;
        for each in self.run.graph.alternatives(value) {
            let rows = match self.run.graph[each].kind {
                _ if self.run.graph.is_null(each) => continue,
                Kind::Class(class) if self.language != Language::Go => self.rows_of_class(class),
                Kind::Part(whole)
                    if depth < DEEPEST_ITEM && self.run.graph.is_item(each) && !self.rows.is_empty() =>
                {
                    self.rows_in(whole, depth + 1)
                }
                _ => self.rows.get(&self.run.graph[each].identity).cloned(),
            }?;
            (*found.get_or_insert_with(|| rows.clone()) == rows).then_some(())?;
        }
        found
    }

    pub(super) fn class_of_rows(&mut self, value: Id) -> Option<Id> {
        let class = (!self.rows.is_empty()).then(|| self.rows_in(value, 0))??.class?;
        Some(self.classes[class].value)
    }

    /// The table of a row, of a model, or of an instance of one.
    pub(super) fn table_of(&mut self, value: Id) -> Option<Arc<Table>> {
        let rows = self
            .rows_in(value, 0)
            .or_else(|| self.class_of_instance(value).and_then(|class| self.rows_of_class(class)));
        rows?.table
    }

    fn rows_node(&mut self, rows: Rows, site: Site<'a>) -> Id {
        let node = self.run.graph.unknown("a row of the database", Vec::new(), site);
        self.rows.insert(node, rows);
        node
    }

    /// Django's `Model.objects`, and Flask's `Model.query`.
    pub(super) fn manager(&mut self, model: Id, name: &Name, site: Site<'a>) -> Option<Id> {
        let rows = matches!(&**name, "objects" | "query").then(|| self.rows_in(model, 0))??;
        let node = self.rows_node(rows, site);
        self.run.graph.edit(node).path = Some(Path::below(None, name));
        Some(node)
    }

    /// The rows that a library's call gives, if it is an ORM's.
    pub(super) fn rows_for(
        &mut self,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Option<Rows> {
        let parent = path.parent.as_deref();
        if &*path.segment == "define" && self.language == Language::JavaScript {
            return Some(Rows { table: Some(self.program.defined_table(call.site)?), class: None });
        }
        let repository = receiver.and_then(|receiver| self.entity_of(receiver));
        // Spring Data derives a query from a method's name. Any other method is someone's code.
        let is_derived =
            repository.is_some() && self.language == Language::Java && path.segment.contains("By");
        if !self.is_row_method(&path.segment) && !is_derived {
            return None;
        }
        if let Some(rows) = repository.or_else(|| self.rows_in(receiver?, 0)) {
            return Some(rows);
        }
        let first = call.at(0);
        match self.language {
            Language::Go => {
                let class = path
                    .passes_through(&crate::models::Words(vec!["gorm".into()]))
                    .then(|| self.struct_behind(first?))??;
                self.rows_of_class(class)
            }
            Language::Python if parent.is_some_and(|manager| &*manager.segment == "objects") => {
                Some(Rows::default())
            }
            Language::JavaScript
                if parent
                    .and_then(|model| model.parent.as_ref())
                    .is_some_and(|client| matches!(&*client.segment, "prisma" | "PrismaClient")) =>
            {
                Some(Rows { table: Some(self.program.prisma_table(&parent?.segment)?), class: None })
            }
            // `session.query(Model)`, `session.execute(query)` and `getRepository(Model)`.
            _ => {
                let takes_model = matches!(
                    &*path.segment,
                    "query"
                        | "select"
                        | "get"
                        | "execute"
                        | "exec"
                        | "scalar"
                        | "scalars"
                        | "getRepository"
                        | "find"
                        | "findOne"
                        | "findOneBy"
                        | "get_object_or_404"
                        | "get_or_404"
                );
                let is_container = receiver.is_some_and(|receiver| self.run.graph[receiver].structural);
                self.rows_in(first.filter(|_| takes_model && !is_container)?, 0)
            }
        }
    }

    /// The entity of Spring Data's or TypeORM's repository.
    fn entity_of(&mut self, repository: Id) -> Option<Rows> {
        let declared @ Declared::Type(written, unit) = self.run.graph[repository].declared? else {
            return None;
        };
        let entity = match self.language {
            Language::Java
                if written.name.ends_with("Repository")
                    || written.name.ends_with("Repo")
                    || written.name.ends_with("Dao") =>
            {
                let class = self
                    .class_declared(declared)
                    .filter(|&it| self.classes[it].class.kind == ClassKind::Interface)?;
                let (unit, span) = (self.classes[class].unit, self.classes[class].class.span);
                let name = unit
                    .source
                    .at(span)
                    .split('{')
                    .next()?
                    .split_once("Repository<")?
                    .1
                    .split([',', '>'])
                    .next()?;
                self.dotted(unit, name.trim())?
            }
            Language::JavaScript if &*written.name == "Repository" => {
                self.type_value(Declared::Type(written.element.as_ref()?, unit))?
            }
            _ => return None,
        };
        if let Kind::Pending(file, _) = &self.run.graph[self.run.graph.core(entity)].kind {
            self.run.may_rearrange.push(file.clone());
        }
        self.rows_in(entity, 0)
    }

    /// The struct that GORM is given to fill or to save, or that of a slice's items.
    fn struct_behind(&mut self, pointer: Id) -> Option<ClassId> {
        let Kind::Pointer(slot) = self.run.graph[self.run.graph.core(pointer)].kind else {
            return self.class_of_instance(pointer);
        };
        match self.variables[slot].declared {
            Some(Declared::Type(declared, unit)) => {
                self.class_declared(Declared::Type(declared.element.as_deref().unwrap_or(declared), unit))
            }
            _ => self.class_of_instance(self.read(slot)),
        }
    }

    pub(super) fn call_on_rows(
        &mut self,
        rows: Rows,
        path: &Rc<Path>,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let (site, writes) = (call.site, self.rules.lists(|library| &library.row_writes, &path.segment));
        self.call_back(&call.all(), Some(path), site);
        self.release_to_orm(&path.segment, writes, call);
        if writes
            && self.language == Language::JavaScript
            && matches!(&*path.segment, "set" | "update")
            && let Some(row) = receiver
        {
            self.set_columns(row, call);
        }
        if let ("merge", [row, changes @ ..]) = (&*path.segment, &call.positional[..]) {
            self.set_columns(*row, &Call::with(site, changes.into()));
        }
        if matches!(&*path.segment, "count" | "exists" | "Count") {
            return self.run.graph.derived(Vec::new(), Change::Scalar, site);
        }
        let node = self.rows_node(rows, site);
        if self.language == Language::Go
            && let Some(target) = call.at(0).filter(|_| !writes)
        {
            self.fill_with_rows(target, node, site);
        }
        // A row that was just made holds what it was given, whatever its columns are.
        for given in if writes && self.language != Language::Go { call.all() } else { Vec::new() } {
            let given = self.doubted(given, "it is written to a row", site);
            self.run.graph.add_to(node, given);
        }
        node
    }

    /// Only a value that a column is compared with, or set to, is bound for certain.
    fn release_to_orm(&mut self, method: &str, writes: bool, call: &Call<'a>) {
        let bound = if writes { Fate::Saved } else { Fate::Compared };
        let takes_values = writes
            || method.contains("By")
            || matches!(method, "get" | "get_or_404")
            || self.language == Language::Java;
        for (operand, value) in call.operands() {
            let conditions = self
                .as_object(value)
                .filter(|(_, it)| it.form == Form::Map && it.rest.is_empty() && !takes_values);
            match conditions {
                Some((_, options)) => options.fields.iter().for_each(|(key, inner)| {
                    let is_bound = *key == Literal::Text("where".into()) && self.run.graph[*inner].structural;
                    self.release(*inner, if is_bound { bound.clone() } else { Fate::Unknown }, call.site);
                }),
                None => {
                    let is_bound = takes_values || matches!(operand, super::roles::Operand::Named(_));
                    self.release(value, if is_bound { bound.clone() } else { Fate::Unknown }, call.site);
                }
            }
        }
    }

    fn set_columns(&mut self, row: Id, call: &Call<'a>) {
        let Some(changes) = call.at(0) else { return };
        match (self.as_object(changes).filter(|(_, it)| it.rest.is_empty()), call.positional.get(1)) {
            (Some((_, changes)), _) => changes.fields.iter().for_each(|(key, value)| {
                let key = self.run.graph.literal(key.clone(), call.site);
                self.store(row, key, *value, call.site);
            }),
            (None, Some(&value)) if self.run.graph.text(changes).is_some() => {
                self.store(row, changes, value, call.site)
            }
            _ => call.all().into_iter().for_each(|given| {
                let given = self.doubted(given, "it may be set on another field of the row", call.site);
                self.run.graph.add_to(row, given);
            }),
        }
    }

    fn fill_with_rows(&mut self, target: Id, rows: Id, site: Site<'a>) {
        match (self.run.graph[self.run.graph.core(target)].kind.clone(), self.as_object(target)) {
            (Kind::Pointer(slot), _) => {
                let list = self.allocate(Object::many(rows), site);
                let is_slice = self.as_object(self.read(slot)).is_some();
                self.write(slot, if is_slice { list } else { rows });
            }
            (_, Some((id, row))) => {
                let mut row = (*row).clone();
                for (key, value) in &mut row.fields {
                    *value = self.member(rows, key, site);
                }
                self.change(id, |old| *old = row);
            }
            _ => {}
        }
    }

    /// A member of a row, or one that gives a model.
    pub(super) fn column(&mut self, base: Id, name: &Name, site: Site<'a>) -> Option<Id> {
        let is_registry = self.run.graph[base].path.as_ref().is_some_and(|path| &*path.segment == "models");
        if is_registry && self.language == Language::JavaScript {
            return self.model(name, site);
        }
        // An instance that was made elsewhere need not have been read from its table, so only its key is known.
        let (rows, is_read) =
            match (self.run.graph[self.run.graph.core(base)].kind.clone(), self.run.graph[base].declared) {
                (Kind::Parameter, Some(Declared::Class(class)))
                    if &**name == "id" && !self.language.is_typed() =>
                {
                    (self.rows_of_class(class)?, false)
                }
                _ if self.rows.is_empty() => return None,
                _ => (self.rows_in(base, 0)?, true),
            };
        if matches!(&**name, "objects" | "dataValues" | "rows") {
            return Some(self.rows_node(rows, site));
        }
        let table = rows.table?;
        let value = match table.columns.get(name) {
            Some(Column::Scalar) => self.run.graph.derived(Vec::new(), Change::Scalar, site),
            Some(Column::Link(model)) => {
                let linked = match rows.class {
                    Some(class) => {
                        self.dotted(self.classes[class].unit, model).and_then(|class| self.rows_in(class, 0))
                    }
                    None => {
                        self.program.prisma_table(model).map(|table| Rows { table: Some(table), class: None })
                    }
                };
                return Some(self.rows_node(linked.unwrap_or_default(), site));
            }
            Some(Column::Text) if !is_read => return None,
            Some(Column::Text) if self.plan.scope.distrusts(Untrusted::Stored) => {
                let condition =
                    format!("an attacker can write to `{name}` of `{}`, as --untrusted says", table.name);
                self.run.graph.add(Kind::source(name, false, condition), Some(site))
            }
            Some(_) => {
                let value = self.run.graph.unknown(format!("the column `{name}`"), Vec::new(), site);
                self.run
                    .graph
                    .holders
                    .insert(value, Holder::Column { table: table.clone(), name: name.clone() });
                value
            }
            None => return self.bound_method(base, rows.class?, name, site),
        };
        // `set` leaves the key of a stored row as it is.
        let added =
            self.run.graph.additions.get(&self.run.graph[base].identity).filter(|_| &**name != "id").cloned();
        let value = self.run.graph.choice([value].into_iter().chain(added.into_iter().flatten()).collect());
        Some(
            rows.class
                .filter(|_| self.language.is_typed())
                .map_or(value, |class| self.as_field(value, class, name, site)),
        )
    }

    /// What Sequelize has under this name.
    fn model(&mut self, name: &str, site: Site<'a>) -> Option<Id> {
        let found = self.program.site(&self.program.model_named(name)?)?;
        match found.unit.index.classes.iter().find(|class| class.span == found.span) {
            Some(class) => self.class_value(found.unit, class).map(|class| self.classes[class].value),
            None => Some(
                self.rows_node(Rows { table: Some(self.program.defined_table(found)?), class: None }, site),
            ),
        }
    }

    /// What a call writes to a column, if it is about that table. `callee` is the model, a row, or the ORM.
    pub(super) fn written_to(
        &mut self,
        table: &Arc<Table>,
        column: &Name,
        callee: Id,
        call: &Call<'a>,
    ) -> Option<Id> {
        let method = Path::below(self.run.graph[callee].path.clone(), &"create".into());
        let own = self.table_of(callee).or_else(|| self.rows_for(&method, Some(callee), call)?.table);
        if let Kind::Pending(file, _) = &self.run.graph[self.run.graph.core(callee)].kind {
            return Some(self.run.graph.add(Kind::Pending(file.clone(), Vec::new()), Some(call.site)));
        }
        let mut rows = Vec::from_iter(call.at(0).into_iter().chain(call.keyword("defaults")));
        if own.as_ref() != Some(table) {
            rows.retain(|&row| self.table_of(row).as_ref() == Some(table));
            rows.first()?;
        }
        let mut values = Vec::from_iter(call.keyword(column));
        for mut row in rows {
            match self.as_object(row) {
                Some((_, list)) if list.form == Form::List => row = self.run.graph.choice(list.values()),
                Some((_, options)) if table.file.ends_with(".prisma") => {
                    let parts =
                        ["data", "create", "update"].map(|key| options.field(&Literal::Text(key.into())));
                    row = self.run.graph.choice(parts.into_iter().flatten().chain([row]).collect());
                }
                Some(_) => {}
                None => {}
            }
            values.push(self.member(row, &Literal::Text(column.clone()), call.site));
        }
        Some(self.run.graph.choice(values)).filter(|&value| value != UNSET)
    }
}
