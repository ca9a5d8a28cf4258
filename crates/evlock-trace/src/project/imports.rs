//! Which file an import names.

use evlock_core::Search;
use serde_json::Value;

use super::{Program, distance, joined, manifests::is_inside};
use crate::{
    ir::{Unit, folder_of},
    language::Language,
};

const DEEPEST_EXTENSION: usize = 4;
const MOST_PACKAGES: usize = 100;

/// A path without the extension, or the `/index`, that an import may leave out.
fn bare(specifier: &str) -> &str {
    let bare = (Language::JavaScript.extensions().iter())
        .find_map(|end| specifier.strip_suffix(end)?.strip_suffix('.'))
        .unwrap_or(specifier);
    bare.strip_suffix("/index").unwrap_or(bare)
}

impl<'a> Program<'a> {
    /// Each file of `language` that can be imported as `name`, with its path as an import gives it.
    fn modules(&self, language: Language, name: &str) -> Vec<(String, String)> {
        let found = self.search(Search::Module { name: name.into() });
        let import_path = |path: &str| {
            let bare = path.rsplit_once('.').map_or(path, |(bare, _)| bare);
            let folder = bare.strip_suffix("/index").or(bare.strip_suffix("/__init__"));
            folder.filter(|_| name != "index").unwrap_or(bare).to_owned()
        };
        found
            .iter()
            .filter(|path| Language::of(path) == Some(language))
            .map(|path| (path.clone(), import_path(path)))
            .collect()
    }

    fn module_at(&self, language: Language, wanted: &str) -> Option<String> {
        let name = wanted.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index");
        self.modules(language, name)
            .into_iter()
            .find(|(_, path)| path == wanted || wanted.is_empty() && path == "index")
            .map(|(file, _)| file)
    }

    /// The files whose import path ends in `tail`, with the folder above that; nearest to `from` first.
    fn modules_ending(&self, from: &Unit, tail: &str) -> Vec<(String, String)> {
        let rooted = |(file, path): (String, String)| {
            let root = path.strip_suffix(tail).filter(|root| root.is_empty() || root.ends_with('/'))?;
            Some((file, root.to_owned()))
        };
        let mut found: Vec<_> = self
            .modules(from.language, tail.rsplit('/').next().unwrap_or(tail))
            .into_iter()
            .filter_map(rooted)
            .collect();
        found.sort_by_key(|(_, root)| distance(root, &from.path));
        found
    }

    /// The file that a JavaScript or Python import names, if it is the project's own.
    pub fn imported(&self, from: &Unit, specifier: &str) -> Option<String> {
        if from.language == Language::Python {
            let name = specifier.trim_start_matches('.');
            let (dots, tail) = (specifier.len() - name.len(), name.replace('.', "/"));
            if dots > 0 {
                return self
                    .module_at(from.language, &joined(from.folder(), &("../".repeat(dots - 1) + &tail))?);
            }
            // A module inside a package does not hide the library's of the same name.
            let in_package = |root: &str| {
                !root.is_empty() && self.module_at(from.language, root.trim_end_matches('/')).is_some()
            };
            let reachable =
                |root: &str| tail.contains('/') || from.path.starts_with(root) && !in_package(root);
            return self
                .modules_ending(from, &tail)
                .into_iter()
                .find(|(file, root)| *file != from.path && reachable(root))
                .map(|(file, _)| file);
        }
        if specifier.starts_with('.') {
            return self.script_at(&joined(from.folder(), specifier)?);
        }
        let key = ("import", from.folder().to_owned(), specifier.to_owned());
        let found = self.remembered(key, |program| {
            // A bundler's aliases are set in code, which is not read; these are the usual ones.
            let by_convention = || {
                let bare = bare(specifier);
                let tail = ["@/", "~/", "#/", "$", "@app/"].iter().find_map(|alias| bare.strip_prefix(alias));
                let tail = tail.or(bare.starts_with("src/").then_some(bare))?;
                program.modules_ending(from, tail).into_iter().next().map(|(file, _)| file)
            };
            let configured = || {
                let file = ["tsconfig.json", "jsconfig.json"]
                    .iter()
                    .find_map(|name| program.nearest(name, &from.path));
                program.through_paths(&file?, specifier, 0)
            };
            configured().or_else(|| program.in_workspace(from, specifier)).or_else(by_convention)
        });
        Option::clone(&found)
    }

    pub(super) fn script_at(&self, path: &str) -> Option<String> {
        self.module_at(Language::JavaScript, bare(path))
    }

    /// By `paths` and `baseUrl` in a `tsconfig.json`, or in one that it extends.
    fn through_paths(&self, file: &str, specifier: &str, depth: usize) -> Option<String> {
        let settings = self.json(file);
        let options = &settings["compilerOptions"];
        let base = joined(folder_of(file), options["baseUrl"].as_str().unwrap_or_default())?;
        let fitting = options["paths"].as_object().into_iter().flatten().filter_map(|(pattern, targets)| {
            let (start, end) = pattern.split_once('*').unwrap_or((pattern, ""));
            let rest = specifier.strip_prefix(start)?.strip_suffix(end)?;
            (rest.is_empty() || pattern.contains('*')).then_some((start.len(), rest, targets.as_array()?))
        });
        let mapped = fitting.max_by_key(|fit| fit.0).and_then(|(_, rest, targets)| {
            let mut targets = targets.iter().filter_map(Value::as_str);
            targets.find_map(|target| self.script_at(&joined(&base, &target.replace('*', rest))?))
        });
        let below_base =
            || self.script_at(&joined(&base, specifier).filter(|_| options["baseUrl"].is_string())?);
        mapped.or_else(below_base).or_else(|| {
            let parent =
                settings["extends"].as_str().filter(|it| it.starts_with('.') && depth < DEEPEST_EXTENSION)?;
            let parent = joined(folder_of(file), parent.trim_end_matches(".json"))? + ".json";
            self.through_paths(&parent, specifier, depth + 1)
        })
    }

    /// Another package of the same repository.
    fn in_workspace(&self, from: &Unit, specifier: &str) -> Option<String> {
        let manifests = self.named("package.json");
        let has_workspaces = || {
            let mut above = manifests.iter().filter(|manifest| from.path.starts_with(folder_of(manifest)));
            !self.named("pnpm-workspace.yaml").is_empty()
                || above.any(|file| !self.json(file)["workspaces"].is_null())
        };
        (manifests.len() > 1 && has_workspaces()).then_some(())?;
        manifests.iter().take(MOST_PACKAGES).find_map(|manifest| {
            let below = specifier.strip_prefix(self.json(manifest)["name"].as_str()?)?;
            let Some(below) = below.strip_prefix('/') else {
                return self.main_of(manifest).filter(|_| below.is_empty());
            };
            ["", "src/"]
                .iter()
                .find_map(|source| self.script_at(&joined(folder_of(manifest), &format!("{source}{below}"))?))
        })
    }

    /// The source of what a `package.json` gives to those who import it.
    pub(super) fn main_of(&self, manifest: &str) -> Option<String> {
        let package = self.json(manifest);
        let (exports, own) = (&package["exports"], &package["exports"]["."]);
        let named = [
            &package["source"],
            exports,
            own,
            &own["import"],
            &own["default"],
            &package["main"],
            &package["module"],
        ];
        let sources = named.into_iter().filter_map(Value::as_str).flat_map(|path| {
            let path = path.trim_start_matches("./");
            let built = ["dist/", "build/", "lib/"].iter().find_map(|folder| path.strip_prefix(folder));
            built.map(|built| format!("src/{built}")).into_iter().chain([path.to_owned()])
        });
        let mut sources = sources.chain(["index".into(), "src/index".into()]);
        sources.find_map(|path| self.script_at(&joined(folder_of(manifest), &path)?))
    }

    /// Whether `path` is in the copy of a library, which knows nothing of `other`.
    pub(super) fn is_in_copy(&self, path: &str, other: &str) -> bool {
        let is_kept_apart = |folder: &str| {
            folder.rsplit('/').skip(1).any(|above| matches!(above, "libs" | "vendor" | "third_party"))
        };
        let holds_it_alone =
            |folder: &str| is_inside(path, folder) && !is_inside(other, folder) && is_kept_apart(folder);
        is_kept_apart(path) && self.named("license").iter().any(|licence| holds_it_alone(folder_of(licence)))
    }

    /// The name of the library that `file` begins a copy of, as a licence of its own shows: `fs-extra` for `fsExtra/`.
    pub fn copied_library(&self, file: &str) -> Option<String> {
        let (folder, name) = file.rsplit_once('/')?;
        let has_licence =
            name.starts_with("index.") && self.named("license").iter().any(|it| folder_of(it) == folder);
        let spelled =
            |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]);
        folder.rsplit('/').next().filter(|_| has_licence).map(|name| name.chars().flat_map(spelled).collect())
    }

    /// The file of the Java class with this qualified name.
    pub fn java_class(&self, from: &Unit, qualified: &str) -> Option<&'a Unit> {
        let (package, name) = qualified.rsplit_once('.').unwrap_or(("", qualified));
        if package.starts_with("java.") || package.starts_with("javax.") {
            return None;
        }
        let in_place = self
            .modules_ending(from, &qualified.replace('.', "/"))
            .into_iter()
            .next()
            .filter(|_| !package.is_empty());
        // Sources are not always kept in the folders of their packages.
        let beside = || {
            let is_own = package.is_empty()
                || from.index.imports.first().is_some_and(|own| own.strip_suffix(".*") == Some(package));
            self.module_at(Language::Java, &joined(from.folder(), name).filter(|_| is_own)?)
        };
        self.unit(&in_place.map(|(file, _)| file).or_else(beside)?).ok()
    }

    /// The folder of a Go import, if it is in one of the repository's modules.
    pub fn go_package(&self, from: &Unit, import: &str) -> Option<String> {
        if import.starts_with('.') {
            return joined(from.folder(), import);
        }
        let manifests = self.search(Search::FileName { name: "go.mod".into() });
        let (own, others): (Vec<_>, Vec<_>) =
            manifests.iter().rev().partition(|manifest| from.path.starts_with(folder_of(manifest)));
        // A standard package has no dot in its first segment, so only the file's own module can hide one.
        own.into_iter().chain(others.into_iter().filter(|_| import.contains('.')).take(8)).find_map(
            |manifest| {
                let text = self.text(manifest)?;
                let module = text
                    .lines()
                    .find_map(|line| line.trim().strip_prefix("module "))?
                    .trim()
                    .trim_matches('"');
                let below =
                    import.strip_prefix(module).filter(|below| below.is_empty() || below.starts_with('/'))?;
                joined(folder_of(manifest), below)
            },
        )
    }
}
