//! The flags with which a lone C or Rust program is compiled against the built target.

use std::{collections::BTreeMap, fs, path::Path};

use evlock_sandbox::{FETCHED, Job, WORK};

use super::cache::walk;
use crate::{TriagePlan, patterns::patterns};

const INCLUDES: &str = "/sandbox/include";

patterns! {
    INCLUDE = r#"(?m-u)^[ \t]*# ?include ?[<"]([\w][\w./-]*)[>"]"#;
    NO_LIBRARY = r"(?i-u)(?:^|[/_-])(?:tests?|testing|examples?|samples?|demos?|fuzz\w*|bench\w*|contrib|docs?|CMakeFiles)\b";
    DEFINES_MAIN = r"(?m-u)^(?:int |void )?(?:\w+ )?main ?\(";
    PLAIN_PATH = r"(?-u)^[\w./+-]+$";
}

/// Sets the variables that the plan's commands use, if they use any.
pub(super) fn prepare(plan: &TriagePlan, tree: &Path, job: &mut Job) {
    let script = plan.script();
    if !script.contains("$TARGET_") && !plan.texts().any(|text| INCLUDE.is_match(&text)) {
        return;
    }
    let mut files = Vec::new();
    // What cannot be listed is missed by the compiler, which says so.
    let _ = walk(tree, |path, entry| {
        let plain = path.to_str().filter(|path| entry.is_file() && PLAIN_PATH.is_match(path));
        files.extend(plain.filter(|path| !path.starts_with(FETCHED)).map(str::to_owned));
        Ok(())
    });
    files.sort_by_key(|path| (path.matches('/').count(), path.clone()));
    let libraries =
        Vec::from_iter(files.iter().filter(|path| !NO_LIBRARY.is_match(path)).map(String::as_str));
    let folder_of = |path: &str| format!("{WORK}/{}", path.rsplit_once('/').map_or("", |split| split.0));
    let folders = libraries
        .iter()
        .filter(|path| path.ends_with(".a") || path.contains(".so"))
        .map(|path| folder_of(path));
    let folders = Vec::from_iter(folders).join(":");
    let variables = [
        ("CPATH", headers(plan, &libraries, job).join(":")),
        ("LIBRARY_PATH", folders.clone()),
        ("LD_LIBRARY_PATH", folders),
        ("TARGET_CFLAGS", objects(plan, tree, &libraries)),
        ("TARGET_RUSTFLAGS", crates(&files)),
    ];
    // The recipe's own come later, and win.
    let set = variables.into_iter().filter(|(_, value)| !value.is_empty());
    job.environment.splice(..0, set.map(|(name, value)| (name.into(), value)));
}

/// The folders in which the program's headers lie. One that is installed under another folder's name gets a link.
fn headers(plan: &TriagePlan, files: &[&str], job: &mut Job) -> Vec<String> {
    let mut folders = Vec::new();
    for text in plan.texts() {
        let names = INCLUDE.captures_iter(&text).filter_map(|found| found.get(1)).map(|name| name.as_str());
        for name in names.take(100).filter(|name| !name.contains("..")) {
            let ending =
                |name: &str| files.iter().find(|path| format!("/{path}").ends_with(&format!("/{name}")));
            let is_standard = !name.contains('/')
                && Path::new("/usr/include").join(name).exists()
                && !text.contains(&format!("\"{name}\""));
            match (ending(name), name.rsplit_once('/')) {
                (Some(path), _)
                    if !is_standard || path.matches('/').count() < 2 && !path.contains("compat") =>
                {
                    folders.push(format!("{WORK}/{}", &path[..path.len() - name.len()]));
                }
                (None, Some((folder, file))) if !["sys", "linux", "arpa", "netinet"].contains(&folder) => {
                    let Some(path) = ending(file) else { continue };
                    let link = format!("{INCLUDES}/{folder}");
                    if job
                        .links
                        .iter()
                        .all(|(other, _)| !other.starts_with(&link) && !link.starts_with(other))
                    {
                        job.links.push((link, format!("{WORK}/{}", &path[..path.len() - file.len()])));
                    }
                    folders.push(INCLUDES.into());
                }
                _ => {}
            }
        }
    }
    folders
}

/// The libraries that the build made or, where it made none, the sources that are no program of their own.
fn objects(plan: &TriagePlan, tree: &Path, files: &[&str]) -> String {
    let with = |ends: &[&str]| {
        Vec::from_iter(files.iter().copied().filter(|path| ends.iter().any(|end| path.ends_with(end))))
    };
    let is_part = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        !plan.texts().any(|text| text.contains(&format!("{name}\"")))
            && fs::read(tree.join(path))
                .is_ok_and(|text| !DEFINES_MAIN.is_match(&String::from_utf8_lossy(&text)))
    };
    let built = [with(&[".a"]), Vec::from_iter(files.iter().copied().filter(|path| path.contains(".so")))];
    let inputs = built.into_iter().find(|found| !found.is_empty());
    let inputs = inputs.unwrap_or_else(|| with(&[".c", ".cc", ".cpp"]).into_iter().filter(is_part).collect());
    let inputs = String::from_iter(inputs.iter().map(|path| format!("{WORK}/{path} ")));
    format!(
        "-I{WORK} -I{WORK}/include -I{WORK}/src -Wl,--start-group {inputs}-Wl,--end-group -lm -lpthread -ldl"
    )
}

/// Each crate that the build made, by its name.
fn crates(files: &[String]) -> String {
    let libraries = files.iter().rev().filter_map(|path| {
        let file = path
            .strip_prefix("target/debug/")?
            .trim_start_matches("deps/")
            .strip_prefix("lib")?
            .strip_suffix(".rlib")?;
        Some((file.split('-').next()?, path))
    });
    let externs = BTreeMap::from_iter(libraries)
        .into_iter()
        .map(|(name, path)| format!(" --extern {name}={WORK}/{path}"));
    format!("-L dependency={WORK}/target/debug/deps{}", String::from_iter(externs))
}
