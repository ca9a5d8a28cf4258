//! Static fields, and the first values of fields.

use super::{
    Machine,
    value::{Change, ClassId, Declared, Id, Kind, Slot, UNSET},
};
use crate::{
    ir::{ClassKind, Field, FunctionKind, Name},
    language::Language,
    project::Site,
};

impl<'a> Machine<'a, '_> {
    pub(super) fn static_member(&mut self, class: ClassId, name: &Name, site: Site<'a>) -> Option<Id> {
        if let Some(value) = self.static_field(class, name, site) {
            return Some(value);
        }
        if self.language == Language::Java && &**name == "this" {
            return Some(self.instance_of(class, site));
        }
        if let Some(inner) = self.nested_class(class, name) {
            return Some(self.classes[inner].value);
        }
        let mut method = self.methods(class, name).into_iter().next()?;
        method.this = (method.function.kind == FunctionKind::Static).then_some(self.classes[class].value);
        Some(self.run.graph.add(Kind::Function(method.into()), Some(site)))
    }

    pub(super) fn static_field(&mut self, class: ClassId, name: &Name, site: Site<'a>) -> Option<Id> {
        let declaration = self.field_declaration(class, name).filter(|(_, field)| field.is_static);
        let owner = declaration.map_or(class, |(owner, _)| owner);
        let slot = match (self.classes[owner].statics.get(name), declaration) {
            (Some(&slot), _) => slot,
            (None, Some((_, field))) => self.initialise_static(owner, field),
            (None, None) => return None,
        };
        let value = Some(self.read(slot)).filter(|&value| value != UNSET);
        let value = value.unwrap_or_else(|| {
            self.run.graph.unknown(format!("`{name}`, which is set elsewhere"), Vec::new(), site)
        });
        let is_constant = declaration.is_some_and(|(_, field)| field.is_final && field.value.is_some())
            || self.classes[owner].class.kind == ClassKind::Enum;
        Some(if is_constant && !self.run.graph[value].structural {
            value
        } else {
            self.shared(value, name, self.classes[owner].unit)
        })
    }

    fn initialise_static(&mut self, class: ClassId, field: &'a Field) -> Slot {
        let slot = self.lasting_slot();
        self.classes[class].statics.insert(field.name.clone(), slot);
        self.settle(|machine| {
            let value = machine.initial_value(class, field, None);
            machine.write(slot, value);
        });
        slot
    }

    pub(super) fn initial_value(&mut self, class: ClassId, field: &'a Field, this: Option<Id>) -> Id {
        self.within(self.classes[class].scope, |machine| {
            let site = machine.site(field.span);
            machine.frame.scope = machine.open_scope(Some(machine.frame.scope), true);
            (machine.scopes[machine.frame.scope].this, machine.scopes[machine.frame.scope].class) =
                (this, Some(class));
            let value = match &field.value {
                // An injected field's initialiser is only its default.
                Some(value)
                    if !field
                        .annotations
                        .iter()
                        .any(|mark| matches!(&**mark, "Value" | "Autowired" | "Inject")) =>
                {
                    machine.eval(value)
                }
                _ if field.value.is_some()
                    || field.is_static
                        && (machine.language == Language::Python
                            || field.annotations.iter().any(|mark| mark.starts_with(char::is_uppercase))) =>
                {
                    machine.run.graph.unknown(
                        format!("`{}`, which is set elsewhere", field.name),
                        Vec::new(),
                        site,
                    )
                }
                _ => machine.run.graph.add(Kind::Trusted, Some(site)),
            };
            field
                .declared
                .as_ref()
                .map_or(value, |declared| machine.typed(value, Declared::Type(declared, site.unit), site))
        })
    }

    pub(super) fn store_static(&mut self, class: ClassId, name: &Name, value: Id) {
        let site = self.site(self.classes[class].class.span);
        self.static_field(class, name, site);
        let owner = self.field_declaration(class, name).map_or(class, |(owner, _)| owner);
        let slot = self.classes[owner].statics.get(name).copied().unwrap_or_else(|| self.lasting_slot());
        self.classes[owner].statics.insert(name.clone(), slot);
        self.release(value, super::Fate::Unknown, site);
        self.outlive(value);
        self.write(slot, value);
    }

    /// Gives a part of a value the type of the field that it is, and the doubt of that field's constraints.
    pub(super) fn as_field(&mut self, mut part: Id, class: ClassId, name: &str, site: Site<'a>) -> Id {
        let Some((owner, field)) = self.field_declaration(class, name) else { return part };
        if let Some(schema) = self.schema_of_field(part, owner, field) {
            part = self.validated(&schema, part, site);
        } else if field.annotations.iter().any(|mark| self.rules.lists(|library| &library.constraints, mark))
        {
            part = self.run.graph.derived(
                vec![part],
                Change::Doubted("its field has a validation constraint"),
                site,
            );
        }
        // A framework fills an object through its setters and its constructor, which are not run.
        let (class, unit) = (self.classes[owner].class, self.classes[owner].unit);
        let branches = |method: &std::sync::Arc<crate::ir::Function>| {
            let fills = method.kind == FunctionKind::Constructor
                || method
                    .name
                    .as_ref()
                    .is_some_and(|name| name.to_lowercase() == format!("set{}", field.name.to_lowercase()));
            fills
                && ["if (", "if(", "?", "throw "]
                    .iter()
                    .any(|sign| unit.source.at(method.span).contains(sign))
        };
        if self.language == Language::Java
            && (class.methods.iter().any(branches)
                || class.kind == ClassKind::Record && unit.source.at(class.span).contains("throw "))
        {
            part = self.doubted(part, "its class may check it when it is set", site);
        }
        let Some(declared) =
            field.declared.as_ref().map(|declared| Declared::Type(declared, self.classes[owner].unit))
        else {
            return part;
        };
        let is_enum = self.language == Language::Java
            && self.class_declared(declared).is_some_and(|of| self.classes[of].class.kind == ClassKind::Enum);
        if is_enum {
            let constant = self.run.graph.derived(vec![part], Change::Scalar, site);
            self.run.graph.edit(constant).declared = Some(declared);
            constant
        } else {
            self.typed(part, declared, site)
        }
    }
}
