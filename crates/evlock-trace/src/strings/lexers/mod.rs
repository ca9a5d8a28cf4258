//! One small lexer for each language that a sink reads. Fed the constant text before a hole, it is
//! in the hole's context; fed what the hole may hold, it says how much harm that does.

mod html;
mod key;
mod ldap;
mod path;
mod script;
mod shell;
mod sql;
mod template;
mod url;

pub use html::html_contexts;
pub(crate) use sql::placeholders;

use super::{Bound, Charset, Image};

/// Stands for input that stays in its context.
pub(crate) const INPUT: char = '\u{e000}';
/// Stands for text of the program's own that is not known.
pub(crate) const OPAQUE: char = '\u{e001}';

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    No,
    Maybe,
    Yes,
}

impl Harm {
    fn yes_if(certain: bool) -> Self {
        if certain { Self::Yes } else { Self::No }
    }

    fn maybe_if(possible: bool) -> Self {
        if possible { Self::Maybe } else { Self::No }
    }

    /// Where text is code, only a number does nothing.
    fn in_code(c: char, certain: &str) -> Self {
        Self::yes_if(certain.contains(c)).max(Self::maybe_if(!c.is_ascii_digit()))
    }
}

/// The language in which a sink reads an argument.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Syntax {
    /// Any text is harmful.
    #[default]
    Any,
    /// Of a database that is not known.
    Sql,
    /// In which a backslash is a plain character.
    StandardSql,
    Mysql,
    Xpath,
    Shell,
    /// A program and its arguments, split at spaces with no shell.
    Program,
    Html,
    Script,
    Template,
    /// A URL that a browser is sent to.
    Redirect,
    /// A URL that the program requests.
    Request,
    /// The name of a host.
    Host,
    Path,
    LdapFilter,
    LdapName,
    /// The key of a JavaScript object.
    Key,
    /// A line of a log or of a header.
    Line,
}

/// What a sink's model, or the finding, adds to its syntax.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Setting {
    /// A program's options do harm.
    pub options_harm: bool,
    /// The path may be that of a folder.
    pub folder: bool,
    /// The reply is HTML only if it starts like it. True if nothing else can have given it a type.
    pub sniffed: Option<bool>,
    /// Whether only some tags count as such a start.
    pub by_tag: bool,
    /// Code that follows keys takes a function for an object.
    pub enters_functions: bool,
}

/// What follows a hole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Tail {
    #[default]
    End,
    /// A constant that begins with a path's separator.
    Separator,
    /// Any other constant.
    Text,
    /// Text that is not known.
    Open,
}

impl Tail {
    pub fn before(self, constant: &str) -> Self {
        match constant.trim_start_matches('.').chars().next() {
            None if constant.is_empty() => self,
            None if self == Self::Text => self,
            None => Self::Open,
            Some('/' | '\\') if constant.starts_with('.') => Self::Open,
            Some('/' | '\\') => Self::Separator,
            Some(_) => Self::Text,
        }
    }
}

/// What every lexer can do.
trait Lex: Clone {
    /// Reads one character, and says what it does if an attacker wrote it.
    fn feed(&mut self, c: char) -> Harm;

    /// The harm of having come here from `start`.
    fn since(&self, _start: &Self) -> Harm {
        Harm::No
    }

    /// The context, for sentences.
    fn place(&self) -> &'static str;

    /// Harmless texts that leave the context, each with the sign that does it.
    fn probes(&self) -> &'static [(&'static str, &'static str)];

    fn harm(&self, text: &str) -> Harm {
        let mut lexer = self.clone();
        let worst = text.chars().map(|c| lexer.feed(c)).max();
        worst.unwrap_or(Harm::No).max(lexer.since(self))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Any;

impl Lex for Any {
    fn feed(&mut self, c: char) -> Harm {
        Harm::in_code(c, "<(!&%")
    }

    fn place(&self) -> &'static str {
        "a place where any text counts"
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        &[("<!x(x)>", "any text")]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Line;

impl Lex for Line {
    fn feed(&mut self, c: char) -> Harm {
        Harm::yes_if(c == '\n').max(Harm::maybe_if(c == '\r'))
    }

    fn place(&self) -> &'static str {
        "a line of text"
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        &[("x\nx", "a newline")]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Lexer {
    Any(Any),
    Line(Line),
    Sql(sql::Sql),
    Shell(shell::Shell),
    Html(html::Html),
    Script(script::Script),
    Template(template::Template),
    Url(url::Url),
    Path(path::Path),
    Ldap(ldap::Ldap),
    Key(key::Key),
}

macro_rules! each {
    ($lexer:expr, $it:ident => $work:expr) => {
        match $lexer {
            Lexer::Any($it) => $work,
            Lexer::Line($it) => $work,
            Lexer::Sql($it) => $work,
            Lexer::Shell($it) => $work,
            Lexer::Html($it) => $work,
            Lexer::Script($it) => $work,
            Lexer::Template($it) => $work,
            Lexer::Url($it) => $work,
            Lexer::Path($it) => $work,
            Lexer::Ldap($it) => $work,
            Lexer::Key($it) => $work,
        }
    };
}

impl Lexer {
    pub fn new(syntax: Syntax, setting: Setting) -> Self {
        match syntax {
            Syntax::Any => Self::Any(Any),
            Syntax::Line => Self::Line(Line),
            Syntax::Key => Self::Key(key::Key::new(setting.enters_functions)),
            Syntax::Sql | Syntax::StandardSql | Syntax::Mysql | Syntax::Xpath => {
                Self::Sql(sql::Sql::new(syntax))
            }
            Syntax::Shell => Self::Shell(shell::Shell::new(setting.options_harm)),
            Syntax::Program => Self::Shell(shell::Shell::absent()),
            Syntax::Html => Self::Html(html::Html::new(setting.sniffed, setting.by_tag)),
            Syntax::Script => Self::Script(script::Script::default()),
            Syntax::Template => Self::Template(template::Template::default()),
            Syntax::Redirect => Self::Url(url::Url::new(url::Purpose::Redirect)),
            Syntax::Request => Self::Url(url::Url::new(url::Purpose::Request)),
            Syntax::Host => Self::Url(url::Url::new(url::Purpose::Request)).fed("http://"),
            Syntax::Path => Self::Path(path::Path::new(setting.folder)),
            Syntax::LdapFilter | Syntax::LdapName => Self::Ldap(ldap::Ldap::new(syntax == Syntax::LdapName)),
        }
    }

    #[must_use]
    pub fn fed(mut self, text: &str) -> Self {
        each!(&mut self, it => text.chars().for_each(|c| _ = it.feed(c)));
        self
    }

    pub fn place(&self) -> &'static str {
        each!(self, it => it.place())
    }

    pub fn probes(&self) -> &'static [(&'static str, &'static str)] {
        each!(self, it => it.probes())
    }

    pub fn harm(&self, text: &str, tail: Tail) -> Harm {
        match self {
            Self::Path(path) => path.harm_before(text, tail),
            Self::Url(url) => url.harm_before(text, tail),
            // A last newline starts a command only if there is more.
            Self::Shell(shell) if tail != Tail::Open && text.ends_with('\n') => {
                shell.harm(text.trim_end()).max(Harm::maybe_if(tail != Tail::End))
            }
            _ => each!(self, it => it.harm(text)),
        }
    }

    /// Whether no text within `bound` does harm here, once it has become its `image`.
    pub fn is_harmless(&self, bound: &Bound, image: &Image, tail: Tail) -> bool {
        let bound = &if image.reshaped { bound.loosened() } else { bound.clone() };
        if let Some(prefix) = bound.prefix.as_ref().filter(|_| self.reads_the_start()) {
            return self.clone().fed(prefix).is_harmless(
                &Bound { prefix: None, ..bound.clone() },
                image,
                tail,
            );
        }
        match self {
            Self::Path(path) => return path.confines(image.reach(bound.characters), bound, tail),
            Self::Key(key) => return key.excludes(image.reach(bound.characters), bound),
            _ => {}
        }
        let later = self.clone().fed(&INPUT.to_string());
        let is_harmless = |c: char| {
            let lexer = if bound.never_first.has(c) { &later } else { self };
            match image.of(c) {
                Some(texts) => texts
                    .iter()
                    .all(|text| lexer.harm(text, Tail::Open) == Harm::No || lexer.is_own_markup(text)),
                None => Charset::ALL.chars().all(|c| lexer.harm(&c.to_string(), Tail::Open) == Harm::No),
            }
        };
        bound.characters.chars().all(is_harmless)
            && (!bound.final_newline
                || later.harm("\n", tail) == Harm::No
                || matches!(self, Self::Sql(sql) if sql.is_between_tokens()))
    }

    /// A program may put plain tags of its own, such as line breaks, into escaped text.
    fn is_own_markup(&self, text: &str) -> bool {
        let mut parts = text.split('<').skip(1);
        let is_plain = |part: &str| {
            part.split_once('>').is_some_and(|(tag, _)| html::is_plain_tag(tag.trim_matches(['/', ' '])))
        };
        matches!(self, Self::Html(html) if html.is_between_tags())
            && text.contains('<')
            && parts.all(is_plain)
    }

    pub fn takes_folders(&self) -> bool {
        matches!(self, Self::Path(path) if path.folder)
    }

    /// Whether a number does harm here, as a host or a port.
    pub fn minds_numbers(&self) -> bool {
        self.harm("1", Tail::Open) != Harm::No
    }

    /// Whether it matters where a text starts, and whether a part of it is empty.
    pub fn reads_the_start(&self) -> bool {
        matches!(self, Self::Path(_) | Self::Url(_))
    }

    /// The lexer for a part of a path or a URL that may replace all before it.
    pub fn restarted(&self) -> Option<Self> {
        match self {
            Self::Path(path) => Some(Self::Path(path.restarted())),
            Self::Url(url) => Some(Self::Url(url.restarted())),
            _ => None,
        }
    }

    /// The lexer at the start of the next argument of a program that no shell starts.
    #[must_use]
    pub fn at_next_argument(self) -> Self {
        if let Self::Shell(shell) = self { Self::Shell(shell.at_next_argument()) } else { self }
    }

    /// This lexer, given where the whole text ends: a later `| sh` makes all of it code.
    #[must_use]
    pub fn ending_in(self, end: &Self) -> Self {
        match (self, end) {
            (Self::Shell(shell), Self::Shell(end)) => Self::Shell(shell.ending_in(end)),
            (other, _) => other,
        }
    }

    /// This lexer, for a URL whose `..` are resolved before it is sent.
    #[must_use]
    pub fn with_climbing(mut self) -> Self {
        if let Self::Url(url) = &mut self {
            url.climbs = true;
        }
        self
    }

    /// Whether the text so far is a command that reads a variable of its environment.
    pub fn reads_environment(&self) -> bool {
        matches!(self, Self::Shell(shell) if shell.reads_variable)
    }

    pub fn has_named_its_host(&self) -> bool {
        matches!(self, Self::Url(url) if url.has_host)
    }

    /// Whether a value that the library has made a whole token of is harmless here.
    pub fn takes_token(&self) -> bool {
        match self {
            Self::Sql(sql) => sql.is_between_tokens(),
            Self::Shell(_) => self.harm("'x;'", Tail::Open) == Harm::No,
            Self::Html(html) => html.is_between_tags(),
            Self::Url(_) => self.restarted().as_ref() == Some(self) || self.harm("/", Tail::Open) == Harm::No,
            Self::Path(_) | Self::Line(_) | Self::Any(_) => true,
            Self::Script(_) | Self::Template(_) | Self::Ldap(_) | Self::Key(_) => false,
        }
    }
}

#[cfg(test)]
mod tests;
