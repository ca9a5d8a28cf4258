//! The setting that a user of the package has: a folder of their own, with the package installed.

use std::path::Path;

use evlock_sandbox::{Job, Placed, WORK};
use evlock_store::{Root, input::read_at_most, is_plain_relative};
use serde_json::Value;

use super::detect::TOOLS;
use crate::{TriagePlan, patterns::patterns, report::shell};

pub(super) const FOLDER: &str = "/sandbox/app";
const MANIFESTS: [&str; 4] = ["package.json", "setup.py", "pyproject.toml", "Cargo.toml"];
const MOST_LOOKED_UP: usize = 2000;

patterns! {
    QUOTED_PATH = r#"(?-u)['"`]([\w.][\w./-]{0,200})['"`]"#;
    NEEDS_THE_PROJECT = r#"(?mx-u) (?:^|[;&|]\ *)(?:\w+=[!-~]*\ )*(?:make|cmake|cargo|go|git|tox|yarn|(?:python3?\ -m\ )?pytest|npm\ (?:run|test|start))\b
        | (?:require\(|import\(|from\ )['"]\./?['"] | \bnode\ \.(?:\ |$)"#;
}

/// What a package gives those who install it.
#[derive(Default)]
pub(super) struct Exports {
    /// As `require` takes it.
    module: Option<String>,
    /// Each command's name, and a script that starts it.
    commands: Vec<(String, String)>,
    pub is_package: bool,
}

impl Exports {
    pub fn of(root: &Root) -> Self {
        let text = |name: &str| String::from_utf8(read_at_most(root.open(name).ok()?, 1 << 20).ok()?).ok();
        let node: Value =
            text("package.json").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let python: Value =
            text("pyproject.toml").and_then(|text| toml::from_str(&text).ok()).unwrap_or_default();
        let module = node["name"].as_str().filter(|name| is_plain_relative(name));
        let listed = |table: &'_ Value| {
            let entries = table.as_object().into_iter().flatten();
            Vec::from_iter(
                entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))),
            )
        };
        let only = module
            .and_then(|name| Some((name.rsplit('/').next()?.to_owned(), node["bin"].as_str()?.to_owned())));
        let of_node = listed(&node["bin"]).into_iter().chain(only).map(|(name, file)| {
            let is_shell =
                text(file.trim_start_matches("./")).is_some_and(|text| text.starts_with("#!/bin/"));
            (
                name,
                format!(
                    "{} {}",
                    if is_shell { "bash" } else { "node" },
                    shell::quoted(&format!("{WORK}/{file}"))
                ),
            )
        });
        let of_python = listed(&python["project"]["scripts"]).into_iter().filter_map(|(name, entry)| {
            let (module, function) = entry.split_once(':')?;
            let code = format!("import sys, {module}; sys.exit(sys.modules['{module}'].{function}())");
            Some((name, format!("python3 -c {}", shell::quoted(&code))))
        });
        let commands =
            of_node.chain(of_python).filter(|(name, _)| is_plain_relative(name) && !name.contains('/'));
        Self {
            commands: commands
                .map(|(name, start)| (name, format!("#!/bin/sh\nexec {start} \"$@\"\n")))
                .collect(),
            module: module.map(Into::into),
            is_package: MANIFESTS.iter().any(|name| root.open(name).is_ok()),
        }
    }

    /// Whether the plan needs to begin in `tree`: it has a block, or uses the target's files by their paths.
    pub fn needs_root(&self, plan: &TriagePlan, tree: &Path) -> bool {
        let imports_by_name = |text: &str| {
            let quoted =
                self.module.iter().flat_map(|name| ["'", "\""].map(|quote| format!("{quote}{name}")));
            quoted.into_iter().any(|name| text.contains(&name))
        };
        let is_users = plan.texts().any(|text| imports_by_name(&text));
        let is_targets = |path: &str| {
            let plain = path.trim_start_matches("./");
            let top = plain.split('/').next().unwrap_or_default();
            // To a user of the package, "lib" or "test" is only a word.
            (path.contains(['/', '.']) || !is_users)
                && is_plain_relative(plain.trim_end_matches('/'))
                && top != "node_modules"
                && Some(top) != self.module.as_deref().filter(|_| plain == path)
                && plan.files.iter().all(|file| file.path != plain && file.path != format!("{plain}.js"))
                && ["", ".js"].iter().any(|end| tree.join(format!("{plain}{end}")).symlink_metadata().is_ok())
        };
        let script = plan.script();
        plan.report.structured
            || shell::file_names(&script).any(is_targets)
            || plan.texts().any(|text| {
                let paths = QUOTED_PATH.captures_iter(&text).filter_map(|found| found.get(1));
                NEEDS_THE_PROJECT.is_match(&text)
                    || paths.take(MOST_LOOKED_UP).any(|path| is_targets(path.as_str()))
            })
    }

    /// Lets the steps of `job` find the package by its name.
    pub fn install(&self, job: &mut Job) {
        let mut folders = vec![TOOLS.to_owned()];
        if job.folder == FOLDER {
            // Node looks upwards, and so finds the package's dependencies as if they were hoisted.
            job.links.push(("/sandbox/node_modules".into(), format!("{WORK}/node_modules")));
            folders.push(format!("{FOLDER}/node_modules/.bin"));
        }
        let above = if job.folder == FOLDER { FOLDER } else { "/sandbox" };
        job.links
            .extend(self.module.iter().map(|name| (format!("{above}/node_modules/{name}"), WORK.into())));
        for folder in folders {
            let place = |(name, script): &(String, String)| Placed {
                path: format!("{folder}/{name}"),
                bytes: script.clone().into(),
            };
            job.files.extend(self.commands.iter().map(place));
        }
    }
}
