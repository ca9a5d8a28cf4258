//! Finds the commands and files in a report that has no structured block.

use std::{collections::HashSet, ops::Range};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{InlineFile, Quoted, Report, Step, patterns, shell, source::Source};

const MOST_BLOCKS: usize = 200;
/// Each name that a block may have is searched for in the other blocks.
const MOST_NAMES: usize = 32;
const SHELLS: [&str; 8] =
    ["sh", "bash", "shell", "zsh", "console", "shell-session", "shellsession", "terminal"];
/// A block's language, and the extensions of its files.
const LANGUAGES: [(&[&str], &[&str]); 8] = [
    (&["python", "python3", "py"], &["py"]),
    (&["javascript", "js", "node"], &["js", "cjs", "mjs"]),
    (&["c", "cpp", "c++"], &["c", "cc", "cpp"]),
    (&["rust", "rs"], &["rs"]),
    (&["go"], &["go"]),
    (&["ruby", "rb"], &["rb"]),
    (&["perl"], &["pl"]),
    (&SHELLS, &["sh"]),
];

patterns! {
    FILE_NAME = r"(?-u)[\w][\w./-]*\.[A-Za-z][A-Za-z0-9]{0,4}\b";
    POC = r"(?i-u)poc|proof[ -]of[ -]concept|repro|exploit|trigger|steps|crash|payload|test[ _-]?case";
    REMEDY = r"(?i-u)\b(?:fix|patch|remediat|mitigat|workaround|solution|recommend)";
    RUNS_A_SCRIPT = r"(?m-u)^(?:python3?|node|ruby|perl|bash|sh) (?:\./)?([\w-]+\.\w+)(?: |$)";
}

pub(super) fn looks_like_poc(name: &str) -> bool {
    POC.is_match(name) && name.contains('.')
}

/// The proofs of concept that these commands hand to an interpreter.
pub(crate) fn scripts_run(commands: &str) -> impl Iterator<Item = &str> {
    RUNS_A_SCRIPT
        .captures_iter(commands)
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .filter(|name| looks_like_poc(name))
}

/// The recipe's command for a script that came with none.
pub(crate) fn runner_for(name: &str) -> Option<String> {
    let program = match name.rsplit_once('.')?.1 {
        "py" => "python3",
        "js" | "cjs" | "mjs" => "node",
        "sh" => "bash",
        "rb" => "ruby",
        "pl" => "perl",
        _ => return None,
    };
    Some(format!("{program} './{}'", name.replace('\'', r"'\''")))
}

pub(super) struct Block {
    pub info: String,
    /// Without the indentation of a list or a quotation.
    pub text: String,
    pub range: Range<usize>,
    /// The prose just before it.
    pub lead: Range<usize>,
    pub heading: String,
}

/// A stretch of prose.
pub(super) struct Passage {
    pub range: Range<usize>,
    pub heading: String,
}

#[derive(Default)]
pub(super) struct Document {
    pub title: Option<String>,
    pub blocks: Vec<Block>,
    pub passages: Vec<Passage>,
    /// Code spans, each with its passage.
    pub spans: Vec<(Range<usize>, usize)>,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let (mut document, mut heading) = (Self::default(), String::new());
        let (mut block, mut in_passage) = (None::<Block>, false);
        for (event, range) in Parser::new_ext(text, Options::empty()).into_offset_iter() {
            match (event, &mut block) {
                (Event::Start(Tag::CodeBlock(kind)), _) => {
                    let info =
                        if let CodeBlockKind::Fenced(info) = kind { info.to_string() } else { String::new() };
                    let after_last = |lead: &Range<usize>| {
                        document.blocks.last().is_none_or(|last| last.range.end <= lead.start)
                    };
                    let lead =
                        document.passages.last().map(|passage| passage.range.clone()).filter(after_last);
                    block = Some(Block {
                        info,
                        text: String::new(),
                        range: 0..0,
                        lead: lead.unwrap_or_default(),
                        heading: heading.clone(),
                    });
                }
                (Event::Text(piece), Some(block)) => {
                    block.range = if block.text.is_empty() { range } else { block.range.start..range.end };
                    block.text += &piece;
                }
                (Event::End(TagEnd::CodeBlock), _) => {
                    document.blocks.extend(block.take().filter(|_| document.blocks.len() <= MOST_BLOCKS));
                    in_passage = false;
                }
                (Event::Start(Tag::Heading { .. }), _) => {
                    let line = text[range].lines().next().unwrap_or_default().trim_matches(['#', ' ']);
                    heading = evlock_core::text::shortened(line, 200).into();
                    if document.passages.is_empty() && !heading.contains("rrs:") {
                        document.title = Some(heading.replace('`', ""));
                    }
                    in_passage = false;
                }
                (Event::Start(Tag::Paragraph | Tag::Item), _) => in_passage = false,
                (
                    event @ (Event::Text(_) | Event::Code(_) | Event::Start(Tag::Strong | Tag::Emphasis)),
                    None,
                ) => {
                    match document.passages.last_mut().filter(|_| in_passage) {
                        Some(passage) => passage.range.end = passage.range.end.max(range.end),
                        None => {
                            document.passages.push(Passage { range: range.clone(), heading: heading.clone() })
                        }
                    }
                    in_passage = true;
                    if let Event::Code(_) = event {
                        let ticks =
                            text[range.clone()].len() - text[range.clone()].trim_start_matches('`').len();
                        document
                            .spans
                            .push((range.start + ticks..range.end - ticks, document.passages.len() - 1));
                    }
                }
                _ => {}
            }
        }
        document
    }

    /// Whether what stands under `heading` is about the fix.
    pub fn is_remedy(&self, heading: &str) -> bool {
        // The first of the two words decides: "PoC, on the latest patch release" is none.
        let is_first = |remedy: regex::Match<'_>| {
            !POC.is_match(&heading[..remedy.start()]) || heading[..remedy.start()].ends_with(" to ")
        };
        REMEDY.find(heading).is_some_and(is_first) && Some(heading.replace('`', "")) != self.title
    }
}

impl Block {
    fn language(&self) -> String {
        self.info[..self.info.floor_char_boundary(32)]
            .split([' ', ':', ','])
            .next()
            .unwrap_or_default()
            .to_lowercase()
    }

    fn extensions(&self) -> Option<&'static [&'static str]> {
        LANGUAGES
            .iter()
            .find(|(names, _)| names.contains(&self.language().as_str()))
            .map(|&(_, extensions)| extensions)
    }

    fn fits(&self, name: &str) -> bool {
        self.extensions()
            .is_none_or(|extensions| extensions.contains(&name.rsplit('.').next().unwrap_or_default()))
    }

    pub fn is_commands(&self) -> bool {
        let mut lines = self.text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        SHELLS.contains(&self.language().as_str())
            || matches!(self.language().as_str(), "" | "text" | "txt" | "plain")
                && lines
                    .next()
                    .is_some_and(|first| shell::has_prompt(first) || shell::looks_like_command(first))
    }

    /// The names that its fence, its first line and its lead give it, the likeliest first.
    fn names<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let comment = self
            .text
            .lines()
            .next()
            .filter(|line| ["#", "//", "/*"].iter().any(|mark| line.starts_with(mark)));
        let mut in_lead: Vec<&str> =
            FILE_NAME.find_iter(&text[self.lead.clone()]).map(|name| name.as_str()).collect();
        in_lead.reverse();
        let own = [Some(self.info.as_str()), comment]
            .into_iter()
            .flatten()
            .flat_map(|line| FILE_NAME.find_iter(line));
        own.map(|name| name.as_str()).chain(in_lead).take(MOST_NAMES).filter(|name| self.fits(name))
    }
}

pub(super) fn read_plan(source: &Source<'_>, document: &Document, report: &mut Report) {
    // A plan without the later blocks would not be the reporter's.
    if document.blocks.len() > MOST_BLOCKS {
        return report.problems.push(format!("a report within the limit of {MOST_BLOCKS} code blocks"));
    }
    let text = &source.text;
    let usable = || document.blocks.iter().filter(|block| !document.is_remedy(&block.heading));
    // A shell block is a file only if it is given as one, and does not itself run that file.
    let is_script = |block: &Block| {
        block.names(text).any(|name| {
            name.ends_with(".sh")
                && !block
                    .text
                    .lines()
                    .skip_while(|line| line.starts_with('#'))
                    .any(|line| line.contains(name))
        })
    };
    let (scripts, others): (Vec<&Block>, Vec<&Block>) =
        usable().partition(|block| block.is_commands() && !is_script(block));

    let mut commands: Vec<Quoted> = Vec::new();
    for block in scripts {
        commands.extend(
            shell::split(&block.text)
                .0
                .into_iter()
                .map(|range| source.locate(&block.text[range], &block.range)),
        );
    }
    if commands.iter().all(|command| shell::set_up_length(&command.text, &mut HashSet::new()) > 0) {
        commands.extend(commands_in_prose(source, document));
    }
    let (mut step, mut cloned) = (Step { script: String::new(), spans: Vec::new() }, HashSet::new());
    for command in commands.into_iter().filter(|command| !command.text.starts_with('#')) {
        let (set_up, rest) = command.text.split_at(shell::set_up_length(&command.text, &mut cloned));
        report
            .skipped
            .extend((!set_up.is_empty()).then(|| Quoted { text: set_up.into(), span: command.span.clone() }));
        if !rest.trim().is_empty() {
            step.script += &format!("{}\n", rest.trim_start());
            step.spans.push(command.span);
        }
    }
    report.files = files(source, &others, &step.script);
    report.steps.extend((!step.spans.is_empty()).then_some(step));
}

/// Lines after a prompt, and code spans that the prose says to run.
fn commands_in_prose(source: &Source<'_>, document: &Document) -> Vec<Quoted> {
    let mut found = Vec::new();
    for passage in document.passages.iter().filter(|passage| !document.is_remedy(&passage.heading)) {
        let text = &source.text[passage.range.clone()];
        if text.lines().any(shell::has_prompt) {
            found.extend(
                shell::split(text).0.into_iter().map(|range| source.locate(&text[range], &passage.range)),
            );
        }
    }
    let is_to_run = |(range, passage): &&(Range<usize>, usize)| {
        let (code, passage) = (&source.text[range.clone()], &document.passages[*passage]);
        let before = source.text[source
            .text
            .floor_char_boundary(range.start.saturating_sub(200).max(passage.range.start))
            ..range.start]
            .to_lowercase();
        let is_told =
            ["run", "execut", "compil", "build", "reproduc"].iter().any(|verb| before.contains(verb));
        shell::looks_like_command(code)
            && (code.contains(' ') || code.starts_with("./"))
            && is_told
            && !document.is_remedy(&passage.heading)
    };
    if found.is_empty() {
        found.extend(
            document
                .spans
                .iter()
                .filter(is_to_run)
                .take(MOST_BLOCKS)
                .map(|(range, _)| source.quote(range.clone())),
        );
        found.dedup_by(|a, b| a.text == b.text);
    }
    found
}

/// The blocks that are files: those that the commands use, or else the one that is the proof of concept.
fn files(source: &Source<'_>, blocks: &[&Block], script: &str) -> Vec<InlineFile> {
    let words: Vec<&str> = shell::file_names(script).collect();
    let file = |name: &str, block: &Block| InlineFile {
        name: name.into(),
        content: Quoted { text: block.text.clone(), span: source.span(block.range.clone()) },
    };
    let (mut found, mut unnamed) = (Vec::<InlineFile>::new(), Vec::new());
    for &block in blocks {
        let stem = |name: &'_ str| {
            name.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_owned()
        };
        let is_used = |name: &&str| {
            words.contains(name)
                || words.contains(&stem(name).as_str())
                || looks_like_poc(name)
                || found.iter().any(|file| file.content.text.contains(name))
        };
        let lead = source.text[block.lead.clone()].to_lowercase();
        let is_output = block.extensions().is_none()
            && ["output", "prints", "gives", "result", "trace"].iter().any(|word| lead.contains(word));
        match block
            .names(&source.text)
            .filter(|name| found.iter().all(|file| file.name != *name))
            .find(is_used)
        {
            Some(name) if !is_output => found.push(file(name, block)),
            _ => unnamed.extend(block.extensions().map(|_| block)),
        }
    }
    let is_poc =
        |block: &&Block| POC.is_match(&block.heading) || POC.is_match(&source.text[block.lead.clone()]);
    unnamed.sort_by_key(|block| !is_poc(block));
    for word in words.iter().filter(|word| word.contains('.')) {
        let is_written = script.contains(&format!("> {word}")) || script.contains(&format!(">{word}"));
        let fits = |block: &&Block| block.fits(word) && (is_poc(block) || looks_like_poc(word));
        if let Some(index) = unnamed
            .iter()
            .position(fits)
            .filter(|_| !is_written && found.iter().all(|file| file.name != *word))
        {
            found.push(file(word, unnamed.remove(index)));
        }
    }
    if let Some(block) =
        unnamed.first().filter(|block| script.is_empty() && found.is_empty() && is_poc(block))
    {
        found.extend(block.extensions().map(|extensions| file(&format!("poc.{}", extensions[0]), block)));
    }
    found
}
