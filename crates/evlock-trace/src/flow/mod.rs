//! Traces one data-flow finding: evaluates the function at the reported place, walks back from its
//! sinks, and enters other files and callers only as the walk asks for them.

mod callers;
mod context;
mod outcome;
mod target;
mod walk;

use callers::{callers, may_change};
pub(crate) use outcome::{Conclusion, Mark, Stop};
use outcome::{path_of, refutation, stopped};
pub(crate) use target::Target;
use target::{Tie, root_of};
use walk::{Walked, Walker};

use crate::{
    ir::Name,
    machine::{
        Exposure, Hit, Machine, Plan, Run,
        value::{Change, Id, Kind},
    },
    models::{Class, Rules},
    program::{Program, Site},
};

const STEPS_FOR_A_RUN: usize = 150_000;
const STEPS_FOR_A_FINDING: usize = 1_000_000;
const MOST_RUNS: usize = 80;
const DEEPEST_CALLER: usize = 6;
/// Files with no functions are free to enter, up to this many.
const MOST_FREE_FILES: usize = 10;
const SQL_WORDS: [&str; 9] =
    ["select", "insert", "update", "delete", "create", "drop", "alter", "call ", "pragma"];

/// `path:line` of a site, for sentences.
pub(crate) fn place(site: Site<'_>) -> String {
    let before = site.unit.source.text.as_bytes().get(..site.span.start as usize).unwrap_or_default();
    format!("{}:{}", site.unit.path, 1 + before.iter().filter(|&&byte| byte == b'\n').count())
}

/// The sinks that a finding was tied to at its own place. Callers are then asked about those alone.
#[derive(Clone)]
struct Chosen<'a> {
    sinks: Vec<(Site<'a>, &'a str)>,
    tie: Tie,
    /// How many callers up from the reported place they were found.
    level: usize,
    /// Why they cannot refute the finding, even if all are safe.
    reservation: Option<String>,
}

pub(crate) struct Tracer<'a, 'p> {
    program: &'p Program<'a>,
    rules: &'p Rules<'a>,
    target: &'p Target<'a>,
    plan: Plan<'a>,
    max_files: usize,
    /// The files that count against the budget.
    pub files: Vec<Name>,
    /// Places that a hint names. Callers in them are tried first.
    hints: &'p [Site<'a>],
    steps: usize,
    runs: usize,
    pub exhausted: bool,
}

impl<'a, 'p> Tracer<'a, 'p> {
    pub fn new(
        program: &'p Program<'a>,
        rules: &'p Rules<'a>,
        target: &'p Target<'a>,
        max_files: usize,
        entry_points: &'a [String],
        hints: &'p [Site<'a>],
    ) -> Self {
        let files: Vec<Name> = vec![target.site.unit.path.as_str().into()];
        let plan = Plan {
            route: vec![target.site],
            roots: vec![target.root()],
            assumed: vec![false],
            entered: files.clone(),
            entry_points,
            steps: STEPS_FOR_A_RUN,
        };
        Self { program, rules, target, plan, max_files, files, hints, steps: 0, runs: 0, exhausted: false }
    }

    /// Lets the trace run the file's code, if the budget allows.
    fn enter(&mut self, path: &str) -> bool {
        let Ok(unit) = self.program.unit(path) else { return false };
        if self.plan.entered.iter().any(|entered| **entered == *path) {
            return true;
        }
        let is_free =
            unit.index.functions.is_empty() && self.plan.entered.len() < self.files.len() + MOST_FREE_FILES;
        if !is_free && self.files.len() >= self.max_files {
            self.exhausted = true;
            return false;
        }
        self.files.extend((!is_free).then(|| path.into()));
        self.plan.entered.push(path.into());
        true
    }

    fn enter_any(&mut self, files: impl IntoIterator<Item = Name>) -> bool {
        files.into_iter().any(|file| !self.plan.entered.contains(&file) && self.enter(&file))
    }

    pub fn trace(&mut self) -> Conclusion<'a> {
        let conclusion = self.explore(None);
        self.exhausted |= self.program.ran_out.get();
        match conclusion {
            Conclusion::Safe { why, .. } if self.target.uncertain => {
                stopped(format!("{why}, but the place of the finding is itself in doubt"))
            }
            Conclusion::Safe { why, .. } if self.target.runs_past_its_function() => {
                stopped(format!("{why}, but the reported lines go on past that function"))
            }
            Conclusion::Safe { why, .. } if self.program.ran_out.get() => {
                stopped(format!("{why}, but not every name could be looked up"))
            }
            other => other,
        }
    }

    fn explore(&mut self, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        loop {
            if self.runs >= MOST_RUNS || self.steps > STEPS_FOR_A_FINDING {
                self.exhausted = true;
                return stopped("the trace ran out of steps");
            }
            let run = Machine::run(self.program, self.rules, &self.plan);
            (self.runs, self.steps) = (self.runs + 1, self.steps + run.steps);
            if run.out_of_steps {
                self.exhausted = true;
                return stopped("the trace ran out of steps");
            }
            let on_route = |hit: &&Hit<'a>| {
                self.plan.route[chosen.map_or(0, |chosen| chosen.level) + 1..]
                    .iter()
                    .all(|&site| hit.stack.iter().any(|&call| leads(call, site)))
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
            if let Some(conclusion) = self.judge(&run, &hits, chosen) {
                return conclusion;
            }
        }
    }

    /// The files of the unfollowed calls that the route, or the reported data, goes into.
    fn leads_onward(&self, run: &Run<'a>, nearby_too: bool) -> Vec<Name> {
        let mut files = Vec::new();
        for id in (run.first..run.graph.next().0).map(Id) {
            let (Kind::Pending(file, inputs), Some(site)) = (&run.graph[id].kind, run.graph[id].site) else {
                continue;
            };
            let carries =
                |input: &Id| run.graph[*input].constant.is_none() && self.target.flows_through(run, *input);
            let rank =
                match self.plan.route[1..].contains(&site) || self.target.is_at(site) && !inputs.is_empty() {
                    true => 0,
                    false if inputs.iter().any(carries) => 1,
                    false
                        if nearby_too
                            && !self.target.exact
                            && self.target.is_near(site)
                            && !inputs.is_empty() =>
                    {
                        2
                    }
                    false => continue,
                };
            files.push((rank, std::cmp::Reverse(site.span.end - site.span.start), file.clone()));
        }
        files.sort_by_key(|file| (file.0, file.1));
        files.into_iter().map(|file| file.2).collect()
    }

    fn choose(&self, run: &Run<'a>, hits: &[&Hit<'a>]) -> Option<Chosen<'a>> {
        let target = self.target;
        let tied: Vec<(&Hit<'a>, Class, Tie)> = hits
            .iter()
            .filter_map(|&hit| Some((hit, Class::named(hit.class), target.tie(run, hit)?)))
            .collect();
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
            () => Tie::Near,
        };
        let mut reservation = None;
        let tie = meant
            .iter()
            .map(|it| it.2)
            .min()
            .filter(|&tie| tie <= farthest && self.plan.route.len() == 1 || tie <= Tie::Through)
            .or_else(|| {
                // Scanners mislabel classes, so the call at the place outranks the label.
                meant = tied
                    .iter()
                    .filter(|(hit, class, _)| !hit.loose && !class.only_if_claimed && target.is_at(hit.site))
                    .collect();
                reservation = Some("it is not the kind of call that the finding names".into());
                (!meant.is_empty()).then_some(Tie::At)
            })?;
        let (sinks, others): (Vec<_>, Vec<_>) = meant.into_iter().partition(|it| it.2 == tie);
        let unsafe_other =
            || others.iter().find(|(hit, class, _)| !self.walk(run, hit, class, None).is_clean());
        if let Some((other, ..)) = (!target.exact).then(unsafe_other).flatten() {
            reservation = Some(format!("the finding may mean the call at {}", place(other.site)));
        } else if !target.exact && self.plan.route.len() == 1 {
            reservation = reservation.or_else(|| self.stray_input(run, sinks[0].0, &sinks[0].1));
        }
        if sinks.iter().any(|(hit, class, _)| {
            class.never_refuted
                || !class.custom
                    && target.classes.iter().any(|claimed| claimed.never_refuted && claimed.name != hit.class)
        }) {
            reservation = Some("such a finding can be true whatever the argument".into());
        }
        Some(Chosen {
            sinks: sinks.iter().map(|(hit, ..)| (hit.site, hit.class)).collect(),
            tie,
            level: self.plan.route.len() - 1,
            reservation,
        })
    }

    /// Text built from input near the reported line, or input given to an unknown call there, may be
    /// what a reviewer who is a line off means.
    fn stray_input(&self, run: &Run<'a>, hit: &Hit<'a>, class: &Class) -> Option<String> {
        (run.first..run.graph.next().0).map(Id).find_map(|id| {
            let value = &run.graph[id];
            let site = value.site.filter(|&site| {
                matches!(value.kind, Kind::Derived(_, Change::Joined) | Kind::Pending(..))
                    && self.target.is_near(site)
            })?;
            let exposures: Vec<_> = value
                .kind
                .inputs()
                .iter()
                .map(|&value| Exposure { value, doubt: None, needs_structure: false })
                .collect();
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
            if hit
                .exposures
                .iter()
                .any(|exposure| run.graph.stems_from(exposure.value, |it| std::ptr::eq(it, value)))
            {
                return None;
            }
            let walked = Walker::new(&run.graph, class, id, None).walk(&exposures, &hit.facts);
            (walked.sees_input() || walked.parameter.is_some() && !matches!(value.kind, Kind::Pending(..)))
                .then(|| format!("the finding may mean the input that is used at {}", place(site)))
        })
    }

    fn walk(&self, run: &Run<'a>, hit: &Hit<'a>, class: &Class, tie: Option<Tie>) -> Walked<'a> {
        // The constant half of a statement may be reported, and the input joined to it a line later.
        let is_reported = |site| self.target.is_at(site) || !self.target.exact && self.target.is_near(site);
        let through = (tie == Some(Tie::Through) && !is_reported(hit.site))
            .then_some(&is_reported as &dyn Fn(Site<'a>) -> bool);
        Walker::new(&run.graph, class, hit.moment, through).walk(&hit.exposures, &hit.facts)
    }

    /// Walks back from each hit. Gives nothing when a file was entered, and the run must be repeated.
    fn judge(&mut self, run: &Run<'a>, hits: &[&Hit<'a>], chosen: &Chosen<'a>) -> Option<Conclusion<'a>> {
        if let Some(damaged) = hits.iter().find_map(|hit| self.damage(run, hit)) {
            return Some(damaged);
        }
        let mut walks = Vec::new();
        for &hit in hits {
            let class = Class::named(hit.class);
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
        let mut shared = walks.iter().flat_map(|(.., walked)| &walked.shared);
        let is_foreign = |(hit, _, walked): &(&Hit<'a>, Class, Walked<'a>)| {
            let mut texts = walked.safe.iter().filter_map(|safety| run.graph.text(safety.node));
            hit.loose
                && hit.has_others
                && hit.class == "sql"
                && !texts.any(|text| SQL_WORDS.iter().any(|word| text.to_lowercase().contains(word)))
        };
        let reservation = (chosen.reservation.clone())
            .or(run.imprecise.map(String::from))
            .or_else(|| {
                walks.iter().any(is_foreign).then(|| "the call may not be a database driver's".into())
            })
            .or_else(|| {
                shared
                    .find(|kept| may_change(self.program, kept))
                    .map(|kept| format!("`{}` may be changed by other code", kept.name))
            });
        // What a method finds in its object is what the caller's earlier calls have left there.
        let in_method = self
            .plan
            .roots
            .last()
            .copied()
            .flatten()
            .is_some_and(|root| root.kind == crate::ir::FunctionKind::Method);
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
        let top_level = self
            .plan
            .roots
            .last()
            .is_some_and(Option::is_none)
            .then(|| self.plan.route[self.plan.route.len() - 1]);
        let statement =
            top_level.map(|site| Site { span: site.unit.source.lines_around(site.span, 20), ..site });
        run.invoked.iter().copied().chain(statement).chain([hit.site]).find_map(damage_in).map(stopped)
    }

    fn without_sink(&mut self, run: &Run<'a>, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let (target, last) = (self.target, self.plan.route[self.plan.route.len() - 1]);
        let whole =
            self.plan.roots[self.plan.roots.len() - 1].map_or(target.near(), |function| function.span);
        if let Some(damage) =
            damage_in(Site { span: if self.plan.route.len() == 1 { whole } else { last.span }, ..last })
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
        if let Some(&(condition, _)) =
            dead.filter(|_| run.imprecise.is_none() && !may_mean_other && !target.classes.is_empty())
        {
            let hops = vec![
                outcome::Mark::safe(condition, "this is constant, so the code never runs"),
                outcome::Mark::sink(last, "never reached".into()),
            ];
            return Conclusion::Safe { why: "the code is dead".into(), hops };
        }
        // What the reported line builds, or the function that it lies in, may be returned and used by a caller.
        let returns_it = |id: Id| {
            matches!(run.graph[id].kind, Kind::Step(_, crate::machine::value::Hop::Returned))
                && (chosen.is_some() || target.flows_through(run, id))
        };
        let is_returned = (run.first..run.graph.next().0).map(Id).any(returns_it);
        let is_unnamed = self.plan.route.len() > 1
            && last
                .unit
                .index
                .functions
                .iter()
                .any(|it| it.name.is_none() && it.function.span.end == last.span.end);
        let none = || {
            stopped(if chosen.is_some() {
                format!("the use of the function at {} was not followed", place(last))
            } else {
                no_sink(target)
            })
        };
        if is_returned && (chosen.is_none() && self.plan.route.len() <= 2 || is_unnamed) {
            return match self.ascend(chosen) {
                path @ Conclusion::Path { .. } => path,
                Conclusion::Open(stop) if !stop.hops.is_empty() => Conclusion::Open(stop),
                _ => none(),
            };
        }
        none()
    }

    /// Asks each caller of the outermost function in turn.
    fn ascend(&mut self, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let level = self.plan.route.len() - 1;
        let unit = self.plan.route[level].unit;
        let Some(function) = self.plan.roots[level] else {
            return stopped("the value is set outside the code that was traced");
        };
        if level >= DEEPEST_CALLER {
            self.exhausted = true;
            return stopped("the chain of callers is longer than the trace follows");
        }
        let name = unit
            .around(function.span)
            .next()
            .and_then(|outline| outline.name.as_ref())
            .map_or("its function".into(), |name| format!("`{name}`"));
        let mut found = callers(self.program, unit, function);
        found.sites.sort_by_key(|caller| self.hints.iter().all(|hint| !hint.is_in(caller.site.unit)));
        let (mut open, mut safe): (Option<Stop<'a>>, Option<Conclusion<'a>>) = (None, None);
        for caller in &found.sites {
            let root = root_of(caller.site.unit, caller.site.span);
            let is_cycle = root
                .is_some_and(|root| self.plan.roots.iter().flatten().any(|known| std::ptr::eq(*known, root)));
            let conclusion = if is_cycle {
                stopped(format!("{name} is part of a recursion"))
            } else if self.enter(&caller.site.unit.path) {
                self.plan.route.push(caller.site);
                self.plan.roots.push(root);
                self.plan.assumed.push(caller.plausible);
                let conclusion = self.explore(chosen);
                self.plan.route.pop();
                self.plan.roots.pop();
                self.plan.assumed.pop();
                conclusion
            } else {
                stopped(format!(
                    "the value comes from a caller in {}, which is past the budget of files",
                    caller.site.unit.path
                ))
            };
            match conclusion {
                Conclusion::Path { .. } => return conclusion,
                Conclusion::Safe { .. } => safe = safe.or(Some(conclusion)),
                Conclusion::Open(stop) => {
                    let telling = |stop: &Stop<'a>| (stop.from_input, !stop.hops.is_empty());
                    open = open.filter(|known| telling(known) >= telling(&stop)).or(Some(stop));
                }
            }
        }
        match (open, safe) {
            (Some(stop), _) => Conclusion::Open(stop),
            (None, Some(safe)) if found.complete => safe,
            (None, Some(_)) => stopped(format!(
                "the callers of {name} in the repository pass safe values, but others may exist outside it"
            )),
            (None, None) => stopped(format!(
                "the value is a parameter of {name}, and no caller of it was found in the repository"
            )),
        }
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

fn damage_in(code: Site<'_>) -> Option<String> {
    let error = code
        .unit
        .index
        .errors
        .iter()
        .find(|error| error.start <= code.span.end && code.span.start <= error.end)?;
    Some(format!(
        "the code at {} has a syntax error, or is nested too deeply",
        place(Site { span: *error, ..code })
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
