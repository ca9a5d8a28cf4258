//! The `reference` check: does the finding keep the evidence contract, and are its files there?

use evlock_core::{
    Check, CheckResult, Context, Finding, Outcome, Place, Reference, Result, Role, ScannedItem,
    text::Encoding,
};

pub struct ReferenceCheck;

impl Check<Finding> for ReferenceCheck {
    fn id(&self) -> &'static str {
        "reference"
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        if let Some(cause) = &finding.unreadable {
            return Ok(vec![
                CheckResult::new(Outcome::Error, "unreadable", cause).next("mend that item of the input"),
            ]);
        }
        if let Some(ScannedItem::Unrecorded(why, next)) = finding.subject.as_deref() {
            return Ok(vec![CheckResult::new(Outcome::Unavailable, "unrecorded", why).next(*next)]);
        }
        let breach = |error| {
            CheckResult::new(Outcome::Failed, "contract", error)
                .next("mend the document; `evlock validate` lists every fault")
        };
        let mut results: Vec<_> = finding.errors.iter().map(breach).collect();
        for reference in &finding.references {
            results.push(check_reference(reference, context)?);
        }
        if results.is_empty() && finding.locations.is_empty() && finding.subject.is_none() {
            let none = CheckResult::new(
                Outcome::Failed,
                "no_evidence",
                "the finding names no evidence and no code location",
            );
            results.push(none.next("add an `evidence_pointer`, an `evidence_manifest` or a `location`"));
        }
        if results.is_empty() && !finding.warnings.is_empty() {
            results.push(CheckResult::new(
                Outcome::Passed,
                "contract",
                "the document keeps the evidence contract",
            ));
        }
        if let Some(first) = results.first_mut() {
            first.warnings.extend(finding.warnings.iter().cloned());
        }
        Ok(results)
    }
}

fn check_reference(reference: &Reference, context: &Context<'_>) -> Result<CheckResult> {
    let path = &reference.path;
    let failed = |code, detail: String, next| Ok(CheckResult::new(Outcome::Failed, code, detail).next(next));
    let evidence = match context.materials.file(Place::Root, path)? {
        Ok(evidence) => evidence,
        Err(reason) => {
            return failed(
                "missing",
                format!("{path} {reason}"),
                "put the file under the root, or correct the path or --root",
            );
        }
    };
    let actual = evidence.record().sha256;
    if let Some(declared) = reference.sha256.filter(|&declared| declared != actual) {
        let detail = format!("{path} has the sha256 {actual}, and the document declares {declared}");
        return failed("digest", detail, "find out why the evidence changed after the finding was written");
    }
    let mut result = CheckResult::new(
        Outcome::Passed,
        "present",
        format!("{path} is present, and is pinned by its digest"),
    );
    if evidence.size() == 0 {
        result = result.warning(format!("{path} is empty"));
    }
    if evidence.encoding()? == Encoding::Binary {
        result.detail += "; it is binary, and is unread";
        result = result.leaving_open(format!("what {path} shows: it is binary, and is unread"));
    }
    // A quote pins its own, narrower span.
    if reference.quote.is_some() {
        return Ok(result);
    }
    let range = match reference.lines {
        None => evidence.whole(),
        Some(lines) => match evidence.lines(lines)? {
            Some(range) if lines.last <= evidence.line_count()? => range,
            _ => return failed("lines", format!("{path} has no line {}", lines.last), "correct `lines`"),
        },
    };
    Ok(result.supported_by([evidence.pin(range, Role::File)?]))
}
