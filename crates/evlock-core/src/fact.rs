//! What a finding says that a recording shows, in typed form.

use std::fmt;

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Request,
    Response,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Request, Self::Response];
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Request { "request" } else { "response" })
    }
}

/// Which exchanges of a recording are meant.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "must be a number from 1, or a request such as `GET /admin`")]
pub enum ExchangeName {
    Number(std::num::NonZeroUsize),
    /// A path or a URL, with or without a method before it.
    Request(String),
}

impl fmt::Display for ExchangeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "exchange {number}"),
            Self::Request(request) => write!(f, "`{request}`"),
        }
    }
}

/// Where in a page some text stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HtmlContext {
    Text,
    /// Inside `title`, `textarea` and the like, where tags are not read.
    RawText,
    Tag,
    Attribute,
    Script,
    Style,
    Comment,
}

impl fmt::Display for HtmlContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "the page's text",
            Self::RawText => "an element that holds only text",
            Self::Tag => "a tag",
            Self::Attribute => "an attribute's value",
            Self::Script => "a script",
            Self::Style => "a style",
            Self::Comment => "a comment",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Fact {
    Status {
        status: u16,
    },
    NoCredentials {},
    Header {
        name: String,
        value: Option<String>,
        side: Option<Side>,
    },
    NoHeader {
        name: String,
        side: Option<Side>,
    },
    Directive {
        header: String,
        directive: String,
    },
    NoDirective {
        header: String,
        directive: String,
    },
    CookieFlag {
        cookie: String,
        flag: String,
    },
    NoCookieFlag {
        cookie: String,
        flag: String,
    },
    Reflected {
        probe: String,
        context: Option<HtmlContext>,
    },
    OriginReflected {},
    RedirectLeavesHost {
        to: Option<String>,
    },
    /// `path` is that of the other recording, if there are two.
    SameBody {
        other: Option<ExchangeName>,
        path: Option<String>,
    },
    PortOpen {
        port: u16,
        host: Option<String>,
        protocol: Option<String>,
        service: Option<String>,
    },
}

impl Fact {
    /// What is misspelt. Such a name would be absent from any exchange.
    pub fn fault(&self) -> Option<&'static str> {
        const FLAGS: [&str; 8] =
            ["httponly", "secure", "samesite", "partitioned", "domain", "path", "expires", "max-age"];
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match self {
            Self::Header { name, .. }
            | Self::NoHeader { name, .. }
            | Self::Directive { header: name, .. }
            | Self::NoDirective { header: name, .. }
                if !is_name(name) =>
            {
                Some("a header's name has only letters, digits and dashes")
            }
            Self::Directive { directive, .. } | Self::NoDirective { directive, .. }
                if directive.contains([';', ',']) =>
            {
                Some("give one directive")
            }
            Self::CookieFlag { flag, .. } | Self::NoCookieFlag { flag, .. }
                if flag.contains([';', ','])
                    || !FLAGS.contains(&flag.to_lowercase().split('=').next().unwrap_or_default()) =>
            {
                Some("give one attribute of a cookie, such as `HttpOnly`, `Secure` or `SameSite=None`")
            }
            _ => None,
        }
    }
}

/// What it says of an exchange, or of a scan.
impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let after = |before: &str, text: &Option<String>| {
            text.as_ref().map_or(String::new(), |text| [before, text].concat())
        };
        let side_of = |side: &Option<Side>| side.unwrap_or(Side::Response);
        match self {
            Self::Status { status } => write!(f, "the response has the status {status}"),
            Self::NoCredentials {} => f.write_str("the request carried no credentials"),
            Self::Header { name, value, side } => {
                write!(f, "the {} has the header `{name}{}`", side_of(side), after(": ", value))
            }
            Self::NoHeader { name, side } => write!(f, "the {} has no `{name}` header", side_of(side)),
            Self::Directive { header, directive } => {
                write!(f, "the response has `{directive}` in `{header}`")
            }
            Self::NoDirective { header, directive } => {
                write!(f, "the response has no `{directive}` in `{header}`")
            }
            Self::CookieFlag { cookie, flag } => write!(f, "the cookie `{cookie}` is set with `{flag}`"),
            Self::NoCookieFlag { cookie, flag } => write!(f, "the cookie `{cookie}` is set without `{flag}`"),
            Self::Reflected { probe, context } => {
                let place = after(" in ", &context.map(|context| context.to_string()));
                write!(f, "the probe `{probe}` came back unescaped{place}")
            }
            Self::OriginReflected {} => {
                f.write_str("another site's Origin was reflected, with credentials allowed")
            }
            Self::RedirectLeavesHost { to } => write!(f, "a redirect left the host{}", after(" for ", to)),
            Self::SameBody { .. } => f.write_str("a request with other credentials got the same body"),
            Self::PortOpen { port, host, protocol, service } => {
                let protocol = protocol.as_deref().unwrap_or("tcp");
                write!(
                    f,
                    "port {port}/{protocol} is open{}{}",
                    after(" on ", host),
                    after(", with ", service)
                )
            }
        }
    }
}

/// Facts that hold of one and the same exchange.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Facts {
    pub exchange: Option<ExchangeName>,
    pub all: Vec<Fact>,
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exchange.iter().try_for_each(|which| write!(f, "for {which}, "))?;
        f.write_str(&Vec::from_iter(self.all.iter().map(Fact::to_string)).join(", and "))
    }
}

/// The part of a recording that a manifest entry is about, and what it says of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExchangeClaim {
    pub exchange: Option<ExchangeName>,
    pub side: Option<Side>,
    pub facts: Vec<Facts>,
}

/// What a scanner's finding is about, where that is not just code of today's checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScannedItem {
    /// The exchanges that its own record holds, by which its facts count.
    Exchanges(Vec<Facts>),
    /// One version of a package, in the file at the finding's location.
    Package { name: String, version: String },
    /// Text that the file need not hold as the scanner gives it, for this reason.
    Indirect(String),
    /// Something of which no evidence is at hand, for this reason, and what would mend that.
    Unrecorded(String, &'static str),
}
