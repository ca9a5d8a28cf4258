//! An advisory in JSON, as GitHub's API or OSV gives it. Its description is Markdown.

use evlock_core::{
    Cause,
    data::{self, items},
};
use serde_json::Value;

pub(super) struct Advisory {
    pub summary: Option<String>,
    /// Its facts, each on a line with a label, and then its description.
    pub text: String,
    /// As `--package` takes it, without a version.
    pub package: Option<String>,
}

fn texts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    values.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

/// OSV's events, in the words of GitHub's ranges.
fn range(affected: &Value) -> String {
    let ranges = items(&affected["ranges"]).iter().filter(|range| range["type"] != "GIT");
    let events = ranges.flat_map(|range| items(&range["events"]));
    let bounds = events.filter_map(|event| {
        [("introduced", ">="), ("fixed", "<"), ("last_affected", "<=")].into_iter().find_map(|(key, sign)| {
            Some(format!("{sign} {}", event[key].as_str().filter(|&version| version != "0")?))
        })
    });
    Vec::from_iter(bounds).join(", ")
}

pub(super) fn read(text: &str) -> Result<Advisory, Cause> {
    let whole = data::json(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let advisory = match whole.as_array().map(Vec::as_slice) {
        None => &whole,
        Some([only]) => only,
        Some(all) => {
            return Err(format!(
                "it is a list of {} entries; give each advisory a file of its own",
                all.len()
            )
            .into());
        }
    };
    let (description, affected) = match advisory {
        _ if advisory["ghsa_id"].is_string() => (&advisory["description"], &advisory["vulnerabilities"][0]),
        _ if advisory["id"].is_string()
            && (advisory["details"].is_string() || advisory["affected"].is_array()) =>
        {
            (&advisory["details"], &advisory["affected"][0])
        }
        _ => {
            return Err(
                "it is JSON, and no advisory: GitHub's has `ghsa_id`, and OSV's has `id` and `details`"
                    .into(),
            );
        }
    };
    let classes = [
        &advisory["cwe_ids"][0],
        &advisory["cwes"][0]["cwe_id"],
        &advisory["database_specific"]["cwe_ids"][0],
    ];
    let facts = [
        ("CWE", texts(classes).first().copied().unwrap_or_default().to_owned()),
        (
            "Versions",
            affected["vulnerable_version_range"].as_str().map_or_else(|| range(affected), Into::into),
        ),
        ("Function", texts(items(&affected["vulnerable_functions"])).join(", ")),
    ];
    let summary = advisory["summary"].as_str().map(str::to_owned);
    let mut text = summary.as_ref().map(|summary| format!("# {summary}\n\n")).unwrap_or_default();
    text.extend(
        facts.iter().filter(|fact| !fact.1.is_empty()).map(|(label, value)| format!("{label}: {value}\n\n")),
    );
    let registry = match affected["package"]["ecosystem"].as_str() {
        Some("npm") => Some("npm"),
        Some("pip" | "PyPI") => Some("pypi"),
        Some("rust" | "crates.io") => Some("crates"),
        _ => None,
    };
    let package = registry
        .zip(affected["package"]["name"].as_str())
        .map(|(registry, name)| format!("{registry}:{name}"));
    Ok(Advisory { summary, text: text + description.as_str().unwrap_or_default(), package })
}
