//! The Reproducible Report Spec block, which is used as it is.

use std::{ops::Range, sync::LazyLock};

use evlock_core::{Cause, data, data::items};
use regex::Regex;
use serde_json::Value;

use super::{Expectation, Oracle, Report, Step, document::Document, source::Source};

static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^[ \t{]*"?rrs"?\s*:"#).expect("a valid pattern"));
/// As a number, the version 1.10 would become 1.1.
static BARE_REF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(\bref:[ \t]+)([0-9][0-9a-f.]*)([ \t]*(?:[,}#]|$))").expect("a valid pattern")
});
/// Words for "what the maintainer's recipe does".
const RECIPE_WORDS: [&str; 5] = ["default", "recipe", "none", "true", "false"];

/// The block: fenced, as front matter, or bare up to the next paragraph of prose.
pub(super) fn find(source: &Source<'_>, document: &Document) -> Option<Range<usize>> {
    if let Some(block) = document.blocks.iter().find(|block| MARK.is_match(&block.text)) {
        return Some(block.range.clone());
    }
    let start = MARK.find(&source.text)?.start();
    if let Some(end) =
        source.text.strip_prefix("---\n").and_then(|rest| rest.find("\n---")).filter(|end| start < end + 4)
    {
        return Some(4..end + 4);
    }
    let belongs = |line: &&str| {
        line.starts_with([' ', '\n', '#']) && !line.starts_with("##")
            || line.starts_with("- ")
            || ["rrs", "target", "claim", "steps", "inputs", "expect", "config"]
                .iter()
                .any(|key| line.starts_with(&format!("{key}:")))
    };
    Some(
        start
            ..start
                + source.text[start..].split_inclusive('\n').take_while(belongs).map(str::len).sum::<usize>(),
    )
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(super) fn read(source: &Source<'_>, range: Range<usize>, report: &mut Report) {
    report.structured = true;
    let place = format!("the rrs block at line {}", source.line_of(range.start));
    let block = match data::yaml(&BARE_REF.replace_all(&source.text[range.clone()], "$1\"$2\"$3")) {
        Ok(block) => block,
        Err(cause) => return report.problems.push(format!("{place} is not valid YAML: {cause}")),
    };
    let mut problems = Vec::new();
    if !text(&block["rrs"]).is_some_and(|version| version.starts_with("0.1")) {
        problems.push("has a version other than 0.1".to_owned());
    }
    let quoted = |value: &Value| text(value).map(|text| source.locate(&text, &range));
    let (claim, target) = (&block["claim"], &block["target"]);
    (report.repo, report.revision) = (text(&target["repo"]), text(&target["ref"]));
    if let Some(version) = quoted(&target["ref"]) {
        (report.version, report.other_versions) = (Some(version), Vec::new());
    }
    report.class = quoted(&claim["class"]).or(report.class.take());
    (report.component, report.impact) = (quoted(&claim["component"]), quoted(&claim["impact"]));
    report.default_config = block["config"]["default"].as_bool();
    for (number, step) in (1..).zip(items(&block["steps"])) {
        let build = quoted(&step["build"]).filter(|build| !RECIPE_WORDS.contains(&build.text.as_str()));
        // A build command of the report's own is one more step, and never the recipe.
        let commands: Vec<_> = build.into_iter().chain(quoted(step)).chain(quoted(&step["run"])).collect();
        if commands.is_empty() && step.get("build").is_none() {
            problems.push(format!("has no `run` or `build` in step {number}"));
        }
        report.steps.extend(
            commands.into_iter().map(|command| Step { script: command.text, spans: vec![command.span] }),
        );
    }
    for (number, input) in (1..).zip(items(&block["inputs"])) {
        let digest =
            text(&input["sha256"]).filter(|digest| digest != "...").map(|digest| digest.trim().parse());
        match (text(input).or(text(&input["path"])), digest.transpose()) {
            (Some(path), Ok(digest)) => report.inputs.push((path.trim_start_matches("./").into(), digest)),
            (None, _) => problems.push(format!("has no `path` in input {number}")),
            (_, Err(cause)) => problems.push(format!("has a bad `sha256` in input {number}: {cause}")),
        }
    }
    match expectation(&block["expect"]) {
        Ok(expect) => {
            let span =
                Some(source.locate(&text(&block["expect"]["oracle"]).unwrap_or_default(), &range).span);
            report.expect = expect.map(|expect| Expectation { span, ..expect });
        }
        Err(problem) => problems.push(problem.into()),
    }
    report.problems.extend(problems.into_iter().map(|problem| format!("{place} {problem}")));
}

pub(super) fn expectation(expect: &Value) -> Result<Option<Expectation>, Cause> {
    if expect.is_null() {
        return Ok(None);
    }
    let oracle = text(&expect["oracle"]).unwrap_or_default().to_lowercase();
    let oracle: Oracle = serde_json::from_value(oracle.into()).map_err(|_| {
        "needs an `oracle` of crash, sanitizer, exception, output, canary, timeout, differential or property"
    })?;
    let regex = text(&expect["regex"]);
    if let Some(Err(error)) = regex.as_deref().map(crate::oracles::compile) {
        return Err(
            format!("has a bad `regex`: {}", error.to_string().lines().last().unwrap_or_default()).into()
        );
    }
    let exit_code = text(&expect["exit_code"]).map(|code| code.parse()).transpose();
    let exit_code = exit_code.map_err(|_| "has an `exit_code` that is not a whole number")?;
    let signature = ["signature", "path", "file", "canary"].iter().find_map(|key| text(&expect[key]));
    if oracle == Oracle::Output && signature.is_none() && regex.is_none() && exit_code.is_none() {
        return Err("needs a `signature`, `regex` or `exit_code` for the output oracle".into());
    }
    Ok(Some(Expectation { oracles: vec![oracle], signature, regex, exit_code, ..Expectation::default() }))
}
