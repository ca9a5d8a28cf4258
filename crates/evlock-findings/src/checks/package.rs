//! The `package` check: does the repository's lock file pin the version that a scanner reports?

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use evlock_core::{
    Check, CheckResult, Context, Evidence, Finding, Outcome, Result, Role, ScannedItem, locked, public_path,
    text::Decoded,
};

use super::{
    location::find_file,
    lock_files::{LockFile, is_same_version},
};

/// Each lock file is read once, however many findings it has.
#[derive(Default)]
pub struct PackageCheck(Mutex<HashMap<String, Arc<LockFile>>>);

impl Check<Finding> for PackageCheck {
    fn id(&self) -> &'static str {
        "package"
    }

    fn run(&self, finding: &Finding, context: &Context<'_>) -> Result<Vec<CheckResult>> {
        let (Some(ScannedItem::Package { name, version }), [location]) =
            (finding.subject.as_deref(), &finding.locations[..])
        else {
            return Ok(Vec::new());
        };
        if !LockFile::is_known(&location.path.replace('\\', "/")) {
            let detail = format!("{} is no lock file that evlock reads", public_path(&location.path));
            return Ok(vec![
                CheckResult::new(Outcome::Unavailable, "no_lock_file", detail)
                    .next("scan the repository's lock files"),
            ]);
        }
        Ok(vec![match find_file(location, context)? {
            Ok((file, _)) => self.compare(&file, name, version)?,
            Err(result) => *result,
        }])
    }
}

impl PackageCheck {
    fn compare(&self, file: &Evidence, name: &str, version: &str) -> Result<CheckResult> {
        let source = file.source();
        let known = locked(&self.0).get(source).cloned();
        let lock_file = match known {
            Some(known) => known,
            None => {
                let bytes = file.bytes()?;
                let read = match Decoded::new(&bytes) {
                    Ok(decoded) => Arc::new(LockFile::read(source, &decoded)),
                    Err(cause) => {
                        return Ok(CheckResult::new(
                            Outcome::Unavailable,
                            "unreadable",
                            format!("{source}: {cause}"),
                        ));
                    }
                };
                locked(&self.0).entry(source.into()).or_insert(read).clone()
            }
        };
        let pinned = lock_file.versions_of(name);
        if let Some(same) = pinned.iter().find(|pinned| is_same_version(&pinned.version, version)) {
            let span = file.pin(same.range.clone(), Role::Location)?;
            return Ok(CheckResult::new(
                Outcome::Passed,
                "pinned",
                format!("{source}:{} pins {name} {version}", span.line),
            )
            .supported_by([span])
            .leaving_open("that this version has the flaw, or that the program reaches it"));
        }
        const RESCAN: &str =
            "check --ref; if that is right, the scan is of another version of the repository";
        Ok(match pinned.first().filter(|_| !version.is_empty()) {
            Some(other) => CheckResult::new(
                Outcome::Failed,
                "other_version",
                format!("{source} pins {name} {}, and not {version}", other.version),
            )
            .showing([file.pin(other.range.clone(), Role::Nearest)?])
            .next(RESCAN),
            None if lock_file.lists_all && pinned.is_empty() => {
                CheckResult::new(Outcome::Failed, "not_listed", format!("{source} does not list {name}"))
                    .next(RESCAN)
            }
            None => CheckResult::new(
                Outcome::Unavailable,
                "not_pinned",
                format!("{source} pins no version of {name}; another package may bring it in"),
            )
            .next("scan a lock file that lists every package"),
        })
    }
}
