//! Trivy, Grype and osv-scanner: one claim for each vulnerability of each package.

use evlock_core::{CodeLocation, Finding, LineRange, ScannedItem, data::items, text::shortened};
use serde_json::{Value, value::RawValue};

use super::{Scan, list, object, secrets::Leak};
use crate::formats::{
    items::ReadError,
    raw::{RawObject, parsed},
    values::{cwe_numbers, number, text},
};

fn unrecorded(what: &str) -> Option<Box<ScannedItem>> {
    Some(Box::new(ScannedItem::Unrecorded(
        format!("it is about {what}, and not a file of the repository"),
        "check it where it was scanned",
    )))
}

/// `path` is that of the file that lists the package.
fn vulnerability(id: &Value, [name, version]: [&Value; 2], title: &Value, path: Option<String>) -> Finding {
    let (rule, name, version) = (text(id), text(name).unwrap_or_default(), text(version).unwrap_or_default());
    let title =
        text(title).map(|title| format!(": {}", shortened(title.lines().next().unwrap_or_default(), 200)));
    let statement = format!("{} in {name} {version}", rule.as_deref().unwrap_or("A vulnerability"));
    Finding {
        statement: format!("{}{}", statement.trim_end(), title.unwrap_or_default()),
        rule,
        subject: if path.is_some() {
            Some(Box::new(ScannedItem::Package { name, version }))
        } else {
            unrecorded("a package of a system or an image")
        },
        locations: Vec::from_iter(path.map(|path| CodeLocation { path, ..CodeLocation::default() })),
        ..Finding::default()
    }
}

pub(super) fn trivy(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    trivy_results(scan, &list(report, "Results")?)
}

pub(super) fn trivy_cluster(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    for key in ["Vulnerabilities", "Misconfigurations", "Resources", "Findings"] {
        for resource in list(report, key)? {
            trivy(scan, &object(resource, key)?)?;
        }
    }
    for finding in &mut scan.read.findings {
        let place = finding.locations.pop().map(|place| format!(" ({})", place.path));
        finding.statement += &place.unwrap_or_default();
        finding.subject = unrecorded("a resource of a cluster");
    }
    Ok(())
}

pub(super) fn trivy_results(scan: &mut Scan<'_>, results: &[&RawValue]) -> Result<(), ReadError> {
    for result in results {
        let result = object(result, "Results")?;
        let target = text(&parsed(&result, "Target")?);
        // Older versions give no class, and name a system as `image (debian 10)`.
        let is_system = parsed(&result, "Class")? == "os-pkgs"
            || target.as_ref().is_some_and(|target| target.ends_with(')'));
        let graded = |item: &Value, finding| Some(Finding { severity: text(&item["Severity"]), ..finding });
        scan.take(&list(&result, "Vulnerabilities")?, "Vulnerabilities", |item| {
            let path = text(&item["PkgPath"]).or(target.clone()).filter(|_| !is_system);
            let finding = vulnerability(
                &item["VulnerabilityID"],
                [&item["PkgName"], &item["InstalledVersion"]],
                &item["Title"],
                path,
            );
            graded(item, Finding { cwe: cwe_numbers(&item["CweIDs"], false), ..finding })
        })?;
        scan.take(&list(&result, "Misconfigurations")?, "Misconfigurations", |item| {
            let lines = LineRange::reported(
                number(&item["CauseMetadata"]["StartLine"]),
                number(&item["CauseMetadata"]["EndLine"]),
            );
            let finding = Finding {
                statement: Vec::from_iter(
                    ["Title", "Message"].into_iter().filter_map(|key| text(&item[key])),
                )
                .join(": "),
                rule: text(&item["ID"]),
                locations: Vec::from_iter(target.clone().map(|path| CodeLocation {
                    path,
                    lines,
                    ..CodeLocation::default()
                })),
                ..Finding::default()
            };
            graded(item, finding).filter(|_| item["Status"] != "PASS" && item["Status"] != "EXCEPTION")
        })?;
        scan.take(&list(&result, "Secrets")?, "Secrets", |item| {
            graded(
                item,
                Leak {
                    rule: text(&item["RuleID"]),
                    path: target.clone(),
                    line: number(&item["StartLine"]),
                    ..Leak::default()
                }
                .into(),
            )
        })?;
        scan.take(&list(&result, "Licenses")?, "Licenses", |item| {
            let (licence, owner) = (text(&item["Name"]), text(&item["PkgName"]).or(text(&item["FilePath"])));
            let statement = format!(
                "{} is under the licence {}",
                owner.unwrap_or_default(),
                licence.as_deref().unwrap_or_default()
            );
            graded(
                item,
                Finding { statement, rule: licence, subject: unrecorded("a licence"), ..Finding::default() },
            )
        })?;
    }
    Ok(())
}

pub(super) fn grype(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    const SYSTEM_PACKAGES: [&str; 5] = ["deb", "apk", "rpm", "alpm", "portage"];
    let is_image = report
        .get("source")
        .and_then(|source| object(source, "").ok())
        .is_some_and(|source| parsed(&source, "type").is_ok_and(|kind| kind == "image"));
    if !report.contains_key("descriptor") && !report["matches"].get().contains("\"vulnerability\"") {
        return Err(ReadError::NotFindings("a JSON object whose `matches` are not Grype's".into()));
    }
    scan.take(&list(report, "matches")?, "matches", |item| {
        let (found, package) = (&item["vulnerability"], &item["artifact"]);
        let path = items(&package["locations"]).iter().find_map(|location| text(&location["path"]));
        // In a folder, its paths begin with a slash that means that folder.
        let path = path.map(|path| if is_image { path } else { path.trim_start_matches(['/', '\\']).into() });
        let path = path.filter(|_| !SYSTEM_PACKAGES.iter().any(|&kind| package["type"] == kind));
        let finding =
            vulnerability(&found["id"], [&package["name"], &package["version"]], &found["description"], path);
        Some(Finding { severity: text(&found["severity"]), ..finding })
    })
}

pub(super) fn osv(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    osv_results(scan, &list(report, "results")?)
}

pub(super) fn osv_results(scan: &mut Scan<'_>, results: &[&RawValue]) -> Result<(), ReadError> {
    for result in results {
        let result = object(result, "results")?;
        let source = parsed(&result, "source")?;
        let path = text(&source["path"])
            .filter(|_| !["os", "docker", "git"].iter().any(|&kind| source["type"] == kind));
        for listed in list(&result, "packages")? {
            let listed = object(listed, "packages")?;
            let package = parsed(&listed, "package")?;
            scan.take(&list(&listed, "vulnerabilities")?, "vulnerabilities", |item| {
                let (finding, own) = (
                    vulnerability(
                        &item["id"],
                        [&package["name"], &package["version"]],
                        &item["summary"],
                        path.clone(),
                    ),
                    &item["database_specific"],
                );
                Some(Finding {
                    severity: text(&own["severity"]),
                    cwe: cwe_numbers(&own["cwe_ids"], false),
                    ..finding
                })
            })?;
        }
    }
    Ok(())
}
