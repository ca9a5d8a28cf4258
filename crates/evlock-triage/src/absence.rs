//! The proof that `NOT_REPRODUCED` needs: the proof of concept ran as written, it reached the target, and
//! the result that it lacks is the one claimed.

use evlock_core::{Materials, Result, Search, text::shortened};

use crate::{
    assessment::Assessment,
    obstacle::Obstacle,
    oracles::NOISE,
    patterns::patterns,
    places::{NamedCode, SOURCE_EXTENSIONS},
    plan::has_word,
    recording::{At, Run},
    report::{Oracle, shell},
};

/// Beside source files, those in which a target may hold what it is said to leak.
const DATA_EXTENSIONS: [&str; 12] =
    ["txt", "html", "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "env", "csv", "sh"];

patterns! {
    PLACEHOLDER = r"(?i-u)<[\w -]*(?:command|host|target|path|url|\bip|port|token|payload|file)[\w -]*>|\byour[_-](?:host|server|ip|domain|token|command)";
    NO_SUCH_PAGE = r"(?-u)\b(?:404|50[0-4])\b|Cannot (?:GET|POST) ";
    // With the decorator that may call it.
    DEFINITION = r"(?m-u)^(@(?u:.)*\n)?(?:async )?(?:def|function) (\w+)";
    // What a language prints of itself.
    BUILT_IN = r"(?i-u)^(?:true|false|undefined|null|none|nan|inf(?:inity)?|object|function|[0-9]{1,3}|root|x|uid)$";
    ASKS_THE_MACHINE = r"(?-u)\b(?:whoami|hostname|uname|pwd|getcwd|process\.env|os\.environ)\b";
}

/// Only [`Absence::prove`] makes one.
pub(crate) struct Absence {
    entered: String,
}

impl Absence {
    /// Where the run was seen to enter the target.
    pub fn entered(&self) -> &str {
        &self.entered
    }

    /// For a plan whose oracle fired in no run at the ref.
    pub fn prove(assessment: &Assessment, materials: &dyn Materials) -> Result<Result<Self, Obstacle>> {
        let Some(first) = assessment.recording.at(At::Ref).next() else {
            return Ok(Err(Obstacle::ours("not_run", "no run was recorded", "run it again")));
        };
        if assessment.plan.names_no_result() {
            return Ok(Err(assessment.false_start(first)?.map_or_else(|| assessment.no_result(), Ok)?));
        }
        if let Some(obstacle) = assessment.other_result()? {
            return Ok(Err(assessment.false_start(first)?.unwrap_or(obstacle)));
        }
        let blamed = assessment.named.iter().filter(|named| named.is_blamed).filter_map(NamedCode::function);
        let blamed = Vec::from_iter(blamed);
        for run in assessment.recording.at(At::Ref) {
            if let Some(obstacle) = assessment
                .mishap(run)?
                .filter(|obstacle| !assessment.is_own_error_exit(obstacle, At::WatchedRef, &blamed))
            {
                return Ok(Err(obstacle));
            }
        }
        let entered = match assessment.entered(At::WatchedRef) {
            Ok(entered) => entered,
            Err(obstacle) => return Ok(Err(obstacle.at(assessment.cite_end(first)?))),
        };
        let doubt = assessment.not_as_written().or(assessment.not_as_claimed(materials)?);
        Ok(doubt.map_or(Ok(Self { entered }), Err))
    }
}

const WHICH_RESULT: &str =
    "Which output or file shows the fault, and what does a sound version give in its place?";

impl Assessment {
    /// The target's code that a watched run entered, if nothing went wrong on the way.
    #[expect(clippy::result_large_err, reason = "a triage has one obstacle at most")]
    pub(crate) fn entered(&self, watched: At) -> Result<String, Obstacle> {
        let unwatched =
            || Obstacle::ours("not_reached", "no run was watched for calls into the target", "run it again");
        match (self.recording.watch(watched), &self.recording.folder) {
            (Some(watch), _) => {
                self.unreached(watch, true).map_or_else(|| watch.entered.clone().ok_or_else(unwatched), Err)
            }
            // A bundle from before runs were watched has only its control to show that.
            (None, None)
                if self
                    .recording
                    .at(At::Control)
                    .all(|run| !run.is_clean() || self.called_missing_target(run)) =>
            {
                Ok("the target".into())
            }
            (None, _) => Err(unwatched()),
        }
    }

    /// Says what happened, and judges none of it.
    pub(crate) fn no_result(&self) -> Result<Obstacle> {
        let mut detail = "the report does not say which result shows the fault".to_owned();
        let mut obstacle = Obstacle::asking("no_result", "", WHICH_RESULT)
            .next("say what to look for with --expect, or send draft_reply.md, which asks");
        if let Some(run) = self.recording.at(At::Ref).next() {
            detail += &format!("; the run {}", self.happenings(run));
            obstacle = obstacle.at(self.cite_end(run)?);
        }
        Ok(Obstacle { detail, ..obstacle })
    }

    fn other_result(&self) -> Result<Option<Obstacle>> {
        if let Some((run, seen)) =
            self.fired(At::WatchedRef).next().filter(|(_, seen)| seen.oracle != Oracle::Timeout)
        {
            let question = "Does it depend on timing or chance, and how often does it come for you?";
            return Ok(Some(
                Obstacle::asking("flaky", "the result is flaky: it came only in the watched run", question)
                    .at(self.cite(seen, run)?),
            ));
        }
        let correct = self.plan.expect.correct.as_ref();
        let other = self
            .at(At::Ref)
            .find_map(|(run, seen)| Some((run, seen.filter(|seen| correct != Some(&seen.kind))?)));
        let Some((run, seen)) = other else { return Ok(None) };
        let detail =
            format!("the run gave {}, but {}", seen.saw, seen.mismatch.as_deref().unwrap_or_default());
        let next =
            "look at that result, which may be a bug of its own or a fix at work; --expect can name it";
        let obstacle =
            Obstacle::asking("other_fault", detail, "Is this the result that you mean?").next(next);
        Ok(Some(obstacle.at(self.cite(seen, run)?)))
    }

    /// A part of the proof of concept that was not run, or could not be.
    fn not_as_written(&self) -> Option<Obstacle> {
        let (plan, question) = (&self.plan, "Could you send it as one script that runs from start to end?");
        let mut failures = self.recording.at(At::Ref).flat_map(|run| &run.failures);
        if failures.any(|failure| matches!(failure.exit_code, 126 | 127)) {
            let next = "see `failures` in run.json; install the program under /usr or in the image, or give it with --deps";
            return Some(Obstacle::ours(
                "could_not_start",
                "the run tried to start a program that the sandbox does not have",
                next,
            ));
        }
        if let Some(failure) =
            self.recording.at(At::Ref).flat_map(|run| &run.failures).find(|failure| failure.is_nested)
        {
            let detail = format!(
                "a command that the run started failed: {}",
                shortened(&failure.command.join(" "), 80)
            );
            return Some(Obstacle::asking(
                "broke_off",
                detail,
                "In which folder, and with which files and tools, did you run it?",
            ));
        }
        let is_given = |name: &&str| {
            let is_result = plan.expect.signature.as_ref().is_some_and(|result| result == name);
            let was_made = self
                .recording
                .at(At::Ref)
                .flat_map(Run::made)
                .any(|change| change.path.rsplit('/').next() == Some(name));
            !is_result && !was_made && plan.texts().any(|text| has_word(&text, name))
        };
        let mut missing = self.recording.watch(At::WatchedRef).into_iter().flat_map(|watch| &watch.missing);
        let canary = plan.expect.signature.as_ref();
        let is_needed = |path: &&String| {
            // The script may look for its marker, but the folder for that must be there.
            let is_marker =
                canary == Some(path) && (path.starts_with("/tmp/") || path.starts_with("/sandbox/"));
            !is_marker && path.rsplit('/').next().as_ref().is_some_and(is_given)
        };
        if let Some(name) = missing.find(is_needed).and_then(|path| path.rsplit('/').next()) {
            let detail = format!("the run did not find {name}, which the proof of concept names");
            return Some(Obstacle::asking(
                "incomplete",
                detail,
                format!("Could you send {name}, or say how to make it?"),
            ));
        }
        if self
            .recording
            .at(At::Ref)
            .any(|run| NO_SUCH_PAGE.is_match(&String::from_utf8_lossy(self.recording.output(run))))
        {
            return Some(Obstacle::asking(
                "broke_off",
                "the server answered with an error",
                "Which files and routes does your server have?",
            ));
        }
        let code = String::from_iter(plan.texts());
        let mut defined = DEFINITION
            .captures_iter(&code)
            .take(200)
            .filter(|found| found.get(1).is_none())
            .map(|found| found[2].to_owned());
        if let Some(name) =
            defined.find(|name| code.matches(name.as_str()).count() == 1 && !plan.script().contains("test"))
        {
            return Some(Obstacle::asking(
                "incomplete",
                format!("nothing calls {name}, which the proof of concept defines"),
                "Which command runs it?",
            ));
        }
        if let Some(word) = plan.texts().find_map(|text| Some(PLACEHOLDER.find(&text)?.as_str().to_owned())) {
            let question = format!("What did you put in place of {word}?");
            return Some(Obstacle::asking(
                "incomplete",
                format!("the proof of concept still has the placeholder {word}"),
                question,
            ));
        }
        let only_describes =
            plan.report.prose.split_whitespace().any(|word| word.contains("://") && shell::is_client(word));
        if only_describes && !plan.texts().any(|text| shell::is_client(&text)) {
            let question = "Which command sends the request that shows the fault?";
            return Some(Obstacle::asking(
                "incomplete",
                "the report describes a request that no command sends",
                question,
            ));
        }
        let span = plan.report.unused.clone()?;
        let obstacle = Obstacle::asking(
            "incomplete",
            "a block of the proof of concept was not used, since nothing says how",
            question,
        );
        Some(Obstacle { sign: plan.original.pin(span, evlock_core::Role::Stated).ok(), ..obstacle })
    }

    /// Why the result that was looked for may not be the one that the reporter would have seen here.
    fn not_as_claimed(&self, materials: &dyn Materials) -> Result<Option<Obstacle>> {
        let (plan, expect) = (&self.plan, &self.plan.expect);
        let unsure = |detail: String| {
            Ok(Some(
                Obstacle::asking("no_result", detail, WHICH_RESULT)
                    .next("say what to look for with --expect, or send draft_reply.md, which asks"),
            ))
        };
        if expect.oracles.contains(&Oracle::Sanitizer) && !self.has_sanitizer()? {
            let detail = "the report's result is a sanitizer's, and the target was built without one";
            return Ok(Some(Obstacle::ours(
                "needs_sanitizer",
                detail,
                "set `sanitizers: true` in .evlock/recipe.yml",
            )));
        }
        if expect.is_guess {
            let run = self.recording.at(At::Ref).next().map(|run| self.happenings(run)).unwrap_or_default();
            return unsure(format!("the report only hints at its result, which did not come; the run {run}"));
        }
        let is_prose = !plan.report.structured && self.settings.supplied.expect.is_none();
        let is_text = matches!(expect.oracles[..], [Oracle::Output | Oracle::Canary]);
        let Some(text) = expect.signature.as_ref().filter(|_| is_prose && is_text) else { return Ok(None) };
        let text = if expect.oracles == [Oracle::Canary] {
            text.rsplit('/').next().unwrap_or_default()
        } else {
            text
        };
        let lower = Vec::from_iter(plan.texts().map(|text| text.to_lowercase()));
        let is_given = |word: &str| {
            BUILT_IN.is_match(word) || lower.iter().any(|text| has_word(text, &word.to_lowercase()))
        };
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let words = Vec::from_iter(words.filter(|word| !is_given(word)).map(str::to_owned));
        if words.is_empty() {
            return Ok(None);
        }
        let varies =
            NOISE.is_match(text.as_bytes()) || plan.texts().any(|text| ASKS_THE_MACHINE.is_match(&text));
        let extensions =
            SOURCE_EXTENSIONS.iter().chain(&DATA_EXTENSIONS).map(|&extension| extension.into()).collect();
        match varies || materials.search(&Search::Mentions { words, extensions, folder: None })?.is_empty() {
            true => unsure(format!(
                "neither the proof of concept nor the target has the words of \"{}\", so that may be another machine's",
                shortened(text, 80)
            )),
            false => Ok(None),
        }
    }
}
