//! The library calls that clean a value, and the options that weaken them.

use super::{
    Call, Machine,
    roles::Operand,
    value::{Change, Id, Kind, Limit},
};
use crate::{
    ir::Literal,
    language::Language,
    models::{Path, Sanitiser, Words},
    project::Site,
    strings::{Charset, Edit, Escape},
};

const DEEPEST_OPTION: usize = 4;

impl<'a> Machine<'a, '_> {
    pub(super) fn sanitised(
        &mut self,
        rule: &'a Sanitiser,
        path: &Path,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Id {
        let site = call.site;
        let takes_all = rule.added || rule.classes.fit("all") && rule.options.is_empty();
        let is_cleaned = |index: usize, operand: &Operand| {
            if rule.from.is_empty() { takes_all || index == 0 } else { operand.is_in(&rule.from) }
        };
        let (given, mut others): (Vec<_>, Vec<_>) = call
            .operands()
            .into_iter()
            .enumerate()
            .partition(|(index, (operand, _))| is_cleaned(*index, operand));
        others.retain(|(_, (operand, _))| !operand.is_in(&rule.data));
        // An encoder object is not what is encoded.
        let given = if given.is_empty() {
            Vec::from_iter(receiver)
        } else {
            given.into_iter().map(|(_, (_, value))| value).collect()
        };
        let given = self.contents_of(given, site);
        let mut changed = match &rule.only {
            Some(only) => Charset::of_text(only),
            None => Charset::of_ranges("a-zA-Z0-9").union(Charset::of_text(&rule.except)).complement(),
        };
        if let ([(_, (_, option))], false) = (&others[..], rule.optional.is_empty()) {
            let optional = Charset::of_text(&rule.optional);
            let decided = match self.run.graph.constant(*option) {
                Some(Literal::Bool(true)) => Some(changed),
                Some(Literal::Bool(false)) => Some(changed.without(optional)),
                Some(Literal::Text(left)) if rule.escapes == Some(Escape::Percent) => {
                    Some(changed.union(optional).without(Charset::of_text(&left)))
                }
                _ => None,
            };
            others.retain(|_| decided.is_none());
            changed = decided.unwrap_or(changed);
        }
        let is_whole = !(rule.needs_options && others.is_empty())
            && others.iter().all(|(_, (operand, value))| {
                !rule.options.is_empty()
                    && self.is_spelled_with(*value, &rule.options, 0)
                    && !matches!(operand, Operand::Named(name) if !rule.options.fit(name))
            });
        let is_object =
            rule.expands_objects && given.iter().any(|&value| self.run.graph.may_be_sent_object(value));
        if !is_whole
            || is_object
            || rule.unless.occur_in(site.text())
            || !self.is_the_librarys(path, &rule.package, site)
        {
            let others = self.contents_of(others.into_iter().map(|(_, (_, value))| value).collect(), site);
            let all = self.run.graph.derived([given, others].concat(), Change::Decoded, site);
            return self.doubted(all, "it is escaped in a way that is not known to be whole", site);
        }
        // Markup is left as it is.
        if let (&[only], true) = (
            &given[..],
            self.rules.names(|library| &library.markup, path) || &*path.segment == "conditional_escape",
        ) && self.run.graph[only]
            .path
            .as_ref()
            .is_some_and(|made| matches!(&*made.segment, "Markup" | "mark_safe"))
        {
            return only;
        }
        let mut text = given.clone();
        if let Some(escape) = rule.escapes {
            let whole = self.run.graph.choice(text);
            text = vec![self.run.graph.edited(whole, Edit::escaping(changed, escape), &path.segment, site)];
        }
        if let Some(quote) = rule.wraps {
            let quote = self.run.graph.literal(
                Literal::Text(quote.to_string().into()),
                Site { span: site.span.beginning(), ..site },
            );
            text =
                vec![self.run.graph.derived([vec![quote], text, vec![quote]].concat(), Change::Joined, site)];
        }
        if let Some(ranges) = &rule.bare {
            let (whole, others) =
                (self.run.graph.choice(given.clone()), Charset::of_ranges(ranges).complement());
            let bare = self.run.graph.edited(whole, Edit::Refuse(others), &path.segment, site);
            text = vec![self.run.graph.choice([text, vec![bare]].concat())];
        }
        let result = self.run.graph.derived(text, Change::Sanitised(rule, path.segment.clone()), site);
        let checked = given.first().copied().filter(|_| rule.rejects);
        self.checked_by(result, Limit::Checked, checked.into_iter());
        let number = checked.and_then(|first| self.run.graph.integer(first));
        self.run.graph.folded(result, number.map(Literal::Integer))
    }

    /// Whether an option is constant, and has no key or text but these words.
    fn is_spelled_with(&mut self, option: Id, words: &Words, depth: usize) -> bool {
        self.rely_on(option);
        let is_listed = |literal: &Literal| match literal {
            Literal::Text(word) => words.fit(word),
            // In place of a list, `false` may allow everything.
            other => *other == Literal::Bool(true),
        };
        let made = &self.run.graph[self.run.graph.core(option)];
        if let (Kind::Unknown(_, given), Some(path)) = (&made.kind, &made.path) {
            return given.is_empty() && path.rooted && words.fit(&path.segment);
        }
        match (
            self.as_object(option).filter(|_| depth < DEEPEST_OPTION),
            self.run.graph.constants(self.run.graph.core(option)),
        ) {
            (Some((_, object)), _) => {
                object.keys.is_empty()
                    && object.fields.iter().all(|(key, _)| is_listed(key))
                    && object.values().into_iter().all(|inner| self.is_spelled_with(inner, words, depth + 1))
            }
            (None, constants) => constants.is_some_and(|all| all.iter().all(is_listed)),
        }
    }

    /// Whether a name that a model matched is that library's. A Java class may have a namesake in any
    /// package. A module may be changed by any file, which the prover looks for.
    pub(super) fn is_the_librarys(&mut self, path: &Path, packages: &Words, site: Site<'a>) -> bool {
        if let Some(module) = path.parent.as_ref().filter(|module| module.rooted && !self.language.is_typed())
        {
            self.run.defences.insert((module.segment.clone(), path.segment.clone()));
        }
        let class = format!(".{}", path.root().segment);
        let import = site
            .unit
            .index
            .imports
            .iter()
            .find(|import| import.ends_with(&class))
            .filter(|_| self.language == Language::Java);
        import.is_none_or(|import| {
            packages.is_empty() || packages.iter().any(|package| import.starts_with(package))
        })
    }

    /// What the program has put in the place of a library's member.
    pub(super) fn redefinition(&self, module: Id, name: &str) -> Option<Id> {
        let path =
            self.run.graph[module].path.as_ref().filter(|path| path.rooted && !self.redefined.is_empty())?;
        self.redefined.get(&(path.segment.clone(), name.into())).copied()
    }
}
