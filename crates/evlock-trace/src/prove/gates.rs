//! Code that was not run, and may refuse an attack before the input of a path is read.

use std::sync::LazyLock;

use regex::Regex;

use super::{Tracer, outcome::Path};
use crate::{
    ir::Span,
    language::{Language, is_test, is_word_break},
    project::{MOST_MENTIONS, Site},
};

/// How middleware passes a request on, or stops it.
const PASSES_ON: &str = r"\.doFilter\(|\bpreHandle\(|\bnext(\.ServeHTTP)?\([wcr]|\.Next\(\)|\.Abort\w*\(|\bget_response\(|\bcall_next\(|\bprocess_(request|view)\(";
static MIDDLEWARE: LazyLock<Regex> = LazyLock::new(|| Regex::new(PASSES_ON).expect("a valid pattern"));

/// The name under which a client sends the input.
fn key_of(source: Site<'_>) -> Option<&str> {
    let function = &source.unit.around(source.span).next()?.function;
    let parameter = function.parameters.iter().find(|it| it.target.span == source.span);
    let written = match parameter {
        Some(_) if source.unit.language == Language::Java => source.text(),
        Some(_) => "",
        None => source.unit.source.text[source.span.start as usize..].split(['+', ';', '\n']).next()?,
    };
    written.split(['"', '\'']).nth(1).or(parameter.map(|it| it.name()))
}

impl<'a> Tracer<'a, '_> {
    /// A place off the path that tests the same input.
    pub(super) fn gate_before(&self, path: &Path<'a>) -> Option<Site<'a>> {
        let source = path.hops.first()?.site;
        let is_entry = path.conditions.iter().any(|condition| condition.contains("archive"));
        earlier_loop(source).filter(|_| is_entry).or_else(|| self.mounted_behind(source)).or_else(|| {
            let key = key_of(source)?;
            self.decorator_reading(key, source).or_else(|| self.middleware_reading(key, path))
        })
    }

    /// Express's middleware in the file that mounts the source's router.
    fn mounted_behind(&self, source: Site<'a>) -> Option<Site<'a>> {
        let unit = Some(source.unit)
            .filter(|unit| unit.language == Language::JavaScript && !unit.index.routes.is_empty())?;
        let rest = unit.source.text[source.span.end as usize..].strip_prefix('.')?;
        let field = rest.split(is_word_break).next()?;
        let read = format!("{}.{field}", source.text().rsplit('.').next()?);
        let files =
            self.program.matching(unit.language.extensions(), &[unit.stem(), field, "next"], r"\.use\(");
        self.functions_in(files.iter().filter(|file| **file != unit.path))
            .find(|it| [&read, "next(", "if "].iter().all(|sign| it.text().contains(sign)))
    }

    /// A Python handler's own decorators, and the dependencies of its route or its router.
    fn decorator_reading(&self, key: &str, source: Site<'a>) -> Option<Site<'a>> {
        let unit = Some(source.unit).filter(|unit| unit.language == Language::Python)?;
        let lists =
            unit.source.text.split("dependencies=[").skip(1).filter_map(|rest| rest.split(']').next());
        let providers = lists
            .flat_map(|list| list.split("Depends(").skip(1))
            .filter_map(|rest| rest.split([')', '(']).next());
        let marks = unit.around(source.span).flat_map(|outer| &outer.function.annotations);
        marks.map(|mark| &**mark).chain(providers).find_map(|name| {
            let imported =
                unit.index.top.imports.get(name).map(|(module, _)| self.program.imported(unit, module));
            let home = self.program.unit(&imported.unwrap_or(Some(unit.path.clone()))?).ok()?;
            let function = home.index.functions.iter().find(|it| it.name.as_deref() == Some(name))?;
            let site = Site { unit: home, span: function.function.span };
            let has = |wanted| {
                site.text()
                    .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
                    .any(|word| word == wanted)
            };
            (has(key) && has("if")).then_some(site)
        })
    }

    fn functions_in<'f>(&self, files: impl Iterator<Item = &'f String>) -> impl Iterator<Item = Site<'a>> {
        let units = files
            .filter(|file| !is_test(file))
            .take(MOST_MENTIONS)
            .filter_map(|file| self.program.unit(file).ok());
        units
            .flat_map(|unit| unit.index.functions.iter().map(move |it| Site { unit, span: it.function.span }))
    }

    fn middleware_reading(&self, key: &str, path: &Path<'a>) -> Option<Site<'a>> {
        let (language, word) = (path.hops[0].site.unit.language, key.rsplit(is_word_break).next()?);
        let files = self.program.matching(language.extensions(), &[], PASSES_ON);
        let mentions = (!files.is_empty()).then(|| self.program.mentions(language, &[word], None))?;
        self.functions_in(files.iter().filter(|file| mentions.contains(file))).find(|function| {
            let code = function.text();
            ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{key}{quote}")))
                && code.contains("if ")
                && MIDDLEWARE.is_match(code)
                && !path.hops.iter().any(|hop| function.contains(hop.site))
        })
    }
}

/// One loop may check every entry of an archive before a second one writes any.
fn earlier_loop(source: Site<'_>) -> Option<Site<'_>> {
    let start = source.unit.around(source.span).next()?.function.span.start;
    let before = source.unit.source.at(Span { start, end: source.span.start });
    let (first, second) = (before.find("for ")?, before.rfind("for ")?);
    let tests = |line: &str| line.trim_start().starts_with("if") && line.contains(source.text());
    let span = Span { start: start + first as u32, end: start + second as u32 };
    before[first..second].lines().any(tests).then_some(Site { span, ..source })
}
