//! Lays out a case's claims beside the records that they rest on.

use evlock_core::{Status, TimelineRow, text::shortened};

use super::row::Row;
use crate::shown;

const MOST_CLAIMS: usize = 40;
const PITCH: usize = 52;

pub(super) struct Graph {
    pub height: usize,
    pub claims: Vec<Node>,
    pub records: Vec<Node>,
    pub edges: Vec<Edge>,
    pub left_out: usize,
}

pub(super) struct Node {
    pub y: usize,
    pub title: String,
    pub detail: String,
    pub class: &'static str,
    pub anchor: String,
}

pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub status: Status,
    /// Whether the record only comes near.
    pub falls_short: bool,
}

impl Graph {
    /// The left edge and the width of each.
    pub fn columns(&self) -> [(usize, usize, &[Node]); 2] {
        [(1, 339, &self.claims), (580, 319, &self.records)]
    }

    pub fn of(rows: impl ExactSizeIterator<Item = Row>, timeline: &[TimelineRow]) -> Option<Self> {
        let count = if timeline.is_empty() { return None } else { rows.len() };
        let touches = |row: &Row, moment: &TimelineRow| moment.claims.contains(&row.claim().id);
        let mut shown_rows: Vec<_> = rows.take(MOST_CLAIMS).collect();
        let moments: Vec<_> = (1..)
            .zip(timeline.iter().take(super::MOST_LISTED))
            .filter(|(_, moment)| shown_rows.iter().any(|row| touches(row, moment)))
            .collect();
        // In the order of their first records, few lines cross.
        shown_rows.sort_by_key(|row| {
            moments.iter().position(|(_, moment)| touches(row, moment)).unwrap_or(usize::MAX)
        });
        let height = shown_rows.len().max(moments.len()) * PITCH;
        let middle = |index: usize, count: usize| (2 * index + 1) * height / (2 * count);
        let mut graph = Self {
            height,
            claims: Vec::new(),
            records: Vec::new(),
            edges: Vec::new(),
            left_out: count - shown_rows.len(),
        };
        let short = |text: &str| shortened(&shown(text), 42).into_owned();
        for (index, (number, moment)) in moments.iter().enumerate() {
            let (y, anchor) = (middle(index, moments.len()), format!("#record-{number}"));
            graph.records.push(Node {
                y,
                title: moment.kind.clone(),
                detail: short(&moment.source),
                class: "",
                anchor,
            });
        }
        for (index, row) in shown_rows.iter().enumerate() {
            let (claim, from) = (row.claim(), middle(index, shown_rows.len()));
            let (title, anchor) = (
                short(&format!("{}: {}", claim.id, super::label(&claim.status))),
                format!("#claim-{}", row.number),
            );
            graph.claims.push(Node {
                y: from,
                title,
                detail: short(&claim.statement),
                class: claim.status.as_str(),
                anchor,
            });
            for (node, (_, moment)) in
                graph.records.iter().zip(&moments).filter(|(_, (_, moment))| touches(row, moment))
            {
                let falls_short =
                    claim.supports.iter().all(|span| span.evidence_id.as_ref() != Some(&moment.id));
                graph.edges.push(Edge { from, to: node.y, status: claim.status, falls_short });
            }
        }
        (!moments.is_empty()).then_some(graph)
    }
}
