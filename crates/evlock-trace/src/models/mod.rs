//! Sources, sinks, sanitisers, guards and propagators, as data.

mod classes;
mod pattern;
mod programs;
mod rules;
mod sinks;

use std::{collections::BTreeMap, sync::OnceLock};

pub(crate) use classes::{Class, Reading, classes, vocabulary};
use evlock_core::{Cause, ErrorCode, data};
pub(crate) use pattern::{Fit, Path, Words, fits, segment_fits};
pub(crate) use programs::{ProgramKind, program_kind};
pub(crate) use rules::{
    Container, Effect, Giver, Guard, Handler, Library, Propagator, Renderer, Sanitiser, Source, Test,
};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Deserialize;
pub(crate) use sinks::{DefaultType, Loaders, Shape, Sink};

use crate::language::Language;

const BUILT_IN: [(Language, &str); 4] = [
    (Language::JavaScript, include_str!("../../models/javascript.yml")),
    (Language::Python, include_str!("../../models/python.yml")),
    (Language::Java, include_str!("../../models/java.yml")),
    (Language::Go, include_str!("../../models/go.yml")),
];

/// A file of models: what is known of the libraries of each language.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ModelsFile(BTreeMap<Language, Library>);

#[derive(Clone, Copy)]
pub(crate) enum Rule<'a> {
    Source(&'a Source),
    Sink(&'a Sink),
    Sanitiser(&'a Sanitiser),
    Guard(&'a Guard),
    Propagator(&'a Propagator),
    Renderer(&'a Renderer),
    Trusted,
    Harmless,
    Inert,
    Exit,
}

impl Library {
    /// Rule `index`, counting through the sections in the order in which they take precedence.
    fn rule(&self, mut index: usize) -> Option<(&Words, Rule<'_>)> {
        macro_rules! section {
            ($list:ident, $kind:ident) => {
                match self.$list.get(index) {
                    Some(rule) => return Some((&rule.patterns, Rule::$kind(rule))),
                    None => index -= self.$list.len(),
                }
            };
        }
        section!(sinks, Sink);
        section!(sources, Source);
        section!(renderers, Renderer);
        section!(sanitisers, Sanitiser);
        section!(guards, Guard);
        section!(propagators, Propagator);
        [
            (&self.trusted, Rule::Trusted),
            (&self.harmless, Rule::Harmless),
            (&self.exits, Rule::Exit),
            (&self.inert, Rule::Inert),
        ]
        .get(index)
        .copied()
    }
}

/// A library with its rules indexed by the last name of their patterns.
struct Indexed {
    library: Library,
    by_name: FxHashMap<String, Vec<(usize, usize)>>,
    /// Patterns that end in a wildcard.
    by_shape: Vec<(usize, usize)>,
}

impl Indexed {
    fn new(library: Library) -> Self {
        let (mut by_name, mut by_shape) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (rule, (patterns, _)) in (0..).map_while(|index| library.rule(index)).enumerate() {
            for (place, pattern) in patterns.iter().enumerate() {
                match pattern.rsplit('.').next().unwrap_or_default() {
                    last if last.contains('*') => by_shape.push((rule, place)),
                    last => last
                        .split('|')
                        .for_each(|name| by_name.entry(name.into()).or_default().push((rule, place))),
                }
            }
        }
        Self { library, by_name, by_shape }
    }

    fn matching<'a>(&'a self, path: &Path, is_added: bool, found: &mut Vec<Rule<'a>>) {
        let named = self.by_name.get(&*path.segment).map(Vec::as_slice).unwrap_or_default();
        let fitting = |&(rule, place): &(usize, usize)| {
            let (patterns, kind) = self.library.rule(rule)?;
            // Only a resolved name defends.
            let fit = match kind {
                _ if is_added => Fit::Written,
                Rule::Sanitiser(_) | Rule::Guard(_) => Fit::Resolved,
                _ => Fit::End,
            };
            fits(&patterns.0[place], path, fit).then_some(rule)
        };
        let mut rules: Vec<usize> = named.iter().chain(&self.by_shape).filter_map(fitting).collect();
        rules.sort_unstable();
        rules.dedup();
        found.extend(rules.into_iter().filter_map(|rule| Some(self.library.rule(rule)?.1)));
    }
}

/// The built-in models, and the user's before them.
#[derive(Default)]
pub struct Models {
    added: Vec<(Language, Indexed)>,
}

impl Models {
    /// Adds the models of a YAML or JSON file.
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        for (language, mut library) in data::settings::<ModelsFile>(bytes)?.0 {
            if !language.has_data_flow() {
                return Err(
                    ErrorCode::Unsupported.because("models can be given for javascript, python, java and go")
                );
            }
            let rules = (0..).map_while(|index| library.rule(index));
            if let Some(pattern) = rules
                .flat_map(|(patterns, _)| patterns.iter())
                .find(|pattern| pattern.split('.').any(str::is_empty))
            {
                return Err(format!("the pattern {pattern} has an empty name").into());
            }
            library.sanitisers.iter_mut().for_each(|rule| rule.added = true);
            library.guards.iter_mut().for_each(|rule| rule.added = true);
            library.handlers.iter_mut().for_each(|rule| rule.added = true);
            library.sinks.iter_mut().for_each(|rule| rule.added = true);
            self.added.push((language, Indexed::new(library)));
        }
        Ok(())
    }

    pub(crate) fn of(&self, language: Language) -> Rules<'_> {
        static PARSED: [OnceLock<Indexed>; 4] = [const { OnceLock::new() }; 4];
        let built_in =
            BUILT_IN.iter().zip(&PARSED).filter(|((of, _), _)| *of == language).map(|((_, text), parsed)| {
                parsed.get_or_init(|| {
                    let mut file: ModelsFile =
                        data::settings(text.as_bytes()).expect("the built-in models are tested");
                    Indexed::new(file.0.remove(&language).unwrap_or_default())
                })
            });
        let added: Vec<_> =
            self.added.iter().filter(|(of, _)| *of == language).map(|(_, indexed)| indexed).collect();
        Rules { added: added.len(), layers: added.into_iter().chain(built_in).collect() }
    }
}

/// The models of one language.
pub(crate) struct Rules<'a> {
    layers: Vec<&'a Indexed>,
    /// How many of the layers are the user's.
    added: usize,
}

impl<'a> Rules<'a> {
    /// The rules for a library's name. The user's replace the built-in ones for the same name.
    pub fn matching(&self, path: &Path) -> Vec<Rule<'a>> {
        let mut found = self.added_matching(path);
        if found.is_empty() {
            self.layers[self.added..].iter().for_each(|layer| layer.matching(path, false, &mut found));
        }
        found
    }

    /// The user's rules alone, which may also name the project's own functions.
    pub fn added_matching(&self, path: &Path) -> Vec<Rule<'a>> {
        let mut found = Vec::new();
        self.layers[..self.added].iter().for_each(|layer| layer.matching(path, true, &mut found));
        found
    }

    pub fn has_added(&self) -> bool {
        self.added > 0
    }

    pub fn libraries(&self) -> impl Iterator<Item = &'a Library> {
        self.layers.iter().map(|layer| &layer.library)
    }

    /// Whether `name` is in the list that `pick` chooses, of any layer.
    pub fn lists(&self, pick: impl Fn(&Library) -> &Words, name: &str) -> bool {
        self.libraries().any(|library| pick(library).fit(name))
    }

    /// Whether a pattern in the list that `pick` chooses, of any layer, matches `path`.
    pub fn names(&self, pick: impl Fn(&Library) -> &Words, path: &Path) -> bool {
        self.libraries().any(|library| pick(library).match_path(path, Fit::End))
    }

    pub fn container(&self, method: &str) -> Option<Container> {
        let mut known = self.libraries().flat_map(|library| &library.containers);
        known.find(|(_, names)| names.iter().any(|name| name == method)).map(|(&operation, _)| operation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_model_that_can_decide_says_where_it_was_checked() {
        let models = Models::default();
        for library in
            BUILT_IN.iter().flat_map(|&(language, _)| Vec::from_iter(models.of(language).libraries()))
        {
            let sinks = library.sinks.iter().map(|rule| (&rule.patterns, &rule.checked));
            let sanitisers = library.sanitisers.iter().map(|rule| (&rule.patterns, &rule.checked));
            let guards = library.guards.iter().map(|rule| (&rule.patterns, &rule.checked));
            for (patterns, checked) in sinks.chain(sanitisers).chain(guards) {
                assert!(
                    ["doc: ", "source: ", "run: "].iter().any(|kind| checked.starts_with(kind)),
                    "{patterns:?}"
                );
            }
        }
    }

    #[test]
    fn every_built_in_model_names_known_classes() {
        let known = |name: &str| name == "all" || classes().iter().any(|class| class.name == name);
        let models = Models::default();
        for (language, _) in BUILT_IN {
            for library in models.of(language).libraries() {
                let sanitised =
                    library.sanitisers.iter().flat_map(|rule| rule.classes.iter().chain(rule.weakens.iter()));
                let guarded = library.guards.iter().flat_map(|rule| rule.classes.iter());
                let mut named =
                    library.sinks.iter().map(|sink| sink.class.as_str()).chain(sanitised).chain(guarded);
                assert_eq!(named.find(|name| !known(name)), None, "{language:?}");
            }
        }
    }
}
