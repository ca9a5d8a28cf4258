//! Whether state that outlives a request can be taken to be what the trace saw.

use crate::{
    ir::Unit,
    language::{Language, is_test},
    machine::value::Kept,
    program::{MOST_MENTIONS, Program},
};

/// Whether any code may give `kept` another value, or another content, than the trace saw.
pub(super) fn may_change(program: &Program<'_>, kept: &Kept<'_>) -> bool {
    let (writes, name) = (&kept.unit.index.writes, &kept.name);
    let is_handed_on = |unit: &Unit| kept.is_object && unit.index.writes.handed_on.contains(name);
    if name.starts_with('<') {
        return false;
    }
    if writes.rebound.contains(name) || writes.altered.get(name) == Some(&true) || is_handed_on(kept.unit) {
        return true;
    }
    let paths = program.mentions(kept.unit.language, &[name], None);
    let changes = |unit: &Unit| {
        let same_package = unit.language == Language::Go && unit.folder() == kept.unit.folder();
        unit.index.writes.altered.contains_key(name)
            || is_handed_on(unit)
            || (same_package || unit.language == Language::Java) && unit.index.writes.rebound.contains(name)
    };
    paths.len() > MOST_MENTIONS
        || paths
            .iter()
            .filter(|path| **path != kept.unit.path && !is_test(path))
            .any(|path| program.unit(path).map_or(true, changes))
}
