//! Where in a command line a word does harm even though the shell reads it as one word.

use super::placement::spell;
use crate::machine::{
    Graph, runs_its_arguments,
    value::{Change, Id, Kind},
};

const MOST_VISITS: usize = 200;
/// After one of these, a shell expects the name of a program.
const SEPARATORS: [char; 7] = [';', '|', '&', '\n', '(', '`', '{'];

/// Whether `parts[index]` is in the name of a program, given whether the whole text starts with one.
pub(super) fn starts_command(
    graph: &Graph<'_>,
    parts: &[Id],
    index: usize,
    are_words: bool,
    whole_does: bool,
) -> bool {
    let (mut before, mut own) = (String::new(), String::new());
    let first = index.saturating_sub(8);
    for &part in &parts[first..index] {
        spell(graph, part, &mut before, &mut { MOST_VISITS });
        before.extend(are_words.then_some(' '));
    }
    spell(graph, parts[index], &mut own, &mut 8);
    before.extend(own.starts_with(' ').then_some(' '));
    match before.rsplit_once(SEPARATORS) {
        Some((_, command)) => lacks_program(command),
        None => whole_does && first == 0 && lacks_program(&before),
    }
}

/// Whether the start of a command has yet to finish the name of its program.
fn lacks_program(start: &str) -> bool {
    let finished = start.rsplit_once(char::is_whitespace).map_or("", |(words, _)| words);
    finished.split_whitespace().all(|word| word.contains('=') || word == "!")
}

/// The first of `parts` that some program may run, or read again as a command or a script.
pub(super) fn first_reread(graph: &Graph<'_>, parts: &[Id], starts_command: bool) -> Option<usize> {
    let texts: Vec<String> = parts.iter().map(|&part| constants_in(graph, part)).collect();
    let names_runner =
        |text: &str| text.split(|c: char| " \t\n;|&()`'\"".contains(c)).any(runs_its_arguments);
    let line = texts.concat();
    if line.split_once('|').is_some_and(|(_, piped_to)| names_runner(piped_to)) {
        return Some(0);
    }
    // A program that the source does not spell out may be an interpreter.
    let is_unnamed = |at: usize| at == 0 && starts_command && texts[0].is_empty();
    (0..parts.len()).find(|&at| names_runner(&texts[at]) || is_unnamed(at)).map(|at| at + 1)
}

/// All the constant text that a value may hold, whichever way it is made.
fn constants_in(graph: &Graph<'_>, value: Id) -> String {
    let (mut text, mut pending) = (String::new(), vec![value]);
    for _ in 0..MOST_VISITS {
        let Some(next) = pending.pop().map(|next| graph.core(next)) else { break };
        match (&graph[next].kind, graph[next].constant.as_ref().and_then(|_| graph.text(next))) {
            (_, Some(constant)) => text.extend([&*constant, " "]),
            (Kind::Derived(_, Change::Scalar), _) => {}
            (kind, _) => pending.extend(kind.inputs().iter().rev()),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_named_by_the_first_word_that_sets_no_variable() {
        assert!(["", " ", "/usr/bin/", "LANG=C ", "A=1 ./run-"].into_iter().all(lacks_program));
        assert!(!["ls ", "LANG=C ls ", "ls --sort="].into_iter().any(lacks_program));
    }
}
