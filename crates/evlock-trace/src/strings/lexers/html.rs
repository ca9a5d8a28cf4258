//! HTML, after the standard's tokeniser, with the scripts and URLs inside it.

use evlock_core::HtmlContext;

use super::{
    Harm, INPUT, Lex, OPAQUE,
    script::Script,
    url::{Purpose, Url},
};

const LONGEST_NAME: usize = 16;
/// Attributes whose value is only text. Any other may be a script, a style or a framework's expression.
const TEXT_ATTRIBUTES: &str = "alt class cols colspan datetime dir download for height id label lang max maxlength min name \
    placeholder role rows rowspan size step target title value width";
const URL_ATTRIBUTES: &str = "action background cite data formaction href poster src xlink:href";
/// Elements that run or include what their URL names.
const LOADERS: &str = "base embed link object script use";
/// The first tags by which the MIME Sniffing standard knows HTML.
const TELLING: &str = "!- !doctype ?xml a b body br div font h1 head html iframe p script style table title";
/// Elements whose content is not markup.
const RAW_TEXT: &str = "iframe noembed noframes noscript script style textarea title xmp";

/// What an attribute's value, or a raw element's content, is read as.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Content {
    Text,
    Url(Url),
    Script(Script),
    Code,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum State {
    /// Nothing has been written to a reply whose type depends on its start.
    Sniffing {
        is_certain: bool,
    },
    NotHtml {
        is_certain: bool,
    },
    Text,
    TagName,
    Attribute,
    BeforeValue,
    Value(Option<char>, Content),
    Comment,
    Raw(Content),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Html {
    state: State,
    tag: String,
    /// Whether the reply is HTML only if the tag that is being read is a telling one.
    tag_decides: bool,
    /// An attribute's name, a character reference, or what may end a comment or a raw element.
    pending: String,
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub(super) fn is_plain_tag(tag: &str) -> bool {
    lists("b br code em i li mark p span strong u wbr", tag)
}

fn push(name: &mut String, c: char) {
    if name.len() < LONGEST_NAME {
        name.push(c.to_ascii_lowercase());
    }
}

fn referenced(reference: &str) -> char {
    let code = match reference.strip_prefix("&#") {
        Some(digits) => {
            digits.strip_prefix('x').map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
        }
        None => [("&lt", '<'), ("&gt", '>'), ("&amp", '&'), ("&quot", '"'), ("&apos", '\''), ("&colon", ':')]
            .iter()
            .find_map(|&(name, c)| (name == reference).then_some(c.into())),
    };
    code.and_then(char::from_u32).unwrap_or(OPAQUE)
}

impl Content {
    fn feed(&mut self, c: char) -> Harm {
        match self {
            Self::Text => Harm::No,
            Self::Url(url) => url.feed(c),
            Self::Script(script) => script.feed(c),
            Self::Code => Harm::in_code(c, ""),
        }
    }
}

impl Html {
    pub fn new(sniffed: Option<bool>, by_tag: bool) -> Self {
        let state = sniffed.map_or(State::Text, |is_certain| State::Sniffing { is_certain });
        Self { state, tag: String::new(), tag_decides: by_tag && sniffed.is_some(), pending: String::new() }
    }

    pub fn is_between_tags(&self) -> bool {
        matches!(self.state, State::Text | State::Sniffing { .. } | State::NotHtml { .. })
    }

    fn go(&mut self, state: State) {
        self.state = state;
        self.pending.clear();
    }

    fn end_tag(&mut self) {
        self.go(match self.tag.as_str() {
            "script" => State::Raw(Content::Script(Script::default())),
            "style" => State::Raw(Content::Code),
            tag if lists(RAW_TEXT, tag) => State::Raw(Content::Text),
            _ => State::Text,
        });
        if self.state == State::Text {
            self.tag.clear();
        }
    }

    fn content(&self) -> Content {
        let name = self.pending.trim();
        let is_data =
            ["data-", "aria-"].iter().any(|start| name.starts_with(start)) && !name.contains([INPUT, OPAQUE]);
        match () {
            () if name.starts_with("on") => Content::Script(Script::default()),
            () if lists(URL_ATTRIBUTES, name) && lists(LOADERS, &self.tag) => {
                Content::Url(Url::new(Purpose::Request))
            }
            () if lists(URL_ATTRIBUTES, name) && self.tag != "img" => Content::Url(Url::new(Purpose::Link)),
            () if lists(TEXT_ATTRIBUTES, name) || is_data || name == "src" => Content::Text,
            () => Content::Code,
        }
    }

    /// A browser decodes character references before it reads the value.
    fn feed_value(&mut self, content: &mut Content, c: char) -> Harm {
        match c {
            _ if *content == Content::Text => Harm::No,
            ';' if !self.pending.is_empty() => content.feed(referenced(&std::mem::take(&mut self.pending))),
            _ if !self.pending.is_empty() && (c == '#' || c.is_ascii_alphanumeric()) => {
                push(&mut self.pending, c);
                Harm::No
            }
            _ => {
                let flushed = std::mem::take(&mut self.pending).chars().map(|c| content.feed(c)).max();
                self.pending.extend((c == '&').then_some(c));
                flushed.unwrap_or(Harm::No).max(if c == '&' { Harm::No } else { content.feed(c) })
            }
        }
    }

    /// Whether `c` completes `end`.
    fn completes(&mut self, end: &str, c: char) -> bool {
        self.pending.push(c.to_ascii_lowercase());
        while !end.starts_with(&self.pending) {
            self.pending.remove(0);
        }
        self.pending == end
    }

    fn feed_tag(&mut self, c: char) -> Harm {
        let ends_name = c == '>' || c.is_ascii_whitespace() || self.tag == "!-";
        if ends_name && std::mem::take(&mut self.tag_decides) && !lists(TELLING, &self.tag) {
            self.go(State::NotHtml { is_certain: false });
            return Harm::Maybe;
        }
        match (&self.state, c) {
            (_, '>') => self.end_tag(),
            (State::TagName, _)
                if self.tag.is_empty() && (c.is_ascii_whitespace() || c.is_ascii_digit() || c == '=') =>
            {
                self.go(State::Text);
            }
            (State::TagName, _) if c.is_ascii_whitespace() || c == '/' && !self.tag.is_empty() => {
                self.go(State::Attribute)
            }
            (State::TagName, '-') if self.tag == "!-" => self.go(State::Comment),
            (State::TagName, _) => push(&mut self.tag, c),
            (_, '=') => self.state = State::BeforeValue,
            _ => {
                if self.pending.ends_with(' ') && !c.is_ascii_whitespace() || c == '/' {
                    self.pending.clear();
                }
                push(&mut self.pending, if c.is_ascii_whitespace() || c == '/' { ' ' } else { c });
            }
        }
        Harm::in_code(c, "=>")
    }
}

/// Where in `page` each of `offsets`, which rise, stands.
pub fn html_contexts(page: &[u8], offsets: &[usize]) -> Vec<HtmlContext> {
    let (mut html, mut read) = (Html::new(None, false), 0);
    let context_at = |&offset: &usize| {
        String::from_utf8_lossy(&page[read..offset]).chars().for_each(|c| _ = html.feed(c));
        read = offset;
        match &html.state {
            State::Sniffing { .. } | State::NotHtml { .. } | State::Text => HtmlContext::Text,
            State::TagName | State::Attribute => HtmlContext::Tag,
            State::BeforeValue | State::Value(..) => HtmlContext::Attribute,
            State::Comment => HtmlContext::Comment,
            State::Raw(Content::Script(_)) => HtmlContext::Script,
            State::Raw(Content::Code) => HtmlContext::Style,
            State::Raw(_) => HtmlContext::RawText,
        }
    };
    offsets.iter().map(context_at).collect()
}

impl Lex for Html {
    fn feed(&mut self, c: char) -> Harm {
        match self.state.clone() {
            State::Sniffing { .. } if c.is_ascii_whitespace() => Harm::No,
            State::Sniffing { is_certain } if ![INPUT, OPAQUE, '<'].contains(&c) => {
                self.go(State::NotHtml { is_certain });
                Harm::No
            }
            State::NotHtml { is_certain } => Harm::maybe_if(!is_certain && c == '<'),
            State::Sniffing { .. } | State::Text => {
                self.tag_decides &= c == '<';
                self.go(if c == '<' { State::TagName } else { State::Text });
                Harm::yes_if(c == '<')
            }
            State::TagName | State::Attribute => self.feed_tag(c),
            State::BeforeValue if c.is_ascii_whitespace() => Harm::Maybe,
            State::BeforeValue => {
                let quote = Some(c).filter(|&c| c == '"' || c == '\'');
                self.go(State::Value(quote, self.content()));
                if quote.is_some() { Harm::Maybe } else { self.feed(c) }
            }
            State::Value(quote, _)
                if quote.map_or(c.is_ascii_whitespace() || c == '>', |quote| c == quote) =>
            {
                if c == '>' {
                    self.end_tag()
                } else {
                    self.go(State::Attribute)
                }
                Harm::Yes
            }
            State::Value(quote, mut content) => {
                let harm = self.feed_value(&mut content, c);
                self.state = State::Value(quote, content);
                harm
            }
            State::Comment if self.completes("-->", c) => {
                self.tag.clear();
                self.go(State::Text);
                Harm::Yes
            }
            State::Comment => Harm::maybe_if(c == '>'),
            State::Raw(_) if self.completes(&format!("</{}", self.tag), c) => {
                self.tag = "/".into();
                self.go(State::Attribute);
                Harm::Yes
            }
            State::Raw(mut content) => {
                let harm = content.feed(c).max(Harm::maybe_if(c == '<'));
                self.state = State::Raw(content);
                harm
            }
        }
    }

    /// A reference that is left open may become any character.
    fn since(&self, start: &Self) -> Harm {
        match &self.state {
            State::Value(_, content) if !self.pending.is_empty() && self.pending != start.pending => {
                ":'/".chars().map(|c| content.clone().feed(c)).max().unwrap_or(Harm::No).min(Harm::Maybe)
            }
            _ => Harm::No,
        }
    }

    fn place(&self) -> &'static str {
        match &self.state {
            State::NotHtml { .. } => "a reply that is sent as plain text, since it does not start with a tag",
            State::Sniffing { .. } | State::Text | State::Raw(Content::Text) => "a page's text",
            State::TagName | State::Attribute => "a tag",
            State::BeforeValue | State::Value(None, _) => "an attribute with no quotes",
            State::Value(_, Content::Text) => "a quoted attribute",
            State::Value(_, Content::Url(_)) => "a URL in an attribute",
            State::Value(_, Content::Script(_)) => "an event's script",
            State::Value(_, Content::Code) => "an attribute that may be read as code",
            State::Comment => "a comment",
            State::Raw(Content::Script(script)) => script.place(),
            State::Raw(_) => "a style",
        }
    }

    fn probes(&self) -> &'static [(&'static str, &'static str)] {
        match &self.state {
            State::Sniffing { .. } | State::NotHtml { .. } | State::Text => {
                &[("<x>", "`<`"), ("<<x>", "`<`"), ("<x ", "`<`")]
            }
            State::TagName | State::Attribute | State::BeforeValue => {
                &[("x x=x", "a space"), ("x><x>", "`>`")]
            }
            State::Comment => &[("-->", "`-->`")],
            State::Value(..) | State::Raw(_) => &[
                ("\"", "`\"`"),
                ("'", "`'`"),
                ("javascript:x", "`:`"),
                ("x(x)", "`(`"),
                ("x x", "a space"),
                ("\\'", "`\\`"),
                ("\\\"", "`\\`"),
                ("`", "a backtick"),
                ("x.test/", "a host"),
                ("//x.test/", "a host"),
                ("</script></style></textarea></title>", "`<`"),
            ],
        }
    }
}
