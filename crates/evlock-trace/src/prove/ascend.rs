//! Follows a parameter up into the callers of its function.

use super::{
    Proof, Tracer,
    choose::Chosen,
    leads::CLOSED,
    outcome::{Conclusion, Stop, stopped},
    target::root_of,
    walk::Lead,
};
use crate::{
    language::is_test,
    machine::{RouteSite, Start},
    models::Class,
    project::{Holder, Nature, Site},
    reason::Reason,
};

const DEEPEST_CALLER: usize = 6;

impl<'a> Tracer<'a, '_> {
    /// Runs each caller of the outermost function in turn, with the whole way down to the sink. That is costly, so
    /// past a small budget only callers are run from which `leads` come to input.
    pub(super) fn ascend(
        &mut self,
        chosen: Option<&Chosen<'a>>,
        leads: &[(&Lead, &Class)],
    ) -> Conclusion<'a> {
        let RouteSite { site: Site { unit, .. }, root, .. } = self.plan.outermost();
        let Some(function) = root else {
            return stopped(Reason::SharedState, "the value is set outside the code that was traced");
        };
        if self.plan.level() >= DEEPEST_CALLER {
            self.exhausted = true;
            return stopped(Reason::BudgetExhausted, "the chain of callers is longer than the trace follows");
        }
        let name = unit.name_of(function).map_or("its function".into(), |name| format!("`{name}`"));
        if !matches!(self.plan.start, Start::Within) {
            return stopped(Reason::UnknownCallers, "the value is not one that the library's user gives");
        }
        let found = self.program.callers(unit, function);
        let in_program = found.sites.iter().any(|caller| !is_test(&caller.address.file));
        let sites = found
            .sites
            .iter()
            .filter(|caller| !is_test(&caller.address.file) || !in_program && is_test(&unit.path));
        let mut sites = Vec::from_iter(
            sites.filter_map(|caller| Some((self.program.site(&caller.address)?, caller.plausible))),
        );
        sites.sort_by_key(|(site, _)| self.hints.iter().all(|hint| !hint.is_in(site.unit)));
        // A probe does not know that a library's user, or an entry point, gives input.
        let has_users =
            !self.plan.entry_points.is_empty() || self.program.package(unit).nature == Nature::Library;
        let (mut open, mut safe): (Option<Stop<'a>>, Option<Proof<'a>>) = (None, None);
        for (site, plausible) in sites {
            let root = root_of(site.unit, site.span);
            let is_cycle = root.is_some_and(|root| {
                self.plan
                    .route
                    .iter()
                    .filter_map(|on_route| on_route.root)
                    .any(|known| std::ptr::eq(known, root))
            });
            let shows_input = |&(lead, class): &(&Lead, &Class)| {
                matches!(&lead.holder, Holder::Parameter { function: it, .. } if it.span == function.span)
                    && self.comes_to_input(&site.into(), lead, class)
            };
            let is_blind = !(has_users || site.text().ends_with(')') && leads.iter().any(shows_input));
            let conclusion = if is_cycle {
                stopped(Reason::Imprecise, format!("{name} is part of a recursion"))
            } else if is_blind && self.blind_steps >= super::BLIND_STEPS {
                stopped(
                    Reason::UnknownCallers,
                    format!("the use of the function at {} was not followed", site.place()),
                )
            } else if self.enter(&site.unit.path) {
                let was_blind = std::mem::replace(&mut self.is_blind, is_blind);
                self.plan.route.push(RouteSite { assumed: plausible, ..RouteSite::new(site, root) });
                let conclusion = self.explore(chosen);
                self.plan.route.pop();
                self.is_blind = was_blind;
                conclusion
            } else {
                stopped(
                    Reason::BudgetExhausted,
                    format!(
                        "the value comes from a caller in {}, which is past the budget of files",
                        site.unit.path
                    ),
                )
            };
            match conclusion {
                Conclusion::Path(_) => return conclusion,
                Conclusion::Safe(proof) => {
                    safe = Some(match safe {
                        Some(known) => known.and(proof),
                        None => proof,
                    })
                }
                Conclusion::Open(stop) => {
                    let telling = |stop: &Stop<'a>| (stop.from_input, !stop.hops.is_empty());
                    open = open.filter(|known| telling(known) >= telling(&stop)).or(Some(stop));
                }
            }
        }
        if let Some(path) = (open.is_some() || !found.complete).then(|| self.as_exported(chosen)).flatten() {
            return Conclusion::Path(path);
        }
        match (open, safe) {
            (Some(stop), _) => Conclusion::Open(stop),
            (None, Some(safe)) if found.complete && found.rests_on_manifest => {
                Conclusion::Safe(safe.assuming(CLOSED))
            }
            (None, Some(safe)) if found.complete => Conclusion::Safe(safe),
            (None, Some(_)) => stopped(
                Reason::UnknownCallers,
                format!(
                    "the callers of {name} in the repository pass safe values, but others may exist outside it"
                ),
            ),
            (None, None) => stopped(
                Reason::UnknownCallers,
                format!(
                    "the value is a parameter of {name}, and no caller of it was found in the repository"
                ),
            ),
        }
    }
}
