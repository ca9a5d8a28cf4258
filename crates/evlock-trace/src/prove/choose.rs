//! Which of the sinks that a run came to the finding is about.

use super::{
    Tracer,
    account::is_in_callback,
    target::Tie,
    walk::{Scene, Walker},
};
use crate::{
    machine::{
        Exposure, Hit, Run,
        value::{Change, Kind},
    },
    models::Class,
    project::Site,
    reason::Reason,
};

/// The sinks that a finding was tied to at its own place. Callers are then asked about those alone.
#[derive(Clone)]
pub(super) struct Chosen<'a> {
    pub sinks: Vec<(Site<'a>, &'a str)>,
    pub tie: Tie,
    /// With no sinks: the class for which every use of the reported value is accounted for.
    pub followed: Option<&'static str>,
    /// How many callers up from the reported place they were found.
    pub level: usize,
    /// Why they cannot refute the finding, even if all are safe.
    pub reservation: Option<(Reason, String)>,
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn choose(&self, run: &Run<'a>, hits: &[&Hit<'a>]) -> Option<Chosen<'a>> {
        let target = self.target;
        let mut tied: Vec<(&Hit<'a>, Class, Tie)> = hits
            .iter()
            .filter_map(|&hit| Some((hit, Class::named(hit.class), target.tie(run, hit)?)))
            .collect();
        // A sink in the callback of the reported one is another finding's, and a builder counts only at the place.
        let is_reported = |hit: &Hit<'a>| target.is_at(hit.site) && target.claims(hit.class);
        let reported = Vec::from_iter(hits.iter().filter(|hit| is_reported(hit)));
        let is_beneath = |inner: &Hit<'a>| {
            (target.exact || !target.is_at(inner.site))
                && reported.iter().any(|hit| is_in_callback(hit.site, inner.site))
        };
        tied.retain(|(hit, ..)| !is_beneath(hit) && (!hit.sink.builds || is_reported(hit)));
        let mut meant: Vec<_> = tied.iter().filter(|(hit, class, _)| target.means(hit, class)).collect();
        if meant.iter().any(|(hit, _, tie)| target.claims(hit.class) && *tie == Tie::At) {
            meant.retain(|(hit, class, _)| target.claims(hit.class) || class.custom);
        }
        // A finding that names no class is only about a sink on its very line.
        let farthest = match () {
            () if target.classes.is_empty() && meant.iter().all(|(_, class, _)| !class.custom) => {
                Tie::Through
            }
            () if target.names_function() => Tie::InFunction,
            () if target.may_be_off(run) => Tie::Near,
            () => Tie::Through,
        };
        let mut reservation = None;
        let tie = meant
            .iter()
            .map(|it| it.2)
            .min()
            .filter(|&tie| tie <= farthest && self.plan.level() == 0 || tie <= Tie::Through)
            .or_else(|| {
                // Scanners mislabel classes, so the call at the place outranks the label.
                meant = tied
                    .iter()
                    .filter(|(hit, class, _)| {
                        !hit.sink.loose && !class.only_if_claimed && target.is_at(hit.site)
                    })
                    .collect();
                reservation =
                    Some((Reason::OtherClass, "it is not the kind of call that the finding names".into()));
                (!meant.is_empty()).then_some(Tie::At)
            })?;
        let (sinks, others): (Vec<_>, Vec<_>) = meant.into_iter().partition(|it| it.2 == tie);
        // Nobody takes a call that is given only literals for one on another branch, unless that one is plainly a bug.
        let is_spelled_out = tie == Tie::At
            && sinks
                .iter()
                .all(|(hit, ..)| hit.dangerous().all(|value| matches!(run.graph[value].kind, Kind::Literal)));
        let is_apart = |other: Site<'a>| {
            let (own, theirs) = (sinks[0].0.site.span, other.span);
            let between =
                crate::ir::Span { start: own.end.min(theirs.end), end: own.start.max(theirs.start) };
            ["catch", "except", "else"].iter().any(|word| other.unit.source.at(between).contains(word))
        };
        let unsafe_other = || {
            others.iter().filter(|it| tie > Tie::Through || it.2 < Tie::InFunction).find(|(hit, _, other)| {
                let walked = self.account(run, hit, None).walked;
                walked.path.is_some()
                    || !(walked.is_clean() || is_spelled_out && *other == Tie::Near && is_apart(hit.site))
            })
        };
        if let Some((other, ..)) = (!target.exact).then(unsafe_other).flatten() {
            reservation =
                Some((Reason::OtherSink, format!("the finding may mean the call at {}", other.site.place())));
        } else if !target.exact && self.plan.level() == 0 {
            reservation = reservation.or_else(|| {
                let may_be_meant = |site| !(is_spelled_out && is_apart(site));
                self.stray_input(run, sinks[0].0, &sinks[0].1, may_be_meant)
                    .map(|why| (Reason::OtherSink, why))
            });
        }
        if sinks.iter().any(|(hit, class, _)| {
            class.never_refuted
                || !class.custom
                    && target.classes.iter().any(|claimed| claimed.never_refuted && claimed.name != hit.class)
        }) {
            reservation =
                Some((Reason::UncertainSink, "such a finding can be true whatever the argument".into()));
        }
        Some(Chosen {
            sinks: sinks.iter().map(|(hit, ..)| (hit.site, hit.class)).collect(),
            tie,
            followed: None,
            level: self.plan.level(),
            reservation,
        })
    }

    /// Text built from input near the reported line, or input given to an unknown call there, may be
    /// what a reviewer who is a line off means.
    fn stray_input(
        &self,
        run: &Run<'a>,
        hit: &Hit<'a>,
        class: &Class,
        may_be_meant: impl Fn(Site<'a>) -> bool,
    ) -> Option<String> {
        run.nodes().find_map(|id| {
            let value = &run.graph[id];
            let site = value.site.filter(|&site| {
                matches!(value.kind, Kind::Derived(_, Change::Joined) | Kind::Pending(..))
                    && self.target.is_near(site)
                    && may_be_meant(site)
            })?;
            let operands = if matches!(value.kind, Kind::Pending(..)) {
                value.kind.inputs()
            } else {
                std::slice::from_ref(&id)
            };
            let exposures = Vec::from_iter(operands.iter().copied().map(Exposure::text));
            // Text with no word in it, such as `"%" + name + "%"`, is only a value.
            let has_words = value
                .kind
                .inputs()
                .iter()
                .filter_map(|&part| run.graph.text(part))
                .any(|text| text.contains(|c: char| c.is_alphabetic() || c == '/'));
            let function =
                |site: Site<'a>| site.unit.around(site.span).next().map(|outline| outline.function.span);
            let is_elsewhere = hit.site.contains(site) || function(site) != function(self.target.site);
            if is_elsewhere || !has_words && !matches!(value.kind, Kind::Pending(..)) {
                return None;
            }
            if hit.exposures.iter().any(|exposure| run.graph.descends_from(exposure.value, id)) {
                return None;
            }
            let walked = Walker::new(&run.graph, class, id, Scene::default()).walk(&exposures, &hit.facts);
            (walked.sees_input() || walked.parameter.is_some() && !matches!(value.kind, Kind::Pending(..)))
                .then(|| format!("the finding may mean the input that is used at {}", site.place()))
        })
    }
}
