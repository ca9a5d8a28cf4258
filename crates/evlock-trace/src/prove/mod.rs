//! Traces one data-flow finding: evaluates the function at the reported place, walks back from its
//! sinks, and enters other files and callers only as the walk asks for them.

mod account;
mod ascend;
mod choose;
mod exported;
mod follow;
mod gates;
mod indirect;
mod judge;
mod leads;
mod outcome;
mod proof;
mod shared;
mod target;
mod walk;

use std::cell::Cell;

use choose::Chosen;
pub(crate) use outcome::{Conclusion, Mark, Stop};
pub(crate) use proof::Proof;
pub(crate) use target::Target;
use target::Tie;

use crate::{
    ir::Name,
    machine::{
        Hit, Machine, Plan, RouteSite, Run, Start,
        value::{Id, Kind, Unread},
    },
    models::Rules,
    project::{Program, Site},
    reason::Reason,
    scope::Scope,
};

const STEPS_FOR_A_RUN: usize = 50_000;
const STEPS_FOR_A_FINDING: usize = 100_000;
/// For callers from which no input is seen to come.
const BLIND_STEPS: usize = 12_000;
const MOST_RUNS: usize = 80;
/// Files with no functions are free to enter, up to this many.
const MOST_FREE_FILES: usize = 10;

pub(crate) struct Tracer<'a, 'p> {
    program: &'p Program<'a>,
    rules: &'p Rules<'a>,
    target: &'p Target<'a>,
    plan: Plan<'a>,
    /// Where the probed value lands, if this is a probe.
    resumed: Option<&'p walk::Resumed>,
    /// The sinks that the finding was tied to, once that is known.
    chosen: Option<Chosen<'a>>,
    /// The files that count against the budget.
    pub files: Vec<Name>,
    /// Places that a hint names. Callers in them are tried first.
    hints: &'p [Site<'a>],
    steps: usize,
    runs: usize,
    walk_work: Cell<usize>,
    /// The steps that were spent on callers with no sign of input.
    blind_steps: usize,
    is_blind: bool,
    pub exhausted: bool,
}

impl<'a, 'p> Tracer<'a, 'p> {
    pub fn new(
        program: &'p Program<'a>,
        rules: &'p Rules<'a>,
        target: &'p Target<'a>,
        scope: &'a Scope,
        entry_points: &'a [String],
        hints: &'p [Site<'a>],
    ) -> Self {
        let files: Vec<Name> = vec![target.site.unit.path.as_str().into()];
        let plan = Plan {
            route: vec![RouteSite::new(target.site, target.root())],
            entered: files.clone(),
            called: Default::default(),
            entry_points,
            steps: STEPS_FOR_A_RUN,
            start: Start::Within,
            scope,
            probe: None,
            claimed: target.classes.iter().map(|class| class.name.as_str()).collect(),
        };
        Self {
            program,
            rules,
            target,
            plan,
            resumed: None,
            chosen: None,
            files,
            hints,
            steps: 0,
            runs: 0,
            walk_work: Cell::new(0),
            blind_steps: 0,
            is_blind: false,
            exhausted: false,
        }
    }

    /// Lets the trace run the file's code, if the budget allows.
    fn enter(&mut self, path: &str) -> bool {
        let Ok(unit) = self.program.unit(path) else { return false };
        if self.plan.entered.iter().any(|entered| **entered == *path) {
            return true;
        }
        let is_free =
            unit.index.functions.is_empty() && self.plan.entered.len() < self.files.len() + MOST_FREE_FILES;
        let is_allowed = is_free || self.count(&path.into());
        self.plan.entered.extend(is_allowed.then(|| path.into()));
        is_allowed
    }

    /// Counts a file against the budget, if that allows it.
    fn count(&mut self, path: &Name) -> bool {
        if !self.files.contains(path) {
            if self.files.len() >= self.plan.scope.max_files.get() {
                self.exhausted = true;
                return false;
            }
            self.files.push(path.clone());
        }
        true
    }

    /// Says whether any is new.
    fn enter_all(&mut self, files: impl IntoIterator<Item = Unread>) -> bool {
        files.into_iter().fold(false, |is_new, file| self.enter_any([file]) | is_new)
    }

    /// Enters the first that is new.
    fn enter_any(&mut self, files: impl IntoIterator<Item = Unread>) -> bool {
        files.into_iter().any(|unread| {
            let is_new = !self.plan.entered.contains(&unread.file);
            self.enter(&unread) && (unread.callee.is_some() && self.plan.called.insert(unread)) | is_new
        })
    }

    pub fn trace(&mut self) -> Conclusion<'a> {
        let mut conclusion = self.prove_commented_out().map_or_else(|| self.explore(None), Conclusion::Safe);
        if let (Conclusion::Open(_), Some(chosen)) = (&conclusion, self.chosen.take())
            && let Some(path) = self.follow_exports(&chosen)
        {
            conclusion = Conclusion::Path(path);
        }
        if let Conclusion::Path(path) = &conclusion
            && let Some(gate) = self.gate_before(path)
        {
            let why = format!(
                "untrusted input reaches it, but the code at {} may refuse an attack first",
                gate.place()
            );
            conclusion = Conclusion::Open(Stop {
                hops: path.hops.clone(),
                from_input: true,
                ..Stop::new(Reason::UncertainCheck, why)
            });
        }
        self.exhausted |= self.program.ran_out.get();
        let (reason, because) = match () {
            () if self.target.uncertain => {
                (Reason::UncertainPlace, "the place of the finding is itself in doubt")
            }
            () if self.target.runs_past_its_function() => {
                (Reason::UncertainPlace, "the reported lines go on past that function")
            }
            () if self.program.ran_out.get() => {
                (Reason::BudgetExhausted, "not every name could be looked up")
            }
            () => return conclusion,
        };
        if let Conclusion::Safe(proof) = conclusion {
            Conclusion::Open(proof.withheld(reason, because))
        } else {
            conclusion
        }
    }

    fn run(&mut self) -> Result<Run<'a>, Stop<'a>> {
        if self.is_blind && self.blind_steps >= BLIND_STEPS {
            let place = self.plan.outermost().site.place();
            return Err(Stop::new(
                Reason::UnknownCallers,
                format!("the use of the function at {place} was not followed"),
            ));
        }
        if self.plan.probe.is_none() {
            self.plan.steps = if self.is_blind { BLIND_STEPS } else { STEPS_FOR_A_RUN };
        }
        let run = (self.runs < MOST_RUNS && self.steps <= STEPS_FOR_A_FINDING)
            .then(|| Machine::run(self.program, self.rules, &self.plan));
        (self.runs, self.steps) = (self.runs + 1, self.steps + run.as_ref().map_or(0, |run| run.steps));
        self.blind_steps += run.as_ref().filter(|_| self.is_blind).map_or(0, |run| run.steps);
        // A merge recurses without end, and what it did before the steps ran out still stands.
        let may_be_cut = self.plan.claims("prototype");
        let run = run.map(|run| Run {
            imprecise: run.imprecise.or(run.out_of_steps.then_some("the trace ran out of steps")),
            ..run
        });
        run.filter(|run| !run.out_of_steps || may_be_cut && !run.hits.is_empty()).ok_or_else(|| {
            self.exhausted |= !self.is_blind;
            Stop::new(
                if self.is_blind { Reason::UnknownCallers } else { Reason::BudgetExhausted },
                "the trace ran out of steps",
            )
        })
    }

    fn explore(&mut self, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        loop {
            let run = match self.run() {
                Ok(run) => run,
                Err(stop) => return Conclusion::Open(stop),
            };
            if let Some(chosen) = chosen.filter(|chosen| chosen.followed.is_some()) {
                match self.follow(&run, chosen) {
                    Some(conclusion) => return conclusion,
                    None => continue,
                }
            }
            let on_route = |hit: &&Hit<'a>| {
                self.plan.route[chosen.map_or(0, |chosen| chosen.level) + 1..]
                    .iter()
                    .all(|on_route| hit.stack.iter().any(|&call| leads(call, on_route.site)))
            };
            let hits: Vec<&Hit<'a>> =
                run.hits.iter().filter(|hit| chosen.is_none() || on_route(hit)).collect();
            let fresh = if chosen.is_none() { self.choose(&run, &hits) } else { None };
            let chosen = chosen.or(fresh.as_ref());
            let hits: Vec<_> = hits
                .into_iter()
                .filter(|hit| chosen.is_some_and(|chosen| chosen.sinks.contains(&(hit.site, hit.class))))
                .collect();
            // The sink may lie in a function that the reported line calls, or passes its data to.
            let is_guess = fresh.as_ref().is_some_and(|chosen| {
                chosen.tie > Tie::Through
                    || chosen.reservation.is_some()
                        && chosen.tie == Tie::At
                        && !self.target.claims(chosen.sinks[0].1)
            });
            if (hits.is_empty() || is_guess) && self.enter_any(self.leads_onward(&run, hits.is_empty())) {
                continue;
            }
            let Some(chosen) = chosen.filter(|_| !hits.is_empty()) else {
                return self.without_sink(&run, chosen);
            };
            if self.plan.level() == 0 {
                self.chosen = Some(chosen.clone());
            }
            if let Some(conclusion) = self.judge(&run, &hits, chosen) {
                return conclusion;
            }
        }
    }

    /// The files of the unfollowed calls that the route, or the reported data, goes into.
    fn leads_onward(&self, run: &Run<'a>, nearby_too: bool) -> Vec<Unread> {
        let (mut files, flows_through) = (Vec::new(), self.target.reach(run));
        for id in run.nodes() {
            let (Kind::Pending(file, inputs), Some(site)) = (&run.graph[id].kind, run.graph[id].site) else {
                continue;
            };
            let carries = |input: &Id| run.graph[*input].constant.is_none() && flows_through(*input);
            let is_caller = self.plan.route[1..].iter().any(|on_route| on_route.site == site);
            let rank = match () {
                () if is_caller || self.target.is_at(site) && !inputs.is_empty() => 0,
                () if inputs.iter().any(carries) => 1,
                () if nearby_too && !self.target.exact && self.target.is_near(site) && !inputs.is_empty() => {
                    2
                }
                () => continue,
            };
            files.push((rank, std::cmp::Reverse(site.span.end - site.span.start), file.clone()));
        }
        files.sort_by_key(|file| (file.0, file.1));
        files.into_iter().map(|file| file.2).collect()
    }
}

/// Whether `call` is the call at `site`, or one that is given the function named there.
fn leads(call: Site<'_>, site: Site<'_>) -> bool {
    call.is_in(site.unit)
        && (call.span == site.span
            || !site.text().ends_with(')')
            || site.text().contains("=>")
            || site.text().contains("function"))
}
