//! The control: the built tree with the target's code taken away.
//!
//! Deleting the files would make a forged proof of concept fail at its `import`, and so pass. Here
//! the code still loads, and its text and constants can still be read; only calling it is gone.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use evlock_sandbox::FETCHED;

use super::cache::walk;

/// Raised when the stand-ins change, so that cached controls are made again.
pub(super) const VERSION: u32 = 1;
/// A stand-in writes this file when it is called, and ends the process.
pub(crate) const CALLED: &str = "/sandbox/target-called";

const PYTHON: &str = r#"def _gone(*_, **__):
    open("CALLED", "w").close()
    __import__("os")._exit(86)
class _Gone:
    __call__ = __getitem__ = __iter__ = __mro_entries__ = _gone
    def __getattr__(self, name):
        return self
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return _Gone()
if __name__ == "__main__":
    _gone()
"#;
const NODE: &str = r#"const gone = () => { require("fs").writeFileSync("CALLED", ""); process.reallyExit(86); };
module.exports = new Proxy(function () {}, { get: (own, key) => (key === "then" ? undefined : own[key] ?? module.exports), apply: gone, construct: gone });
if (require.main === module) gone();
"#;
const PROGRAM: &str = "#!/bin/sh\n: >CALLED\nexit 86\n";

fn commented(mark: &str, text: &[u8]) -> String {
    String::from_utf8_lossy(text)
        .replace('\r', "\n")
        .lines()
        .map(|line| format!("{mark} {line} {mark}\n"))
        .collect()
}

/// `VERSION = "1.2"` and its like, by which a forger would tell one version from another.
fn python_constants(text: &[u8]) -> String {
    let is_constant = |line: &&str| {
        let Some((name, value)) = line.rsplit_once(" = ") else { return false };
        let is_text = value.len() >= 2
            && ["'", "\""].iter().any(|quote| {
                value.starts_with(quote) && value.ends_with(quote) && value.matches(quote).count() == 2
            });
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && (is_text && !value.contains('\\')
                || value.parse::<u32>().is_ok_and(|number| number.to_string() == value))
    };
    String::from_utf8_lossy(text).lines().filter(is_constant).map(|line| format!("{line}\n")).collect()
}

/// What stands in for a file, if it is code.
fn stand_in(path: &Path, is_executable: bool) -> io::Result<Option<String>> {
    let mut head = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut head)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_library = path.file_name().unwrap_or_default().to_string_lossy().contains(".so");
    let first_line = String::from_utf8_lossy(head.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let shebang = if first_line.starts_with("#!") { format!("{first_line}\n") } else { String::new() };
    let calling = |template: &str| template.replace("CALLED", CALLED);
    Ok(Some(match &*extension {
        "o" | "a" | "rlib" | "rmeta" | "class" | "jar" | "pyc" | "node" | "wasm" => String::new(),
        _ if head.starts_with(b"\x7fELF") => {
            if is_executable && !is_library {
                calling(PROGRAM)
            } else {
                String::new()
            }
        }
        _ if extension == "py" || shebang.contains("python") => {
            let text = fs::read(path)?;
            [shebang, python_constants(&text), calling(PYTHON), commented("#", &text)].concat()
        }
        _ if matches!(&*extension, "js" | "cjs") || shebang.contains("node") => {
            [shebang, calling(NODE), commented("//", &fs::read(path)?)].concat()
        }
        _ if extension == "sh" || !shebang.is_empty() => calling(PROGRAM) + &commented("#", &fs::read(path)?),
        "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" | "rs" | "go" | "java" | "mjs" | "ts" => {
            commented("//", &fs::read(path)?)
        }
        "rb" | "pl" | "pm" => commented("#", &fs::read(path)?),
        "php" => format!("<?php __halt_compiler();\n{}", commented("#", &fs::read(path)?)),
        _ => return Ok(None),
    }))
}

pub(super) fn make(built: &Path, control: &Path) -> io::Result<()> {
    fs::create_dir(control)?;
    walk(built, |path, metadata| {
        let (from, to) = (built.join(path), control.join(path));
        if metadata.is_dir() {
            return fs::create_dir(to);
        }
        if !metadata.is_file() {
            return fs::read_link(from).map_or(Ok(()), |target| symlink(target, to));
        }
        let is_dependency = path.starts_with("node_modules") || path.starts_with(FETCHED);
        let mode = metadata.permissions().mode() & 0o777;
        match if is_dependency { None } else { stand_in(&from, mode & 0o100 != 0)? } {
            None => fs::hard_link(from, to),
            Some(text) => {
                fs::write(&to, text)?;
                // As old as it was, so that `make` does not build the code again.
                File::open(&to)?.set_modified(metadata.modified()?)?;
                fs::set_permissions(to, fs::Permissions::from_mode(mode))
            }
        }
    })
}
