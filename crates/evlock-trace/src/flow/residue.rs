//! Harm that a sink can still do when all that reaches it is constant or sanitised.

use super::walk::Walked;
use crate::machine::{
    Hit, Run,
    value::{Change, Kind},
};

/// Calls that act on a whole folder, for which the one name `..` is enough.
const FOLDER_CALLS: [&str; 10] = [
    "rm",
    "rmSync",
    "rmdir",
    "rmdirSync",
    "rmtree",
    "RemoveAll",
    "readdir",
    "readdirSync",
    "listdir",
    "ReadDir",
];
const LAST_SEGMENTS: [&str; 4] = ["basename", "Base", "getName", "getFileName"];
const ENVIRONMENT_WRITES: [&str; 5] = ["environ[", "environ.update", "putenv", "Setenv", "process.env"];

/// Why a walk that found only safe values does not make `hit` safe.
pub(super) fn residue(run: &Run<'_>, hit: &Hit<'_>, walked: &Walked<'_>) -> Option<&'static str> {
    let has_text = |wanted: fn(&str) -> bool| {
        walked.safe.iter().filter_map(|safety| run.graph.text(safety.node)).any(|text| wanted(&text))
    };
    let keeps_last_segment = || {
        walked.safe.iter().any(|safety| {
            matches!(&run.graph[safety.node].kind, Kind::Derived(_, Change::Sanitised(_, name)) if LAST_SEGMENTS.contains(&&**name))
        })
    };
    let file = &hit.site.unit.source.text;
    Some(match hit.class {
        "path" if FOLDER_CALLS.contains(&&*hit.name) && keeps_last_segment() => {
            "the last segment of a path can be `..`"
        }
        "command"
            if has_text(|text| text.contains('$'))
                && ENVIRONMENT_WRITES.iter().any(|write| file.contains(write)) =>
        {
            "the command reads a variable, which the program may set"
        }
        "sql" if hit.has_others && has_text(|text| text.contains("'%s'")) => {
            "a placeholder is in quotes, which undo those that the driver adds"
        }
        "redirect" if has_text(|text| text == "back") => "`back` stands for the request's Referer",
        "ssrf" if hit.has_others && has_text(|text| text.starts_with('{') || text.contains("//{")) => {
            "the host of the URL is a placeholder"
        }
        "deserialisation"
            if matches!(&*hit.name, "load" | "read_pickle") && !hit.site.text().contains("yaml") =>
        {
            "it names a file, whose content is not known"
        }
        _ => return None,
    })
}
