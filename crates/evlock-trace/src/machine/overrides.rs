//! The methods that a call may reach when only the declared class of its receiver is known.

use super::{
    Machine,
    value::{ClassId, Closure, Declared},
};
use crate::{
    ir::{ClassKind, Unit},
    language::{Language, is_test},
    project::MOST_MENTIONS,
};

const MOST_DESCENDANTS: usize = 32;

impl<'a> Machine<'a, '_> {
    /// The project's overrides of `method` below `class`, or nothing if there could be too many.
    pub(super) fn overriders(&mut self, class: ClassId, method: &str) -> Option<Vec<Closure<'a>>> {
        if self.language == Language::Go {
            return self.go_implementations(class, method);
        }
        let (mut family, mut found) = (vec![class], Vec::new());
        for index in 0..MOST_DESCENDANTS {
            let Some(&base) = family.get(index) else { return Some(found) };
            let base = self.classes[base].class;
            let keyword = match (self.language, base.kind) {
                (Language::Java, ClassKind::Interface) => "implements",
                (Language::Python, _) => "class",
                _ => "extends",
            };
            // A class without the method matters too, since one below it may have it.
            let mut units = self
                .units_with(&[&base.name, keyword])
                .or_else(|| self.units_with(&[&base.name, method, keyword]))?;
            if keyword == "implements" {
                // The classes of an interface that extends this one need not name this one.
                units.extend(self.units_with(&[&base.name, "interface", "extends"])?);
            }
            // An anonymous class has neither keyword.
            if self.language == Language::Java {
                units.extend(self.units_with(&[&base.name, method, "new", "Override"]).unwrap_or_default());
            }
            units.sort_by_key(|unit| &unit.path);
            units.dedup_by(|a, b| a.path == b.path);
            for unit in units {
                for derived in
                    unit.index.classes.iter().filter(|derived| {
                        derived.bases.iter().any(|each| each.last_name() == Some(&base.name))
                    })
                {
                    let Some(id) = self.class_value(unit, derived).filter(|id| !family.contains(id)) else {
                        continue;
                    };
                    found.extend(self.own_methods(id, |own| own.name.as_deref() == Some(method)));
                    family.extend((!derived.name.is_empty()).then_some(id));
                }
            }
        }
        None
    }

    /// Any Go type with the method may implement an interface.
    fn go_implementations(&mut self, class: ClassId, method: &str) -> Option<Vec<Closure<'a>>> {
        let mut found = Vec::new();
        if self.classes[class].class.kind != ClassKind::Interface {
            return Some(found);
        }
        for unit in self.units_with(&[method])? {
            let named = unit.index.functions.iter().filter(|outline| outline.name.as_deref() == Some(method));
            for receiver in named.filter_map(|outline| outline.function.receiver_type.as_ref()) {
                let class = self.class_declared(Declared::Type(receiver, unit));
                found.extend(class.map(|class| self.methods(class, method)).unwrap_or_default());
            }
        }
        Some(found)
    }

    /// The program's files that have all these words, unless there are too many.
    fn units_with(&self, words: &[&str]) -> Option<Vec<&'a Unit>> {
        let paths = self.program.mentions(self.language, words, None);
        let units =
            paths.iter().filter(|path| !is_test(path)).filter_map(|path| self.program.unit(path).ok());
        (paths.len() <= MOST_MENTIONS).then(|| units.collect())
    }
}
