//! Semgrep's JSON, which AI reviewers also write, with fields missing.

use evlock_core::{
    CodeLocation, ColumnUnit, Columns, Finding, LineRange, data,
    data::items,
    text::{counted, shortened},
};
use serde_json::Value;

use super::{
    Format, Items, RawObject, ReadError, range_in, raw_list, unreadable,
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
    let findings = raw_list(top["results"], "results")?.into_iter().enumerate().map(|(index, raw)| {
        let at = format!("results[{index}]");
        let finding = match data::json(raw.get()) {
            Ok(result) if result.is_object() => finding(&result),
            Ok(_) => unreadable(&at, "it is not an object"),
            Err(error) => unreadable(&at, error),
        };
        (finding, range_in(whole, raw))
    });
    let errors: Value =
        top.get("errors").and_then(|errors| serde_json::from_str(errors.get()).ok()).unwrap_or_default();
    let warning = items(&errors).first().map(|first| {
        let message = text(&first["message"]).unwrap_or_else(|| first.to_string());
        let count = counted(items(&errors).len(), "error");
        format!("the scan was partial: it reports {count}; the first: {}", shortened(&message, 200))
    });
    Ok(Items {
        format: Format::Semgrep,
        findings: findings.collect(),
        warnings: warning.into_iter().collect(),
    })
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
