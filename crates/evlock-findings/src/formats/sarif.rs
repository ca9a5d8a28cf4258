//! SARIF 2.1.0 as real scanners write it, which is often against its schema.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use evlock_core::{
    CodeLocation, ColumnUnit, Columns, ErrorCode, Excerpted, Finding, LineRange, Reported, Suppression,
    data::items, is_absolute, text::shortened,
};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    items::{Format, Items, ReadError, unreadable},
    raw::{RawObject, bounded, parsed, range_in, raw_list},
    values::{cwe_numbers, number, snippet, text, without_repeats},
};

/// A base may name another base, and a hostile file may make that a circle.
const MOST_BASES: usize = 8;
/// Arguments could otherwise multiply a small message into a huge one.
const LONGEST_MESSAGE: usize = 16 << 10;
/// Results take text from rules, artifacts and arguments, so a small file could fill the memory. They may
/// take this much, and `REPEATS_PER_BYTE` for each byte of the file.
const FREELY_REPEATED: usize = 64 << 20;
const REPEATS_PER_BYTE: usize = 8;

pub(super) fn read(whole: &str, top: &RawObject<'_>) -> Result<Items, ReadError> {
    if let Some(version) = text(&parsed(top, "version")?).filter(|version| !version.starts_with("2.1")) {
        return Err(ReadError::Refused(
            ErrorCode::Unsupported
                .because(format!("it is SARIF {}, and only 2.1.0 is read", shortened(&version, 40))),
        ));
    }
    let (mut read, runs) = (Items::new(Format::Sarif), raw_list(top["runs"], "runs")?);
    if runs.is_empty() {
        read.fail("it has no run, so the tool did not start");
    }
    let allowance = Allowance(Cell::new(Some(FREELY_REPEATED + REPEATS_PER_BYTE * whole.len())));
    for (run_index, raw) in runs.into_iter().enumerate() {
        let at = format!("runs[{run_index}]");
        let Ok(fields) = serde_json::from_str::<RawObject<'_>>(raw.get()) else {
            read.push(unreadable(&at, "it is not an object"), range_in(whole, raw))?;
            continue;
        };
        let tool = parsed(&fields, "tool")?;
        let run = Run::new(&tool, &fields, &allowance)?;
        note_trouble(&fields, &at, &mut read)?;
        let results =
            fields.get("results").map(|results| raw_list(results, &format!("{at}.results"))).transpose()?;
        let (mut not_findings, mut absent, mut by_offset) = (0, 0, 0);
        for (index, raw) in results.unwrap_or_default().into_iter().enumerate() {
            let result = bounded(raw.get()).and_then(|text| {
                serde_json::from_str::<Value>(text).map_err(|error| error.to_string().into())
            });
            let finding = match result {
                Ok(result) if matches!(result["kind"].as_str(), Some("pass" | "notApplicable")) => {
                    not_findings += 1;
                    continue;
                }
                Ok(result) if result["baselineState"] == "absent" => {
                    absent += 1;
                    continue;
                }
                Ok(result) if result.is_object() => {
                    by_offset += usize::from(items(&result["locations"]).iter().any(has_only_offsets));
                    run.finding(&result)
                }
                Ok(_) => unreadable(&format!("{at}.results[{index}]"), "it is not an object"),
                Err(error) => unreadable(&format!("{at}.results[{index}]"), error),
            };
            if allowance.0.get().is_none() {
                return Err(ReadError::Refused(
                    format!("{at}.results[{index}]: the results repeat far more text than the file holds")
                        .into(),
                ));
            }
            read.push(finding, range_in(whole, raw))?;
        }
        for (count, what) in [
            (not_findings, "are of kind pass or notApplicable, and claim nothing"),
            (absent, "are absent since its baseline, and claim nothing"),
            (by_offset, "give an offset and no line; offsets are not read"),
        ] {
            read.warnings.extend((count > 0).then(|| format!("{at}: {count} of its results {what}")));
        }
    }
    Ok(read)
}

fn has_only_offsets(location: &Value) -> bool {
    let has = |key| number(&location["physicalLocation"]["region"][key]).is_some();
    !has("startLine") && (has("charOffset") || has("byteOffset"))
}

/// `[text](3)` links to a location of the result, which means nothing outside the log.
fn without_links(message: &str) -> String {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[((?:[^\\\[\]]|\\[\\\[\]])+)\]\([0-9]+\)").expect("it is a constant"));
    let text = |link: &Captures<'_>| link[1].replace("\\[", "[").replace("\\]", "]").replace("\\\\", "\\");
    LINK.replace_all(message, text).into()
}

/// Says so when a scan failed or was partial, since its silence then means nothing.
fn note_trouble(run: &RawObject<'_>, at: &str, read: &mut Items) -> Result<(), ReadError> {
    let invocations = parsed(run, "invocations")?;
    let invocations = items(&invocations);
    let errors = (invocations.iter())
        .flat_map(|invocation| {
            ["toolExecutionNotifications", "toolConfigurationNotifications"]
                .map(|key| items(&invocation[key]))
        })
        .flatten()
        .filter(|notification| notification["level"] == "error");
    let said =
        |error: &Value| format!(": {}", shortened(&text(&error["message"]["text"]).unwrap_or_default(), 200));
    let has_failed = |invocation: &Value| {
        invocation["executionSuccessful"] == false
            || invocation["executionSuccessful"] == "false"
            || ["processStartFailureMessage", "exitSignalName"]
                .iter()
                .any(|&key| text(&invocation[key]).is_some())
    };
    // Some scanners call every run successful. An error about one file costs the scan only that file.
    let fatal = errors.clone().find(|error| items(&error["locations"]).is_empty());
    let first = fatal.or(errors.clone().next()).map(said);
    if fatal.is_some() || invocations.iter().any(has_failed) {
        read.failure.get_or_insert(format!(
            "{at}: the scan failed, so its results may be incomplete{}",
            first.unwrap_or_default()
        ));
    } else if !parsed(run, "externalPropertyFileReferences")?["results"].is_null() {
        read.fail(format!("{at} keeps results in other files, which are not read"));
    } else if run.get("results").is_none_or(|results| results.get() == "null") {
        read.fail(format!("{at} has no `results`"));
    } else if run.contains_key("externalPropertyFileReferences") {
        read.warnings.push(format!(
            "{at}: the scan is partial here: it keeps some of its data in other files, which are not read"
        ));
    } else {
        read.warnings
            .extend(first.map(|error| format!("{at}: the scan was partial: it reports an error{error}")));
    }
    Ok(())
}

fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The bytes that may still be repeated; none once they are overdrawn.
struct Allowance(Cell<Option<usize>>);

impl Allowance {
    /// `value`, which more than one place can name, or null if it cannot be paid for.
    fn take<'v>(&self, value: &'v Value) -> &'v Value {
        fn size(value: &Value) -> usize {
            8 + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.iter().map(size).sum(),
                Value::Object(fields) => fields.values().map(size).sum(),
                _ => 0,
            }
        }
        if !value.is_null() {
            self.0.set(self.0.get().and_then(|left| left.checked_sub(size(value))));
        }
        self.0.get().map_or(&Value::Null, |_| value)
    }
}

struct Run<'a> {
    allowance: &'a Allowance,
    tool: &'a Value,
    /// By the address of their component, or by none for any component, and by id.
    rules: HashMap<(Option<usize>, &'a str), &'a Value>,
    /// The levels that an invocation gives, by its index and the rule's address.
    overrides: HashMap<(u64, usize), String>,
    /// One copy of each rule that a result names, by its address.
    shared: RefCell<HashMap<usize, Arc<Value>>>,
    artifacts: Value,
    bases: Value,
    column_unit: Option<ColumnUnit>,
}

impl<'a> Run<'a> {
    fn new(tool: &'a Value, fields: &RawObject<'_>, allowance: &'a Allowance) -> Result<Self, ReadError> {
        // The driver comes last, so that its rule wins over an extension's of the same id.
        let components = items(&tool["extensions"]).iter().chain([&tool["driver"]]);
        let mut rules = HashMap::new();
        for component in components {
            for (id, rule) in
                items(&component["rules"]).iter().filter_map(|rule| Some((rule["id"].as_str()?, rule)))
            {
                rules.extend([((None, id), rule), ((Some(address(component)), id), rule)]);
            }
        }
        let mut run = Self {
            allowance,
            tool,
            rules,
            overrides: HashMap::new(),
            shared: RefCell::default(),
            artifacts: parsed(fields, "artifacts")?,
            bases: parsed(fields, "originalUriBaseIds")?,
            column_unit: match parsed(fields, "columnKind")?.as_str() {
                Some("utf16CodeUnits") => Some(ColumnUnit::Utf16),
                Some("unicodeCodePoints") => Some(ColumnUnit::CodePoints),
                _ => None,
            },
        };
        for (index, invocation) in (0..).zip(items(&parsed(fields, "invocations")?)) {
            for given in items(&invocation["ruleConfigurationOverrides"]) {
                let named = &given["descriptor"];
                let rule = run.rule(named, named["id"].as_str(), number(&named["index"]));
                let level = text(&given["configuration"]["level"]).filter(|_| !rule.is_null());
                run.overrides.extend(level.map(|level| ((index, address(rule)), level)));
            }
        }
        Ok(run)
    }

    /// The driver, unless the reference to a rule names an extension.
    fn component(&self, reference: &Value) -> &'a Value {
        let (named, extensions) = (&reference["toolComponent"], items(&self.tool["extensions"]));
        let by_guid = || {
            let guid = named["guid"].as_str()?;
            extensions.iter().find(|extension| extension["guid"] == guid)
        };
        number(&named["index"])
            .map_or_else(by_guid, |index| extensions.get(index as usize))
            .unwrap_or(&self.tool["driver"])
    }

    fn level(&self, result: &Value, rule: &Value) -> String {
        let no_failure = matches!(result["kind"].as_str(), Some("open" | "review" | "informational"));
        let overridden = number(&result["provenance"]["invocationIndex"])
            .and_then(|index| self.overrides.get(&(index, address(rule))).cloned());
        text(&result["level"])
            .or(no_failure.then(|| "none".into()))
            .or(overridden)
            .or_else(|| self.repeated(&rule["defaultConfiguration"]["level"]))
            .unwrap_or("warning".into())
    }

    fn repeated(&self, value: &Value) -> Option<String> {
        text(self.allowance.take(value))
    }

    /// By id where there is one, since scanners get `ruleIndex` wrong.
    fn rule(&self, reference: &Value, id: Option<&str>, index: Option<u64>) -> &'a Value {
        let component = self.component(reference);
        let by_index = || component["rules"].get(index? as usize);
        let named = |id: &str| {
            [Some(address(component)), None]
                .into_iter()
                .find_map(|within| self.rules.get(&(within, id)).copied())
        };
        let by_id = |id: &str| named(id).or_else(|| named(id.rsplit_once('/')?.0));
        id.map_or_else(by_index, by_id).unwrap_or(&Value::Null)
    }

    fn finding(&self, result: &Value) -> Finding {
        let id = text(&result["ruleId"]).or(text(&result["rule"]["id"]));
        let index = number(&result["ruleIndex"]).or(number(&result["rule"]["index"]));
        let rule = self.rule(&result["rule"], id.as_deref(), index);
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
            locations.extend(self.file(&result["analysisTarget"]));
        }
        let strings = |key| {
            result[key]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value): (&String, &Value)| Some((name.clone(), value.as_str()?.into())))
                .collect()
        };
        let shared =
            self.shared.borrow_mut().entry(address(rule)).or_insert_with(|| Arc::new(rule.clone())).clone();
        let reported = Reported {
            rule: shared,
            fingerprints: strings("fingerprints"),
            partial_fingerprints: strings("partialFingerprints"),
            suppressions: suppressions(result),
        };
        let finding =
            Finding {
                reported: Some(Box::new(reported)),
                statement: self
                    .message(&result["message"], rule, self.component(&result["rule"]))
                    // Without locations to link to, `a[i](0)` is code.
                    .map(|message| {
                        if result["relatedLocations"].is_array() { without_links(&message) } else { message }
                    })
                    .or_else(|| self.repeated(&rule["shortDescription"]["text"]))
                    .unwrap_or_default(),
                tool: self.repeated(&self.tool["driver"]["name"]),
                rule: id.or_else(|| self.repeated(&rule["id"])),
                cwe: weaknesses(result, rule, self.allowance),
                severity: Some(self.level(result, rule)),
                locations,
                ..Finding::default()
            };
        as_first_reported(finding, &result["properties"]["evlock"])
    }

    fn message(&self, message: &Value, rule: &Value, component: &Value) -> Option<String> {
        let by_id = || {
            let id = message["id"].as_str()?;
            self.repeated(&rule["messageStrings"][id]["text"])
                .or_else(|| self.repeated(&component["globalMessageStrings"][id]["text"]))
        };
        let template =
            text(&message["text"]).or(text(message)).or_else(by_id).or(text(&message["markdown"]))?;
        let arguments = items(&message["arguments"]);
        // Scanners that write plain text do not double their braces, and quote templates such as `{{ x }}`.
        if arguments.is_empty() && message["id"].is_null() {
            return Some(template);
        }
        let (mut filled, mut rest) = (String::new(), template.as_str());
        while let Some(brace) = rest.find(['{', '}']).filter(|_| filled.len() < LONGEST_MESSAGE) {
            filled += &rest[..brace];
            let (mark, after) = rest[brace..].split_at(1);
            let digits = after.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            let argument =
                after[..digits].parse().ok().and_then(|index: usize| self.repeated(arguments.get(index)?));
            let (shown, next) = match (argument, after[digits..].strip_prefix('}')) {
                (Some(argument), Some(next)) if mark == "{" => (argument, next),
                _ => (mark.into(), after.strip_prefix(mark).unwrap_or(after)),
            };
            filled += &shown;
            rest = next;
        }
        Some(filled + rest)
    }

    /// The URI with its relative bases before it, and the absolute one that it lies below.
    fn file(&self, artifact: &Value) -> Option<CodeLocation> {
        let listed = number(&artifact["index"]).map(|index| &self.artifacts[index as usize]["location"]);
        let mut current = if artifact["uri"].is_string() { artifact } else { listed? };
        let mut file = CodeLocation { path: self.repeated(&current["uri"])?, ..CodeLocation::default() };
        if is_absolute(&file.path) || file.path.starts_with("file:") {
            return Some(file);
        }
        for _ in 0..MOST_BASES {
            current = self
                .allowance
                .take(&current["uriBaseId"])
                .as_str()
                .map_or(&Value::Null, |id| &self.bases[id]);
            match self.allowance.take(&current["uri"]).as_str() {
                Some(base) if is_absolute(base) => {
                    return Some(CodeLocation { base: Some(base.into()), ..file });
                }
                Some(base) if !base.contains(':') && !base.is_empty() => {
                    file.path = format!("{}/{}", base.trim_end_matches('/'), file.path);
                }
                _ => break,
            }
        }
        Some(file)
    }

    fn location(&self, physical: &Value) -> Option<CodeLocation> {
        let region = &physical["region"];
        let (start, end) = (number(&region["startColumn"]), number(&region["endColumn"]));
        Some(CodeLocation {
            lines: LineRange::reported(number(&region["startLine"]), number(&region["endLine"])),
            columns: start.or(end).map(|_| Columns {
                start: start.unwrap_or(1),
                end,
                unit: self.column_unit,
            }),
            snippet: snippet(&region["snippet"]["text"]),
            ..self.file(&physical["artifactLocation"])?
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
fn weaknesses(result: &Value, rule: &Value, allowance: &Allowance) -> Vec<u32> {
    let mut numbers = Vec::new();
    for properties in [&result["properties"], &rule["properties"]] {
        numbers.extend(cwe_numbers(allowance.take(&properties["cwe"]), true));
        numbers.extend(cwe_numbers(allowance.take(&properties["tags"]), false));
    }
    let relationships = items(allowance.take(&rule["relationships"]));
    for taxon in items(&result["taxa"]).iter().chain(relationships.iter().map(|link| &link["target"])) {
        let of_cwe =
            taxon["toolComponent"]["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("cwe"));
        numbers.extend(cwe_numbers(&taxon["id"], of_cwe));
    }
    numbers.extend(cwe_numbers(&result["ruleId"], false));
    without_repeats(numbers)
}

/// Less those that an export of evlock's added, which this run decides anew.
fn suppressions(result: &Value) -> Box<[Suppression]> {
    let is_added = |suppression: &&Value| {
        let why = suppression["justification"].as_str().unwrap_or_default();
        result["properties"]["evlock"].is_object()
            && (why.starts_with("refuted: ") || why.starts_with("dismissed by "))
    };
    let read = |suppression: &Value| Suppression {
        kind: if suppression["kind"] == "inSource" { "inSource" } else { "external" },
        status: ["accepted", "underReview", "rejected"]
            .into_iter()
            .find(|&status| suppression["status"] == status),
        justification: text(&suppression["justification"]),
    };
    items(&result["suppressions"]).iter().filter(|suppression| !is_added(suppression)).map(read).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn shared_text_cannot_be_repeated_without_end() {
        let long = "x".repeat(1 << 20);
        let of_rule = |rule| json!({"tool": {"driver": {"rules": [rule]}}});
        let result = json!({
            "ruleIndex": 0,
            "message": {"id": "m"},
            "locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}],
        });
        for mut run in [
            json!({"tool": {"driver": {"name": long}}}),
            of_rule(json!({"id": long})),
            of_rule(json!({"shortDescription": {"text": long}})),
            of_rule(json!({"messageStrings": {"m": {"text": long}}})),
            of_rule(json!({"defaultConfiguration": {"level": long}})),
            of_rule(json!({"properties": {"tags": [{"name": long}]}})),
            of_rule(json!({"relationships": [long]})),
            json!({"artifacts": [{"location": {"uri": long}}]}),
            json!({
                "artifacts": [{"location": {"uri": "a", "uriBaseId": "B"}}],
                "originalUriBaseIds": {"B": {"uri": long}},
            }),
        ] {
            run["results"] = vec![result.clone(); 100].into();
            let read = crate::read("a.sarif", "a", json!({"runs": [run]}).to_string().as_bytes(), None);
            assert!(read.is_err_and(|error| error.to_string().contains("repeat far more text")));
        }
    }
}
