//! Which template a name means, and which code names a template.

use super::{Caller, Callers, Program, Site, distance};
use crate::{
    ir::{Span, Unit},
    language::{Language, is_test},
    lower::Engine,
};

impl<'a> Program<'a> {
    /// The template nearest to `from` whose path ends in `name`, with or without its extension.
    pub fn template(&self, from: &Unit, name: &str) -> Option<String> {
        let name = name.trim_start_matches(['.', '/']);
        let last = name.rsplit('/').next()?;
        let ends = Engine::EXTENSIONS
            .iter()
            .filter(|_| !last.contains('.'))
            .map(|end| format!(".{end}"))
            .chain([String::new()]);
        let mut found = Vec::new();
        for end in ends {
            let whole = format!("{name}{end}");
            let fits = |path: &&String| {
                path.strip_suffix(&whole).is_some_and(|above| above.is_empty() || above.ends_with('/'))
            };
            found.extend(self.named(&format!("{last}{end}")).iter().filter(fits).cloned());
        }
        found.retain(|path| path.rsplit('.').next().is_some_and(|end| Engine::EXTENSIONS.contains(&end)));
        found.into_iter().min_by_key(|path| (distance(path, &from.path), path.len()))
    }

    pub(super) fn renderers(&self, template: &'a Unit) -> Callers {
        let stem =
            template.path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        let pattern = format!(r#"["'`]([\w./-]*/)?{}(\.\w+)*["'`]"#, regex::escape(stem));
        let paths = self.matching(template.language.extensions(), &[stem], &pattern);
        let (units, are_all_found) = self.units(paths.iter().filter(|path| !is_test(path)));
        let (quoted, mut sites) = (regex::Regex::new(&pattern).ok(), Vec::new());
        for unit in units {
            for found in quoted.iter().flat_map(|quoted| quoted.find_iter(&unit.source.text)) {
                let name = found.as_str().trim_matches(['"', '\'', '`']);
                // The call may be made later, of what this one gives.
                let span = Span { start: found.start() as u32, end: found.end() as u32 };
                let is_it = self.template(unit, name).is_some_and(|file| file == template.path);
                sites.extend(is_it.then(|| Caller {
                    address: Site { unit, span }.into(),
                    is_call: false,
                    plausible: false,
                }));
            }
        }
        let includes = format!(r#"{pattern}|[/{{>"] *{} *(::|\}})"#, regex::escape(stem));
        // A part of it may be used under a name of its own.
        let is_included = ["define \"", "th:fragment"].iter().any(|sign| template.source.text.contains(sign))
            || self
                .matching(&Engine::EXTENSIONS, &[stem], &includes)
                .iter()
                .any(|path| *path != template.path);
        let complete = are_all_found && !is_included && self.is_closed(template);
        Callers { sites, complete, are_all_found, rests_on_manifest: true }
    }

    /// Whether the engine escapes what a template prints, unless that is not known.
    pub fn escapes_by_default(&self, template: &Unit) -> Option<bool> {
        let finds = |word, pattern| self.first_match(template.language, &[word], pattern).is_some();
        match template.template? {
            Engine::Jinja => {
                let is_page = [".html", ".htm"].iter().any(|end| template.path.ends_with(end));
                let is_switched = finds("autoescape", r#"autoescape["']?\s*[=:]\s*(False|false)"#);
                let has_framework = finds("flask", "render_template")
                    || finds("django", "django")
                    || finds("Jinja2Templates", "Jinja2Templates");
                let is_asked_for =
                    || finds("autoescape", r"autoescape\s*=\s*(True|(jinja2\.)?select_autoescape)");
                (is_page
                    && !is_switched
                    && (has_framework || is_asked_for())
                    && !self.may_be_unescaped(template))
                .then_some(true)
            }
            Engine::Go => match (
                finds("template", "\"html/template\"") || finds("LoadHTMLGlob", "LoadHTMLGlob"),
                finds("template", "\"text/template\""),
            ) {
                (true, false) => Some(true),
                (false, true) => Some(false),
                _ => None,
            },
            Engine::Handlebars => (!finds("noEscape", "noEscape")).then_some(true),
            _ => Some(true),
        }
    }

    /// Whether a bare Jinja environment may load the template, or another template turn its escaping off.
    fn may_be_unescaped(&self, template: &Unit) -> bool {
        let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        *self.remembered(("unescaped", template.path.clone()), |program| {
            let has = |path: &String, sign: &str| program.text(path).is_some_and(|text| text.contains(sign));
            let environments = program.matching(&["py"], &["jinja2"], r"Environment\([^)]*oader");
            let switches = program.matching(
                &Engine::EXTENSIONS,
                &[],
                r"autoescape (off|[fF]alse)|include [^%]*\| *safe",
            );
            environments.iter().any(|path| !is_test(path) && !has(path, "autoescape"))
                || switches.iter().any(|path| {
                    has(path, &name(&template.path)) || template.source.text.contains(&name(path))
                })
        })
    }

    /// The MyBatis mapper for a Java interface.
    pub fn mapper(&self, interface: &str) -> Option<String> {
        let pattern = format!(r#"<mapper\s+namespace\s*=\s*"[\w.]*\b{}""#, regex::escape(interface));
        let found = self.matching(&["xml"], &["mapper", interface], &pattern);
        found.iter().find(|path| !is_test(path) && Language::of(path).is_none()).cloned()
    }
}
