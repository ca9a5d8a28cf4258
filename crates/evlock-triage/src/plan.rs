//! What is to be run: only what the report gives, unchanged.

use std::sync::Arc;

use evlock_core::{Digest, Evidence, Materials, Place, Result};
use evlock_sandbox::Placed;
use evlock_store::is_plain_relative;

use crate::{
    Report, TriageSettings,
    attachments::{Members, escapes, preflight},
    patterns::patterns,
    policy::ScopePolicy,
    report::{Expectation, MOST_SCRIPTS, Oracle, Step, looks_like_poc, runner_for, shell},
};

const MOST_STEPS: usize = 100;
/// The kernel's limit on one argument.
const LONGEST_SCRIPT: usize = 128 << 10;

patterns! {
    // The harmless command by which a payload shows that it ran.
    PAYLOAD_FILE = r#"(?x-u) (?:\b|\\n)(?: touch(?:\s|\$\{?IFS\}?)+ | (?:echo|id|whoami|date)\b[\w\ '"-]*>\ * ) \\?['"]?([\w@./-]*\w)"#;
    MADE = r"(?i-u)\b(?:created|creates|appears)\b";
    LOOKS_AT_FILES = r"(?i-u)\bls\b|\blist the\b|\b(?:re)?check the (?:files|folder|directory)";
}

pub struct TriagePlan {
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

impl TriagePlan {
    pub fn make(settings: &TriageSettings, materials: &dyn Materials) -> Result<Self> {
        let original = materials.kept(&settings.report)?;
        let optional = |path: &Option<String>| {
            path.as_deref().map(|path| Ok(materials.kept(path)?.bytes()?.into_owned())).transpose()
        };
        let draft = optional(&settings.draft)?;
        let report = original
            .parsed(|bytes| Report::read(original.source(), bytes, draft.as_deref(), &settings.supplied))?;
        let unnamed = Expectation { oracles: vec![Oracle::Effect], ..Expectation::default() };
        let mut plan = Self {
            original,
            steps: report.steps.clone(),
            files: Vec::new(),
            expect: report.expect.clone().unwrap_or(unnamed),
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
        if !plan.report.structured && settings.supplied.run.is_empty() {
            plan.run_lone_scripts();
        }
        if !plan.report.structured && settings.supplied.expect.is_none() && plan.property.is_none() {
            plan.expect = plan.payload_file().unwrap_or(plan.expect);
        }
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

    fn place_files(&mut self, settings: &TriageSettings, materials: &dyn Materials) -> Result<()> {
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
            if self.is_quoted(&file.name, &file.content.text, materials)? {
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

    /// Whether a block with the name of a file of the target shows that file, and is no script of the
    /// reporter's that happens to be called `index.js`.
    fn is_quoted(&self, name: &str, text: &str, materials: &dyn Materials) -> Result<bool> {
        if !materials.has_repository() {
            return Ok(false);
        }
        let Ok(file) = materials.file(Place::Repository, name)? else { return Ok(false) };
        let longest = text.lines().map(str::trim).max_by_key(|line| line.len()).unwrap_or_default();
        let script = self.script();
        let is_run =
            shell::scripts_run(&script).any(|run| run == name) || shell::leaves_script_unrun(&script);
        Ok(!is_run || memchr::memmem::find(&file.bytes()?, longest.as_bytes()).is_some())
    }

    /// Adds the usual command for the script, or the server and its client, that no command runs.
    fn run_lone_scripts(&mut self) {
        let script = self.script();
        let files =
            Vec::from_iter(self.files.iter().map(|file| (&file.path, String::from_utf8_lossy(&file.bytes))));
        let mut scripts = Vec::from_iter(
            files.iter().filter_map(|(path, text)| Some((*path, text, runner_for(path, text)?))),
        );
        if scripts.len() > 1 && scripts.len() <= MOST_STEPS {
            let stem = |path: &str| {
                path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_owned()
            };
            let texts = Vec::from_iter(scripts.iter().map(|&(path, text, _)| (path, text)));
            scripts.retain(|(path, ..)| {
                let uses = [
                    format!("/{}", stem(path)),
                    format!("import {}", stem(path)),
                    format!("from {} ", stem(path)),
                ];
                texts
                    .iter()
                    .all(|(other, text)| other == path || !uses.iter().any(|name| text.contains(name)))
            });
        }
        let is_series = scripts.iter().all(|(path, ..)| path.starts_with("poc"))
            && (1..=MOST_SCRIPTS).contains(&scripts.len());
        let is_whole = is_series && !self.report.files.is_empty()
            || matches!(&scripts[..], [_])
            || matches!(&scripts[..], [_, (_, client, _)] if shell::is_client(client));
        if !is_whole || !shell::leaves_script_unrun(&script) {
            return;
        }
        let commands = shell::split(&script).0.into_iter().map(|command| &script[command]);
        let prepares =
            |command: &&str| shell::program(command) == "export" || shell::skeleton(command).contains('>');
        let lines = commands.take_while(prepares).chain(scripts.iter().map(|(.., runner)| runner.as_str()));
        let step = Step { script: lines.map(|line| format!("{line}\n")).collect(), spans: Vec::new() };
        self.steps.retain(|step| !shell::only_runs_cargo(&step.script));
        self.steps.insert(0, step);
    }

    /// The file that an injected command makes, if the report names it or says to look for one.
    fn payload_file(&self) -> Option<Expectation> {
        // What the shell itself acts on is the report's own set-up.
        let script = self.script();
        let own = String::from_iter(
            shell::split(&script).0.into_iter().map(|command| shell::skeleton(&script[command]) + "\n"),
        );
        let path = self.texts().find_map(|text| {
            let mut commands = PAYLOAD_FILE.captures_iter(&text).take(MOST_STEPS);
            commands.find(|command| !own.contains(&command[0])).map(|command| command[1].to_owned())
        })?;
        let (prose, name) = (&self.report.prose, path.rsplit('/').next()?);
        let is_named = has_word(prose, name);
        let is_open = self.expect.oracles == [Oracle::Effect] || self.expect.is_guess;
        // A transcript may end in a line that every version prints.
        let is_told = self.expect.oracles == [Oracle::Output] && is_named && MADE.is_match(prose);
        let shows_a_listing =
            self.expect.signature.as_ref().is_some_and(|line| has_word(line, name) && *line != path);
        let looks = LOOKS_AT_FILES.is_match(prose) || LOOKS_AT_FILES.is_match(&self.script());
        (is_open && (is_named || looks) || shows_a_listing && looks || is_told).then(|| Expectation {
            oracles: vec![Oracle::Canary],
            signature: Some(path),
            is_guess: !is_named,
            ..Expectation::default()
        })
    }

    /// Only the first command is looked at, since any command could make a file for those after it.
    fn note_absent_script(&mut self, materials: &dyn Materials) -> Result<()> {
        let first = self.steps.first().and_then(|step| step.script.lines().next()).unwrap_or_default();
        let is_declared = |name: &str| self.report.inputs.iter().any(|(path, _)| path == name);
        if let Some(name) = shell::scripts_run(first)
            .find(|name| looks_like_poc(name) && !self.has(name) && !is_declared(name))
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

    pub(crate) fn names_no_result(&self) -> bool {
        self.expect.oracles == [Oracle::Effect]
    }

    /// All of its commands.
    pub(crate) fn script(&self) -> String {
        self.steps.iter().map(|step| format!("{}\n", step.script.trim_end())).collect()
    }

    /// All of the report's own code and commands.
    pub(crate) fn texts(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        let files = self.files.iter().map(|file| String::from_utf8_lossy(&file.bytes));
        self.steps.iter().map(|step| step.script.as_str().into()).chain(files)
    }
}

/// Whether `text` has `word`, and not only as a part of a longer name.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    let is_of_a_name = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(is_of_a_name) && !text[at + word.len()..].starts_with(is_of_a_name)
        })
}
