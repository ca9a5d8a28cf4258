//! Commands as people write them in a report.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use regex::Regex;

const PROGRAMS: &str = "python python3 node nodejs ruby perl php java go cargo rustc gcc g++ cc c++ clang clang++ make cmake \
    sh bash npm npx yarn pip pip3 git cd cat echo printf mkdir export env timeout curl wget sudo unzip tar chmod touch valgrind";

/// These fetch or install the target or its tools, which is the recipe's work.
static SET_UP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u) ^(?:sudo\s+)?(?: git\s+(?:clone|checkout|switch|fetch|pull|submodule)
          | (?:npm|yarn|pnpm)\s+(?:install|i|ci|add|init) | (?:python[0-9.]*\s+-m\s+)?pip[0-9.]*\s+(?:install|download)
          | python[0-9.]*\s+-m\s+venv | (?:source|\.)\s+[!-~]*/activate | apt(?:-get)? | brew | dnf | yum | apk
          | cargo\s+(?:add|install|fetch) | go\s+(?:get|install|mod) )(?:\s|$)",
    )
    .expect("a valid pattern")
});
static HERE_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^<])<<-?[ \t]*['"\\]?([A-Za-z_][A-Za-z0-9_]*)"#).expect("a valid pattern")
});

pub(super) fn has_prompt(line: &str) -> bool {
    line.trim_start().starts_with("$ ")
}

pub(super) fn looks_like_command(line: &str) -> bool {
    let is_assignment = |word: &&str| {
        word.split_once('=')
            .is_some_and(|(name, _)| name.bytes().all(|c| c.is_ascii_uppercase() || c == b'_'))
    };
    let program = line.split_whitespace().find(|word| !is_assignment(word)).unwrap_or_default();
    program.starts_with("./") && !program.ends_with(':')
        || PROGRAMS.split_whitespace().any(|known| known == program)
}

/// Whether the command goes on in the next line.
fn is_open(command: &str) -> bool {
    if let Some(found) = HERE_DOCUMENT.captures(command.lines().next().unwrap_or_default()) {
        return command.lines().skip(1).all(|line| line.trim() != &found[1]);
    }
    let (mut quote, mut escaped, mut previous) = (None, false, ' ');
    for c in command.chars() {
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some('#'), '\n') => quote = None,
            (Some('#'), _) => {}
            (None | Some('"'), '\\') => escaped = true,
            (None, '#') if previous.is_whitespace() => quote = Some('#'),
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        previous = c;
    }
    escaped
        || matches!(quote, Some('\'' | '"'))
        || ["&&", "|"].iter().any(|end| command.trim_end().ends_with(end))
}

/// The commands of a block, and the lines that are their output. With prompts, only the lines
/// after a prompt are commands.
pub(super) fn split(block: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    /// A longer command ends here, which keeps the work linear.
    const MOST_LINES: usize = 400;
    const LONGEST: usize = 128 << 10;
    let has_prompts = block.lines().any(has_prompt);
    let (mut commands, mut output): (Vec<Range<usize>>, Vec<_>) = Default::default();
    let (mut start, mut open_for) = (0, 0);
    for line in block.split_inclusive('\n') {
        let range = start + line.len() - line.trim_start().len()..start + line.trim_end().len();
        start += line.len();
        match commands.last_mut() {
            Some(last) if open_for > 0 => last.end = range.end.max(last.end),
            _ if range.is_empty() => continue,
            _ if has_prompt(line) && range.len() > 2 => commands.push(range.start + 2..range.end),
            _ if has_prompts => {
                output.push(range);
                continue;
            }
            _ => commands.push(range),
        }
        let goes_on = open_for < MOST_LINES
            && commands.last().is_some_and(|last| last.len() < LONGEST && is_open(&block[last.clone()]));
        open_for = if goes_on { open_for + 1 } else { 0 };
    }
    (commands, output)
}

/// How many bytes at the start of `command` only fetch or install, or enter what was `cloned`.
pub(super) fn set_up_length(command: &str, cloned: &mut HashSet<String>) -> usize {
    let mut length = 0;
    for part in command.split_inclusive("&&") {
        let words: Vec<&str> = part.trim_end_matches("&&").split_whitespace().collect();
        match words[..] {
            ["git", "clone", .., last] => {
                cloned.extend(
                    last.trim_end_matches('/').trim_end_matches(".git").rsplit('/').next().map(Into::into),
                );
            }
            ["cd", folder] if cloned.contains(folder.trim_end_matches('/')) => {}
            _ if SET_UP.is_match(part.trim_start()) && !part.contains([';', '|']) => {}
            _ => break,
        }
        length += part.len();
    }
    length
}

/// The words of a script that could name a file in its folder.
pub(super) fn file_names(script: &str) -> impl Iterator<Item = &str> {
    let words = script
        .split(|c: char| !c.is_alphanumeric() && !"._-/+".contains(c))
        .map(|word| word.trim_start_matches("./"));
    words
        .filter(|word| word.starts_with(char::is_alphanumeric) && word.len() < 200 && !word.ends_with('/'))
        .take(500)
}
