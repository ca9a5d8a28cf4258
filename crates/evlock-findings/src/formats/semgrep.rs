//! Semgrep's JSON, which AI reviewers also write, with fields missing.

use evlock_core::{
    CodeLocation, ColumnUnit, Columns, Finding, LineRange,
    data::items,
    text::{counted, shortened},
};
use serde_json::Value;

use super::{
    items::{Format, Items, ReadError, unreadable},
    listed::own_failure,
    raw::{RawObject, item, parsed, range_in, raw_list},
    values::{cwe_numbers, number, snippet, text},
};

pub(super) fn recognises(top: &RawObject<'_>) -> bool {
    let Some(Ok(results)) = top.get("results").map(|results| raw_list(results, "results")) else {
        return false;
    };
    results.is_empty()
        || results
            .iter()
            .filter_map(|result| serde_json::from_str::<RawObject<'_>>(result.get()).ok())
            .any(|result| ["check_id", "start", "extra"].iter().any(|&key| result.contains_key(key)))
}

pub(super) fn read(whole: &str, top: &RawObject<'_>) -> Result<Items, ReadError> {
    let mut read = Items::new(Format::Semgrep);
    for (index, raw) in raw_list(top["results"], "results")?.into_iter().enumerate() {
        let at = || format!("results[{index}]");
        let finding = match item(raw.get()) {
            Ok(result) if result.is_object() => finding(&result),
            Ok(_) => unreadable(&at(), "it is not an object"),
            Err(error) => unreadable(&at(), error),
        };
        read.push(finding, range_in(whole, raw))?;
    }
    let is_nameless = |finding: &Finding| finding.locations.is_empty() && finding.rule.is_none();
    if !read.findings.is_empty() && read.findings.iter().all(is_nameless) {
        return Err(ReadError::Refused(
            "its `results` are of an unknown shape: none has a `check_id` or a `path`".into(),
        ));
    }
    let errors = parsed(top, "errors")?;
    let message = |error: &Value| {
        shortened(&text(&error["message"]).unwrap_or_else(|| error.to_string()), 200).into_owned()
    };
    // A file that could not be parsed costs the scan that file. An error about no file costs it everything.
    let is_fatal = |error: &&Value| {
        let is_mild =
            text(&error["level"]).is_some_and(|level| ["warn", "warning", "info"].contains(&level.as_str()));
        !is_mild && error["path"].is_null()
    };
    if top["results"].get() == "null" {
        read.fail("its `results` is null");
    }
    if let Some(fatal) = items(&errors).iter().find(is_fatal) {
        read.fail(format!("it reports a fatal error: {}", message(fatal)));
    } else if let Some(first) = items(&errors).first() {
        let count = counted(items(&errors).len(), "error");
        read.warnings
            .push(format!("the scan was partial: it reports {count}; the first: {}", message(first)));
    }
    let others = RawObject::from_iter(
        top.iter().filter(|(key, _)| *key != "errors").map(|(key, &raw)| (key.clone(), raw)),
    );
    own_failure(&others)?.into_iter().for_each(|why| read.fail(why));
    Ok(read)
}

fn finding(result: &Value) -> Finding {
    let (start, end, extra) = (&result["start"], &result["end"], &result["extra"]);
    // Only Semgrep itself gives offsets, and its columns count bytes.
    let unit = start.get("offset").map(|_| ColumnUnit::Bytes);
    let location = text(&result["path"]).map(|path| CodeLocation {
        path,
        lines: LineRange::reported(
            number(&start["line"]).or(number(start)).or(number(&result["line"])),
            number(&end["line"]),
        ),
        columns: number(&start["col"]).map(|start| Columns { start, end: number(&end["col"]), unit }),
        snippet: snippet(&extra["lines"]),
        ..CodeLocation::default()
    });
    Finding {
        statement: text(&extra["message"]).or(text(&result["message"])).unwrap_or_default(),
        rule: text(&result["check_id"]),
        cwe: cwe_numbers(&extra["metadata"]["cwe"], true),
        severity: text(&extra["severity"]).or(text(&result["severity"])),
        locations: location.into_iter().collect(),
        ..Finding::default()
    }
}
