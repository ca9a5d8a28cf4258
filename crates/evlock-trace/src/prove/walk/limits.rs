//! What the checks on a way, and the branches that it takes, mean for the walk.

use std::rc::Rc;

use super::{Mode, Scene, Step, Walked, Walker, Weight};
use crate::{
    ir::Literal,
    machine::{
        Exposure, Reading,
        value::{Change, Fact, Id, Kind, Limit, Standing},
    },
    reason::Reason,
    strings::{Bound, Lexer, Syntax},
};

const DEEPEST_LIST: usize = 2;

impl<'a> Walker<'_, 'a> {
    /// Visits `inner` where `facts` hold too, unless they cannot hold with those that already do.
    pub(super) fn visit_under(&mut self, inner: Id, facts: &[Fact<'a>], mut mode: Mode) {
        let before = self.facts.len();
        self.found.work += facts.len();
        for fact in facts {
            if self.facts.has(fact) {
                continue;
            }
            if let Limit::Holds(atom, standing) = &fact.limit {
                let opposite = self.facts.iter().find_map(|known| match &known.limit {
                    Limit::Holds(other, theirs) if known.subject == fact.subject && atom.excludes(other) => {
                        Some(*theirs)
                    }
                    _ => None,
                });
                let is_unchanged = !self.graph.additions.contains_key(&fact.subject);
                match (*standing, opposite) {
                    (Standing::Lasting, Some(Standing::Lasting)) if is_unchanged => {
                        self.facts.truncate(before);
                        return self.note_safe(
                            fact.by,
                            "this branch excludes one that the same way must take",
                            Weight::Defence,
                        );
                    }
                    (_, Some(_)) => {
                        mode = self.doubting(
                            mode,
                            Reason::UnsettledChoice,
                            "its way takes branches that seem to exclude each other",
                        )
                    }
                    (Standing::Unsettled, _) => {
                        mode = self.doubting(
                            mode,
                            Reason::UnsettledChoice,
                            "its way depends on a choice among constants that was not worked out",
                        );
                    }
                    _ => {}
                }
            }
            self.facts.push(fact.clone());
        }
        if self.trail.is_empty() {
            self.facts.common = self.facts.len();
        }
        self.visit(inner, mode);
        self.facts.truncate(before);
    }

    /// What a check showed in one turn says nothing of the turn before. What no turn changes may still
    /// cast doubt on a way.
    pub(super) fn visit_earlier_turns(&mut self, looping: Id, values: &[Id], mode: Mode) {
        let graph = self.graph;
        let changes = |subject: Id| graph.stems_from(subject, |value| matches!(value.kind, Kind::Looping(_)));
        let mut is_older = |subject: Id| {
            subject < looping && !*self.changing.entry(subject).or_insert_with(|| changes(subject))
        };
        let lasting = self.facts.iter().filter_map(|fact| match &fact.limit {
            Limit::Holds(atom, _) => is_older(fact.subject)
                .then(|| Fact { limit: Limit::Holds(atom.clone(), Standing::Passing), ..*fact }),
            _ => None,
        });
        let lasting = lasting.collect();
        self.found.work += self.facts.len();
        let facts = std::mem::replace(&mut self.facts, lasting);
        self.visit_all(values, mode);
        self.facts = facts;
    }

    /// The mode in which to go on past the checks on `id`, unless they make it harmless.
    pub(super) fn past_checks(&mut self, id: Id, mut mode: Mode) -> Option<Mode> {
        let (graph, value) = (self.graph, &self.graph[id]);
        let is_about_it =
            |fact: &&Fact<'a>| fact.subject == value.identity && !matches!(fact.limit, Limit::Holds(..));
        let mut facts = Vec::from_iter(self.facts.iter().filter(is_about_it).cloned());
        let is_path = matches!(self.layout.lexer(mode.landing), Lexer::Path(_));
        facts.retain(|fact| {
            !is_path
                || !self.facts.iter().any(|other| other.by == fact.by && self.lets_siblings_through(other))
        });
        // The parent of a folder is itself a folder, which a call that takes a file cannot open.
        if facts.iter().any(|fact| matches!(fact.limit, Limit::NotParent))
            || !self.layout.lexer(mode.landing).takes_folders()
                && mode.landing.tail == crate::strings::Tail::End
        {
            for fact in &mut facts {
                if let Limit::BelowOrParent(folder) = fact.limit {
                    fact.limit = Limit::Below { folder, by_segments: true };
                }
            }
        }
        // The checks were noted at the first node with this identity.
        let is_repeat = self.trail.iter().rev().nth(1).is_some_and(|&outer| {
            graph[outer].kind.wrapped() == Some(id) && !matches!(graph[outer].kind, Kind::Under(..))
        });
        if facts.is_empty() || value.constant.is_some() || is_repeat {
            return Some(mode);
        }
        mode.only_text |= facts.iter().any(|fact| matches!(fact.limit, Limit::Text));
        let (mut bound, mut narrowed_by, mut cleared_by) = (Bound::ANY, Vec::new(), None);
        for fact in &facts {
            match &fact.limit {
                Limit::Passes { predicate, of_items } if !of_items || mode.only_text => {
                    let before = bound.clone();
                    bound.narrow(predicate);
                    narrowed_by.extend((bound != before).then_some(fact.by));
                }
                limit if cleared_by.is_none() && self.clears(limit, mode) => cleared_by = Some(vec![fact.by]),
                _ => {}
            }
        }
        let first = facts.iter().map(|fact| fact.by).min();
        let cleared_by = cleared_by.or_else(|| {
            (!narrowed_by.is_empty() && self.is_harmless(&bound, mode)).then(|| narrowed_by.clone())
        });
        if cleared_by.is_some() || !narrowed_by.is_empty() {
            // A check has not seen what was put into the value, or into its whole, after it.
            self.visit_additions(value.identity, first, mode);
            if let Kind::Part(whole) = graph[graph.core(id)].kind {
                self.visit_additions(graph[whole].identity, first, mode);
            }
            self.found.shared.extend(graph.kept(id).cloned());
        }
        if let Some(checks) = cleared_by {
            checks.into_iter().for_each(|by| {
                self.note_safe(by, "this check lets only harmless values through", Weight::Defence)
            });
            return None;
        }
        for fact in facts {
            // A value that an attacker also chooses limits nothing.
            let is_chosen = matches!(fact.limit, Limit::Among(other) if self.list(other).sees_input());
            let files = match &fact.limit {
                Limit::Among(other) => {
                    Vec::from_iter(self.list(*other).needs.first().map(|need| need.0.clone()))
                }
                Limit::Pending(file) => vec![file.clone()],
                _ => Vec::new(),
            };
            files.iter().for_each(|file| self.note_need(file, mode));
            // A check that the probe will itself go through casts no doubt on the parts of what it checks.
            let is_exact = |step: &Step<'_, 'a>| matches!(step, Step::Check(known @ Fact { limit: Limit::Passes { .. }, .. }) if known.by == fact.by && known.subject != fact.subject);
            let is_known = !matches!(fact.limit, Limit::Passes { .. }) && self.steps.iter().any(is_exact);
            self.steps.extend((!is_chosen && !is_known).then_some(Step::Check(fact)));
        }
        let refused = bound.loosened().characters.complement();
        Some(Mode { landing: self.layout.with_image(mode.landing, |image| image.refusing(refused)), ..mode })
    }

    /// What a list, or a folder, that a value is compared with can hold.
    fn list(&mut self, list: Id) -> Rc<Walked<'a>> {
        let (graph, class, moment, depth, trust) =
            (self.graph, self.class, self.moment, self.depth, self.scene.trust);
        let walk = || {
            let mut inner = Walker::new(graph, class, moment, Scene { trust, ..Scene::default() });
            inner.depth = depth + 1;
            if depth >= DEEPEST_LIST {
                inner.note_doubt(Reason::Imprecise, "", false);
                return inner.found;
            }
            inner.walk(&[Exposure::new(list, Reading::Text(Some(Syntax::Any)))], &[])
        };
        self.lists.entry(list).or_insert_with(|| Rc::new(walk())).clone()
    }

    fn is_fixed(&mut self, list: Id, mode: Mode) -> bool {
        let walked = self.list(list);
        walked.needs.first().into_iter().for_each(|(file, _)| self.note_need(file, mode));
        let is_fixed = walked.path.is_none()
            && walked.doubt.is_none()
            && walked.needs.is_empty()
            && !walked.has_stray_parameter;
        if is_fixed {
            self.found.shared.extend_from_slice(&walked.shared);
            self.found.settings.extend_from_slice(&walked.settings);
            self.found.granted.extend_from_slice(&walked.granted);
            self.found
                .leads
                .extend(walked.leads.iter().map(|lead| super::Sighted { is_raw: false, ..lead.clone() }));
            self.found.parameter = self.found.parameter.take().or(walked.parameter.clone());
        }
        is_fixed
    }

    /// Whether a value that this limit holds for is harmless.
    fn clears(&mut self, limit: &Limit<'a>, mode: Mode) -> bool {
        let (lexer, image) = (self.layout.lexer(mode.landing), self.layout.image(mode.landing));
        match limit {
            Limit::SafeFor(guard) if !self.class.is_among(&guard.classes) => false,
            Limit::SafeFor(guard) if guard.added => !image.is_decoded(),
            _ if self.class.custom => false,
            Limit::SafeFor(guard) if guard.classes.fit("all") => !mode.from_numbers && !lexer.minds_numbers(),
            Limit::SafeFor(_) => {
                !image.reshaped && !mode.unmodelled && mode.landing.provable && lexer.takes_token()
            }
            Limit::Empty => true,
            Limit::Among(other) => self.is_fixed(*other, mode),
            Limit::Passes { predicate, of_items } => {
                let mut bound = Bound::ANY;
                bound.narrow(predicate);
                (!of_items || mode.only_text) && self.is_harmless(&bound, mode)
            }
            // `/srv/files-old` starts with `/srv/files` too.
            &Limit::Below { folder, by_segments } => {
                matches!(lexer, Lexer::Path(_))
                    && lexer.restarted().as_ref() == Some(lexer)
                    && !image.reshaped
                    && (by_segments || self.ends_in_separator(folder))
                    && self.is_fixed(folder, mode)
            }
            Limit::Either(both) => self.clears(&both.0, mode) && self.clears(&both.1, mode),
            _ => false,
        }
    }

    /// `/srv/files-old` starts with `/srv/files`, so such a check does not keep a path in its folder.
    fn lets_siblings_through(&self, fact: &Fact<'a>) -> bool {
        let Limit::Below { folder, by_segments: false } = fact.limit else { return false };
        let value = &self.graph[self.graph.unconverted(folder)];
        let name = value.path.as_ref().map_or("", |path| &path.segment);
        match (&value.constant, &value.kind) {
            (Some(Literal::Text(text)), _) => !text.ends_with(['/', '\\']),
            (_, Kind::Derived(_, Change::Edited(edit, name))) => {
                matches!(**edit, crate::strings::Edit::Normalise) && !matches!(&**name, "normalize" | "join")
            }
            (_, Kind::Choice(_)) => {
                self.graph
                    .alternatives(folder)
                    .iter()
                    .all(|&each| matches!(self.graph[each].kind, Kind::Trusted))
                    && name == "cwd"
            }
            (_, kind) => matches!(kind, Kind::Trusted) && matches!(name, "cwd" | "getcwd" | "__dirname"),
        }
    }

    fn ends_in_separator(&self, folder: Id) -> bool {
        let value = &self.graph[self.graph.unconverted(folder)];
        match (&value.constant, &value.kind) {
            (Some(Literal::Text(text)), _) => text.len() > 1 && text.ends_with(['/', '\\']),
            (_, Kind::Derived(parts, Change::Joined)) if parts.len() > 1 => parts
                .last()
                .and_then(|&last| self.graph.text(last))
                .is_some_and(|text| text.ends_with(['/', '\\'])),
            _ => false,
        }
    }
}
