//! What a trace concludes, as places with a note each.

use evlock_core::{Effort, Role};

use super::{
    Proof,
    walk::{Breach, Doubt},
};
use crate::{
    machine::{
        Hit, Run,
        value::{Change, Hop, Id, Kind},
    },
    models::Class,
    project::Site,
    reason::Reason,
    strings::Edit,
};

const MOST_HOPS: usize = 30;
const MOST_CONDITIONS: usize = 6;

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

    pub(super) fn of_hit(hit: &Hit<'a>, class: &Class) -> Self {
        Self::sink(hit.site, format!("`{}` takes {}", hit.name, class.sink))
    }
}

/// Why a trace settled nothing, and how far it got.
pub(crate) struct Stop<'a> {
    pub reason: Reason,
    pub why: String,
    pub hops: Vec<Mark<'a>>,
    pub from_input: bool,
}

/// A way on which input does harm. Only a walk that has shown this can lead to one.
pub(crate) struct Path<'a> {
    pub why: String,
    pub class: &'a str,
    pub hops: Vec<Mark<'a>>,
    pub conditions: Vec<String>,
    pub effort: Effort,
    _witnessed: (),
}

pub(crate) enum Conclusion<'a> {
    Path(Path<'a>),
    Safe(Proof<'a>),
    Open(Stop<'a>),
}

pub(super) fn stopped<'a>(reason: Reason, why: impl Into<String>) -> Conclusion<'a> {
    Conclusion::Open(Stop::new(reason, why))
}

impl<'a> Stop<'a> {
    pub fn new(reason: Reason, why: impl Into<String>) -> Self {
        Self { reason, why: why.into(), hops: Vec::new(), from_input: false }
    }

    /// The same, with the way from where the trace stopped to the sink.
    pub(super) fn on(self, run: &Run<'a>, hit: &Hit<'a>, class: &Class, trail: &[Id]) -> Self {
        Self { hops: [hops(run, hit, trail), vec![Mark::of_hit(hit, class)]].concat(), ..self }
    }

    pub(super) fn doubting(run: &Run<'a>, hit: &Hit<'a>, class: &Class, doubt: &Doubt) -> Self {
        let why = if doubt.from_input {
            format!("untrusted input comes to `{}`, but {}", hit.name, doubt.why)
        } else {
            doubt.why.clone()
        };
        Self {
            from_input: doubt.from_input,
            ..Self::new(doubt.reason, why).on(run, hit, class, &doubt.trail)
        }
    }
}

/// A trail, which runs from the sink backward, as hops from its origin up to the sink.
pub(super) fn hops<'a>(run: &Run<'a>, hit: &Hit<'a>, trail: &[Id]) -> Vec<Mark<'a>> {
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
            Kind::Derived(_, Change::Edited(edit, name))
                if matches!(
                    **edit,
                    Edit::Map(_) | Edit::Replace { .. } | Edit::Split { .. } | Edit::LastSegment
                ) =>
            {
                (Role::Step, format!("passed through `{name}`"))
            }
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
        let left_out = hops.drain(MOST_HOPS / 2..hops.len() - MOST_HOPS / 2).count();
        let next = &mut hops[MOST_HOPS / 2].note;
        *next = evlock_core::Support::note_after_gap(left_out, next);
    }
    hops
}

pub(super) fn path_of<'a>(
    run: &Run<'a>,
    hit: &Hit<'a>,
    class: &Class,
    Breach { trail, sign }: &Breach,
) -> Path<'a> {
    let hops = [hops(run, hit, trail), vec![Mark::of_hit(hit, class)]].concat();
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
    let how = sign
        .filter(|_| class.syntax != Default::default())
        .map(|(sign, place)| format!("; {sign} gets through to {place}"));
    Path { why: why + &how.unwrap_or_default(), class: hit.class, hops, conditions, effort, _witnessed: () }
}

/// The path of input that one walk has shown to come to a column or a variable, and another to get from there to the sink as it is.
pub(super) fn stored_path<'a>(
    run: &Run<'a>,
    hit: &Hit<'a>,
    class: &Class,
    trail: &[Id],
    before: Vec<Mark<'a>>,
    conditions: &[String],
    store: &str,
) -> Conclusion<'a> {
    let read = path_of(run, hit, class, &Breach { trail: trail.into(), sign: None });
    let from = before.first().map(|first| first.site.place()).unwrap_or_default();
    Conclusion::Path(Path {
        why: format!(
            "untrusted input from {from} is kept in {store}, and reaches `{}` at {}, which takes {}",
            hit.name,
            hit.site.place(),
            class.sink
        ),
        conditions: [
            conditions,
            &[format!("what was written to {store} is later read here")],
            &read.conditions,
        ]
        .concat(),
        hops: [before, read.hops].concat(),
        effort: Effort::Hour,
        ..read
    })
}
