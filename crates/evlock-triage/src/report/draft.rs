//! A proposer's plan. It may only choose: every command, file and signature must stand in the report.

use evlock_core::{Cause, ErrorCode, data, text::shortened};
use serde::Deserialize;

use super::{InlineFile, Quoted, Report, Step, block, source::Source};

/// Each is searched for in the whole report.
const MOST_PIECES: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    commands: Vec<String>,
    #[serde(default)]
    files: Vec<DraftFile>,
    #[serde(default)]
    expect: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DraftFile {
    path: String,
    content: String,
}

pub(super) fn apply(source: &Source<'_>, bytes: &[u8], report: &mut Report) -> Result<(), Cause> {
    let draft: Draft = data::drafted(bytes)?;
    if draft.commands.len() + draft.files.len() > MOST_PIECES {
        return Err(ErrorCode::OverLimit
            .because(format!("the draft has more than the limit of {MOST_PIECES} commands and files")));
    }
    let quoted = |text: &str| -> Result<Quoted, Cause> {
        let text = text.trim();
        let at = source.text.find(text).filter(|_| !text.is_empty());
        let at = at.ok_or_else(|| format!("{:?} is not quoted from the report", shortened(text, 60)))?;
        Ok(source.quote(at..at + text.len()))
    };
    // Pieces are kept on lines of their own, so that they cannot be joined into a new command.
    let commands = draft.commands.iter().map(|command| quoted(command)).collect::<Result<Vec<_>, _>>()?;
    report.steps = commands
        .into_iter()
        .map(|command| Step { script: command.text, spans: vec![command.span] })
        .collect();
    report.files.clear();
    for file in draft.files {
        report.files.push(InlineFile { name: quoted(&file.path)?.text, content: quoted(&file.content)? });
    }
    if let Some(mut expect) =
        block::expectation(&draft.expect).map_err(|problem| format!("the draft {problem}"))?
    {
        for text in expect.signature.iter().chain(&expect.regex) {
            expect.span = Some(quoted(text)?.span);
        }
        report.expect = Some(expect);
    }
    Ok(())
}
