//! A scheduled task's XML: what it runs, and whether it starts by itself.

use evlock_core::text::xml_unescaped;

use crate::{Field, Record};

/// The content of the first element of this name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let mut rests = xml.split_inclusive('<').scan(0, |end, piece| {
        *end += piece.len();
        Some(&xml[*end..])
    });
    let opened =
        rests.find_map(|rest| rest.strip_prefix(name).filter(|rest| rest.starts_with(['>', ' '])))?;
    Some(opened.split_once('>')?.1.split_once(&format!("</{name}>"))?.0)
}

fn is_disabled(part: &str) -> bool {
    element(part, "Enabled").is_some_and(|word| matches!(word.trim(), "false" | "0"))
}

fn has_live_trigger(triggers: &str) -> bool {
    let closed = triggers.split_inclusive("Trigger>").filter(|part| part.contains("</"));
    triggers.contains("Trigger/>")
        || triggers.contains("Trigger />")
        || closed.filter(|part| part.ends_with("Trigger>")).any(|part| !is_disabled(part))
}

pub(super) fn describe(record: &mut Record, task: &str) {
    let task = if task.contains('<') { task.into() } else { xml_unescaped(task) };
    let actions = element(&task, "Actions").unwrap_or_default();
    for further in actions.split_inclusive("</Exec>").skip(1) {
        for name in ["Command", "Arguments"] {
            record.set(Field::Mention, element(further, name).map(xml_unescaped).as_deref());
        }
    }
    let action = element(actions, "Exec").unwrap_or_default();
    if let Some(program) = element(action, "Command") {
        let arguments = element(action, "Arguments").unwrap_or_default();
        record.set(Field::Path, &*xml_unescaped(program));
        record.set(Field::CommandLine, &*xml_unescaped(&format!("{program} {arguments}")));
    }
    let outcome = match () {
        () if task.trim().is_empty() => Some("unknown"),
        () if element(&task, "Settings").is_some_and(is_disabled) => Some("disabled"),
        () => (!element(&task, "Triggers").is_some_and(has_live_trigger)).then_some("on_demand"),
    };
    record.set(Field::Outcome, outcome);
}
