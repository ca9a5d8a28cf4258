//! The maintainer's scope: `.evlock/policy.yml`, or hints from `SECURITY.md`.

use std::sync::Arc;

use evlock_core::{Cause, Evidence, Materials, Result, Role, Support, data, data::plain, text::Decoded};
use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Report, TriageSettings,
    report::{Quoted, class_of},
};

const EVIDENCE: [&str; 7] = ["poc", "commands", "expected", "version", "class", "component", "impact"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Clauses {
    supported_versions: Vec<Value>,
    /// Globs of the files that are in scope; one that begins with `!` is out of it.
    scope: Vec<String>,
    #[serde(alias = "excluded_paths")]
    out_of_scope: Vec<String>,
    excluded_classes: Vec<Value>,
    required_evidence: Vec<String>,
    require_default_config: bool,
}

#[derive(Default)]
pub struct ScopePolicy {
    clauses: Clauses,
    file: Option<Arc<Evidence>>,
    hints: Option<Arc<Evidence>>,
}

/// A clause that bears on a report.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct ClauseMatch {
    pub clause: &'static str,
    /// Whether it puts the report out of scope. A hint never does.
    pub excludes: bool,
    pub detail: String,
    pub span: Support,
}

/// What is known of a report when it is held to the policy.
pub(crate) struct ReportFacts<'a> {
    pub report: &'a Report,
    /// As the maintainer named it.
    pub revision: Option<&'a str>,
    pub files: Vec<&'a str>,
}

/// The first version in `text`, such as `v1.2` or `libfoo-1.2.3`. A commit's name has none.
fn version_in(text: &str) -> Option<Version> {
    let word = text
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .find(|word| word.trim_matches('.').contains('.'))?;
    let mut numbers = word.trim_matches('.').split('.').map(|number| number.parse().ok());
    Some(Version::new(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// Each version that the report may mean. None, if it leaves the range open.
fn reported_versions(report: &Report) -> Vec<Version> {
    let stated = report.version.as_ref().map(|version| version.text.to_lowercase()).unwrap_or_default();
    if [">", "later", "newer", "above", "since", "latest", "all", "+"]
        .iter()
        .any(|word| stated.contains(word))
    {
        return Vec::new();
    }
    stated
        .split([' ', ','])
        .chain(report.other_versions.iter().map(String::as_str))
        .filter_map(version_in)
        .collect()
}

/// A bare `1.2` or `v1.2.3` means just those versions.
fn requirement(text: &str) -> Result<VersionReq, semver::Error> {
    let text = text.trim().replace('v', "").replace(" <", ", <").replace(",,", ",");
    let is_bare = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    VersionReq::parse(&format!("{}{text}", if is_bare { "=" } else { "" }))
}

fn covers(glob: &str, file: &str) -> bool {
    let glob = glob.trim_start_matches("./").trim_matches('/');
    [glob.into(), format!("{glob}/**")]
        .iter()
        .any(|glob: &String| evlock_store::glob(glob).is_ok_and(|glob| glob.is_match(file)))
}

/// `wanted` where it first stands after `key`, or else the key.
fn cite(file: &Evidence, key: &str, wanted: &str) -> Result<Support> {
    let bytes = file.bytes()?;
    let Ok(decoded) = Decoded::new(&bytes) else { return file.pin(file.whole(), Role::Clause) };
    let from = decoded.text.find(key).unwrap_or(0);
    let (start, length) =
        decoded.text[from..].find(wanted).map_or((from, key.len()), |at| (from + at, wanted.len()));
    let end = decoded.text.floor_char_boundary(start + length);
    file.pin(decoded.stored_offset(start)..decoded.stored_offset(end), Role::Clause)
}

impl ScopePolicy {
    /// Whether `bytes` is meant as such a policy, and not as one that says which checks are mandatory.
    pub fn is_one(bytes: &[u8]) -> bool {
        let keys = [
            "supported_versions",
            "scope",
            "out_of_scope",
            "excluded_paths",
            "excluded_classes",
            "required_evidence",
            "require_default_config",
        ];
        data::settings::<Value>(bytes).is_ok_and(|value| keys.iter().any(|key| value.get(key).is_some()))
    }

    fn parse(bytes: &[u8]) -> Result<Clauses, Cause> {
        let mut value = data::without_blanks(data::settings(bytes)?);
        if let Some(scope) = value.get("scope").and_then(Value::as_object).cloned() {
            value["scope"] = Value::Null;
            for (key, list) in scope.into_iter().filter(|(_, list)| !list.is_null()) {
                match key.as_str() {
                    "include" => value["scope"] = list,
                    "exclude" if value.get("out_of_scope").is_none() => value["out_of_scope"] = list,
                    "exclude" => return Err("give `scope.exclude` or `out_of_scope`, and not both".into()),
                    _ => {
                        return Err(
                            format!("scope: unknown field `{key}`, expected `include` or `exclude`").into()
                        );
                    }
                }
            }
            value = data::without_blanks(value);
        }
        for (_, entry) in value.as_object_mut().into_iter().flatten().filter(|(_, entry)| entry.is_string()) {
            *entry = Value::Array(vec![entry.take()]);
        }
        let clauses = data::typed::<Option<Clauses>>(value)?.unwrap_or_default();
        for version in &clauses.supported_versions {
            if version.is_f64() {
                return Err(format!(
                    "supported_versions: put {version} in quotes, since as a number 1.10 is 1.1"
                )
                .into());
            }
            requirement(&plain(version))
                .map_err(|error| format!("supported_versions: {version}: {error}"))?;
        }
        for glob in clauses.scope.iter().chain(&clauses.out_of_scope) {
            if glob.contains('\\') {
                return Err(format!(
                    "{glob}: write paths with `/`; a backslash would hide the next character"
                )
                .into());
            }
            evlock_store::glob(glob)?;
        }
        match clauses.required_evidence.iter().find(|name| !EVIDENCE.contains(&name.as_str())) {
            Some(name) => {
                Err(format!("required_evidence: {name} is not one of {}", EVIDENCE.join(", ")).into())
            }
            None => Ok(clauses),
        }
    }

    pub(crate) fn open(settings: &TriageSettings, materials: &dyn Materials) -> Result<Self> {
        let kept = |path: &Option<String>| path.as_deref().map(|path| materials.kept(path)).transpose();
        let mut policy =
            Self { file: kept(&settings.policy)?, hints: kept(&settings.hints)?, ..Self::default() };
        if let Some(file) = &policy.file {
            policy.clauses = file.parsed(Self::parse)?;
        }
        Ok(policy)
    }

    /// As the sender knows the file.
    pub(crate) fn name(&self) -> Option<&str> {
        self.file.as_ref().map(|file| file.source())
    }

    fn lacking<'a>(
        &'a self,
        report: &'a Report,
        has_files: bool,
    ) -> impl Iterator<Item = (&'a str, &'static str)> {
        self.clauses.required_evidence.iter().filter_map(move |name| {
            let (is_there, what) = match name.as_str() {
                "poc" => (has_files || !report.steps.is_empty(), "a proof of concept"),
                "commands" => (!report.steps.is_empty(), "the commands to run"),
                "expected" => (report.expect.is_some(), "the result to look for"),
                "version" => (report.version.is_some(), "the affected version"),
                "class" => (report.class.is_some(), "the class of the weakness"),
                "component" => (report.names_a_place(), "the affected file or function"),
                _ => (report.impact.is_some(), "the impact"),
            };
            (!is_there).then_some((name.as_str(), what))
        })
    }

    /// The required evidence that the report lacks.
    pub(crate) fn unmet(&self, report: &Report, has_files: bool) -> Vec<&'static str> {
        self.lacking(report, has_files).map(|(_, what)| what).collect()
    }

    pub(crate) fn matches(&self, subject: &ReportFacts<'_>, has_files: bool) -> Result<Vec<ClauseMatch>> {
        let Some(file) = &self.file else { return self.hinted(subject) };
        let (clauses, report, mut found) = (&self.clauses, subject.report, Vec::new());
        let mut add = |clause, wanted: &str, excludes, detail: String| {
            cite(file, clause, wanted)
                .map(|span| found.push(ClauseMatch { clause, excludes, span: span.noted(&detail), detail }))
        };
        for (name, what) in self.lacking(report, has_files) {
            add("required_evidence", name, false, format!("the policy requires {what}"))?;
        }
        let versions = subject
            .revision
            .and_then(version_in)
            .map_or_else(|| reported_versions(report), |tested| vec![tested]);
        if let Some(first) = versions.first().filter(|_| !clauses.supported_versions.is_empty()) {
            let supported = clauses.supported_versions.iter().map(plain).find_map(|range| {
                let wanted = requirement(&range).ok()?;
                Some((versions.iter().find(|version| wanted.matches(version))?, range))
            });
            match supported {
                Some((version, range)) => {
                    add("supported_versions", &range, false, format!("version {version} is supported"))?
                }
                None => add(
                    "supported_versions",
                    "supported_versions",
                    true,
                    format!("version {first} is not supported"),
                )?,
            }
        }
        for class in clauses.excluded_classes.iter().map(plain).filter(|class| names_class(class, report)) {
            add("excluded_classes", &class, true, format!("the class {class} is excluded"))?;
        }
        let (excluded, included): (Vec<_>, Vec<_>) =
            clauses.scope.iter().partition(|glob| glob.starts_with('!'));
        let all_in =
            |glob: &str| !subject.files.is_empty() && subject.files.iter().all(|file| covers(glob, file));
        let excluded =
            excluded.iter().map(|glob| &glob[1..]).chain(clauses.out_of_scope.iter().map(String::as_str));
        for glob in excluded.filter(|glob| all_in(glob)) {
            add("scope", glob, true, format!("{} is excluded by {glob}", subject.files[0]))?;
        }
        if let Some(first) = subject.files.first().filter(|_| !included.is_empty()) {
            match included.iter().find(|glob| subject.files.iter().any(|file| covers(glob, file))) {
                Some(glob) => add("scope", glob, false, format!("{glob} is in scope"))?,
                None => add("scope", "scope", true, format!("{first} is outside the scope"))?,
            }
        }
        if clauses.require_default_config && report.default_config == Some(false) {
            add(
                "require_default_config",
                "require_default_config",
                true,
                "it needs a configuration that is not the default".into(),
            )?;
        }
        Ok(found)
    }

    /// Prose is too loose to close a report by, so its lines are only shown.
    fn hinted(&self, subject: &ReportFacts<'_>) -> Result<Vec<ClauseMatch>> {
        let Some(file) = &self.hints else { return Ok(Vec::new()) };
        let text = Decoded::new(&file.bytes()?).map(|decoded| decoded.text.into_owned()).unwrap_or_default();
        let excludes = |text: &str| {
            let text = text.to_lowercase().replace('-', " ");
            [
                "out of scope",
                "not in scope",
                "not consider",
                "not accept",
                "not eligible",
                "excluded",
                "not a vulnerab",
                "not supported",
                "unsupported",
                ":x:",
            ]
            .iter()
            .any(|words| text.contains(words))
        };
        let tested = subject
            .revision
            .and_then(version_in)
            .map(|version| format!("{}.{}", version.major, version.minor));
        let (mut found, mut under_exclusions) = (Vec::new(), false);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()).take(2000) {
            if line.starts_with('#') || line.ends_with(':') {
                under_exclusions = excludes(line);
            }
            let concerns = || {
                names_class(line, subject.report)
                    || tested.as_ref().is_some_and(|version| line.contains(version))
                    || subject
                        .files
                        .iter()
                        .filter_map(|file| file.split_once('/'))
                        .any(|(folder, _)| line.contains(&format!("{folder}/")))
            };
            if (under_exclusions || excludes(line)) && found.len() < 10 && concerns() {
                let detail = "SECURITY.md may exclude this".to_owned();
                found.push(ClauseMatch {
                    clause: "hint",
                    excludes: false,
                    span: cite(file, "", line)?.noted(&detail),
                    detail,
                });
            }
        }
        Ok(found)
    }
}

fn names_class(clause: &str, report: &Report) -> bool {
    let number = |text: &str| class_of(text).map(|(number, _)| number);
    let (named, words) = (number(clause), clause.to_lowercase());
    // An impact that only mentions the class, among others, excludes nothing.
    let is_only_a_class = |impact: &&Quoted| {
        class_of(&impact.text).is_none_or(|(_, words)| words.len() >= impact.text.trim_end_matches('.').len())
    };
    let mut stated = report.class.iter().chain(report.impact.iter().filter(is_only_a_class));
    stated
        .any(|stated| named.is_some() && number(&stated.text) == named || stated.text.to_lowercase() == words)
}
