//! How a program reads the words that it is started with.

use super::{
    Exposure, Machine, Reading,
    value::{Change, Id},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    models::{Path, ProgramKind, Words, program_kind},
    project::Site,
    reason::Reason,
    strings::{Charset, Edit, Escape, Syntax},
};

impl<'a> Machine<'a, '_> {
    /// Input is a command if it names the program or a shell reads it, and otherwise only an argument.
    pub(super) fn command_words(
        &mut self,
        arguments: &[Id],
        shell: Option<Id>,
        site: Site<'a>,
    ) -> Vec<Exposure> {
        let (mut words, mut placed) = (Vec::new(), None);
        for &argument in arguments {
            if self.run.graph[argument].structural {
                let list = self.items_of(argument, Over::Items, site);
                placed = placed.or((!list.rest.is_empty()).then_some(words.len() + list.items.len()));
                words.extend(list.values());
            } else {
                words.push(argument);
            }
        }
        let (words, placed) = (self.contents_of(words.clone(), site), placed.unwrap_or(words.len()));
        let graph = &self.run.graph;
        let is_shell =
            |&word: &Id| graph.texts(word).flatten().any(|text| program_kind(&text) == ProgramKind::Shell);
        let started_shell = words.iter().take(if placed == 0 { usize::MAX } else { 2 }).position(is_shell);
        let unread = |word| {
            Exposure::new(word, Reading::Text(Some(Syntax::Any)))
                .doubted(Reason::UncertainContext, "it is an argument that no shell reads as a command")
        };
        match (shell.map(|shell| graph.truth(shell)), started_shell) {
            (Some(None | Some(true)), _) => {
                // Python hands a shell only the first word as its command.
                let (line, others) = words.split_at(if self.language == Language::Python {
                    words.len().min(1)
                } else {
                    words.len()
                });
                let space = self.run.graph.literal(Literal::Text(" ".into()), site);
                let line = line.iter().flat_map(|&word| [word, space]).collect();
                let line = Exposure::text(self.run.graph.derived(line, Change::Joined, site));
                [line].into_iter().chain(others.iter().copied().map(unread)).collect()
            }
            (_, Some(at)) => {
                let script = (at + 1..words.len())
                    .find(|&index| self.is_script_flag(words[index - 1]))
                    .or((placed == 0).then_some(0));
                let graph = &self.run.graph;
                let takes_parameters = script
                    .and_then(|script| graph.text(words[script]))
                    .is_some_and(|text| text.contains('$'));
                let is_posix = |text: &str| text.ends_with("sh") && !text.ends_with("pwsh");
                let reads_once =
                    at == 0 && graph.texts(words[0]).all(|text| text.is_some_and(|text| is_posix(&text)));
                let exposure = |(index, &word): (usize, &Id)| match script {
                    Some(script) if index == script && reads_once && index < placed => Exposure::text(word),
                    Some(script) if index == script || index > script && !takes_parameters => {
                        // Inside a bracket, the lexer takes all that follows for code.
                        let bracket = self
                            .run
                            .graph
                            .literal(Literal::Text("(".into()), Site { span: site.span.beginning(), ..site });
                        Exposure::text(self.run.graph.derived(vec![bracket, word], Change::Joined, site))
                    }
                    _ => unread(word),
                };
                words.iter().enumerate().map(exposure).collect()
            }
            _ if placed == 0 => words.into_iter().map(unread).collect(),
            _ => {
                let line = self.run.graph.derived(words, Change::Arguments, site);
                vec![Exposure::new(line, Reading::Text(Some(Syntax::Program)))]
            }
        }
    }

    /// A command line in which each item of a list is one word.
    pub(super) fn shell_words(&mut self, list: Id, path: &Path, site: Site<'a>) -> Id {
        self.is_the_librarys(path, &Words::default(), site);
        let nowhere = Site { span: site.span.beginning(), ..site };
        let [quote, space] =
            ["'", " "].map(|text| self.run.graph.literal(Literal::Text(text.into()), nowhere));
        let mut words = self.items_of(list, Over::Items, site);
        for word in words.items.iter_mut().chain(&mut words.rest) {
            let text = self.contents(*word, site);
            let text = self.run.graph.edited(
                text,
                Edit::escaping(Charset::of_text("'"), Escape::Requote),
                &path.segment,
                site,
            );
            *word = self.run.graph.derived(vec![quote, text, quote], Change::Joined, site);
        }
        let words = self.allocate(words, site);
        let line = self.items_joined(words, Some(space), site);
        // In a list that the program did not make, an object may stand for an operator, which is not quoted.
        if self.language == Language::JavaScript && !self.run.graph[list].structural {
            return self.run.graph.unknown(
                format!("what `{}` makes of a list that may hold objects", path.segment),
                vec![line],
                site,
            );
        }
        line
    }

    fn is_script_flag(&self, word: Id) -> bool {
        let is_flag = |text: &str| {
            text.starts_with(['-', '/']) && text.len() <= 4 && text.contains(['c', 'C']) || text == "-Command"
        };
        self.run.graph.texts(word).flatten().any(|text| is_flag(&text))
    }
}
