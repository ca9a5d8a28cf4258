//! What one run shows: a path, safety, or a reason to look further.

use super::{
    Tracer,
    choose::Chosen,
    outcome::{Conclusion, Mark, Stop, path_of, refutation, stopped},
    residue::residue,
    shared::may_change,
    target::Target,
    walk::Walked,
};
use crate::{
    ir::FunctionKind,
    machine::{
        Hit, Leg, Run,
        value::{Hop, Id, Kind},
    },
    models::Class,
    program::Site,
};

const SQL_WORDS: [&str; 9] =
    ["select", "insert", "update", "delete", "create", "drop", "alter", "call ", "pragma"];

impl<'a> Tracer<'a, '_> {
    /// Walks back from each hit. Gives nothing when a file was entered, and the run must be repeated.
    pub(super) fn judge(
        &mut self,
        run: &Run<'a>,
        hits: &[&Hit<'a>],
        chosen: &Chosen<'a>,
    ) -> Option<Conclusion<'a>> {
        if let Some(damaged) = hits.iter().find_map(|hit| self.damage(run, hit)) {
            return Some(damaged);
        }
        let mut walks = Vec::new();
        for &hit in hits {
            let options_harm = self.target.claims_options && hit.class == "command";
            let class = Class { options_harm, ..Class::named(hit.class) };
            let walked = self.walk(run, hit, &class, Some(chosen.tie));
            if let Some(trail) = &walked.path {
                return (!self.enter_any(run.may_rearrange.clone()))
                    .then(|| path_of(run, hit, &class, trail));
            }
            walks.push((hit, class, walked));
        }
        if self.enter_any(
            walks
                .iter()
                .flat_map(|(.., walked)| &walked.needs)
                .map(|(file, _)| file.clone())
                .collect::<Vec<_>>(),
        ) {
            return None;
        }
        let doubts =
            || walks.iter().filter_map(|(hit, class, walked)| Some((*hit, class, walked.doubt.as_ref()?)));
        let unmet = walks.iter().find_map(|(hit, class, walked)| Some((*hit, class, walked.needs.first()?)));
        let mut open = match (unmet, doubts().find(|doubt| doubt.2.from_input).or(doubts().next())) {
            (Some((hit, class, (file, trail))), _) => {
                let why = self.program.unit(file).err().unwrap_or("is past the budget of files".into());
                Some(Stop::on(run, hit, class, trail, format!("the value comes through {file}, which {why}")))
            }
            (None, Some((hit, class, doubt))) => Some(Stop::doubting(run, hit, class, doubt)),
            (None, None) => None,
        };
        let mut through_callers = Vec::new();
        if let Some((hit, class, trail)) =
            walks.iter().find_map(|(hit, class, walked)| Some((*hit, class, walked.parameter.as_ref()?)))
        {
            match self.ascend(Some(chosen)) {
                Conclusion::Safe { hops, .. } => through_callers = hops,
                Conclusion::Open(stop) if stop.hops.is_empty() => {
                    open = open.or(Some(Stop::on(run, hit, class, trail, stop.why)))
                }
                Conclusion::Open(stop) => open = open.filter(|known| known.from_input).or(Some(stop)),
                path => return Some(path),
            }
        }
        if let Some(stop) = open {
            return Some(Conclusion::Open(stop));
        }
        let mut shared = walks.iter().flat_map(|(.., walked)| &walked.shared).chain(run.conventions.values());
        let is_foreign = |(hit, _, walked): &(&Hit<'a>, Class, Walked<'a>)| {
            let mut texts = walked.safe.iter().filter_map(|safety| run.graph.text(safety.node));
            hit.loose
                && hit.has_others
                && hit.class == "sql"
                && !texts.any(|text| SQL_WORDS.iter().any(|word| text.to_lowercase().contains(word)))
        };
        let reservation = (chosen.reservation.clone())
            .or(run.imprecise.map(String::from))
            .or_else(|| walks.iter().find_map(|(hit, _, walked)| residue(run, hit, walked)).map(String::from))
            .or_else(|| {
                walks.iter().any(is_foreign).then(|| "the call may not be a database driver's".into())
            })
            .or_else(|| {
                shared
                    .find(|kept| may_change(self.program, kept))
                    .map(|kept| format!("`{}` may be changed by other code", kept.name))
            });
        // What a method finds in its object is what the caller's earlier calls have left there.
        let in_method = self.plan.outermost().root.is_some_and(|root| root.kind == FunctionKind::Method);
        if in_method
            && reservation.is_some()
            && walks.iter().any(|(.., walked)| !walked.shared.is_empty())
            && let path @ Conclusion::Path { .. } = self.ascend(Some(chosen))
        {
            return Some(path);
        }
        let refuted = refutation(run, &walks, through_callers);
        Some(match (reservation, refuted) {
            (Some(reservation), Conclusion::Safe { why, hops }) => {
                Conclusion::Open(Stop { why: format!("{why}, but {reservation}"), hops, from_input: false })
            }
            (.., refuted) => refuted,
        })
    }

    /// A syntax error in any function that was run may hide anything.
    fn damage(&self, run: &Run<'a>, hit: &Hit<'a>) -> Option<Conclusion<'a>> {
        let Leg { site, root, .. } = self.plan.outermost();
        let statement =
            root.is_none().then(|| Site { span: site.unit.source.lines_around(site.span, 20), ..site });
        run.invoked.iter().copied().chain(statement).chain([hit.site]).find_map(damage_in).map(stopped)
    }

    pub(super) fn without_sink(&mut self, run: &Run<'a>, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let (target, Leg { site: last, root, .. }) = (self.target, self.plan.outermost());
        let whole = root.map_or(target.near(), |function| function.span);
        if let Some(damage) =
            damage_in(Site { span: if self.plan.level() == 0 { whole } else { last.span }, ..last })
        {
            return stopped(damage);
        }
        let dead = run
            .pruned
            .iter()
            .find(|(condition, code)| condition.is_in(last.unit) && code.contains(last.span))
            .filter(|_| !run.reached);
        let may_mean_other = !target.exact
            && run.hits.iter().any(|hit| !self.walk(run, hit, &Class::named(hit.class), None).is_clean());
        if let Some(&(condition, _)) = dead.filter(|_| {
            run.imprecise.is_none()
                && !may_mean_other
                && !target.classes.is_empty()
                && !run.conventions.values().any(|kept| may_change(self.program, kept))
        }) {
            let hops = vec![
                Mark::safe(condition, "this is constant, so the code never runs"),
                Mark::sink(last, "never reached".into()),
            ];
            return Conclusion::Safe { why: "the code is dead".into(), hops };
        }
        // What the reported line builds, or the function that it lies in, may be returned and used by a caller.
        let returns_it = |id: Id| {
            matches!(run.graph[id].kind, Kind::Step(_, Hop::Returned))
                && (chosen.is_some() || target.flows_through(run, id))
        };
        let is_returned = run.nodes().any(returns_it);
        let is_unnamed = self.plan.level() > 0
            && last
                .unit
                .index
                .functions
                .iter()
                .any(|it| it.name.is_none() && it.function.span.end == last.span.end);
        let none = || {
            stopped(match run.imprecise.filter(|_| !run.reached) {
                Some(why) => format!("the trace did not come to {}: {why}", last.place()),
                None if chosen.is_some() => {
                    format!("the use of the function at {} was not followed", last.place())
                }
                None => no_sink(target),
            })
        };
        if is_returned && (chosen.is_none() && self.plan.level() <= 1 || is_unnamed) {
            return match self.ascend(chosen) {
                path @ Conclusion::Path { .. } => path,
                Conclusion::Open(stop) if !stop.hops.is_empty() => Conclusion::Open(stop),
                _ => none(),
            };
        }
        none()
    }
}

fn damage_in(code: Site<'_>) -> Option<String> {
    let error = code
        .unit
        .index
        .errors
        .iter()
        .find(|error| error.start <= code.span.end && code.span.start <= error.end)?;
    Some(format!(
        "the code at {} has a syntax error, or is nested too deeply",
        Site { span: *error, ..code }.place()
    ))
}

fn no_sink(target: &Target<'_>) -> String {
    match target.classes.first() {
        Some(class) => {
            format!("no call that is known to take {} was found at the place, or fed from it", class.sink)
        }
        None => "no call that is known to be dangerous was found at the place".into(),
    }
}
