//! JavaScript's computed keys: one may lead to a prototype, or choose a method to call.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::{
    Exposure, Machine, Reading,
    value::{Change, Hop, Id, Kind},
};
use crate::{
    ir::{Node, Op},
    language::Language,
    models::Sink,
    project::Site,
    reason::Reason,
    strings::{Edit, Syntax},
};

static KEYED: LazyLock<Sink> = LazyLock::new(|| Sink { class: "prototype".into(), ..Sink::default() });
static DISPATCHED: LazyLock<Sink> =
    LazyLock::new(|| Sink { class: "code".into(), loose: true, ..Sink::default() });

impl<'a> Machine<'a, '_> {
    fn watches_keys(&self) -> bool {
        self.language == Language::JavaScript && self.plan.claims("prototype")
    }

    /// Marks what was read under a key that is no constant.
    pub(super) fn keyed(&mut self, found: Id, key: Id, site: Site<'a>) -> Id {
        if !self.watches_keys() {
            return found;
        }
        let key = self.run.graph.under(key, &self.state.facts.as_slice().into());
        self.run.graph.step(found, Hop::Keyed(key), site)
    }

    /// A store pollutes a prototype if the object that it writes to was read under `__proto__`.
    pub(super) fn hit_key(&mut self, base: Id, key: Id, site: Site<'a>) {
        if !self.watches_keys() {
            return;
        }
        let (graph, mut pending, mut seen) = (&self.run.graph, vec![base], FxHashSet::default());
        let has_no_prototype = site.unit.source.text.contains("Object.create(null)");
        let own = Exposure::text(key)
            .doubted(Reason::UncertainSink, "it can replace the prototype of this one object only");
        let mut exposures = vec![own];
        while let Some(next) = pending.pop() {
            match &graph[next].kind {
                _ if !seen.insert(next) => {}
                Kind::Step(_, Hop::Keyed(key))
                    if has_no_prototype || graph[next].site.is_some_and(was_just_set) =>
                {
                    exposures.push(
                        Exposure::text(*key)
                            .doubted(Reason::UncertainSink, "what is under that key may be no prototype"),
                    )
                }
                Kind::Step(_, Hop::Keyed(key)) => exposures.push(Exposure::text(*key)),
                Kind::Choice(all) | Kind::Looping(all) => pending.extend(all),
                // Whoever gives the object may have read it so.
                Kind::Parameter | Kind::Unknown(..) | Kind::Pending(..) | Kind::Part(_) => {
                    exposures.push(Exposure::new(next, Reading::Unmodelled))
                }
                kind => pending.extend(kind.wrapped()),
            }
        }
        // `['__proto__']` is not equal to that text, and is the same key.
        let is_split = |it: &super::value::Value<'a>| matches!(&it.kind, Kind::Derived(_, Change::Edited(edit, _)) if matches!(**edit, Edit::Split { .. }));
        let is_own_key = |it: &super::value::Value<'a>| {
            matches!(it.kind, Kind::Part(_)) && it.path.is_none() && it.site.is_some()
        };
        if exposures.iter().any(|it| {
            graph.may_be_sent_object(it.value)
                && !graph.stems_from(it.value, |it| is_split(it) || is_own_key(it))
        }) {
            self.run.imprecise = Some("a key may be a list");
        }
        if graph[key].constant.is_none() || exposures.len() > 1 {
            self.record(&KEYED, "[]=".into(), exposures, site);
        }
    }

    /// `object[name](…)` runs no text as code if the name is constant, or begins so on one of the program's own objects.
    pub(super) fn hit_dispatch(&mut self, base: &'a Node, key: &'a Node, site: Site<'a>) {
        if self.language != Language::JavaScript
            || !self.plan.claims("code")
            || !matches!(key.op, Op::Name(_) | Op::Concat(_) | Op::Member(..))
        {
            return;
        }
        let key = self.eval(key);
        let graph = &self.run.graph;
        let start = match &graph[graph.core(key)].kind {
            Kind::Derived(parts, Change::Joined) if matches!(base.op, Op::This) => {
                parts.first().and_then(|&first| graph.text(first))
            }
            _ => None,
        };
        let exposure = match start.is_some_and(|start| start.len() > 1 && !"constructor".starts_with(&*start))
        {
            true => {
                self.run
                    .granted
                    .insert("that each method whose name begins so may be called with these arguments");
                Exposure::new(
                    key,
                    Reading::Data("its start is fixed, so it only chooses among the object's own methods"),
                )
            }
            false => Exposure::new(key, Reading::Text(Some(Syntax::Any)))
                .doubted(Reason::UncertainSink, "it only chooses a function"),
        };
        self.record(&DISPATCHED, "[]()".into(), vec![exposure], site);
    }
}

/// Whether the line before `groups[key]` gave it a new object, whatever it held.
fn was_just_set(item: Site<'_>) -> bool {
    let line = item.unit.source.before(item.span).rsplit('\n').nth(1).unwrap_or_default();
    line.trim_start()
        .strip_prefix(item.text())
        .is_some_and(|rest| rest.starts_with(" = {") || rest.starts_with(" = ["))
}
