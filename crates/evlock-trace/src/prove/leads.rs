//! Follows leads to the code that writes to their holders, one function at a time. What each place writes
//! is worked out once for a run, and a cycle adds nothing that its other members do not.

use std::sync::Arc;

use evlock_core::Role;

use super::{
    Proof, Target, Tracer,
    account::Account,
    outcome::{Conclusion, Mark, Stop, hops, path_of, stored_path},
    proof::Written,
    shared::may_change,
    target::root_of,
    walk::{Lead, Sighted, Walked},
};
use crate::{
    ir::Name,
    language::is_test,
    machine::{Probe, Run},
    models::Class,
    project::{Address, Column, Holder, Owner},
    reason::Reason,
};

const STEPS_FOR_A_PROBE: usize = 12_000;
const MOST_PROBES: usize = 12;
const FEW_WRITERS: usize = 20;
const MOST_WRITES: usize = 200;
/// How far a lead is followed that only could show input.
const DEEPEST_SEARCH: usize = 3;
pub(super) const CLOSED: &str =
    "that no code outside this application calls its functions or sets its fields, by name or by reflection";
const GENERATED: &str = "that a row's key is generated, since no code was seen to write input to it";

type Hops = Vec<(Address, Role, String)>;

/// What one place writes.
struct Write {
    outcome: Outcome,
    /// With whether the way from each is raw, and that way.
    leads: Vec<(Lead, bool, Hops)>,
    files: Vec<Name>,
    has_defence: bool,
    shifts_context: bool,
}

enum Outcome {
    Harmless(Written),
    /// It writes to something else.
    Elsewhere,
    Input {
        hops: Hops,
        conditions: Vec<String>,
    },
    Open {
        reason: Reason,
        why: String,
        from_input: bool,
    },
}

/// A lead that is waiting to be followed.
struct Waiting {
    lead: Lead,
    /// The account that it began in, and its place among that account's leads.
    start: (usize, usize),
    /// The way from it to where it began.
    hops: Hops,
    is_raw: bool,
    /// The column or the variable on its way, which one request can fill for another.
    stored_in: Option<String>,
    /// For one that matters only if input comes to it: how far it has been followed.
    searched: Option<usize>,
}

fn owned(marks: Vec<Mark<'_>>) -> Hops {
    marks.into_iter().map(|mark| (mark.site.into(), mark.role, mark.note)).collect()
}

impl<'a> Tracer<'a, '_> {
    /// The leads of a walk that must be followed.
    pub(super) fn leads_of<'w>(
        &self,
        walked: &'w Walked<'a>,
    ) -> impl Iterator<Item = (usize, &'w Sighted<'a>)> {
        let is_open = |(_, it): &(usize, &Sighted<'a>)| {
            it.unless_constant.as_ref().is_none_or(|kept| may_change(self.program, kept))
        };
        walked.leads.iter().enumerate().filter(is_open)
    }

    /// Shows that all leads are harmless, or that input comes to one through storage. With `may_prove` false, only looks for that.
    pub(super) fn close(
        &mut self,
        run: &Run<'a>,
        accounts: &[Account<'_, 'a>],
        may_prove: bool,
    ) -> Conclusion<'a> {
        let mut queue = Vec::new();
        for (number, account) in accounts.iter().enumerate() {
            queue.extend(self.leads_of(&account.walked).map(|(place, it)| Waiting {
                lead: it.lead.clone(),
                start: (number, place),
                hops: Vec::new(),
                is_raw: it.is_raw && !account.hit.sink.builds,
                stored_in: None,
                searched: None,
            }));
        }
        let (mut open, mut writes, mut granted) = (None::<Stop<'a>>, Vec::<Arc<Write>>::new(), Vec::new());
        let (mut next, mut followed) = (0, 0);
        while let Some(waiting) = queue.get(next) {
            let Waiting { start, is_raw, .. } = *waiting;
            let (lead, way) = (waiting.lead.clone(), waiting.hops.clone());
            let Account { hit, class, walked, .. } = &accounts[start.0];
            let trail = &walked.leads[start.1].trail;
            let is_generated = matches!(&lead.holder, Holder::Column { table, name } if table.column(name) == Column::Generated);
            let is_storage =
                matches!(lead.holder, Holder::Column { .. } | Holder::Field { owner: Owner::Global, .. });
            let stored_in = waiting.stored_in.clone().or(is_storage.then(|| lead.holder.name()));
            let searched = waiting.searched.or(is_generated.then_some(0));
            next += 1;
            let may_support = is_raw && stored_in.is_some();
            if searched > Some(DEEPEST_SEARCH) || (open.is_some() || !may_prove) && !may_support {
                continue;
            }
            let writers = self.program.writers(&lead.holder, hit.site.unit);
            let mut fail = |reason, why: String, from_input: bool| {
                let is_better = open.as_ref().is_none_or(|known| from_input && !known.from_input);
                if is_better && (searched.is_none() || from_input) {
                    open = Some(Stop { from_input, ..Stop::new(reason, why).on(run, hit, class, trail) });
                }
                open.is_some()
            };
            let in_program = writers.sites.iter().any(|site| !is_test(&site.address.file));
            let is_unwritten = writers.sites.is_empty()
                && match &lead.holder {
                    Holder::Field { owner: Owner::File(_), .. } => false,
                    // A page may fill a browser's globals, and nothing fills Node's.
                    Holder::Field { owner: Owner::Global, name } => {
                        !self.program.mentions(hit.site.unit.language, &[name, "globalThis"], None).is_empty()
                    }
                    _ => true,
                };
            let mut has_failed = match &lead.holder {
                Holder::Column { .. } => fail(
                    Reason::StoredData,
                    format!("the value is read from {}, which can hold any text", lead.holder.name()),
                    false,
                ),
                Holder::Field { owner, name }
                    if lead.picks.first().is_some_and(|pick| {
                        self.program.is_changed_inside(hit.site.unit.language, owner, name, pick.as_ref())
                    }) =>
                {
                    fail(
                        Reason::SharedState,
                        format!("what `{name}` holds may be changed by other code"),
                        false,
                    )
                }
                _ if writers.complete && !is_unwritten => false,
                Holder::Parameter { function, .. } => fail(
                    Reason::UnknownCallers,
                    format!(
                        "the value comes from a parameter at {}, and not all its callers are known",
                        self.place(function)
                    ),
                    false,
                ),
                holder => fail(
                    Reason::SharedState,
                    format!("{} may be set by code that was not found", holder.name()),
                    false,
                ),
            };
            granted.extend(
                is_generated
                    .then_some(GENERATED)
                    .or((writers.rests_on_manifest && searched.is_none()).then_some(CLOSED)),
            );

            for writer in &writers.sites {
                // A test is no part of the program, unless the function serves only tests.
                let is_aside = in_program && is_test(&writer.address.file);
                if has_failed && !may_support {
                    break;
                } else if !writer.is_call || followed == MOST_WRITES {
                    let (reason, why) = match writer.is_call {
                        true => (
                            Reason::BudgetExhausted,
                            "too many places write the value to follow them all".into(),
                        ),
                        false => (
                            Reason::UnknownCallers,
                            format!(
                                "the use of the function at {} was not followed",
                                self.place(&writer.address)
                            ),
                        ),
                    };
                    has_failed |= !is_aside && fail(reason, why, false);
                    continue;
                }
                followed += 1;
                let write = self.write_at(&writer.address, &lead, class);
                if searched.is_none() && !is_aside && !write.files.iter().all(|file| self.count(file)) {
                    has_failed |= fail(
                        Reason::BudgetExhausted,
                        format!(
                            "the value comes from {}, which is past the budget of files",
                            writer.address.file
                        ),
                        false,
                    );
                    continue;
                }
                let is_raw = is_raw && writer.plausible && !is_aside;
                match &write.outcome {
                    Outcome::Input { hops: first, conditions } if is_raw && stored_in.is_some() => {
                        write.files.iter().for_each(|file| _ = self.count(file));
                        let marks = first.iter().chain(&way).filter_map(|(address, role, note)| {
                            Some(Mark { site: self.program.site(address)?, role: *role, note: note.clone() })
                        });
                        return stored_path(
                            run,
                            hit,
                            class,
                            trail,
                            marks.collect(),
                            conditions,
                            &stored_in.unwrap_or_default(),
                        );
                    }
                    Outcome::Input { .. } => {
                        has_failed |= fail(
                            Reason::SharedState,
                            format!(
                                "untrusted input comes to {} at {}, on a way that was not confirmed",
                                lead.holder.name(),
                                self.place(&writer.address)
                            ),
                            true,
                        );
                    }
                    Outcome::Open { reason, why, from_input } if *from_input || !is_aside => {
                        has_failed |= fail(*reason, why.clone(), *from_input)
                    }
                    _ => {}
                }
                for (lead, is_onward_raw, hops) in &write.leads {
                    let searched = searched.map(|depth| depth + 1).or(is_aside.then_some(DEEPEST_SEARCH));
                    let is_raw = is_raw && *is_onward_raw;
                    if !queue.iter().any(|known| known.lead == *lead && known.searched <= searched) {
                        queue.push(Waiting {
                            lead: lead.clone(),
                            start,
                            hops: [&hops[..], &way].concat(),
                            is_raw,
                            stored_in: stored_in.clone(),
                            searched,
                        });
                    }
                }
                writes.extend((searched.is_none() && !is_aside).then_some(write));
            }
        }
        let has_defence = accounts.iter().any(|account| account.walked.has_defence())
            || writes.iter().filter(|it| it.has_defence).count() > usize::from(writes.len() == 1);
        if has_defence && writes.iter().any(|write| write.shifts_context) {
            open = open.or(Some(Stop::new(
                Reason::UncertainContext,
                "text that other code gives may change the context of what follows it",
            )));
        }
        match open
            .or((!may_prove).then(|| Stop::new(Reason::Imprecise, "a value was not followed to its end")))
        {
            Some(stop) => Conclusion::Open(stop),
            None => {
                let written = writes.iter().filter_map(|write| {
                    if let Outcome::Harmless(written) = &write.outcome { Some(written) } else { None }
                });
                Conclusion::Safe(granted.into_iter().fold(self.prove_closed(written), Proof::assuming))
            }
        }
    }

    /// Whether input, or a column's text, comes to what this place writes, by way of any number of parameters.
    pub(super) fn comes_to_input(&self, address: &Address, lead: &Lead, class: &Class) -> bool {
        let (mut queue, mut next) = (vec![(address.clone(), lead.clone())], 0);
        while let Some((address, lead)) = queue.get(next).filter(|_| next < MOST_WRITES / 4) {
            let write = self.write_at(address, lead, class);
            next += 1;
            if matches!(write.outcome, Outcome::Input { .. } | Outcome::Open { from_input: true, .. }) {
                return true;
            }
            for (lead, is_raw, _) in &write.leads {
                match &lead.holder {
                    Holder::Parameter { .. } => {
                        let callers = self.program.writers(&lead.holder, self.target.site.unit);
                        for caller in callers
                            .sites
                            .iter()
                            .filter(|caller| caller.is_call && !is_test(&caller.address.file))
                        {
                            let onward = (caller.address.clone(), lead.clone());
                            queue.extend((!queue.contains(&onward)).then_some(onward));
                        }
                    }
                    Holder::Column { table, name } if *is_raw && table.column(name) == Column::Text => {
                        return true;
                    }
                    _ => {}
                }
            }
        }
        false
    }

    fn place(&self, address: &Address) -> String {
        self.program.site(address).map_or(address.file.to_string(), |site| site.place())
    }

    fn write_at(&self, address: &Address, lead: &Lead, class: &Class) -> Arc<Write> {
        // Most calls of a common name are of something else, whatever is asked about them.
        if !lead.picks.is_empty()
            && self.program.writers(&lead.holder, self.target.site.unit).sites.len() > FEW_WRITERS
        {
            let whole = self.write_at(address, &Lead::of_any(lead.holder.clone()), class);
            if matches!(whole.outcome, Outcome::Elsewhere) {
                return whole;
            }
        }
        let (rules, scope, accuses_environment) =
            (self.rules, self.plan.scope, self.target.accuses_environment);
        let class = crate::models::classes()
            .iter()
            .find(|known| known.name == class.name)
            .map_or("", |known| &known.name);
        self.program.remembered((address.clone(), lead.clone(), class, accuses_environment), |program| {
            let Some(site) = program.site(address) else {
                return Write::open(Stop::new(
                    Reason::UnreadCode,
                    format!("{} cannot be read", address.file),
                ));
            };
            let target = Target {
                site,
                exact: true,
                uncertain: false,
                classes: Vec::new(),
                claims_options: false,
                accuses_environment,
            };
            let mut tracer = Tracer::new(program, rules, &target, scope, &[], &[]);
            let takes_rest = match &lead.holder {
                Holder::Parameter { function, index } => {
                    let function = program.site(function).and_then(|it| it.unit.function_at(it.span));
                    function.is_none_or(|it| {
                        it.parameters[..=*index].iter().any(|it| it.gathers != crate::ir::Gathers::One)
                    })
                }
                _ => false,
            };
            tracer.plan.route[0].root = root_of(site.unit, site.span);
            tracer.plan.probe =
                Some(Probe { holder: lead.holder.clone(), picks: lead.picks.clone(), class, takes_rest });
            (tracer.plan.claimed, tracer.plan.steps) = (vec![class], STEPS_FOR_A_PROBE);
            tracer.resumed = Some(&lead.resumed);
            let write = tracer.probe(&lead.holder);
            Write { files: tracer.files, ..write }
        })
    }

    fn probe(&mut self, holder: &Holder) -> Write {
        loop {
            let run = match self.run() {
                Ok(run) => run,
                Err(stop) => {
                    return Write::open(Stop {
                        why: format!("{} at {}", stop.why, self.target.site.place()),
                        ..stop
                    });
                }
            };
            let accounts = Vec::from_iter(
                run.hits.iter().filter(|hit| hit.is_write()).map(|hit| self.account(&run, hit, None)),
            );
            if accounts.is_empty() {
                let missed = Write::open(Stop::new(
                    Reason::Imprecise,
                    format!("the trace did not come to {}", self.target.site.place()),
                ));
                return if run.writes_elsewhere {
                    Write { outcome: Outcome::Elsewhere, ..missed }
                } else {
                    missed
                };
            }
            let is_lost = accounts
                .iter()
                .filter_map(|it| it.walked.doubt.as_ref())
                .any(|it| !it.from_input && it.reason != Reason::UnreadCode);
            if !is_lost
                && self.runs < MOST_PROBES
                && self.steps < STEPS_FOR_A_PROBE
                && self.looks_further(&run, &accounts)
            {
                continue;
            }
            let note = match holder {
                Holder::Parameter { .. } => "passed on".into(),
                holder => format!("written to {}", holder.name()),
            };
            let way = |account: &Account<'_, 'a>, trail| {
                owned(
                    [
                        hops(&run, account.hit, trail),
                        vec![Mark { site: account.hit.site, role: Role::Step, note: note.clone() }],
                    ]
                    .concat(),
                )
            };
            let breach = accounts.iter().find_map(|account| Some((account, account.walked.path.as_ref()?)));
            let stopped = self.damage(&run, accounts[0].hit).or_else(|| self.unmet(&run, &accounts));
            let outcome =
                match (breach, stopped.map_or_else(|| self.prove_written(&run, &accounts, &note), Err)) {
                    (Some((account, breach)), _) => {
                        let conditions = path_of(&run, account.hit, &account.class, breach).conditions;
                        Outcome::Input { hops: way(account, &breach.trail), conditions }
                    }
                    (None, Ok(written)) => Outcome::Harmless(written),
                    (None, Err(stop)) => {
                        Write::open(Stop {
                            why: format!("at {}, {}", self.target.site.place(), stop.why.replace("``", "it")),
                            ..stop
                        })
                        .outcome
                    }
                };
            let leads = accounts.iter().flat_map(|account| {
                self.leads_of(&account.walked)
                    .map(|(_, it)| (it.lead.clone(), it.is_raw, way(account, &it.trail)))
            });
            return Write {
                outcome,
                leads: leads.collect(),
                files: Vec::new(),
                has_defence: accounts.iter().any(|account| account.walked.has_defence()),
                shifts_context: accounts.iter().any(|account| account.walked.shifts_context),
            };
        }
    }
}

impl Write {
    fn open(Stop { reason, why, from_input, .. }: Stop<'_>) -> Self {
        Self {
            outcome: Outcome::Open { reason, why, from_input },
            leads: Vec::new(),
            files: Vec::new(),
            has_defence: false,
            shifts_context: false,
        }
    }
}
