//! Reads the claims again from the inputs that the bundle keeps.

use std::cell::LazyCell;

use evlock_core::{Docket, Error, Materials, Result};
use evlock_findings::Format;
use evlock_store::bundle::{CLAIM, PLAN};

use super::{Contents, Notes};
use crate::{
    bundle::Link,
    judging::{CheckDocket, Files},
    kind::open_docket,
    side_inputs::Advice,
};

/// Nothing, if something that every claim rests on is not at hand.
pub(super) fn read(
    contents: &Contents,
    files: &Files,
    materials: &dyn Materials,
    notes: &mut Notes,
) -> Result<Option<Box<dyn Docket>>> {
    match open_docket(&contents.record.plan, materials) {
        Ok(None) => read_findings(contents, files, notes),
        Err(Error::NotAtHand(_)) => Ok(None),
        Err(error @ (Error::NotRecorded(_) | Error::Input(_))) => {
            disagree(contents, notes, PLAN, &format!("cannot be followed again: {error}"));
            Ok(None)
        }
        opened => opened,
    }
}

/// Another version may well read an input otherwise. What that means for its claims shows when they are judged.
fn disagree(contents: &Contents, notes: &mut Notes, file: &str, why: &str) {
    if contents.same_version {
        notes.fail(Link::Support, file, why);
    }
}

/// Reads the inputs of `check` again, with the models and reviews that it used.
fn read_findings(contents: &Contents, files: &Files, notes: &mut Notes) -> Result<Option<Box<dyn Docket>>> {
    let (dependants, mut understood) = (LazyCell::new(|| contents.dependants()), CheckDocket::default());
    for input in &contents.record.inputs {
        let Some(original) = &input.original else { continue };
        let Some(file) = files.get(original) else {
            // Its claims still took their ids, which later claims had to avoid.
            for id in dependants.get(original.as_str()).into_iter().flatten() {
                understood.ids.reserve(id);
            }
            continue;
        };
        let mut again = input.clone();
        let empty_as = input.format.as_deref().and_then(Format::silent_when_clean);
        understood.add(&mut again, evlock_findings::read(&input.source, original, &file.bytes()?, empty_as));
        if again != *input {
            disagree(contents, notes, CLAIM, &format!("does not say what comes of reading {original}"));
        }
    }
    let (plan, mut advice) = (&contents.record.plan, Advice::default());
    for side_input in plan.side_inputs.iter().filter(|side_input| side_input.error.is_none()) {
        let Some(file) = files.get(&side_input.original) else { return Ok(None) };
        if let Err(cause) = advice.take_in(side_input.part, &side_input.source, &file.bytes()?) {
            disagree(contents, notes, &side_input.original, &format!("cannot be read again: {cause}"));
            return Ok(None);
        }
    }
    let unmatched = advice.attach(&mut understood.findings);
    understood.warnings.extend(unmatched);
    (understood.check_sets, understood.ids) = (advice.check_sets(&plan.scope()), Default::default());
    Ok(Some(Box::new(understood)))
}
