//! A constant can still run input: code that hands a variable on, or a command whose script the project writes.

use std::sync::LazyLock;

use evlock_core::text::pattern;
use regex::Regex;

use super::{Tracer, account::Account};
use crate::{
    machine::{Hit, Run},
    models::{ProgramKind, program_kind},
    reason::Reason,
};

/// Any further one is taken to be written.
const MOST_SCRIPTS: usize = 16;
const WRITES: &str = r#"(?i)(write\w*|save|create\w*|copy\w*|move|rename\w*|OutputStream)\([^\n]*NAME|open\w*\([^\n]*NAME[^\n]*(["'][wax]|O_)|NAME[^\n]*\.write"#;

static EVALUATES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)\b(?:eval|exec|Function) *\( *\\?["'`]"#));
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""[^"{]*"|'[^'{]*'|\b(?:[Tt]rue|[Ff]alse|None|null|[0-9]\w*)\b"#));
static PASSES_A_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_\])] *\([^)]*[A-Za-z_$]"));

fn hands_a_variable_on(code: &str) -> bool {
    EVALUATES.is_match(code) || PASSES_A_NAME.is_match(&LITERAL.replace_all(code, ""))
}

/// The words of a command line that name a file to run.
fn scripts(command: &str) -> impl Iterator<Item = &str> {
    let runs_its_words =
        |word| word == "." || matches!(program_kind(word), ProgramKind::Shell | ProgramKind::Runner);
    let is_piped_into_one = command
        .split('|')
        .skip(1)
        .filter_map(|part| part.split_whitespace().next())
        .any(move |word| program_kind(word) == ProgramKind::Shell);
    command.split([';', '|', '&', '\n']).flat_map(move |part| {
        let words = part.split([' ', '<', '"', '\'']).filter(|word| !word.is_empty());
        let all = is_piped_into_one || words.clone().next().is_some_and(runs_its_words);
        words
            .take(if all { usize::MAX } else { 1 })
            .filter(|word| word.len() > 2 && word.contains(['/', '.']) && !word.starts_with('-'))
    })
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn runs_more_than_it_says(
        &self,
        run: &Run<'a>,
        account: &Account<'_, 'a>,
    ) -> Option<(Reason, String)> {
        let Account { hit, walked, class, .. } = account;
        let values = hit.dangerous().chain(walked.safe.iter().map(|safety| safety.node));
        let texts = || Vec::from_iter(values.flat_map(|value| run.graph.texts(value)).flatten());
        match class.name.as_str() {
            "code" => (texts().iter().any(|code| hands_a_variable_on(code))).then(|| {
                (Reason::UnreadCode, "that code hands a variable to a call, and is not read".into())
            }),
            "command" => {
                let texts = texts();
                let mut scripts = texts.iter().flat_map(|command| scripts(command));
                let written =
                    scripts.by_ref().take(MOST_SCRIPTS).find(|script| self.may_write(run, hit, script));
                let script = written.or_else(|| scripts.next())?;
                Some((Reason::SharedState, format!("it runs `{script}`, which the project may write")))
            }
            _ => None,
        }
    }

    fn may_write(&self, run: &Run<'a>, hit: &Hit<'a>, script: &str) -> bool {
        let paths = run.hits.iter().filter(|other| other.class == "path").flat_map(Hit::dangerous);
        let is_opened = paths.flat_map(|path| run.graph.texts(path)).flatten().any(|path| &*path == script);
        let is_written = |name: &str| {
            let writes = WRITES.replace("NAME", &regex::escape(name));
            !name.is_empty() && self.program.first_match(hit.site.unit.language, &[name], &writes).is_some()
        };
        is_opened || script.rsplit('/').next().is_some_and(is_written)
    }
}
