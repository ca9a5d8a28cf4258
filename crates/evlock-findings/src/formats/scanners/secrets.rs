//! gitleaks and TruffleHog. What they found is never put in a statement.

use base64ct::{Base64, Encoding};
use evlock_core::{CodeLocation, Excerpted, Finding, LineRange, ScannedItem, data::items};
use serde_json::Value;

use crate::formats::values::{number, text};

#[derive(Default)]
pub(super) struct Leak {
    pub rule: Option<String>,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub commit: Option<String>,
    pub secret: Option<String>,
    /// Whether the scanner decoded the file's text to find it.
    pub was_decoded: bool,
    pub severity: Option<String>,
}

impl From<Leak> for Finding {
    fn from(Leak { rule, path, line, commit, secret, was_decoded, severity }: Leak) -> Self {
        let secret = secret.filter(|secret| secret != "REDACTED");
        let subject = match (&path, &commit) {
            (None, _) => Some(ScannedItem::Unrecorded(
                "the scanner found it outside any file".into(),
                "check it at its source",
            )),
            (_, Some(commit)) => {
                Some(ScannedItem::Indirect(format!("the scanner found it in commit {commit:.12}")))
            }
            _ => was_decoded
                .then(|| ScannedItem::Indirect("the scanner decoded it from the file's text".into())),
        };
        // Today another line may have the number that it had in that commit.
        let lines = LineRange::reported(line, None).filter(|_| commit.is_none() || secret.is_some());
        let snippet = secret.clone().map(Excerpted);
        Self {
            statement: rule.as_ref().map(|rule| format!("A hard-coded secret: {rule}")).unwrap_or_default(),
            rule,
            cwe: vec![798],
            severity,
            locations: Vec::from_iter(path.map(|path| CodeLocation {
                path,
                lines,
                snippet,
                ..CodeLocation::default()
            })),
            reported_secret: secret.map(Into::into),
            subject: subject.map(Box::new),
            ..Self::default()
        }
    }
}

/// From the keys of its rule, path, line, commit and secret.
fn leak(item: &Value, [rule, path, line, commit, secret]: [&str; 5]) -> Leak {
    let [rule, path, commit, secret] = [rule, path, commit, secret].map(|key| text(&item[key]));
    Leak { rule, path, line: number(&item[line]), commit, secret, ..Leak::default() }
}

pub(super) fn gitleaks(item: &Value) -> Option<Finding> {
    let was_decoded =
        items(&item["Tags"]).iter().filter_map(Value::as_str).any(|tag| tag.starts_with("decoded:"));
    let mut leak = Leak { was_decoded, ..leak(item, ["RuleID", "File", "StartLine", "Commit", "Secret"]) };
    // `--redact=N` keeps the start of a secret.
    leak.secret =
        leak.secret.filter(|secret| !secret.ends_with("...") && !secret.starts_with("file detected:"));
    Some(leak.into())
}

pub(super) fn gitleaks_7(item: &Value) -> Option<Finding> {
    Some(leak(item, ["rule", "file", "lineNumber", "commit", "offender"]).into())
}

pub(super) fn trufflehog(item: &Value) -> Option<Finding> {
    let source = item["SourceMetadata"]["Data"]
        .as_object()
        .and_then(|sources| sources.values().next())
        .unwrap_or(&Value::Null);
    let (raw, decoder) = (text(&item["Raw"]), text(&item["DecoderName"]));
    // The versions that name no decoder wrote it in Base64.
    let decoded = raw
        .as_ref()
        .filter(|_| decoder.is_none())
        .and_then(|raw| String::from_utf8(Base64::decode_vec(raw).ok()?).ok());
    let leak = Leak {
        rule: text(&item["DetectorName"]),
        secret: decoded.or(raw),
        // Some detectors also put a secret together from its parts.
        was_decoded: true,
        ..leak(source, ["", "file", "line", "commit", ""])
    };
    Some(leak.into())
}

pub(super) fn trufflehog_2(item: &Value) -> Option<Finding> {
    let secret = items(&item["stringsFound"]).iter().find_map(text);
    Some(Leak { secret, ..leak(item, ["reason", "path", "", "commitHash", ""]) }.into())
}

pub(super) fn trufflehog3(item: &Value) -> Option<Finding> {
    let [rule, severity] = ["id", "severity"].map(|key| text(&item["rule"][key]));
    Some(Leak { rule, severity, ..leak(item, ["", "path", "line", "commit", "secret"]) }.into())
}
