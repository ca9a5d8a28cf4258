//! VirusTotal's file reports, in versions 2 and 3 of its API.

use crate::{Field, Kind, Record, flat::Flat, output::Output, table::verdict_of, time::Clock};

/// Version 3 comes with its `data` wrapper, without it, or as the attributes alone.
const PREFIXES: [&str; 3] = ["data.attributes.", "attributes.", ""];

fn is_not_found(flat: &Flat) -> bool {
    flat.get("error.code") == Some("NotFoundError")
}

pub(crate) fn is_report(flat: &Flat) -> bool {
    flat.has("response_code") && (flat.has("resource") || flat.has("scan_id"))
        || is_not_found(flat)
        || flat.0.iter().any(|entry| {
            entry
                .name
                .strip_suffix("last_analysis_stats.malicious")
                .is_some_and(|prefix| PREFIXES.contains(&prefix))
        })
}

pub(crate) fn record(flat: &Flat, out: &mut Output) -> Record {
    let get = |name: &str| PREFIXES.iter().find_map(|prefix| flat.get(&format!("{prefix}{name}")));
    let count =
        |name: &str| get(&format!("last_analysis_stats.{name}")).and_then(|count| count.parse::<u64>().ok());

    // The id of a link's report looks like a hash, and is of no file.
    if flat.first(&["data.type", "type"]).is_some_and(|kind| kind != "file") || get("url").is_some() {
        return flat.summarised(Kind::Other);
    }
    let mut record = Record::new(Kind::Reputation);
    for hash in
        ["sha256", "sha1", "md5"].map(get).into_iter().chain([flat.first(&["data.id", "id", "resource"])])
    {
        record.set_hashes(hash);
    }
    record.set(Field::Name, get("meaningful_name").map(crate::fields::file_name));
    record.time = out.time(Clock::utc(), get("last_analysis_date").or(get("scan_date")), "analysed");
    let engines = ["malicious", "suspicious", "undetected", "harmless"].into_iter().filter_map(count);
    let total = flat.number("total").unwrap_or_else(|| engines.fold(0, u64::saturating_add));
    if is_not_found(flat) || flat.get("response_code") == Some("0") {
        record.set_hashes(flat.get("error.message").and_then(|message| message.split('"').nth(1)));
        record.set(Field::Outcome, "not_found");
    } else if let Some(detections) =
        count("malicious").or(flat.number("positives")).filter(|found| total > 0 || *found > 0)
    {
        let is_doubted = detections == 0 && count("suspicious") > Some(0);
        record.set(Field::Outcome, if is_doubted { "suspicious" } else { verdict_of(detections) });
        record.set(Field::Detail, &*format!("{detections} of {total} engines"));
    } else {
        out.note("a report holds no finished analysis, so it has no outcome");
    }
    record
}
