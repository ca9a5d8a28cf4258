//! What a trace concludes, as places with a note each.

use evlock_core::{Effort, Role};

use super::walk::{Doubt, Walked, Weight};
use crate::{
    ir::Span,
    machine::{
        Hit, Run,
        value::{Change, Hop, Id, Kind},
    },
    models::Class,
    program::Site,
};

const MOST_HOPS: usize = 30;
const MOST_CONDITIONS: usize = 6;
const MOST_REASONS: usize = 4;

/// One place of a path or of a refutation.
#[derive(Clone)]
pub(crate) struct Mark<'a> {
    pub site: Site<'a>,
    pub role: Role,
    pub note: String,
}

impl<'a> Mark<'a> {
    pub(super) fn safe(site: Site<'a>, note: &str) -> Self {
        Self { site, role: Role::Safe, note: note.into() }
    }

    pub(super) fn sink(site: Site<'a>, note: String) -> Self {
        Self { site, role: Role::Sink, note }
    }

    fn of_hit(hit: &Hit<'a>, class: &Class) -> Self {
        Self::sink(hit.site, format!("`{}` takes {}", hit.name, class.sink))
    }
}

/// Why a trace settled nothing, and how far it got.
pub(crate) struct Stop<'a> {
    pub why: String,
    pub hops: Vec<Mark<'a>>,
    pub from_input: bool,
}

pub(crate) enum Conclusion<'a> {
    Path { why: String, class: &'a str, hops: Vec<Mark<'a>>, conditions: Vec<String>, effort: Effort },
    Safe { why: String, hops: Vec<Mark<'a>> },
    Open(Stop<'a>),
}

pub(super) fn stopped<'a>(why: impl Into<String>) -> Conclusion<'a> {
    Conclusion::Open(Stop { why: why.into(), hops: Vec::new(), from_input: false })
}

impl<'a> Stop<'a> {
    pub(super) fn on(run: &Run<'a>, hit: &Hit<'a>, class: &Class, trail: &[Id], why: String) -> Self {
        Self { why, hops: hops(run, hit, class, trail), from_input: false }
    }

    pub(super) fn doubting(run: &Run<'a>, hit: &Hit<'a>, class: &Class, doubt: &Doubt) -> Self {
        let why = if doubt.from_input {
            format!("untrusted input comes to `{}`, but {}", hit.name, doubt.why)
        } else {
            doubt.why.clone()
        };
        Self { from_input: doubt.from_input, ..Self::on(run, hit, class, &doubt.trail, why) }
    }
}

/// A trail, which runs from the sink backward, as hops from its origin to the sink.
fn hops<'a>(run: &Run<'a>, hit: &Hit<'a>, class: &Class, trail: &[Id]) -> Vec<Mark<'a>> {
    let mut hops: Vec<Mark<'a>> = Vec::new();
    for (index, &id) in trail.iter().rev().enumerate() {
        let value = &run.graph[id];
        let Some(site) = value.site.filter(|site| site.span.start < site.span.end) else { continue };
        let (role, note) = match &value.kind {
            Kind::Source(origin) => (Role::Source, format!("untrusted input: `{}`", origin.name)),
            Kind::Step(_, Hop::Assigned(name)) => (Role::Step, format!("assigned to `{name}`")),
            Kind::Step(_, Hop::Passed(name)) => (Role::Step, format!("passed to `{name}`")),
            Kind::Step(_, Hop::CalledBack) => (Role::Step, "passed to a callback".into()),
            Kind::Step(_, Hop::Returned) => (Role::Step, "returned".into()),
            Kind::Derived(_, Change::Joined) => (Role::Step, "joined into text".into()),
            Kind::Derived(_, Change::Sanitised(_, name)) => (Role::Step, format!("passed through `{name}`")),
            Kind::Derived(_, Change::Filtered(_) | Change::Limited(_)) => (Role::Step, "filtered".into()),
            Kind::Unknown(..) | Kind::Pending(..) => (Role::Step, "not followed".into()),
            Kind::Parameter | Kind::Library if index == 0 => (Role::Step, "the trace ends here".into()),
            _ => continue,
        };
        // One hop for each statement: the one that says where the data goes next.
        while hops.last().is_some_and(|last| {
            last.role == Role::Step && site.contains(last.site) && site.text().lines().count() <= 3
        }) {
            hops.pop();
        }
        let repeats_source = hops.last().is_some_and(|last| {
            last.role == Role::Source && (site.contains(last.site) || last.site.contains(site))
        });
        let crosses_call = matches!(
            value.kind,
            Kind::Step(_, Hop::Passed(_) | Hop::CalledBack | Hop::Returned)
                | Kind::Derived(_, Change::Sanitised(..))
        );
        if !repeats_source || crosses_call {
            hops.push(Mark { site, role, note });
        }
    }
    hops.retain(|hop| hop.role == Role::Source || !hit.site.contains(hop.site));
    hops.dedup_by(|later, earlier| later.site == earlier.site);
    if hops.len() > MOST_HOPS {
        hops.drain(MOST_HOPS / 2..hops.len() - MOST_HOPS / 2);
    }
    hops.push(Mark::of_hit(hit, class));
    hops
}

pub(super) fn path_of<'a>(run: &Run<'a>, hit: &Hit<'a>, class: &Class, trail: &[Id]) -> Conclusion<'a> {
    let hops = hops(run, hit, class, trail);
    let kinds = || trail.iter().map(|&id| &run.graph[id].kind);
    let origin = kinds().find_map(|kind| if let Kind::Source(origin) = kind { Some(origin) } else { None });
    let branches = hit
        .conditions
        .iter()
        .take(MOST_CONDITIONS)
        .map(|&(site, holds)| format!("the condition at {} is {holds}", site.place()));
    let assumed = run
        .assumptions
        .iter()
        .map(|&site| format!("the call at {} goes to the function of that name on this path", site.place()));
    let mut conditions: Vec<String> =
        origin.map(|origin| origin.condition.clone()).into_iter().chain(branches).chain(assumed).collect();
    conditions.dedup();
    let is_indirect =
        kinds().any(|kind| matches!(kind, Kind::Step(_, Hop::CalledBack))) || !run.assumptions.is_empty();
    let effort = match () {
        () if kinds().any(|kind| matches!(kind, Kind::Shared(_, kept) if !kept.name.starts_with('<'))) => {
            Effort::Hour
        }
        () if is_indirect => Effort::ThirtyMinutes,
        () if hops.iter().any(|hop| !hop.site.is_in(hit.site.unit)) => Effort::FifteenMinutes,
        () => Effort::FiveMinutes,
    };
    let why = format!(
        "untrusted input from {} reaches `{}` at {}, which takes {}",
        hops[0].site.place(),
        hit.name,
        hit.site.place(),
        class.sink
    );
    Conclusion::Path { why, class: hit.class, hops, conditions, effort }
}

/// The places that make every hit safe, the most telling first, and then the sink.
pub(super) fn refutation<'a>(
    run: &Run<'a>,
    walks: &[(&Hit<'a>, Class, Walked<'a>)],
    through_callers: Vec<Mark<'a>>,
) -> Conclusion<'a> {
    let mut reasons: Vec<_> = walks
        .iter()
        .flat_map(|(.., walked)| &walked.safe)
        .filter(|safety| run.graph[safety.node].site.is_some_and(|site| site.span.start < site.span.end))
        .collect();
    reasons.sort_by_key(|safety| std::cmp::Reverse(safety.weight));
    let best = reasons.first().map_or(Weight::Constant(0), |safety| safety.weight);
    let mut hops: Vec<Mark<'a>> = through_callers.into_iter().filter(|hop| hop.role == Role::Safe).collect();
    for safety in
        reasons.iter().filter(|safety| safety.weight == best || safety.weight >= Weight::HoldsNoText)
    {
        let Some(site) = run.graph[safety.node].site.filter(|&site| hops.iter().all(|hop| hop.site != site))
        else {
            continue;
        };
        // A constant is often chosen by a condition that is constant too.
        let function = site.unit.around(site.span).next().map(|outline| outline.function.span);
        let decides = |(condition, code): &&(Site<'a>, Span)| {
            code.start < code.end
                && condition.is_in(site.unit)
                && condition.span.start < site.span.start
                && function.is_some_and(|function| function.contains(condition.span))
        };
        if let Some(&(condition, _)) = run
            .pruned
            .iter()
            .rfind(decides)
            .filter(|_| hops.is_empty() && matches!(best, Weight::Constant(1..)))
        {
            hops.push(Mark::safe(condition, "this is constant, so one branch never runs"));
        }
        hops.extend((hops.len() < MOST_REASONS).then(|| Mark::safe(site, &safety.why)));
    }
    let (hit, class, _) = &walks[0];
    let why = match reasons
        .first()
        .filter(|_| best >= Weight::HoldsNoText)
        .and_then(|safety| Some((run.graph[safety.node].site?, &safety.why)))
    {
        Some((site, why)) => {
            format!("all that reaches `{}` is constant or safe: at {}, {why}", hit.name, site.place())
        }
        None => format!("only constants reach `{}` as {}", hit.name, class.sink),
    };
    hops.push(Mark::of_hit(hit, class));
    Conclusion::Safe { why, hops }
}
