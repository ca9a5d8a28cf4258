//! What a project's manifests say that it is.

use std::sync::Arc;

use serde_json::Value;

use super::Program;
use crate::{
    ir::{Function, Unit, folder_of},
    language::{Language, is_test},
};

const SERVERS: [&str; 9] =
    ["express", "koa", "fastify", "@hapi/hapi", "@nestjs/core", "next", "restify", "polka", "hono"];
/// Folders whose code is not shipped.
const ASIDE: [&str; 10] =
    ["example", "examples", "sample", "samples", "demo", "docs", "scripts", "tools", "bin", "benchmarks"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    /// Nothing outside the repository calls its functions.
    Application,
    /// Others call what it exports.
    Library,
    Unknown,
}

/// The package that a file belongs to.
pub(crate) struct Package {
    pub nature: Nature,
    /// Whether it answers requests.
    pub serves: bool,
    /// The file that gives a JavaScript library's exports.
    pub main: Option<String>,
}

pub(super) fn is_inside(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

/// Whether a file is part of what the package in `folder` ships.
fn is_shipped(path: &str, folder: &str) -> bool {
    let Some(below) = is_inside(path, folder).then(|| &path[folder.len()..]) else { return false };
    // Below this, folders are Java's packages, such as `com/example`.
    let above_packages = below.split("src/main/").next().unwrap_or(below);
    !is_test(below) && !above_packages.split('/').any(|name| ASIDE.contains(&name))
}

impl Program<'_> {
    /// The file of this name in the deepest folder above `path`.
    pub(super) fn nearest(&self, name: &str, path: &str) -> Option<String> {
        let all = self.named(name);
        all.iter().filter(|file| is_inside(path, folder_of(file))).max_by_key(|file| file.len()).cloned()
    }

    /// Null if it cannot be read.
    pub(super) fn json(&self, path: &str) -> Arc<Value> {
        self.remembered(("json", path.to_owned()), |program| {
            let mut text = program.text(path).unwrap_or_default();
            json_strip_comments::strip(&mut text)
                .ok()
                .and_then(|()| serde_json::from_str(&text).ok())
                .unwrap_or_default()
        })
    }

    pub fn package(&self, unit: &Unit) -> Arc<Package> {
        let names: &[&str] = match unit.language {
            Language::JavaScript => &["package.json"],
            Language::Python => &["pyproject.toml", "setup.py"],
            Language::Java => &["pom.xml", "build.gradle", "build.gradle.kts"],
            _ => &["go.mod"],
        };
        let manifest = names
            .iter()
            .filter_map(|name| self.nearest(name, &unit.path))
            .max_by_key(|it| folder_of(it).len());
        self.remembered(("package", unit.language, manifest.clone()), |program| match unit.language {
            Language::JavaScript => program.node_package(manifest.as_deref()),
            language => program.other_package(language, manifest.as_deref()),
        })
    }

    fn node_package(&self, manifest: Option<&str>) -> Package {
        let Some(manifest) = manifest else {
            return Package { nature: Nature::Unknown, serves: false, main: None };
        };
        let package = self.json(manifest);
        let has = |key: &str| !package[key].is_null();
        let serves = SERVERS.iter().any(|name| !package["dependencies"][name].is_null());
        let is_published = has("name") && package["private"] != true;
        let offers_code =
            ["exports", "module", "types", "typings", "files", "peerDependencies"].into_iter().any(has);
        let main = self.main_of(manifest);
        let is_started = package["scripts"]["start"].is_string();
        let nature = match () {
            () if package["private"] == true && !offers_code || serves && is_started && !offers_code => {
                Nature::Application
            }
            () if is_published && main.is_some() && (offers_code || !serves) => Nature::Library,
            () => Nature::Unknown,
        };
        Package { nature, serves, main }
    }

    fn other_package(&self, language: Language, manifest: Option<&str>) -> Package {
        let folder = manifest.map_or("", folder_of);
        let has = |word, pattern| {
            self.matching(language.extensions(), &[word], pattern).iter().any(|path| is_shipped(path, folder))
        };
        let has_file = |name| self.named(name).iter().any(|path| is_shipped(path, folder));
        let says = |words: &[&str]| {
            manifest
                .and_then(|it| self.text(it))
                .is_some_and(|text| words.iter().any(|word| text.contains(word)))
        };
        let (serves, is_application, is_packaged) = match language {
            Language::Python => {
                let is_site = has_file("manage.py");
                let serves = is_site
                    || has("Flask", r"= *(flask\.)?Flask\(")
                    || has("FastAPI", r"= *(fastapi\.)?FastAPI\(");
                let is_packaged = says(&["[build-system]", "setup("]) && !says(&["package-mode = false"]);
                (serves, is_site || serves && !is_packaged, is_packaged)
            }
            Language::Java => {
                let serves =
                    has_file("web.xml") || has("SpringBootApplication", r"(?m)^@SpringBootApplication");
                // A module beside an application's is a part of it.
                let is_part = || {
                    !self
                        .mentions(language, &["SpringBootApplication"], None)
                        .iter()
                        .all(|path| !is_shipped(path, ""))
                };
                (
                    serves,
                    serves,
                    manifest.is_some()
                        && !is_part()
                        && !says(&["<packaging>war", "spring-boot-maven-plugin"]),
                )
            }
            _ => {
                let programs = self.matching(language.extensions(), &["main"], r"(?m)^package main\b");
                let is_program = programs.iter().any(|path| folder_of(path) == folder && !is_test(path));
                let has_programs = programs.iter().any(|path| is_shipped(path, folder));
                (
                    has_programs && has("ListenAndServe", "ListenAndServe"),
                    is_program,
                    manifest.is_some() && !has_programs,
                )
            }
        };
        let nature = match () {
            () if is_application => Nature::Application,
            () if is_packaged && !serves => Nature::Library,
            () => Nature::Unknown,
        };
        Package { nature, serves, main: None }
    }

    /// Whether only code of the repository can import the file.
    pub(super) fn is_closed(&self, unit: &Unit) -> bool {
        let is_hidden = || {
            unit.path.split('/').any(|folder| folder == "internal")
                || unit.source.text.lines().any(|line| line == "package main")
        };
        unit.language == Language::Go && is_hidden() || self.package(unit).nature == Nature::Application
    }

    /// Whether a library offers the function to its users. JavaScript's exports are found by running its main file.
    pub fn is_exported(&self, unit: &Unit, function: &Function) -> bool {
        let Some(name) = function.name.as_deref().filter(|_| !function.private && is_shipped(&unit.path, ""))
        else {
            return false;
        };
        let (class, is_nested) = (unit.class_of(function), unit.around(function.span).nth(1).is_some());
        let is_public = |marks: &[crate::ir::Name]| marks.iter().any(|mark| &**mark == "public");
        let is_offered = || match unit.language {
            Language::Python => {
                let outer = class.map_or(name, |class| &class.name);
                let listed = self.mentions(unit.language, &[outer], None);
                let is_listed =
                    |path: &String| path.ends_with("__init__.py") && is_inside(&unit.path, folder_of(path));
                let is_alone = || self.named("__init__.py").iter().all(|it| folder_of(it) != unit.folder());
                !outer.starts_with('_') && (listed.iter().any(is_listed) || is_alone())
            }
            Language::Java => {
                is_public(&function.annotations) && class.is_some_and(|class| is_public(&class.annotations))
            }
            Language::Go => name.starts_with(char::is_uppercase) && !self.is_closed(unit),
            _ => false,
        };
        !is_nested
            && !unit.path.contains("/internal/")
            && self.package(unit).nature == Nature::Library
            && is_offered()
    }
}
