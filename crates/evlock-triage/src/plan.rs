//! What is to be run: only what the report gives, unchanged.

use std::sync::Arc;

use evlock_core::{Digest, Evidence, Materials, Place, Result};
use evlock_sandbox::Placed;
use evlock_store::is_plain_relative;

use crate::{
    Report, Settings,
    attachments::{Members, escapes, preflight},
    policy::ScopePolicy,
    report::{Expectation, Oracle, Step, runner_for, scripts_run},
};

const MOST_STEPS: usize = 100;
/// The kernel's limit on one argument.
const LONGEST_SCRIPT: usize = 128 << 10;

pub struct Plan {
    pub(crate) original: Arc<Evidence>,
    pub report: Report,
    pub(crate) steps: Vec<Step>,
    pub(crate) files: Vec<Placed>,
    pub(crate) expect: Expectation,
    pub(crate) property: Option<String>,
    pub(crate) policy: ScopePolicy,
    /// Why an attachment must not be used.
    pub(crate) hazards: Vec<String>,
    /// What the reporter must supply before anything can run.
    pub(crate) missing: Vec<String>,
    /// Blocks that only quote a file of the target.
    pub(crate) quoted_from_target: Vec<String>,
}

impl Plan {
    pub fn make(settings: &Settings, materials: &dyn Materials) -> Result<Self> {
        let original = materials.kept(&settings.report)?;
        let optional = |path: &Option<String>| {
            path.as_deref().map(|path| Ok(materials.kept(path)?.bytes()?.into_owned())).transpose()
        };
        let draft = optional(&settings.draft)?;
        let report = original.parsed(|bytes| Report::read(original.source(), bytes, draft.as_deref()))?;
        let any_fault =
            Expectation { oracles: vec![Oracle::Crash, Oracle::Exception], ..Expectation::default() };
        let mut plan = Self {
            original,
            steps: report.steps.clone(),
            files: Vec::new(),
            expect: report.expect.clone().unwrap_or(any_fault),
            property: optional(&settings.property)?.map(|script| String::from_utf8_lossy(&script).into()),
            policy: ScopePolicy::open(settings, materials)?,
            hazards: settings.refused.clone(),
            missing: report.problems.clone(),
            quoted_from_target: Vec::new(),
            report,
        };
        // The maintainer's own test of the property outranks the report's word for it.
        if plan.property.is_some() {
            plan.expect = Expectation { oracles: vec![Oracle::Property], ..Expectation::default() };
        }
        plan.place_files(settings, materials)?;
        plan.note_absent_script(materials)?;
        plan.note_missing();
        Ok(plan)
    }

    fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.path == name)
    }

    fn place(&mut self, name: &str, bytes: Vec<u8>) {
        let name = name.trim_start_matches("./");
        if escapes(name) || !is_plain_relative(name) || name.split('/').any(|part| part.len() > 255) {
            self.hazards.push(format!("the file {name} would lie outside the working folder"));
        } else if self.files.iter().all(|file| {
            !format!("{}/", file.path).starts_with(&format!("{name}/"))
                && !name.starts_with(&format!("{}/", file.path))
        }) {
            self.files.push(Placed { path: name.into(), bytes });
        }
    }

    fn place_files(&mut self, settings: &Settings, materials: &dyn Materials) -> Result<()> {
        let mut attached = std::mem::take(&mut self.report.enclosed);
        for attachment in &settings.attachments {
            attached
                .push((attachment.name.clone(), materials.kept(&attachment.original)?.bytes()?.into_owned()));
        }
        let mut members = Members::new();
        for (name, bytes) in attached {
            match preflight(&bytes) {
                // An archive that the commands name is theirs to unpack, or is itself the input.
                Ok(_) if self.steps.iter().any(|step| step.script.contains(&name)) => {}
                Ok(inside) => members.extend(inside),
                Err(hazard) => self.hazards.push(format!("{name} is unsafe: {hazard}")),
            }
            self.place(&name, bytes);
        }
        for file in self.report.files.clone() {
            if materials.has_repository() && materials.file(Place::Repository, &file.name)?.is_ok() {
                self.quoted_from_target.push(file.name);
            } else {
                self.place(&file.name, file.content.text.into());
            }
        }
        let wanted = self.report.files_beside();
        if self.steps.is_empty()
            || wanted.iter().any(|(name, _)| {
                !self.has(name) && members.iter().any(|member| member.0.trim_start_matches("./") == name)
            })
        {
            members.into_iter().for_each(|(name, bytes)| self.place(&name, bytes));
        }
        Ok(())
    }

    /// Only the first command is looked at, since any command could make a file for those after it.
    fn note_absent_script(&mut self, materials: &dyn Materials) -> Result<()> {
        let first = self.steps.first().and_then(|step| step.script.lines().next()).unwrap_or_default();
        let is_declared = |name: &str| self.report.inputs.iter().any(|(path, _)| path == name);
        if let Some(name) = scripts_run(first).find(|name| !self.has(name) && !is_declared(name))
            && materials.has_repository()
            && materials.file(Place::Repository, name)?.is_err()
        {
            self.missing.push(format!("the script {name}, which the report runs and did not bring"));
        }
        Ok(())
    }

    fn note_missing(&mut self) {
        for (path, stated) in &self.report.inputs {
            match self.files.iter().find(|file| file.path == *path) {
                None => {
                    self.missing.push(format!("the input {path}, which the report names and did not bring"))
                }
                Some(file) if stated.is_some_and(|stated| stated != Digest::of(&file.bytes)) => {
                    self.missing
                        .push(format!("the input {path} as the report describes it: its sha256 is another"));
                }
                Some(_) => {}
            }
        }
        let runners: Vec<String> = self.files.iter().filter_map(|file| runner_for(&file.path)).collect();
        if let ([], [script], false) = (&self.steps[..], &runners[..], self.report.structured) {
            self.steps.push(Step { script: script.clone(), spans: Vec::new() });
        }
        if self.steps.is_empty() && self.report.problems.is_empty() {
            self.missing.push(match self.files.is_empty() {
                true => "a proof of concept: its files, and the exact commands that run it".into(),
                false => "the exact commands that run the proof of concept".into(),
            });
        }
        if self.steps.len() > MOST_STEPS
            || self.steps.iter().any(|step| step.script.len() >= LONGEST_SCRIPT || step.script.contains('\0'))
        {
            self.missing.push(format!("commands within the limits: {MOST_STEPS} steps of 128 KiB of text"));
        }
        let required = self.policy.unmet(&self.report, !self.files.is_empty());
        self.missing
            .extend(required.into_iter().map(|what| format!("{what}, which the project's policy requires")));
    }

    /// Whether it may go to the sandbox.
    pub fn is_runnable(&self) -> bool {
        self.hazards.is_empty() && self.missing.is_empty()
    }

    /// The name of the maintainer's property that the report asks for, if it asks for one.
    pub fn property_wanted(report: &Report) -> Option<&str> {
        let expect = report.expect.as_ref().filter(|expect| expect.oracles == [Oracle::Property])?;
        Some(expect.signature.as_deref().unwrap_or_default())
    }

    /// All of the report's own code and commands.
    pub(crate) fn texts(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        let files = self.files.iter().map(|file| String::from_utf8_lossy(&file.bytes));
        self.steps.iter().map(|step| step.script.as_str().into()).chain(files)
    }
}
