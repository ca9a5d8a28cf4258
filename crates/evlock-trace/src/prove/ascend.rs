//! Follows a parameter up into the callers of its function.

use super::{
    Proof, Tracer,
    callers::callers,
    choose::Chosen,
    outcome::{Conclusion, Stop, stopped},
    target::root_of,
};
use crate::{machine::Leg, program::Site, reason::Reason};

const DEEPEST_CALLER: usize = 6;

impl<'a> Tracer<'a, '_> {
    /// Asks each caller of the outermost function in turn.
    pub(super) fn ascend(&mut self, chosen: Option<&Chosen<'a>>) -> Conclusion<'a> {
        let Leg { site: Site { unit, .. }, root, .. } = self.plan.outermost();
        let Some(function) = root else {
            return stopped(Reason::SharedState, "the value is set outside the code that was traced");
        };
        if self.plan.level() >= DEEPEST_CALLER {
            self.exhausted = true;
            return stopped(Reason::BudgetExhausted, "the chain of callers is longer than the trace follows");
        }
        let name = unit.name_of(function).map_or("its function".into(), |name| format!("`{name}`"));
        let mut found = callers(self.program, unit, function);
        found.sites.sort_by_key(|caller| self.hints.iter().all(|hint| !hint.is_in(caller.site.unit)));
        let (mut open, mut safe): (Option<Stop<'a>>, Option<Proof<'a>>) = (None, None);
        for caller in &found.sites {
            let root = root_of(caller.site.unit, caller.site.span);
            let is_cycle = root.is_some_and(|root| {
                self.plan.route.iter().filter_map(|leg| leg.root).any(|known| std::ptr::eq(known, root))
            });
            let conclusion = if is_cycle {
                stopped(Reason::Imprecise, format!("{name} is part of a recursion"))
            } else if self.enter(&caller.site.unit.path) {
                self.plan.route.push(Leg { site: caller.site, root, assumed: caller.plausible });
                let conclusion = self.explore(chosen);
                self.plan.route.pop();

                conclusion
            } else {
                stopped(
                    Reason::BudgetExhausted,
                    format!(
                        "the value comes from a caller in {}, which is past the budget of files",
                        caller.site.unit.path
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
        match (open, safe) {
            (Some(stop), _) => Conclusion::Open(stop),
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
