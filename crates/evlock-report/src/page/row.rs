//! One claim on the page, with the others of its group.

use evlock_core::{ClaimVerdict, Role, Status, Support};

use crate::{
    Excerpts, caption,
    excerpt::{Line, spans_shown},
    main_span, shown,
};

const MOST_SOURCES: usize = 50;

pub(super) struct Row<'a> {
    pub number: usize,
    pub claim: &'a ClaimVerdict,
    /// The whole group, this claim first.
    pub members: Vec<&'a ClaimVerdict>,
    excerpts: &'a Excerpts,
}

pub(super) struct Hop<'a> {
    pub span: &'a Support,
    pub caption: String,
    pub role: &'static str,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Row<'a> {
    pub fn new(number: usize, members: Vec<&'a ClaimVerdict>, excerpts: &'a Excerpts) -> Self {
        Self { number, claim: members[0], members, excerpts }
    }

    /// The words that the filters look for.
    pub fn tags(&self) -> String {
        let mut tags: Vec<_> = self.members.iter().map(|claim| claim.status.as_str()).collect();
        tags.extend(self.members.iter().any(|claim| claim.standing.counts()).then_some("counts"));
        tags.dedup();
        tags.join(" ")
    }

    pub fn place(&self) -> Option<String> {
        main_span(self.claim).map(|span| format!("{}:{}", shown(&span.source), span.line))
    }

    pub fn sources(&self) -> &[&'a ClaimVerdict] {
        &self.members[..self.members.len().min(MOST_SOURCES)]
    }

    pub fn is_path(&self) -> bool {
        self.claim.status == Status::Supported
            && self.claim.supports.iter().any(|span| span.role == Role::Sink)
    }

    pub fn hops(&self) -> Vec<Hop<'a>> {
        let hop = |span: &'a Support| Hop {
            caption: caption(span),
            role: match span.role {
                Role::Source => "source",
                Role::Sink => "sink",
                Role::Safe => "safe",
                Role::Record => "record",
                _ => "",
            },
            lines: self.excerpts.get(span).map(|excerpt| excerpt.lines()).unwrap_or_default(),
            span,
        };
        spans_shown(self.claim).map(hop).collect()
    }
}
