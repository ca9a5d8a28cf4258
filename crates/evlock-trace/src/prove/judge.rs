//! What one run shows: a path, safety, or a reason to look further.

use super::{
    Tracer,
    account::Account,
    choose::Chosen,
    follow::LOGGER,
    outcome::{Conclusion, Mark, Stop, path_of, stopped},
    target::{Target, Tie},
    walk::{Doubt, Sighted, Walked},
};
use crate::{
    ir::FunctionKind,
    machine::{
        Fate, Hit, OpaqueCall, RouteSite, Run,
        value::{Hop, Id, Kind},
    },
    project::{Column, Holder, Site},
    reason::Reason,
};

impl<'a> Tracer<'a, '_> {
    /// Accounts for each hit. Gives nothing when a file was entered, and the run must be repeated.
    pub(super) fn judge(
        &mut self,
        run: &Run<'a>,
        hits: &[&Hit<'a>],
        chosen: &Chosen<'a>,
    ) -> Option<Conclusion<'a>> {
        if let Some(damaged) = hits.iter().find_map(|hit| self.damage(run, hit)) {
            return Some(Conclusion::Open(damaged));
        }
        let mut accounts = Vec::new();
        for &hit in hits {
            for account in self.accounts_of(run, hit, chosen.tie) {
                if let Some(breach) = &account.walked.path {
                    return (!self.looks_further(run, std::slice::from_ref(&account)))
                        .then(|| Conclusion::Path(path_of(run, account.hit, &account.class, breach)));
                }
                accounts.push(account);
            }
        }
        for call in self
            .other_calls(run, &accounts)
            .into_iter()
            .filter(|_| accounts.iter().all(|account| account.walked.doubt.is_none()))
            .collect::<Vec<_>>()
        {
            let (first, walked) = (&accounts[0], self.account_for_call(run, call, &accounts[0]));
            accounts.push(Account { hit: first.hit, class: first.class.clone(), walked, data: Vec::new() });
        }
        (!self.looks_further(run, &accounts)).then(|| self.conclude(run, &accounts, chosen))
    }

    /// Widens the plan by what the accounts need, and says whether the run must then be repeated.
    pub(super) fn looks_further(&mut self, run: &Run<'a>, accounts: &[Account<'_, 'a>]) -> bool {
        let (level, has_path) =
            (self.plan.level(), accounts.iter().any(|account| account.walked.path.is_some()));
        let sees_input = accounts.iter().any(|account| account.walked.sees_input());
        let reads_routes =
            sees_input && run.has_routes && !std::mem::replace(&mut self.plan.route[level].routed, true);
        let needs = accounts
            .iter()
            .flat_map(|account| &account.walked.needs)
            .filter(|_| !has_path)
            .map(|(file, _)| file);
        let is_lost =
            accounts.iter().any(|account| account.walked.doubt.is_some()) && run.may_rearrange.len() < 3;
        let others = run
            .may_rearrange
            .iter()
            .filter(|_| has_path || sees_input && self.plan.route[level].routed || is_lost && !sees_input);
        // A function that is given the input first may throw for an attack.
        let breach = accounts.iter().find_map(|account| Some((account.hit, account.walked.path.as_ref()?)));
        let may_check = |call: &&OpaqueCall<'a>| {
            breach.is_some_and(|(hit, breach)| {
                let is_on_trail = |&argument: &Id| {
                    breach.trail.iter().any(|&node| run.graph[node].identity == run.graph[argument].identity)
                };
                call.result < hit.moment && call.arguments.iter().any(is_on_trail)
            })
        };
        let checks = run.opaque_calls.iter().filter(may_check).filter_map(|call| call.file.as_ref());
        self.enter_all(Vec::from_iter(needs.chain(others).chain(checks).cloned())) | reads_routes
    }

    /// Accounts for every use of the reported value. Gives nothing when the run must be repeated.
    pub(super) fn follow(&mut self, run: &Run<'a>, chosen: &Chosen<'a>) -> Option<Conclusion<'a>> {
        let class = chosen.followed?;
        let (uses, files) = self.uses(run, class);
        if self.enter_all(files) {
            return None;
        }
        if !run.nodes().any(|id| run.graph[id].site.is_some_and(|site| self.target.is_at(site))) {
            return Some(stopped(
                Reason::UnknownCallers,
                format!("the use of the function at {} was not followed", self.plan.outermost().site.place()),
            ));
        }
        let accounts = Vec::from_iter(uses.iter().map(|hit| self.account(run, hit, None)));
        if let Some((account, breach)) =
            accounts.iter().find_map(|account| Some((account, account.walked.path.as_ref()?)))
        {
            let is_reported = self.target.flows_through(run, breach.trail[0]);
            return (!self.looks_further(run, &accounts)).then(|| match is_reported {
                true => Conclusion::Path(path_of(run, account.hit, &account.class, breach)),
                false => stopped(
                    Reason::OtherSink,
                    format!("the finding may mean the call at {}", account.hit.site.place()),
                ),
            });
        }
        if let Some(damaged) = self.damage(run, &uses[0]) {
            return Some(Conclusion::Open(damaged));
        }
        (!self.looks_further(run, &accounts)).then(|| match self.conclude(run, &accounts, chosen) {
            Conclusion::Safe(proof) => {
                let used = accounts
                    .iter()
                    .flat_map(|account| &account.data)
                    .next()
                    .map_or(String::new(), |first| format!(": {}", first.note));
                let proof = proof.reworded(|_| {
                    format!("no call takes input from here as {}{used}", accounts[0].class.sink)
                });
                Conclusion::Safe(if run.released.iter().any(|it| it.fate == Fate::Logged) {
                    proof.assuming(LOGGER)
                } else {
                    proof
                })
            }
            other => other,
        })
    }

    /// A call that only builds a value is harmless if that value is, and otherwise stands for its uses.
    pub(super) fn accounts_of<'h>(
        &self,
        run: &'h Run<'a>,
        hit: &'h Hit<'a>,
        tie: Tie,
    ) -> Vec<Account<'h, 'a>> {
        // The constant half of a statement may be reported, and the input joined to it a line later.
        let may_be_off = tie == Tie::Through && self.target.may_be_off(run);
        let is_reported = |site| self.target.is_at(site) || may_be_off && self.target.is_near(site);
        let through = (tie == Tie::Through && !is_reported(hit.site))
            .then_some(&is_reported as &dyn Fn(Site<'a>) -> bool);
        let mut own = self.account(run, hit, through);
        let is_stored = |it: &Sighted<'a>| matches!(&it.lead.holder, Holder::Column { table, name } if table.column(name) == Column::Text);
        let is_open =
            own.walked.path.is_some() || own.walked.doubt.is_some() || own.walked.leads.iter().any(is_stored);
        let Some(built) = hit.result.filter(|_| hit.sink.builds && is_open) else {
            return vec![own];
        };
        let holds_it = &run.graph.descendants(|value| std::ptr::eq(value, &run.graph[built]));
        let uses = run.hits.iter().filter(|other| {
            !other.sink.builds && other.class == hit.class && other.dangerous().any(holds_it)
        });
        let mut accounts =
            Vec::from_iter(uses.map(|other| self.account(run, other, Some(&|site| site == hit.site))));
        let is_other_use = |other: &&Hit<'a>| {
            other.class != hit.class && other.exposures.iter().any(|it| holds_it(it.value))
        };
        let releases = run
            .released
            .iter()
            .filter(|it| holds_it(it.value))
            .map(|it| (it.site, self.harmless_fate(run, it, hit.class)));
        let others = Vec::from_iter(releases.chain(
            run.hits.iter().filter(is_other_use).map(|it| (it.site, self.harmless_hit(it, hit.class))),
        ));
        let harmless = Vec::from_iter(others.iter().filter_map(|&(site, why)| Some(Mark::safe(site, why?))));
        if harmless.len() == others.len() && !others.is_empty() && self.unrun_reader(run, holds_it).is_empty()
        {
            let granted =
                Vec::from_iter(run.released.iter().any(|it| it.fate == Fate::Logged).then_some(LOGGER));
            let doubt = run.imprecise.map(|why| Doubt {
                reason: Reason::Imprecise,
                why: why.into(),
                trail: Vec::new(),
                from_input: false,
            });
            accounts.push(Account {
                walked: Walked { granted, doubt, ..Walked::default() },
                data: harmless,
                ..own
            });
        } else if accounts.is_empty()
            || run.imprecise.is_some()
            || !others.is_empty()
            || !self.unrun_reader(run, holds_it).is_empty()
        {
            if let Some(breach) = own.walked.path.take() {
                let why = "it only builds a value, and not every use of that was seen".into();
                own.walked.doubt =
                    Some(Doubt { reason: Reason::NoSink, why, trail: breach.trail, from_input: true });
                // A function that is given the value itself is likelier to use it than one that is given a message.
                let is_it = |&argument: &Id| {
                    run.graph.alternatives(argument).iter().any(|&each| run.graph.unconverted(each) == built)
                };
                let given_to = run.opaque_calls.iter().filter(|call| call.arguments.iter().any(is_it));
                own.walked.needs.extend(given_to.filter_map(|call| Some((call.file.clone()?, Vec::new()))));
            }
            accounts.push(own);
        }
        accounts
    }

    fn conclude(
        &mut self,
        run: &Run<'a>,
        accounts: &[Account<'_, 'a>],
        chosen: &Chosen<'a>,
    ) -> Conclusion<'a> {
        let mut open = self.unmet(run, accounts);
        let parameter =
            accounts.iter().find_map(|account| Some((account, account.walked.parameter.as_ref()?)));
        let (mut callers, mut unclosed) = (None, None);
        // What a handler finds in its own object is not given to it by a caller.
        let is_field = |it: &Sighted<'a>| !matches!(it.lead.holder, Holder::Parameter { .. });
        let is_routed = run.has_routes
            && accounts
                .iter()
                .all(|it| !it.walked.has_stray_parameter && it.walked.leads.iter().all(is_field));
        if accounts.iter().any(|account| self.leads_of(&account.walked).next().is_some()) {
            let may_prove =
                open.is_none() && accounts.iter().all(|account| !account.walked.has_stray_parameter);
            match self.close(run, accounts, may_prove) {
                Conclusion::Safe(proof) => callers = Some(proof),
                Conclusion::Open(stop) => unclosed = Some(stop).filter(|_| may_prove),
                path => return path,
            }
        }
        if let Some((Account { hit, class, .. }, trail)) =
            parameter.filter(|_| callers.is_none() && !is_routed)
        {
            let leads = Vec::from_iter(
                accounts
                    .iter()
                    .flat_map(|account| account.walked.leads.iter().map(|it| (&it.lead, &account.class))),
            );
            match self.ascend(Some(chosen), &leads) {
                Conclusion::Safe(proof) => (callers, unclosed) = (Some(proof), None),
                Conclusion::Open(stop) if stop.hops.is_empty() => {
                    let stop = unclosed
                        .take()
                        .filter(|it| it.reason != stop.reason || !it.why.contains("not all its callers"))
                        .unwrap_or(stop.on(run, hit, class, trail));
                    open = open.or(Some(stop));
                }
                Conclusion::Open(stop) => {
                    let stop = unclosed.take().filter(|_| !stop.from_input).unwrap_or(stop);
                    open = open.filter(|known| known.from_input).or(Some(stop));
                }
                path => return path,
            }
        }
        let open = open.or(unclosed);
        let outcome = open.map_or_else(|| self.prove(run, accounts, callers), Err);
        let outcome = match (outcome, &chosen.reservation) {
            (Ok(proof), Some((reason, because))) => Err(proof.withheld(*reason, because)),
            (outcome, _) => outcome,
        };
        let stop = match outcome {
            Ok(proof) => return Conclusion::Safe(proof),
            Err(stop) => stop,
        };
        // What a method finds in its object is what the caller's earlier calls have left there, and
        // what a function builds and returns is used by its caller.
        let root = self.plan.outermost().root.filter(|_| parameter.is_none());
        let has_state =
            stop.reason == Reason::SharedState && root.is_some_and(|root| root.kind == FunctionKind::Method);
        let is_returned = stop.reason == Reason::NoSink
            && root.is_some()
            && self.plan.level() < chosen.level + 2
            && run
                .released
                .iter()
                .any(|it| it.fate == Fate::Returned && self.target.flows_through(run, it.value));
        if has_state || is_returned {
            match self.ascend(Some(chosen), &[]) {
                path @ Conclusion::Path(_) => return path,
                safe @ Conclusion::Safe(_) if is_returned && chosen.reservation.is_none() => return safe,
                _ => {}
            }
        }
        Conclusion::Open(stop)
    }

    /// A file that the accounts need and cannot have, or else their most telling doubt.
    pub(super) fn unmet(&self, run: &Run<'a>, accounts: &[Account<'_, 'a>]) -> Option<Stop<'a>> {
        let doubts = || accounts.iter().filter_map(|account| Some((account, account.walked.doubt.as_ref()?)));
        let Some((Account { hit, class, .. }, (file, trail))) =
            accounts.iter().find_map(|account| Some((account, account.walked.needs.first()?)))
        else {
            let (account, doubt) = doubts().find(|doubt| doubt.1.from_input).or(doubts().next())?;
            return Some(Stop::doubting(run, account.hit, &account.class, doubt));
        };
        let (reason, why) = match self.program.unit(file) {
            Ok(_) if self.plan.probe.is_some() || self.plan.entered.contains(&file.file) => {
                (Reason::BudgetExhausted, "was not followed to its end".into())
            }
            Ok(_) => (Reason::BudgetExhausted, "is past the budget of files".into()),
            Err(why) => (Reason::UnreadCode, why),
        };
        Some(
            Stop::new(reason, format!("the value comes through {}, which {why}", file.file))
                .on(run, hit, class, trail),
        )
    }

    /// A syntax error in any function that was run may hide anything.
    pub(super) fn damage(&self, run: &Run<'a>, hit: &Hit<'a>) -> Option<Stop<'a>> {
        let RouteSite { site, root, .. } = self.plan.outermost();
        let statement =
            root.is_none().then(|| Site { span: site.unit.source.lines_around(site.span, 20), ..site });
        run.invoked
            .iter()
            .copied()
            .chain(statement)
            .chain([hit.site])
            .find_map(damage_in)
            .map(|why| Stop::new(Reason::SyntaxError, why))
    }

    pub(super) fn without_sink(&mut self, run: &Run<'a>, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let (target, RouteSite { site: last, root, .. }) = (self.target, self.plan.outermost());
        let whole = root.map_or(target.near(), |function| function.span);
        if let Some(damage) =
            damage_in(Site { span: if self.plan.level() == 0 { whole } else { last.span }, ..last })
        {
            return stopped(Reason::SyntaxError, damage);
        }
        let may_mean_other =
            || !target.exact && run.hits.iter().any(|hit| !self.account(run, hit, None).walked.is_clean());
        if let Some(proof) =
            self.prove_dead(run, last).filter(|_| !target.classes.is_empty() && !may_mean_other())
        {
            return Conclusion::Safe(proof);
        }
        let followed =
            self.followed_class(run).filter(|_| chosen.is_none() && self.plan.level() == 0 && run.reached);
        let mut unused = None;
        if followed.is_some() {
            let chosen =
                Chosen { sinks: Vec::new(), tie: Tie::Through, followed, level: 0, reservation: None };
            match self.follow(run, &chosen).unwrap_or_else(|| self.explore(Some(&chosen))) {
                Conclusion::Open(stop) => unused = Some(stop),
                decided => return decided,
            }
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
        let mut none = || match run.imprecise.filter(|_| !run.reached) {
            Some(why) => {
                stopped(Reason::Imprecise, format!("the trace did not come to {}: {why}", last.place()))
            }
            None if chosen.is_some() => stopped(
                Reason::UnknownCallers,
                format!("the use of the function at {} was not followed", last.place()),
            ),
            None => unused.take().map_or_else(|| stopped(Reason::NoSink, no_sink(target)), Conclusion::Open),
        };
        if is_returned && (chosen.is_none() && self.plan.level() <= 1 || is_unnamed) {
            return match self.ascend(chosen, &[]) {
                path @ Conclusion::Path(_) => path,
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
