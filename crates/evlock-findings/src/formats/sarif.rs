//! SARIF 2.1.0 as real scanners write it, which is often against its schema.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use evlock_core::{
    CodeLocation, ColumnUnit, Columns, Excerpted, Finding, LineRange, Reported, text::shortened,
};
use serde_json::Value;

use super::{
    Format, Items, RawObject, ReadError, range_in, raw_list, unreadable,
    values::{cwe_numbers, items, number, snippet, text, without_repeats},
};

/// A base may name another base, and a hostile file may make that a circle.
const MOST_BASES: usize = 8;
/// Arguments could otherwise multiply a small message into a huge one.
const LONGEST_MESSAGE: usize = 16 << 10;

pub(super) fn read(whole: &str, top: &RawObject<'_>) -> Result<Items, ReadError> {
    if let Some(version) = text(&parsed(top, "version")).filter(|version| !version.starts_with("2.1")) {
        return Err(ReadError::Malformed(format!(
            "it is SARIF {}, and only 2.1.0 is read",
            shortened(&version, 40)
        )));
    }
    let mut read = Items { format: Format::Sarif, findings: Vec::new(), warnings: Vec::new() };
    if top["runs"].get() == "null" {
        read.warnings.push("the scan failed: `runs` is null, so the tool could not start".into());
    }
    for (run_index, raw) in raw_list(top["runs"], "runs")?.into_iter().enumerate() {
        let at = format!("runs[{run_index}]");
        let Ok(fields) = serde_json::from_str::<RawObject<'_>>(raw.get()) else {
            read.findings.push((unreadable(&at, "it is not an object"), range_in(whole, raw)));
            continue;
        };
        let tool = parsed(&fields, "tool");
        let run = Run::new(&tool, &fields);
        read.warnings.extend(scan_trouble(&fields).map(|trouble| format!("{at}: {trouble}")));
        let results =
            fields.get("results").map(|results| raw_list(results, &format!("{at}.results"))).transpose()?;
        let mut not_findings = 0;
        for (index, raw) in results.unwrap_or_default().into_iter().enumerate() {
            let finding = match serde_json::from_str::<Value>(raw.get()) {
                Ok(result) if matches!(result["kind"].as_str(), Some("pass" | "notApplicable")) => {
                    not_findings += 1;
                    continue;
                }
                Ok(result) if result.is_object() => run.finding(&result),
                Ok(_) => unreadable(&format!("{at}.results[{index}]"), "it is not an object"),
                Err(error) => unreadable(&format!("{at}.results[{index}]"), error),
            };
            read.findings.push((finding, range_in(whole, raw)));
        }
        if not_findings > 0 {
            read.warnings.push(format!(
                "{at}: {not_findings} of its results are of kind pass or notApplicable, and claim nothing"
            ));
        }
    }
    Ok(read)
}

fn parsed(object: &RawObject<'_>, key: &str) -> Value {
    object.get(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// Says so when a scan failed or was partial, since its silence then means nothing.
fn scan_trouble(run: &RawObject<'_>) -> Option<String> {
    let invocations = parsed(run, "invocations");
    let invocations = items(&invocations);
    let first_error = (invocations.iter())
        .flat_map(|invocation| {
            ["toolExecutionNotifications", "toolConfigurationNotifications"]
                .map(|key| items(&invocation[key]))
        })
        .flatten()
        .find(|notification| notification["level"] == "error")
        .map(|error| format!(": {}", shortened(&text(&error["message"]["text"]).unwrap_or_default(), 200)));
    if invocations.iter().any(|invocation| invocation["executionSuccessful"] == false) {
        Some(format!("the scan failed, so its results may be incomplete{}", first_error.unwrap_or_default()))
    } else if run.contains_key("externalPropertyFileReferences") {
        Some("the scan is partial here: it keeps some of its data in other files, which are not read".into())
    } else if run.get("results").is_none_or(|results| results.get() == "null") {
        Some("it has no `results`: the scan failed, or did not take place".into())
    } else {
        first_error.map(|error| format!("the scan was partial: it reports an error{error}"))
    }
}

struct Run<'a> {
    tool: &'a Value,
    rules: HashMap<&'a str, &'a Value>,
    /// One copy of each rule that a result names, by its address.
    shared: RefCell<HashMap<usize, Arc<Value>>>,
    artifacts: Value,
    bases: Value,
    column_unit: Option<ColumnUnit>,
}

impl<'a> Run<'a> {
    fn new(tool: &'a Value, fields: &RawObject<'_>) -> Self {
        // The driver comes last, so that its rule wins over an extension's of the same id.
        let components = items(&tool["extensions"]).iter().chain([&tool["driver"]]);
        let rules = components.flat_map(|component| items(&component["rules"]));
        Self {
            tool,
            rules: rules.filter_map(|rule| Some((rule["id"].as_str()?, rule))).collect(),
            shared: RefCell::default(),
            artifacts: parsed(fields, "artifacts"),
            bases: parsed(fields, "originalUriBaseIds"),
            column_unit: match parsed(fields, "columnKind").as_str() {
                Some("utf16CodeUnits") => Some(ColumnUnit::Utf16),
                Some("unicodeCodePoints") => Some(ColumnUnit::CodePoints),
                _ => None,
            },
        }
    }

    /// By id where there is one, since scanners get `ruleIndex` wrong.
    fn rule(&self, result: &Value, id: Option<&str>) -> &'a Value {
        let by_index = || {
            let component = match number(&result["rule"]["toolComponent"]["index"]) {
                Some(index) => &self.tool["extensions"][index as usize],
                None => &self.tool["driver"],
            };
            component["rules"]
                .get(number(&result["ruleIndex"]).or(number(&result["rule"]["index"]))? as usize)
        };
        let by_id = |id: &str| self.rules.get(id).or_else(|| self.rules.get(id.rsplit_once('/')?.0)).copied();
        id.map_or_else(by_index, by_id).unwrap_or(&Value::Null)
    }

    fn finding(&self, result: &Value) -> Finding {
        let id = text(&result["ruleId"]).or(text(&result["rule"]["id"]));
        let rule = self.rule(result, id.as_deref());
        let mut locations: Vec<_> = items(&result["locations"])
            .iter()
            .filter_map(|at| {
                let location = self.location(&at["physicalLocation"])?;
                // GitHub wants a line, so evlock's own export gives one where the finding had none.
                let has_no_line = at["properties"]["evlock"]["whole_file"] == true;
                Some(CodeLocation { lines: location.lines.filter(|_| !has_no_line), ..location })
            })
            .collect();
        if locations.is_empty() {
            locations.extend(
                self.path(&result["analysisTarget"])
                    .map(|path| CodeLocation { path, ..CodeLocation::default() }),
            );
        }
        let strings = |key| {
            result[key]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value): (&String, &Value)| Some((name.clone(), value.as_str()?.into())))
                .collect()
        };
        let shared = self
            .shared
            .borrow_mut()
            .entry(std::ptr::from_ref(rule).addr())
            .or_insert_with(|| Arc::new(rule.clone()))
            .clone();
        let reported = Reported {
            rule: shared,
            fingerprints: strings("fingerprints"),
            partial_fingerprints: strings("partialFingerprints"),
        };
        let finding = Finding {
            reported: Some(Box::new(reported)),
            statement: self
                .message(&result["message"], rule)
                .or(text(&rule["shortDescription"]["text"]))
                .unwrap_or_default(),
            tool: text(&self.tool["driver"]["name"]),
            rule: id.or(text(&rule["id"])),
            cwe: weaknesses(result, rule),
            severity: text(&result["level"])
                .or(text(&rule["defaultConfiguration"]["level"]))
                .or(Some("warning".into())),
            locations,
            ..Finding::default()
        };
        as_first_reported(finding, &result["properties"]["evlock"])
    }

    fn message(&self, message: &Value, rule: &Value) -> Option<String> {
        let by_id = || {
            let id = message["id"].as_str()?;
            text(&rule["messageStrings"][id]["text"])
                .or(text(&self.tool["driver"]["globalMessageStrings"][id]["text"]))
        };
        let template =
            text(&message["text"]).or(text(message)).or_else(by_id).or(text(&message["markdown"]))?;
        let arguments = items(&message["arguments"]);
        if arguments.is_empty() {
            return Some(template);
        }
        let (mut filled, mut rest) = (String::new(), template.as_str());
        while let Some(brace) = rest.find(['{', '}']).filter(|_| filled.len() < LONGEST_MESSAGE) {
            filled += &rest[..brace];
            let (mark, after) = rest[brace..].split_at(1);
            let digits = after.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            let argument = after[..digits].parse().ok().and_then(|index: usize| text(arguments.get(index)?));
            let (shown, next) = match (argument, after[digits..].strip_prefix('}')) {
                (Some(argument), Some(next)) if mark == "{" => (argument, next),
                _ => (mark.into(), after.strip_prefix(mark).unwrap_or(after)),
            };
            filled += &shown;
            rest = next;
        }
        Some(filled + rest)
    }

    /// The URI with its relative bases before it. An absolute base is the scanner's checkout, which
    /// `--repo` stands for, so it is left off.
    fn path(&self, artifact: &Value) -> Option<String> {
        let listed = number(&artifact["index"]).map(|index| &self.artifacts[index as usize]["location"]);
        let mut current = if artifact["uri"].is_string() { artifact } else { listed? };
        let mut path = text(&current["uri"])?;
        for _ in 0..MOST_BASES {
            current = current["uriBaseId"].as_str().map_or(&Value::Null, |id| &self.bases[id]);
            match current["uri"].as_str() {
                Some(base) if !base.starts_with('/') && !base.contains(':') && !base.is_empty() => {
                    path = format!("{}/{path}", base.trim_end_matches('/'));
                }
                _ => break,
            }
        }
        Some(path)
    }

    fn location(&self, physical: &Value) -> Option<CodeLocation> {
        let region = &physical["region"];
        let (start, end) = (number(&region["startColumn"]), number(&region["endColumn"]));
        Some(CodeLocation {
            path: self.path(&physical["artifactLocation"])?,
            lines: LineRange::reported(number(&region["startLine"]), number(&region["endLine"])),
            columns: start.or(end).map(|_| Columns {
                start: start.unwrap_or(1),
                end,
                unit: self.column_unit,
            }),
            snippet: snippet(&region["snippet"]["text"]),
        })
    }
}

/// evlock's own export says what each finding was. The status beside that is never read.
fn as_first_reported(finding: Finding, said: &Value) -> Finding {
    let Some((id, statement)) = text(&said["id"]).zip(text(&said["statement"])) else { return finding };
    let [tool, rule, severity, prose] = ["tool", "rule", "severity", "prose"].map(|key| text(&said[key]));
    let cwe = cwe_numbers(&said["cwe"], true);
    let locations = if said["has_location"] == false { Vec::new() } else { finding.locations };
Finding { id, statement, locations, tool, rule, severity, cwe, prose: prose.map(Excerpted), ..finding }
}

/// From tags, properties, taxa and relationships, the result's before its rule's.
fn weaknesses(result: &Value, rule: &Value) -> Vec<u32> {
    let mut numbers = Vec::new();
    for properties in [&result["properties"], &rule["properties"]] {
        numbers.extend(cwe_numbers(&properties["cwe"], true));
        numbers.extend(cwe_numbers(&properties["tags"], false));
    }
    for taxon in
        items(&result["taxa"]).iter().chain(items(&rule["relationships"]).iter().map(|link| &link["target"]))
    {
        let of_cwe =
            taxon["toolComponent"]["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("cwe"));
        numbers.extend(cwe_numbers(&taxon["id"], of_cwe));
    }
    numbers.extend(cwe_numbers(&result["ruleId"], false));
    without_repeats(numbers)
}
