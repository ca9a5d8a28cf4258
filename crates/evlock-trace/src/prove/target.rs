//! Ties a reported place to the sinks that it is about. It may name the sink, the line that builds
//! the sink's argument, or the source, and it may be a line or two off.

use super::account::is_in_callback;
use crate::{
    ir::{Function, Span, Unit},
    machine::{
        Fate, Hit, OpaqueCall, Release, Run,
        value::{Change, Hop, Id, Kind},
    },
    models::Class,
    project::Site,
};

/// How many lines off a reviewer may be.
const SLACK: usize = 3;

/// How a sink is tied to the reported place, closest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    /// It is there, or the call there leads to it.
    At,
    /// Its argument passes through there.
    Through,
    Near,
    /// It is in the same function, whose header or some line without code was reported.
    InFunction,
}

pub(crate) struct Target<'a> {
    pub site: Site<'a>,
    /// Whether a scanner gave its columns.
    pub exact: bool,
    /// Whether the place is in doubt, so that nothing may be refuted at it.
    pub uncertain: bool,
    /// The classes that the finding claims; none if it names no class.
    pub classes: Vec<&'static Class>,
    /// Whether it claims that input is taken for an option of a program.
    pub claims_options: bool,
    /// Whether it names the environment or a setting as the source.
    pub accuses_environment: bool,
}

/// The function to evaluate for `span`: the innermost that is not written inside a call.
pub(super) fn root_of(unit: &Unit, span: Span) -> Option<&Function> {
    let named = unit.around(span.beginning()).filter(|outline| !outline.inline);
    named.map(|outline| &*outline.function).find(|function| function.span.end > span.start)
}

impl<'a> Target<'a> {
    pub(super) fn near(&self) -> Span {
        self.site.unit.source.lines_around(self.site.span, SLACK)
    }

    /// The function that the finding is about. One that begins on the reported line counts, and so
    /// does the nearest when a line between functions was reported.
    pub(super) fn root(&self) -> Option<&'a Function> {
        let Site { unit, span } = self.site;
        let named = || {
            unit.index.functions.iter().filter(|outline| !outline.inline).map(|outline| &*outline.function)
        };
        let first_line = unit.source.lines_around(span.beginning(), 0);
        let begins_here = named().rfind(|function| {
            span.start <= function.span.start && function.span.start < first_line.end.min(span.end)
        });
        let around = root_of(unit, span);
        let nearest = || {
            let distance = |function: &&Function| {
                function.span.start.abs_diff(span.end).min(function.span.end.abs_diff(span.start))
            };
            named()
                .filter(|function| function.span.overlaps(self.near()) && !function.span.contains(span))
                .min_by_key(distance)
        };
        begins_here
            .filter(|_| !self.exact || around.is_none())
            .or_else(|| {
                (!self.exact && !self.is_code() && unit.around(span).next().is_none()).then(nearest)?
            })
            .or(around)
    }

    pub(super) fn runs_past_its_function(&self) -> bool {
        let Site { unit, span } = self.site;
        self.root().is_some_and(|root| {
            root.span.overlaps(span) && span.end > unit.source.lines_around(root.span, 0).end
        })
    }

    /// Whether the reported line has anything on it but a comment or a bracket.
    fn is_code(&self) -> bool {
        let text = self.site.text().trim();
        text.contains(char::is_alphanumeric)
            && !["//", "#", "/*", "*"].iter().any(|comment| text.starts_with(comment))
    }

    /// Whether the code of `site` itself is at `span`, and not just a function written inside it.
    fn touches(&self, site: Site<'a>, span: Span) -> bool {
        let hides = |function: Span| {
            site.span.contains(function) && function.contains(span) && !span.contains(function.beginning())
        };
        site.is_in(self.site.unit)
            && site.span.overlaps(span)
            && !site.unit.around(span).any(|outline| hides(outline.function.span))
    }

    pub(super) fn is_at(&self, site: Site<'a>) -> bool {
        self.touches(site, self.site.span)
    }

    pub(super) fn is_near(&self, site: Site<'a>) -> bool {
        site.is_in(self.site.unit) && self.touches(site, self.near())
    }

    /// Whether a line nearby may be meant. One that has a sink, or gives input to a library, is no slip.
    pub(super) fn may_be_off(&self, run: &Run<'a>) -> bool {
        let may_be_input = |&value: &Id| {
            run.graph.stems_from(value, |it| {
                matches!(it.kind, Kind::Source(_) | Kind::Parameter | Kind::Pending(..))
            })
        };
        let takes_input = |call: &OpaqueCall<'a>| {
            call.file.is_none() && self.is_at(call.site) && call.arguments.iter().any(may_be_input)
        };
        let is_own_sink = |hit: &Hit<'a>| {
            self.is_at(hit.site) && !hit.sink.loose && !Class::named(hit.class).only_if_claimed
        };
        let queries = |it: &Release<'a>| {
            matches!(it.fate, Fate::Compared | Fate::Saved) && self.is_at(it.site) && may_be_input(&it.value)
        };
        !self.exact
            && !run.opaque_calls.iter().any(takes_input)
            && !run.released.iter().any(queries)
            && !run.hits.iter().any(is_own_sink)
    }

    pub(super) fn flows_through(&self, run: &Run<'a>, value: Id) -> bool {
        run.graph.stems_from(value, |value| value.site.is_some_and(|site| self.is_at(site)))
    }

    /// [`Self::flows_through`], for many values.
    pub(super) fn reach(&self, run: &Run<'a>) -> impl Fn(Id) -> bool {
        run.graph.descendants(|value| value.site.is_some_and(|site| self.is_at(site)))
    }

    pub(super) fn claims(&self, class: &str) -> bool {
        self.classes.iter().any(|claimed| claimed.name == class)
    }

    /// Whether a sink of this class is what the finding means.
    pub(super) fn means(&self, hit: &Hit<'a>, class: &Class) -> bool {
        let is_particular = !hit.sink.loose && !class.only_if_claimed;
        self.claims(hit.class)
            || class.custom
            || is_particular
                && (self.classes.is_empty() || self.classes.iter().any(|claimed| claimed.kin.fit(hit.class)))
    }

    pub(super) fn tie(&self, run: &Run<'a>, hit: &Hit<'a>) -> Option<Tie> {
        let sites = || {
            [hit.site].into_iter().chain(
                hit.stack
                    .iter()
                    .copied()
                    .filter(|&call| !self.is_whole_function(call) && !is_in_callback(call, hit.site)),
            )
        };
        if sites().chain(hit.uses.iter().copied()).any(|site| self.is_at(site)) {
            return Some(Tie::At);
        }
        if hit.dangerous().any(|value| self.flows_through(run, value)) {
            return Some(Tie::Through);
        }
        let built_near = |value: Id| {
            run.graph.stems_from(value, |value| {
                matches!(
                    value.kind,
                    Kind::Derived(_, Change::Joined) | Kind::Source(_) | Kind::Step(_, Hop::Assigned(_))
                ) && value.site.is_some_and(|site| self.is_near(site))
            })
        };
        let function =
            self.site.unit.around(self.site.span).next().map(|outline| &*outline.function).or(self.root());
        let is_inside = |site: Site<'a>| {
            site.is_in(self.site.unit) && function.is_some_and(|function| function.span.contains(site.span))
        };
        if self.exact {
            return (self.is_header() && sites().any(is_inside)).then_some(Tie::InFunction);
        }
        // At the top level of a file, a line near one handler may belong to the next.
        let is_near = sites().any(|site| self.is_near(site)) || hit.dangerous().any(built_near);
        if is_near && (function.is_none() || sites().any(is_inside)) {
            return Some(Tie::Near);
        }
        sites().any(is_inside).then_some(Tie::InFunction)
    }

    /// The call that a run starts with has the span of its function.
    fn is_whole_function(&self, call: Site<'a>) -> bool {
        call.unit.function_at(call.span).is_some()
    }

    /// Whether a sink anywhere in the function can be what was meant.
    pub(super) fn names_function(&self) -> bool {
        !self.is_code() || self.is_header()
    }

    fn is_header(&self) -> bool {
        self.root()
            .and_then(|root| root.body.as_ref())
            .is_some_and(|body| self.site.span.start <= body.span.start)
    }
}
