//! A POSIX shell's command line, and the arguments of a program that no shell starts.

use super::{Harm, INPUT, Lex, OPAQUE};
use crate::models::{ProgramKind, program_kind};

const LONGEST_WORD: usize = 60;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Quote {
    #[default]
    None,
    Single,
    Double,
    /// Spaces part words, and nothing else has a meaning.
    Words,
    /// The argument is handed over as it is.
    Verbatim,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shell {
    quote: Quote,
    escaped: bool,
    /// The sign before, where it changes what the next one means.
    after: Option<char>,
    word: String,
    /// None while the program has yet to be named.
    program: Option<ProgramKind>,
    options_harm: bool,
    options_ended: bool,
    piped: bool,
    /// All of it may be read as code: after a here-document, a comment, a substitution or a pipe to a shell.
    lost: bool,
    pipes_to_runner: bool,
    pub reads_variable: bool,
}

impl Shell {
    pub fn new(options_harm: bool) -> Self {
        Self { options_harm, ..Self::default() }
    }

    /// A finding about a call with no shell can only mean the arguments.
    pub fn absent() -> Self {
        Self { quote: Quote::Words, ..Self::new(true) }
    }

    pub fn at_next_argument(mut self) -> Self {
        self.end_word();
        Self { quote: Quote::Verbatim, ..self }
    }

    pub fn ending_in(self, end: &Self) -> Self {
        let mut end = end.clone();
        end.end_word();
        Self { lost: self.lost || end.pipes_to_runner, ..self }
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        let kind = match program_kind(&word) {
            // A program that the source does not spell out may be an interpreter.
            _ if self.program.is_none()
                && word.rsplit('/').next().is_some_and(|name| name.contains([OPAQUE, INPUT, '$'])) =>
            {
                ProgramKind::Runner
            }
            kind => kind,
        };
        let runs = matches!(kind, ProgramKind::Shell | ProgramKind::Runner);
        self.options_ended |= word == "--";
        self.pipes_to_runner |= runs && self.piped && self.program.is_none();
        match self.program {
            None if word.is_empty()
                || word.contains('=')
                || matches!(&*word, "!" | "{" | "if" | "then" | "else" | "do" | "while") => {}
            None => self.program = Some(kind),
            // A program that is not known may start one that an argument names.
            Some(ProgramKind::Other) if runs => self.program = Some(kind),
            Some(_) => {}
        }
    }

    fn is_code(&self) -> bool {
        self.lost || matches!(self.program, None | Some(ProgramKind::Shell | ProgramKind::Runner))
    }

    /// A character that becomes part of a word.
    fn push(&mut self, c: char) -> Harm {
        let may_be_option = !self.options_ended && self.program != Some(ProgramKind::Inert);
        let names_option = self.word.starts_with('-') && self.word.chars().all(|c| c == '-' || c == INPUT);
        let is_option =
            names_option && !c.is_ascii_digit() || self.options_harm && c == '-' && self.word.is_empty();
        if self.word.len() < LONGEST_WORD && !(c == INPUT && self.word.ends_with(c)) {
            self.word.push(c);
        }
        if self.is_code() { Harm::in_code(c, "") } else { Harm::maybe_if(may_be_option && is_option) }
    }

    fn feed_bare(&mut self, c: char, after: Option<char>) -> Harm {
        match c {
            '\'' => self.quote = Quote::Single,
            '"' => self.quote = Quote::Double,
            ' ' | '\t' | '<' | '>' => {
                self.lost |= c == '<' && after == Some('<');
                self.end_word();
                return if c == '>' || self.options_harm { Harm::Yes } else { Harm::Maybe };
            }
            '&' if after == Some('>') => return Harm::Maybe,
            ';' | '&' | '|' | '\n' | '(' | ')' | '`' => {
                self.end_word();
                self.lost |= "()`".contains(c);
                (self.program, self.options_ended) = (None, false);
                self.piped = c == '|' && after != Some('|');
                return if c == ')' || c == '(' && after != Some('$') { Harm::Maybe } else { Harm::Yes };
            }
            _ => {
                self.lost |= c == '#' && self.word.is_empty();
                return self.push(c).max(Harm::maybe_if("*?[]{}~!#".contains(c) || c.is_ascii_control()));
            }
        }
        Harm::No
    }
}

impl Lex for Shell {
    fn feed(&mut self, c: char) -> Harm {
        let after = self.after.take();
        if std::mem::take(&mut self.escaped) {
            return self.push(c);
        }
        self.reads_variable |= after == Some('$') && (c.is_ascii_alphabetic() || "_{".contains(c));
        self.lost |= after == Some('$') && "{'".contains(c);
        match (self.quote, c) {
            (Quote::Single, '\'') | (Quote::Double, '"') => self.quote = Quote::None,
            (Quote::Words, ' ' | '\t' | '\n') => {
                self.end_word();
                return Harm::Yes;
            }
            (Quote::Words, '/') if self.program.is_none() => return self.push(c).max(Harm::Yes),
            // Python's `shlex.split` reads quotes, and Java's tokeniser does not.
            (Quote::Words, '\'' | '"') => return self.push(c).max(Harm::Maybe),
            (Quote::Single | Quote::Words | Quote::Verbatim, _) => return self.push(c),
            (_, '\\') => self.escaped = true,
            (_, '$') => {
                self.after = Some(c);
                return self.push(c).max(Harm::Maybe);
            }
            (Quote::Double, '`' | '(') if c == '`' || after == Some('$') => {
                self.lost = true;
                return Harm::Yes;
            }
            (Quote::Double, _) => return self.push(c).max(Harm::maybe_if(after == Some('$'))),
            (Quote::None, _) => {
                self.after = Some(c).filter(|&c| "<>|".contains(c));
                return self.feed_bare(c, after).max(Harm::maybe_if(after == Some('$')));
            }
        }
        Harm::No
    }

    fn since(&self, start: &Self) -> Harm {
        Harm::maybe_if(self.quote != start.quote || self.escaped || start.escaped)
    }

    fn place(&self) -> &'static str {
        match self.quote {
            _ if self.program.is_none() => "the name of the program",
            _ if self.lost => "a part of the command that is read as code",
            _ if self.is_code() => "an argument of a program that may run it",
            Quote::None => "a word of the command",
            Quote::Single => "the command's single quotes",
            Quote::Double => "the command's double quotes",
            Quote::Words | Quote::Verbatim => "an argument that no shell reads",
        }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        match self.quote {
            Quote::None => &[
                (";x", "`;`"),
                ("|x", "`|`"),
                ("&x", "`&`"),
                ("$(x)", "`$(`"),
                ("`x`", "a backtick"),
                ("\nx", "a newline"),
                ("\n", "a last newline"),
                (">x", "`>`"),
                (" -x", "a space"),
                (";", "`;`"),
            ],
            Quote::Single => &[("';x", "`'`"), ("'|x", "`'`"), ("x'x';x", "`'`")],
            Quote::Double => &[("$(x)", "`$(`"), ("`x`", "a backtick"), ("\";x", "`\"`"), ("\\\";x", "`\\`")],
            Quote::Words => &[("/x/x", "`/`"), ("x -x", "a space")],
            Quote::Verbatim => &[],
        }
    }
}
