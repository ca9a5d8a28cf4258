//! A scratch folder in which the binary runs.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use evlock::Digest;
use serde_json::Value;
use tempfile::TempDir;

pub const EVLOCK: &str = env!("CARGO_BIN_EXE_evlock");
pub const EXPORT: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\n\r\norder,kettle\n";

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

pub struct Workspace(TempDir);

impl Workspace {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let workspace = Self::empty();
        files.iter().for_each(|(path, text)| workspace.write(path, text));
        workspace
    }

    /// Two findings, one cited and one unsupported, each with evidence of its own.
    pub fn sample() -> Self {
        let finding = |id, path, quote| {
            format!(
                "---\nid: {id}\ntitle: Export is open\nevidence_manifest:\n  - path: {path}\n    quote: {quote}\n---\n"
            )
        };
        Self::with(&[
            ("evidence/export.http", EXPORT),
            ("evidence/users.http", "HTTP/1.1 403 Forbidden\n"),
            ("findings/one.md", &finding("F-1", "evidence/export.http", "HTTP/1.1 200 OK")),
            ("findings/two.md", &finding("F-2", "evidence/users.http", "HTTP/1.1 200 OK")),
        ])
    }

    /// The sample, sealed as `b`.
    pub fn sealed() -> Self {
        let workspace = Self::sample();
        workspace.run("check findings --out b").exits(0);
        workspace
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if path.is_file() {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        }
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "no {from:?} in {path}");
        self.write(path, self.read(path).replace(from, to));
    }

    pub fn edit(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(path);
        edit(&mut value);
        self.write(path, value.to_string());
    }

    /// Makes the manifest of `b` match its files again, as a forger would.
    pub fn rehash(&self) {
        self.edit("b/manifest.json", |manifest| {
            for file in manifest["files"].as_array_mut().unwrap() {
                let bytes = fs::read(self.path("b").join(file["path"].as_str().unwrap())).unwrap();
                (file["sha256"], file["size"]) = (Digest::of(&bytes).to_string().into(), bytes.len().into());
            }
        });
    }

    /// Every file of `b`, as a path in the workspace.
    pub fn bundle_files(&self) -> Vec<String> {
        self.shell("find b -type f | sort").stdout.lines().map(str::to_owned).collect()
    }

    /// The path in the workspace of the file of `b` whose name ends so.
    pub fn stored(&self, name: &str) -> String {
        self.bundle_files().into_iter().find(|path| path.ends_with(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("EVLOCK_CACHE", self.path(".cache"));
        command
    }

    /// Runs evlock with these words as its arguments.
    pub fn run(&self, words: &str) -> Ran {
        Ran::of(self.command(EVLOCK).args(words.split_whitespace()))
    }

    /// Runs a script in which `$EVLOCK` is the binary.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("sh").args(["-ec", script]).env("EVLOCK", EVLOCK))
    }

    /// Runs a Python that has the real clients. Installing them needs the user's own settings.
    pub fn python<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Ran {
        let python = project_file("scripts/python");
        Ran::of(Command::new(&python).arg("--version")).exits(0);
        Ran::of(self.command(python.to_str().unwrap()).env("HOME", self.path(".home")).args(arguments))
    }

    /// Runs one of the scripts in `tests/clients`, with the binary as its first argument.
    pub fn client(&self, script: &str, arguments: &[&str]) -> Ran {
        let script = project_file("crates/evlock-cli/tests/clients").join(script);
        self.python([script.to_str().unwrap(), EVLOCK].into_iter().chain(arguments.iter().copied()))
    }

    /// The verdict of `check`, whose bundle is also verified.
    #[track_caller]
    pub fn check(&self, words: &str) -> Value {
        let verdict = self.run(&format!("check {words} --format json")).exits(0).json();
        self.run(&format!("bundle verify .evlock/bundles/{}", verdict["run_id"].as_str().unwrap())).exits(0);
        verdict
    }

    /// The bytes of the workspace's file that a support cites.
    #[track_caller]
    pub fn cited(&self, support: &Value) -> String {
        self.cited_below(".", support)
    }

    #[track_caller]
    pub fn cited_below(&self, root: &str, support: &Value) -> String {
        let bytes = fs::read(self.path(root).join(support["source"].as_str().unwrap())).unwrap();
        let cited =
            &bytes[support["start"].as_u64().unwrap() as usize..support["end"].as_u64().unwrap() as usize];
        assert_eq!(support["sha256"], Digest::of(cited).to_string());
        String::from_utf8_lossy(cited).into()
    }
}

/// The value of `field` in each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("null")).collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// How many bytes a process has read so far.
pub fn bytes_read(child: &std::process::Child) -> usize {
    let counts = fs::read_to_string(format!("/proc/{}/io", child.id())).unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}
