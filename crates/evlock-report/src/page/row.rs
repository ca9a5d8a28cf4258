//! One claim on the page, with the others of its group.

use evlock_core::{ClaimVerdict, Claims, Role, Status, Support};

use evlock_http::Passage;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::topics::{Shared, tag_of};
use crate::{Excerpts, caption, excerpt::Line, main_span, shown};

const IN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) struct Row {
    pub number: usize,
    pub members: Vec<ClaimVerdict>,
    /// For each member, its encoded id and the words that the filters look for. Commas part the members.
    pub tags: String,
    pub excerpts: Excerpts,
}

pub(super) struct Hop<'a> {
    pub span: &'a Support,
    /// Its place in its path.
    pub number: usize,
    pub caption: String,
    pub role: &'static str,
    pub lines: Vec<Line<'a>>,
}

impl Row {
    pub fn new(number: usize, group: &[usize], claims: &Claims, excerpts: Excerpts) -> Self {
        let members = Vec::from_iter(group.iter().map(|&index| claims.get(index)));
        let tags_of = |claim: &ClaimVerdict| {
            let mut tags = vec![utf8_percent_encode(&claim.id, IN_ID).to_string(), claim.status.to_string()];
            tags.extend(claim.standing.counts().then(|| "counts".into()));
            tags.extend(Shared::ALL.iter().flat_map(|shared| shared.of(claim)).map(|text| tag_of(text)));
            tags.join(" ")
        };
        Self { number, tags: Vec::from_iter(members.iter().map(tags_of)).join(","), members, excerpts }
    }

    /// Nothing if no member is dismissed.
    pub fn dismissed(&self) -> Option<String> {
        match self.members.iter().filter(|member| member.standing.is_dismissed()).count() {
            0 => None,
            all if all == self.members.len() => Some("dismissed".into()),
            some => Some(format!("{some} of {} dismissed", self.members.len())),
        }
    }

    pub fn can_be_dismissed(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.standing.fingerprint.is_some() && !member.standing.is_dismissed())
    }

    /// What the page has no room for.
    pub fn spans_left_out(&self) -> usize {
        crate::excerpt::spans_left_out(self.claim())
    }

    pub fn claim(&self) -> &ClaimVerdict {
        &self.members[0]
    }

    pub fn place_of(&self, member: &ClaimVerdict) -> Option<String> {
        main_span(member).map(|span| format!("{}:{}", shown(&span.source), span.line))
    }

    pub fn is_path(&self) -> bool {
        self.claim().status == Status::Supported
            && self.claim().supports.iter().any(|span| span.role == Role::Sink)
    }

    pub fn hops(&self) -> Vec<Hop<'_>> {
        let numbers = self.excerpts.beside(self.claim()).scan(0, |number, (span, _)| {
            *number += 1 + span.steps_left_out();
            Some(*number)
        });
        let hops = self.excerpts.beside(self.claim()).zip(numbers).map(|((span, excerpt), number)| Hop {
            number,
            caption: caption(span),
            role: match span.role {
                Role::Source => "source",
                Role::Sink => "sink",
                Role::Safe => "safe",
                Role::Record => "record",
                _ => "",
            },
            // An exchange that is shown whole has its marks there.
            lines: excerpt
                .filter(|_| self.excerpts.exchanges.len() != 1 || Passage::of(span).is_none())
                .map(|excerpt| excerpt.lines())
                .unwrap_or_default(),
            span,
        });
        hops.collect()
    }
}
