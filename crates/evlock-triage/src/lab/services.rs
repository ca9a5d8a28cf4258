//! Lets a command that starts a server stay running while the commands after it talk to it. Whether a
//! command is a server shows only when it runs: it either ends, or opens a port.

use std::{collections::HashSet, ops::Range};

use crate::{TriagePlan, report::shell};

/// Only builtins and `sleep`, so that no failure of theirs is taken for the report's.
const HELPERS: &str = r#"_ports() { for _table in /proc/net/tcp /proc/net/tcp6; do
  [ -r $_table ] && while read -r _ _address _ _state _; do [ "$_state" = 0A ] && echo "$_address"; done <$_table
done; true; }
_await() { _tries=$1
  while kill -0 $! 2>/dev/null; do
    [ "$(_ports)" = "$_before" ] && [ $((_tries -= 1)) != 0 ] || return 0
    sleep 0.02
  done; wait $!; }
"#;
/// Gives a server the time to finish what the last request began.
const SETTLE: &str = "\n_status=$?; sleep 0.2; exit $_status\n";
/// A command that the report itself puts in the background may be no server, so it gets 10 s.
const TRIES: u32 = 500;
const NO_SERVERS: &str = "cd export set unset source . alias ulimit umask trap wait kill pkill exit sleep test [ [[ if then else elif fi for \
    while until do done case esac echo printf cat ls mkdir rm cp mv ln touch chmod tar unzip grep sed cc gcc g++ c++ clang rustc curl wget";

/// The plan's steps, as the shell gets them.
pub(super) fn scripts(plan: &TriagePlan) -> Vec<String> {
    let parts = Vec::from_iter(plan.steps.iter().map(|step| parts(&step.script)));
    let texts = || {
        plan.steps
            .iter()
            .zip(&parts)
            .flat_map(|(step, parts)| parts.iter().map(|part| &step.script[part.clone()]))
    };
    let files = plan.files.iter().filter(|file| shell::is_client(&String::from_utf8_lossy(&file.bytes)));
    let written = texts().filter(|text| text.contains("<<") && shell::is_client(text));
    let clients: HashSet<&str> = (files.map(|file| file.path.as_str()))
        .chain(written.flat_map(|text| {
            shell::file_names(text.lines().next().unwrap_or_default()).filter(|name| name.contains('.'))
        }))
        .collect();
    let is_client =
        |text: &str| shell::is_client(text) || shell::file_names(text).any(|name| clients.contains(name));
    let mut before_client =
        texts().enumerate().filter(|(_, text)| is_client(text)).last().map_or(0, |(index, _)| index);
    let mut scripts = Vec::new();
    for (step, parts) in plan.steps.iter().zip(&parts) {
        let (mut script, mut copied) = (String::new(), 0);
        for part in parts.iter().take(before_client) {
            if let Some(service) = as_service(&step.script[part.clone()]) {
                script += &[&step.script[copied..part.start], &service].concat();
                copied = part.end;
            }
        }
        before_client = before_client.saturating_sub(parts.len());
        scripts.push(if copied == 0 {
            step.script.clone()
        } else {
            [HELPERS, &script, &step.script[copied..]].concat()
        });
    }
    if scripts.iter().any(|script| script.starts_with(HELPERS)) {
        scripts.last_mut().into_iter().for_each(|last| *last += SETTLE);
    }
    scripts
}

fn parts(script: &str) -> Vec<Range<usize>> {
    let of_command = |command: Range<usize>| match &script[command.clone()] {
        // Its text follows the whole line, so the line cannot be taken apart.
        text if text.contains("<<") => vec![command],
        text => shell::sequence(text)
            .into_iter()
            .map(|part| command.start + part.start..command.start + part.end)
            .collect(),
    };
    shell::split(script).0.into_iter().flat_map(of_command).collect()
}

fn as_service(part: &str) -> Option<String> {
    let skeleton = shell::skeleton(part).replace("${", "__").replace("$(", "__");
    let (bare, program) = (skeleton.trim_end(), shell::program(&skeleton));
    if program.is_empty()
        || NO_SERVERS.split_whitespace().any(|name| name == program)
        || bare.contains(['(', '{'])
        || bare.ends_with(";;")
        || bare.starts_with([')', '}'])
    {
        return None;
    }
    let ending = ["&&", ";"].into_iter().find(|ending| bare.ends_with(ending) && !part.contains("<<"));
    Some(match ending {
        None if bare.ends_with('&') => format!("{{ _before=$(_ports); {part}\n_await {TRIES}; }}\n"),
        None => format!("{{ _before=$(_ports); {{ {part}\n}} & _await -1; }}"),
        Some(ending) => format!(
            "{{ _before=$(_ports); {{ {}\n}} & _await -1; }} {ending}",
            &part[..bare.len() - ending.len()]
        ),
    })
}
