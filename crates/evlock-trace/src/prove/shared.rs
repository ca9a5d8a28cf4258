//! Whether state that outlives a request can be taken to be what the trace saw.

use crate::{
    ir::{EXPORTS, Unit},
    language::{Language, is_test},
    machine::value::Kept,
    project::{MOST_MENTIONS, Program},
};

/// Whether any code may give `kept` another value, or another content, than the trace saw.
pub(super) fn may_change(program: &Program<'_>, kept: &Kept<'_>) -> bool {
    let (writes, name) = (&kept.unit.index.writes, &kept.name);
    let is_handed_on = |unit: &Unit| kept.is_object && unit.index.writes.handed_on.contains(name);
    if name.starts_with('<') {
        return &**name == "<exports>" && may_set_any_member(program, kept.unit);
    }
    if kept.unit.language == Language::Python && may_set_any_member(program, kept.unit) {
        return true;
    }
    if writes.rebound.contains(name) || writes.altered.get(name) == Some(&true) || is_handed_on(kept.unit) {
        return true;
    }
    if kept.is_local && !kept.is_object {
        return false;
    }
    let mut paths = program.mentions(kept.unit.language, &[name], None);
    // Another file can rebind a Python module's variable only through the module's name.
    if paths.len() > MOST_MENTIONS && kept.unit.language == Language::Python && !kept.is_object {
        paths = program.mentions(Language::Python, &[name, module_name(kept.unit)], None);
    }
    let changes = |unit: &Unit| {
        let same_package = unit.language == Language::Go && unit.folder() == kept.unit.folder();
        let mut aliases = unit.index.aliases.iter().filter(|(imported, _)| imported == name);
        unit.index.writes.altered.contains_key(name)
            || aliases.any(|(_, local)| {
                unit.index.writes.altered.contains_key(local)
                    || kept.is_object && unit.index.writes.handed_on.contains(local)
            })
            || is_handed_on(unit)
            || (same_package || unit.language == Language::Java) && unit.index.writes.rebound.contains(name)
    };
    any_may(program, &paths, Some(kept.unit), changes)
}

/// Whether any of these files but `except` and the tests may do it. Too many files may, and so may one that cannot be read.
fn any_may(
    program: &Program<'_>,
    paths: &[String],
    except: Option<&Unit>,
    does: impl Fn(&Unit) -> bool,
) -> bool {
    let counts = |path: &&String| except.is_none_or(|unit| unit.path != **path) && !is_test(path);
    paths.len() > MOST_MENTIONS
        || paths.iter().filter(counts).any(|path| program.unit(path).map_or(true, &does))
}

fn module_name(module: &Unit) -> &str {
    match module.stem() {
        "index" | "__init__" => module.folder().rsplit('/').next().unwrap_or_default(),
        stem => stem,
    }
}

/// Whether code writes to `module` itself under a computed key, which names none of its members.
fn may_set_any_member(program: &Program<'_>, module: &Unit) -> bool {
    let is_exported = |name: &str| {
        let mut exports = module
            .source
            .text
            .lines()
            .filter(|line| line.contains("exports =") || line.contains("export default"));
        name == EXPORTS || exports.any(|line| line.split([' ', ';']).any(|word| word == name))
    };
    if module.index.writes.keyed.iter().any(|name| is_exported(name)) {
        return true;
    }
    let name = module_name(module);
    let writes_to_it = |unit: &Unit| {
        let aliases = unit.index.aliases.iter().filter(|(imported, _)| **imported == *name);
        aliases.map(|(_, local)| &**local).chain([name]).any(|local| unit.index.writes.keyed.contains(local))
    };
    // The index knows words, and a file's name may have several.
    let mut words: Vec<_> = name.split(['-', '.']).filter(|word| !word.is_empty()).collect();
    words.extend((module.language == Language::Python).then_some("setattr"));
    any_may(program, &program.mentions(module.language, &words, None), None, writes_to_it)
}
