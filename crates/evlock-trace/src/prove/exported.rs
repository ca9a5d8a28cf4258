//! Looks for a path from a library's users, or from the entry points that a finding names.

use super::{
    Tracer,
    choose::Chosen,
    outcome::{Conclusion, Path, path_of},
};
use crate::{
    ir::Unit,
    language::{Language, is_test},
    machine::{Start, value::Kind},
    project::Nature,
};

const MOST_ENTRY_FILES: usize = 3;
const MOST_ROUNDS: usize = 10;

impl<'a> Tracer<'a, '_> {
    /// Runs the outermost function again as one that anyone may call, if its library exports it.
    pub(super) fn as_exported(&mut self, chosen: Option<&Chosen<'a>>) -> Option<Path<'a>> {
        let on_route = self.plan.outermost();
        let is_new = matches!(self.plan.start, Start::Within) && self.plan.entry_points.is_empty();
        (is_new && self.program.is_exported(on_route.site.unit, on_route.root?)).then_some(())?;
        self.plan.start = Start::Exported;
        let conclusion = self.explore(chosen);
        self.plan.start = Start::Within;
        if let Conclusion::Path(path) = conclusion { Some(path) } else { None }
    }

    /// The files whose exports a JavaScript library's user begins with.
    fn entry_files(&self) -> Vec<&'a Unit> {
        let (unit, entry_points) = (self.target.site.unit, self.plan.entry_points);
        let package = self.program.package(unit);
        let mut paths = Vec::from_iter(
            package.main.clone().filter(|_| package.nature == Nature::Library || !entry_points.is_empty()),
        );
        for name in entry_points.iter().filter_map(|entry| entry.rsplit('.').next()).take(MOST_ENTRY_FILES) {
            let defines = |path: &&String| {
                !is_test(path)
                    && self
                        .program
                        .unit(path)
                        .is_ok_and(|it| it.index.functions.iter().any(|it| it.name.as_deref() == Some(name)))
            };
            paths.extend(
                self.program
                    .mentions(unit.language, &[name], None)
                    .iter()
                    .take(crate::project::MOST_MENTIONS)
                    .filter(defines)
                    .take(MOST_ENTRY_FILES)
                    .cloned(),
            );
        }
        paths.dedup();
        paths.iter().filter_map(|path| self.program.unit(path).ok()).collect()
    }

    /// JavaScript chooses its functions as it runs, so its exports are followed forward.
    pub(super) fn follow_exports(&mut self, chosen: &Chosen<'a>) -> Option<Path<'a>> {
        (self.target.site.unit.language == Language::JavaScript).then_some(())?;
        let files = Some(self.entry_files()).filter(|files| !files.is_empty())?;
        files.iter().for_each(|unit| _ = self.enter(&unit.path));
        (self.plan.start, self.steps, self.runs) = (Start::Exports(files), 0, 0);
        self.walk_work.set(0);
        for _ in 0..MOST_ROUNDS {
            let run = self.run().ok()?;
            let mut files = run.may_rearrange.clone();
            for hit in run.hits.iter().filter(|hit| chosen.sinks.contains(&(hit.site, hit.class))) {
                for account in self.accounts_of(&run, hit, chosen.tie) {
                    if let Some(breach) = &account.walked.path {
                        return Some(path_of(&run, account.hit, &account.class, breach));
                    }
                    files.extend(account.walked.needs.into_iter().map(|need| need.0));
                }
            }
            let holds_input = run.graph.descendants(|value| matches!(value.kind, Kind::Source(_)));
            files.extend(
                run.opaque_calls
                    .iter()
                    .filter(|call| call.arguments.iter().copied().any(&holds_input))
                    .filter_map(|call| call.file.clone()),
            );
            self.enter_all(files).then_some(())?;
        }
        None
    }
}
