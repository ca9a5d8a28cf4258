//! Paths and URLs that are put together from parts, and the checks that confine them.

use std::rc::Rc;

use super::{
    Call, Machine,
    value::{Change, Fact, Id, Kind, Limit},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    models::{Effect, Path, Rule},
    project::Site,
    strings::Edit,
};

impl<'a> Machine<'a, '_> {
    /// `segments` with a separator between them. `call.rest` stands for any number of them.
    pub(super) fn path_of(&mut self, segments: &[Id], restarts: bool, call: &Call<'a>) -> Id {
        let site = call.site;
        let slash =
            self.run.graph.literal(Literal::Text("/".into()), Site { span: site.span.beginning(), ..site });
        let mut parts = Vec::new();
        for &segment in segments {
            let is_many = Some(segment) == call.rest || self.run.graph[segment].structural;
            let mut part = match self.run.graph[segment].structural {
                true => {
                    let items = self.items_of(segment, Over::Items, site).values();
                    let any = self.run.graph.choice(items);
                    self.contents(any, site)
                }
                false => segment,
            };
            if restarts && (is_many || !parts.is_empty()) {
                part = self.run.graph.derived(vec![part], Change::Restarting, site);
            }
            parts.extend((!parts.is_empty()).then_some(slash));
            parts.push(if is_many {
                self.run.graph.derived(vec![part, slash], Change::Repeated, site)
            } else {
                part
            });
        }
        self.run.graph.derived(parts, Change::Joined, site)
    }

    pub(super) fn url_below(&mut self, base: Id, relative: Id, site: Site<'a>) -> Id {
        let slash =
            self.run.graph.literal(Literal::Text("/".into()), Site { span: site.span.beginning(), ..site });
        let relative = self.run.graph.derived(vec![relative], Change::Restarting, site);
        self.run.graph.derived(vec![base, slash, relative], Change::Joined, site)
    }

    /// A property that is the end of a path, such as Python's `Path.name`.
    pub(super) fn part_of_path(&mut self, property: &Rc<Path>, path: Id, site: Site<'a>) -> Option<Id> {
        let rule = self.rules.matching(property).into_iter().find_map(|rule| match rule {
            Rule::Propagator(rule)
                if matches!(rule.effect, Effect::LastSegment | Effect::Extension)
                    && rule.from.0 == ["receiver"] =>
            {
                Some(rule)
            }
            _ => None,
        });
        Some(self.propagate(
            rule.filter(|_| self.language == Language::Python)?,
            property,
            Some(path),
            &Call::with(site, Vec::new()),
        ))
    }

    pub(super) fn is_normalised(&self, path: Id) -> bool {
        let graph = &self.run.graph;
        matches!(&graph[graph.unconverted(path)].kind, Kind::Derived(_, Change::Edited(edit, _)) if matches!(**edit, Edit::Normalise))
    }

    /// That `path`, and each path that it only spells another way, lies below `folder`.
    pub(super) fn confinement(&self, path: Id, by: Id, limit: &Limit<'a>) -> Vec<Fact<'a>> {
        let graph = &self.run.graph;
        let source = |&path: &Id| match &graph[graph.core(path)].kind {
            Kind::Derived(inputs, change)
                if inputs.len() == 1
                    && (matches!(change, Change::Converted | Change::Joined) || self.is_normalised(path)) =>
            {
                Some(inputs[0])
            }
            _ => None,
        };
        let spellings = std::iter::successors(Some(path), source);
        spellings.map(|path| Fact { subject: graph[path].identity, by, limit: limit.clone() }).collect()
    }
}
