//! Holds the hard tokens of a `supports` sentence to the exchange, and the side, that they are said of.

use std::ops::Range;

use evlock_core::{
    CheckResult, Evidence, ExchangeClaim, Outcome, Result, Role, Side, Support,
    checks::{self, Sighting, Token, TokenKind},
};

use super::{
    Cited, cited,
    sentence::{self, Denial, Named},
};
use crate::{
    Message, Recording,
    facts::{Opened, reflection::carried},
    header::{Cookie, cookies_set},
};

struct SentenceCheck<'a> {
    evidence: &'a Evidence,
    recording: &'a Recording,
    about: &'a ExchangeClaim,
    /// The exchanges that the entry is about.
    chosen: Vec<usize>,
    sentence: &'a str,
    tokens: &'a [Token<'a>],
    /// Only those that are recorded.
    named: Vec<Named>,
}

pub(super) fn check_sentence(
    evidence: &Evidence,
    sentence: &str,
    about: &ExchangeClaim,
) -> Result<Option<CheckResult>> {
    let (recording, chosen) = match cited(evidence, about)? {
        Cited::Recording(recording, chosen) => (recording, chosen),
        Cited::PlainText => return checks::check_sentence(evidence, sentence),
        Cited::Unusable(result) => return Ok(Some(*result)),
    };
    let mut named = sentence::named_requests(sentence);
    named.retain(|named| chosen.iter().any(|&index| recording.outline(index).is(&named.request)));
    let mut tokens = checks::tokens(sentence);
    // How a request was made, or the pattern of its path, is in no exchange.
    tokens.retain(|token| {
        !token.text.starts_with("curl ")
            && !["/{", "/:", "/<"].iter().any(|mark| token.text.contains(mark) && !token.text.contains('?'))
    });
    let reading =
        SentenceCheck { evidence, recording: &recording, about, chosen, sentence, tokens: &tokens, named };
    for denial in sentence::denials(sentence) {
        if let Some((name, span)) = reading.contradiction(&denial)? {
            let detail = format!(
                "the supports sentence denies `{}`, and the {} of {name} in {} has it",
                denial.text,
                denial.side,
                evidence.source()
            );
            let result = CheckResult::new(Outcome::Failed, "contradicted", detail).showing([span]);
            return Ok(Some(result.next("correct the sentence, or cite the exchange that shows it")));
        }
    }
    checks::check_tokens(evidence, sentence, &tokens, |token| reading.sighting(token))
}

fn is_flag(text: &str) -> bool {
    let name = text.split('=').next().unwrap_or_default();
    ["httponly", "secure", "samesite"].iter().any(|flag| name.eq_ignore_ascii_case(flag))
}

/// `wanted` is a name, with or without its value.
fn header_in(message: &Message, wanted: &str) -> Option<Range<usize>> {
    let (name, value) =
        wanted.split_once(':').map_or((wanted, None), |(name, value)| (name, Some(value.trim())));
    let mut headers = message.headers_named(name).filter(|header| !header.value.is_empty());
    headers
        .find(|header| value.is_none_or(|value| header.value.eq_ignore_ascii_case(value)))
        .map(|header| header.range.clone())
}

impl SentenceCheck<'_> {
    fn open(&self, index: usize) -> Result<Opened<'_>> {
        Opened::new(self.evidence, self.recording, index)
    }

    /// The exchanges of the request that the words at `range` are said of.
    fn of_subject(&self, range: &Range<usize>) -> Vec<usize> {
        let subject = sentence::subject(self.sentence, &self.named, range);
        let is_it =
            |index: &usize| subject.is_none_or(|named| self.recording.outline(*index).is(&named.request));
        self.chosen.iter().copied().filter(is_it).collect()
    }

    /// Those of them that also have the status which their clause gives.
    fn meant(&self, range: &Range<usize>) -> Vec<usize> {
        let (all, clause) = (self.of_subject(range), sentence::clause(self.sentence, range));
        let statuses = self.tokens.iter().filter(|token| token.kind == TokenKind::Status && !token.denied);
        let [status] = Vec::from_iter(statuses.filter(|token| clause.contains(&token.range.start)))[..]
        else {
            return all;
        };
        let with_it = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|&index| self.recording.outline(index).status == status.text.parse().ok()),
        );
        if with_it.is_empty() { all } else { with_it }
    }

    /// Where it is, if every exchange that can be meant has what is denied.
    fn contradiction(&self, denial: &Denial<'_>) -> Result<Option<(String, Support)>> {
        let mut first = None;
        for index in self.meant(&denial.range) {
            let opened = self.open(index)?;
            let Some(message) = opened.exchange.side(denial.side) else { return Ok(None) };
            let range = match is_flag(denial.text) {
                true => match &self.cookies_meant(message)[..] {
                    [] => continue,
                    cookies => cookies
                        .iter()
                        .all(|cookie| cookie.has(denial.text))
                        .then(|| cookies[0].header.range.clone()),
                },
                false => header_in(message, denial.text),
            };
            let Some(range) = range else { return Ok(None) };
            if first.is_none() {
                first = Some((opened.name(), opened.pin(denial.side, range, Role::Nearest)?));
            }
        }
        Ok(first)
    }

    fn cookies_meant<'a>(&self, message: &'a Message) -> Vec<Cookie<'a>> {
        // Any other back-ticked word may be a cookie's name.
        let names = self.tokens.iter().filter(|token| {
            token.kind == TokenKind::Code && !is_flag(token.text) && !token.text.contains('/')
        });
        let names = Vec::from_iter(names.map(|token| token.text));
        cookies_set(message).filter(|cookie| names.is_empty() || names.contains(&cookie.name)).collect()
    }

    fn sighting(&self, token: &Token<'_>) -> Result<Sighting> {
        if token.kind == TokenKind::Status {
            return self.status(token);
        }
        let said = (token.kind == TokenKind::Code && !token.denied)
            .then(|| sentence::side_of(self.sentence, &token.range))
            .flatten();
        let is_tied = said.is_some() || token.kind == TokenKind::Code && token.text.contains(": ");
        let mut meant = if is_tied { self.meant(&token.range) } else { self.chosen.clone() };
        if said == Some(Side::Response) && self.about.exchange.is_none() && meant.len() < self.chosen.len() {
            meant = meant.into_iter().flat_map(|index| self.recording.chain(index)).collect();
        }
        let side = said.or(self.about.side.filter(|_| token.kind != TokenKind::Url));
        if let Some((_, _, span)) = self.first(&meant, side, token)? {
            return Ok(Sighting::At(span));
        }
        let is_narrowed = side.is_some() || meant.len() < self.recording.outlines.len();
        let elsewhere =
            if is_narrowed { self.first(&Vec::from_iter(self.recording.all()), None, token)? } else { None };
        match elsewhere {
            // "`q` is reflected" names where the probe went in.
            Some((Side::Request, index, span))
                if self.about.exchange.is_none() && self.names_an_input(index, token.text)? =>
            {
                Ok(Sighting::At(span))
            }
            Some((side, index, span)) => Ok(Sighting::Instead(
                span,
                format!("it is only in the {side} of {}", self.recording.name(index)),
            )),
            None => checks::sighting(self.evidence, token),
        }
    }

    fn names_an_input(&self, index: usize, text: &str) -> Result<bool> {
        let exchange = self.open(index)?.exchange;
        let Some(request) = exchange.side(Side::Request) else { return Ok(false) };
        let is_name = text.chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c));
        let is_parameter =
            ["=", "\":"].iter().any(|after| carried(request, &[text, after].concat()).is_some());
        let value =
            text.split_once(['=', ':']).map(|(_, value)| value.trim()).filter(|value| !value.is_empty());
        let came_back = |value: &str| {
            exchange
                .side(Side::Response)
                .is_some_and(|response| memchr::memmem::find(&response.text(), value.as_bytes()).is_some())
        };
        Ok(is_name && (is_parameter || request.header(text).is_some())
            || self.recording.outline(index).is(text)
            || value.is_some_and(came_back))
    }

    fn first(
        &self,
        among: &[usize],
        side: Option<Side>,
        token: &Token<'_>,
    ) -> Result<Option<(Side, usize, Support)>> {
        for &index in among {
            let opened = self.open(index)?;
            for here in [Side::Response, Side::Request]
                .into_iter()
                .filter(|&here| side.is_none_or(|side| side == here))
            {
                let Some(message) = opened.exchange.side(here) else { continue };
                let found = checks::find_token(&message.searchable(), token)?
                    .map(|found| found.start as usize..found.end as usize);
                let asked = || match token.kind {
                    _ if here == Side::Response => None,
                    TokenKind::Url | TokenKind::Code
                        if token.text.contains('/') && self.recording.outline(index).is(token.text) =>
                    {
                        Some(message.start_range())
                    }
                    TokenKind::Code => {
                        carried(message, token.text).filter(|range| range.len() > token.text.len())
                    }
                    _ => None,
                };
                if let Some(range) = found.or_else(asked) {
                    return Ok(Some((here, index, opened.pin(here, range, Role::Literal)?)));
                }
            }
        }
        Ok(None)
    }

    fn status(&self, token: &Token<'_>) -> Result<Sighting> {
        let mut meant = self.of_subject(&token.range);
        if self.sentence.to_lowercase().contains("redirect") {
            meant = meant.into_iter().flat_map(|index| self.recording.chain(index)).collect();
        }
        let status_of = |index: usize| self.recording.outline(index).status;
        let pin = |index| {
            let opened = self.open(index)?;
            opened.pin(
                Side::Response,
                opened.exchange.side(Side::Response).map(Message::start_range).unwrap_or_default(),
                Role::Literal,
            )
        };
        if let Some(&index) = meant.iter().find(|&&index| status_of(index) == token.text.parse().ok()) {
            return Ok(Sighting::At(pin(index)?));
        }
        let is_narrowed = meant.len() < self.recording.outlines.len();
        let answered = meant.iter().find_map(|&index| Some((index, status_of(index)?)));
        // A transcript may give more statuses than it has whole exchanges.
        let is_unanswered = answered.is_none() && !is_narrowed;
        if (is_unanswered || !self.recording.is_encoded())
            && let Sighting::At(span) = checks::sighting(self.evidence, token)?
            && (is_unanswered || !self.is_in_a_message(&span)?)
        {
            return Ok(Sighting::At(span));
        }
        Ok(match answered {
            Some((index, other)) => Sighting::Instead(
                pin(index)?,
                format!("the status of {} is {other}", self.recording.name(index)),
            ),
            None => Sighting::Nowhere,
        })
    }

    /// Whether it lies in a head, or in a body of a stated length.
    fn is_in_a_message(&self, span: &Support) -> Result<bool> {
        let Some(index) = self.recording.within(0..span.start + 1).last() else { return Ok(false) };
        let exchange = self.open(index)?.exchange;
        let holds = |message: &Message| {
            let known = if message.header("content-type").is_some() {
                0..message.body_range().end
            } else {
                message.head_range()
            };
            message.stored(known).is_some_and(|stored| stored.contains(&span.start))
        };
        Ok(Side::BOTH.into_iter().filter_map(|side| exchange.side(side)).any(holds))
    }
}
