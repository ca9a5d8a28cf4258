//! Records the values that leave the code that is run, so that a proof can account for every use of one.

use super::{
    Call, Fate, Machine, Release,
    value::{Id, Kind, ObjectId, UNSET},
};
use crate::{ir::Unit, project::Site};

const LEVELS: [&str; 11] = [
    "log",
    "trace",
    "debug",
    "info",
    "warn",
    "warning",
    "error",
    "fatal",
    "critical",
    "exception",
    "verbose",
];
/// Names of which a logger's file must have one.
const LOGS: [&str; 7] = ["console", "logging", "winston", "pino", "bunyan", "loguru", "structlog"];
/// Names that a logger must not have, since it would then do more with a message than write it.
const ACTS: [&str; 12] = [
    "query",
    "execute",
    "raw",
    "run",
    "exec",
    "execSync",
    "spawn",
    "system",
    "eval",
    "innerHTML",
    "prepare",
    "subprocess",
];

impl<'a> Machine<'a, '_> {
    /// Gives what `value` holds.
    pub(super) fn release(&mut self, value: Id, fate: Fate, site: Site<'a>) -> Id {
        let value = self.contents(value, site);
        if self.setting_up == 0 && value != UNSET && self.plan.probe.is_none() {
            self.run.released.push(Release { value, fate, site, facts: self.state.facts.clone() });
        }
        value
    }

    pub(super) fn release_arguments(
        &mut self,
        receiver: Option<Id>,
        call: &Call<'a>,
        fate: &Fate,
    ) -> Vec<Id> {
        receiver
            .into_iter()
            .chain(call.all())
            .map(|value| self.release(value, fate.clone(), call.site))
            .collect()
    }

    /// What is later put in this object is kept too.
    pub(super) fn outlive(&mut self, value: Id) {
        if let Some((id, _)) = Some(value)
            .filter(|&value| self.run.graph[value].structural)
            .and_then(|value| self.as_object(value))
        {
            self.lasting_objects.insert(id);
        }
    }

    pub(super) fn note_change(&mut self, object: ObjectId) {
        if self.setting_up == 0 && self.lasting_objects.contains(&object) {
            self.changed.insert(object);
        }
    }

    /// Other code can read all that was left in an object that outlives the function.
    pub(super) fn release_changes(&mut self, site: Site<'a>) {
        for id in self.changed.clone() {
            if self.state.objects.contains_key(&id) {
                let object = self.run.graph.add(Kind::Object { id, copied: false }, Some(site));
                self.release(object, Fate::Unknown, site);
            }
        }
    }

    /// Whether the call is to a function of the project's that only writes a log.
    pub(super) fn is_logging(&self, file: &str, method: &str) -> bool {
        if !LEVELS.contains(&method)
            || self.plan.claims("log")
            || self.plan.route.iter().any(|on_route| on_route.site.unit.path == file)
        {
            return false;
        }
        let only_logs = |unit: &Unit| {
            let function =
                unit.index.functions.iter().find(|outline| outline.name.as_deref() == Some(method))?;
            let code = unit.class_of(&function.function).map_or(unit.body.span, |class| class.span);
            let names = || {
                unit.index.references.iter().filter(|(_, span)| code.contains(*span)).map(|(name, _)| &**name)
            };
            let logs = names()
                .chain(unit.index.required.iter().map(|name| &**name))
                .any(|name| LOGS.contains(&name));
            Some(logs && !names().any(|name| ACTS.contains(&name)))
        };
        *self.program.remembered(("logger", file.to_owned(), method.to_owned()), |program| {
            program.unit(file).ok().and_then(only_logs) == Some(true)
        })
    }
}
