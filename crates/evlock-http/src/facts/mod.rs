//! Holds each typed fact to one exchange.

mod credentials;
mod headers;
pub(crate) mod ports;
pub(crate) mod reflection;

use std::ops::Range;

use evlock_core::{Evidence, Fact, Result, Role, Side, Support};

use crate::{Exchange, Message, Passage, Recording, exchange::SENSITIVE_HEADERS};

/// The order is from best to worst for the fact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FactStatus {
    Established,
    /// The recording does not say.
    Open,
    Contradicted,
}

/// What a recording says to one fact.
pub(crate) struct Answer {
    pub status: FactStatus,
    /// What was seen, or why nothing was. Empty where that is just the fact.
    pub seen: String,
    pub spans: Vec<Support>,
}

impl Answer {
    pub fn new(status: FactStatus, seen: impl Into<String>) -> Self {
        Self { status, seen: seen.into(), spans: Vec::new() }
    }

    pub fn open(why: impl Into<String>) -> Self {
        Self::new(FactStatus::Open, why)
    }

    fn established() -> Self {
        Self::new(FactStatus::Established, "")
    }

    fn contradicted(seen: impl Into<String>) -> Self {
        Self::new(FactStatus::Contradicted, seen)
    }

    fn at(mut self, opened: &Opened<'_>, side: Side, range: Range<usize>) -> Result<Self> {
        self.spans.push(opened.pin(side, range, Role::Fact)?);
        Ok(self)
    }
}

/// One exchange of a recording, decoded.
pub(crate) struct Opened<'a> {
    pub evidence: &'a Evidence,
    pub recording: &'a Recording,
    pub index: usize,
    pub exchange: Exchange,
}

impl<'a> Opened<'a> {
    pub fn new(evidence: &'a Evidence, recording: &'a Recording, index: usize) -> Result<Self> {
        Ok(Self { evidence, recording, index, exchange: recording.exchange(evidence, index)? })
    }

    pub fn pin(&self, side: Side, range: Range<usize>, role: Role) -> Result<Support> {
        self.recording.pin(self.evidence, &self.exchange, &Passage { index: self.index, side, range }, role)
    }

    pub fn name(&self) -> String {
        self.recording.name(self.index)
    }

    /// This exchange again, and those that its redirects led to.
    fn chain(&self) -> Result<Vec<Self>> {
        self.recording
            .chain(self.index)
            .into_iter()
            .map(|index| Self::new(self.evidence, self.recording, index))
            .collect()
    }

    /// Why a header of this name may have been sent though the message has none.
    fn doubt_of_absence(&self, message: &Message, name: &str) -> Option<&'static str> {
        let is_sensitive = SENSITIVE_HEADERS.iter().any(|sensitive| sensitive.eq_ignore_ascii_case(name));
        match () {
            () if !message.has_all_headers => Some("only some of the headers are recorded"),
            () if message.status() == Some(304) => Some("a 304 repeats only some of a page's headers"),
            () if is_sensitive && self.recording.may_be_sanitised => Some(
                "Chrome leaves cookies and credentials out of a HAR file unless it is exported with sensitive data",
            ),
            () => None,
        }
    }

    /// `others` are the exchanges that a fact about two of them may mean.
    pub fn answer(&self, fact: &Fact, others: &[Opened<'_>]) -> Result<Answer> {
        let side = match fact {
            Fact::NoCredentials {} => Side::Request,
            Fact::Header { side, .. } | Fact::NoHeader { side, .. } => side.unwrap_or(Side::Response),
            _ => Side::Response,
        };
        let Some(message) = self.exchange.side(side) else {
            return Ok(Answer::open(format!("the {side} is not recorded")));
        };
        match fact {
            Fact::Status { status } => match message.status().filter(|given| given != status) {
                Some(other) => Answer::contradicted(format!("its status is {other}")),
                None => Answer::established(),
            }
            .at(self, side, message.start_range()),
            Fact::NoCredentials {} => credentials::none_in(self, message),
            Fact::Header { name, value, .. } => headers::present(self, side, message, name, value.as_deref()),
            Fact::NoHeader { name, .. } => {
                Ok(headers::present(self, side, message, name, None)?.denied(format!("it has `{name}`")))
            }
            Fact::Directive { header, directive } => headers::directive(self, message, header, directive),
            Fact::NoDirective { header, directive } => {
                Ok(headers::directive(self, message, header, directive)?
                    .denied(format!("its `{header}` has `{directive}`")))
            }
            Fact::CookieFlag { cookie, flag } => headers::cookie_flag(self, message, cookie, flag, true),
            Fact::NoCookieFlag { cookie, flag } => headers::cookie_flag(self, message, cookie, flag, false),
            Fact::Reflected { probe, context } => reflection::probe(self, probe, *context),
            Fact::OriginReflected {} => reflection::origin(self, message),
            Fact::RedirectLeavesHost { to } => reflection::redirect(self, to.as_deref()),
            Fact::SameBody { .. } => credentials::same_body(self, others),
            Fact::PortOpen { .. } => Ok(Answer::open("an exchange is not a port scan")),
        }
    }
}

impl Answer {
    /// The answer to the opposite fact, which `seen` would contradict.
    fn denied(self, seen: String) -> Self {
        match self.status {
            FactStatus::Established => Self { spans: self.spans, ..Self::contradicted(seen) },
            FactStatus::Contradicted => Self { spans: self.spans, ..Self::established() },
            FactStatus::Open => self,
        }
    }
}
