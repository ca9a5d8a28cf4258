//! One claim on the page, with the others of its group.

use evlock_core::{ClaimVerdict, Claims, Role, Status, Support};

use evlock_http::Passage;

use crate::{Excerpts, caption, excerpt::Line, main_span, shown};

const MOST_SOURCES: usize = 50;

pub(super) struct Row {
    pub number: usize,
    /// The first claims of the group.
    pub members: Vec<ClaimVerdict>,
    /// The words that the filters look for.
    pub tags: String,
    pub excerpts: Excerpts,
}

pub(super) struct Hop<'a> {
    pub span: &'a Support,
    pub caption: String,
    pub role: &'static str,
    pub lines: Vec<Line<'a>>,
}

impl Row {
    pub fn new(number: usize, group: &[usize], claims: &Claims, excerpts: Excerpts) -> Self {
        let briefs = || group.iter().map(|&index| &claims.briefs()[index]);
        let mut tags = Vec::from_iter(briefs().map(|claim| claim.status.as_str()));
        tags.extend(briefs().any(|claim| claim.standing.counts()).then_some("counts"));
        tags.dedup();
        let members = group.iter().take(MOST_SOURCES).map(|&index| claims.get(index)).collect();
        Self { number, members, tags: tags.join(" "), excerpts }
    }

    pub fn claim(&self) -> &ClaimVerdict {
        &self.members[0]
    }

    pub fn place(&self) -> Option<String> {
        main_span(self.claim()).map(|span| format!("{}:{}", shown(&span.source), span.line))
    }

    pub fn is_path(&self) -> bool {
        self.claim().status == Status::Supported
            && self.claim().supports.iter().any(|span| span.role == Role::Sink)
    }

    pub fn hops(&self) -> Vec<Hop<'_>> {
        let hops = self.excerpts.beside(self.claim()).map(|(span, excerpt)| Hop {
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
