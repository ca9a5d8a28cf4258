//! What one run shows: a path, safety, or a reason to look further.

use super::{
    Tracer,
    account::Account,
    choose::Chosen,
    outcome::{Conclusion, Stop, path_of, stopped},
    target::{Target, Tie},
    walk::Doubt,
};
use crate::{
    ir::FunctionKind,
    machine::{
        Hit, Leg, Run,
        value::{Hop, Id, Kind},
    },
    program::Site,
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
            return Some(damaged);
        }
        let mut accounts = Vec::new();
        for &hit in hits {
            for account in self.accounts_of(run, hit, chosen.tie) {
                if let Some(breach) = &account.walked.path {
                    return (!self.enter_any(run.may_rearrange.clone()))
                        .then(|| path_of(run, account.hit, &account.class, breach));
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
        let needs = accounts.iter().flat_map(|account| &account.walked.needs);
        if self.enter_any(needs.map(|(file, _)| file.clone()).collect::<Vec<_>>()) {
            return None;
        }
        Some(self.conclude(run, &accounts, chosen))
    }

    /// A call that only builds a value is harmless if that value is, and otherwise stands for its uses.
    fn accounts_of<'h>(&self, run: &'h Run<'a>, hit: &'h Hit<'a>, tie: Tie) -> Vec<Account<'h, 'a>> {
        // The constant half of a statement may be reported, and the input joined to it a line later.
        let may_be_off = tie == Tie::Through && self.target.may_be_off(run);
        let is_reported = |site| self.target.is_at(site) || may_be_off && self.target.is_near(site);
        let through = (tie == Tie::Through && !is_reported(hit.site))
            .then_some(&is_reported as &dyn Fn(Site<'a>) -> bool);
        let mut own = self.account(run, hit, through);
        let Some(built) = hit.result.filter(|_| hit.sink.builds && !own.walked.is_clean()) else {
            return vec![own];
        };
        let holds_it = &run.graph.descendants(|value| std::ptr::eq(value, &run.graph[built]));
        let uses = run.hits.iter().filter(|other| {
            !other.sink.builds && other.class == hit.class && other.dangerous().any(holds_it)
        });
        let mut accounts =
            Vec::from_iter(uses.map(|other| self.account(run, other, Some(&|site| site == hit.site))));
        if accounts.is_empty() || run.released.iter().copied().any(holds_it) {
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
        let doubts = || accounts.iter().filter_map(|account| Some((account, account.walked.doubt.as_ref()?)));
        let unmet = accounts.iter().find_map(|account| Some((account, account.walked.needs.first()?)));
        let mut open = match (unmet, doubts().find(|doubt| doubt.1.from_input).or(doubts().next())) {
            (Some((Account { hit, class, .. }, (file, trail))), _) => {
                let (reason, why) = match self.program.unit(file) {
                    Ok(_) => (Reason::BudgetExhausted, "is past the budget of files".into()),
                    Err(why) => (Reason::UnreadCode, why),
                };
                Some(
                    Stop::new(reason, format!("the value comes through {file}, which {why}"))
                        .on(run, hit, class, trail),
                )
            }
            (None, Some((account, doubt))) => Some(Stop::doubting(run, account.hit, &account.class, doubt)),
            (None, None) => None,
        };
        let parameter =
            accounts.iter().find_map(|account| Some((account, account.walked.parameter.as_ref()?)));
        let mut callers = None;
        if let Some((Account { hit, class, .. }, trail)) = parameter {
            match self.ascend(Some(chosen)) {
                Conclusion::Safe(proof) => callers = Some(proof),
                Conclusion::Open(stop) if stop.hops.is_empty() => {
                    open = open.or(Some(stop.on(run, hit, class, trail)))
                }
                Conclusion::Open(stop) => open = open.filter(|known| known.from_input).or(Some(stop)),
                path => return path,
            }
        }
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
        if (has_state || stop.reason == Reason::NoSink && root.is_some())
            && let path @ Conclusion::Path(_) = self.ascend(Some(chosen))
        {
            return path;
        }
        Conclusion::Open(stop)
    }

    /// A syntax error in any function that was run may hide anything.
    fn damage(&self, run: &Run<'a>, hit: &Hit<'a>) -> Option<Conclusion<'a>> {
        let Leg { site, root, .. } = self.plan.outermost();
        let statement =
            root.is_none().then(|| Site { span: site.unit.source.lines_around(site.span, 20), ..site });
        run.invoked
            .iter()
            .copied()
            .chain(statement)
            .chain([hit.site])
            .find_map(damage_in)
            .map(|why| stopped(Reason::SyntaxError, why))
    }

    pub(super) fn without_sink(&mut self, run: &Run<'a>, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let (target, Leg { site: last, root, .. }) = (self.target, self.plan.outermost());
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
        let none = || match run.imprecise.filter(|_| !run.reached) {
            Some(why) => {
                stopped(Reason::Imprecise, format!("the trace did not come to {}: {why}", last.place()))
            }
            None if chosen.is_some() => stopped(
                Reason::UnknownCallers,
                format!("the use of the function at {} was not followed", last.place()),
            ),
            None => stopped(Reason::NoSink, no_sink(target)),
        };
        if is_returned && (chosen.is_none() && self.plan.level() <= 1 || is_unnamed) {
            return match self.ascend(chosen) {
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
