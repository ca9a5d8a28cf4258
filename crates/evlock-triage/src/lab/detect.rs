//! The default recipe, and the environment that builds and runs share.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use evlock_core::{Error, ErrorCode, Result};
use evlock_sandbox::{Backend, FETCHED, Job, Limits, Mount, Placed, Purpose, Sandbox, WORK};
use evlock_store::{EntryKind, Root, describe};

use super::{
    Package, Recipe,
    consumer::{self, Exports},
};

pub(super) const TOOLS: &str = "/sandbox/bin";
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Build files overrule `CFLAGS`, and a proof of concept must link against the same runtime, so the
/// flags go in at the compiler.
const COMPILER: &str = r#"#!/bin/sh
case " $* " in
*" -static "* | *-fsanitize=* | *" -nostdlib "*) sanitize= ;;
*) sanitize=-fsanitize=address,undefined ;;
esac
case " $* " in *-fsanitize=address*) sanitize=-fsanitize=undefined ;; esac
PATH=${PATH#*/sandbox/bin:} exec "${0##*/}" "$@" -g -fno-omit-frame-pointer -Wno-error $sanitize
"#;
const PYTHON: &str = "#!/bin/sh\nexec python3 \"$@\"\n";
/// The sandbox has one user.
const SUDO: &str = "#!/bin/sh\nexec env \"$@\"\n";
/// What a fetch needs to find its way out. Nothing else of the environment is ever passed.
pub(super) const FETCH_VARIABLES: [&str; 10] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "PIP_INDEX_URL",
    "npm_config_registry",
    "GOPROXY",
    "GOSUMDB",
];
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

/// A folder of the host that holds the target's dependencies.
pub struct Dependency {
    pub folder: PathBuf,
    /// Where the target expects it, below its own top.
    pub place: Option<PathBuf>,
}

pub(super) struct Setup {
    pub name: &'static str,
    pub fetch: Vec<String>,
    pub build: Vec<String>,
    /// Whether the compilers add them, if there is anything to add them to.
    pub sanitizers: Option<bool>,
    pub mounts: Vec<Mount>,
    environment: Vec<(String, String)>,
    files: Vec<Placed>,
    pub exports: Exports,
    /// The place of a dependency in the tree, and where it is mounted.
    places: Vec<(PathBuf, String)>,
}

/// The kind of project, its fetch command and its build command.
fn detect(has: impl Fn(&str) -> bool, has_c: bool) -> (&'static str, &'static str, &'static str) {
    const PIP: &str = "python3 -m pip install --quiet --no-compile --target .evlock-deps/python .";
    match () {
        () if has("Cargo.toml") => {
            ("Cargo", "cargo fetch", "cargo build && { cargo build --all-targets || true; }")
        }
        () if has("go.mod") => {
            ("Go", "go mod download", "go build ./... && { go build -o . ./... 2>/dev/null || true; }")
        }
        () if has("setup.py") && has_c => ("Python", PIP, "python3 setup.py build_ext --inplace"),
        () if has("setup.py") || has("pyproject.toml") => ("Python", PIP, ""),
        () if has("package.json") => {
            ("Node", "npm install --ignore-scripts --omit=dev --no-audit --no-fund --no-package-lock", "")
        }
        () if has_c && ["Makefile", "makefile", "GNUmakefile"].iter().any(|name| has(name)) => {
            ("Make", "", "make")
        }
        () if has("CMakeLists.txt") => (
            "CMake",
            "",
            "cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug && cmake --build build --parallel \"$(nproc)\"",
        ),
        () if has("configure") => ("autotools", "", "sh ./configure && make"),
        () if has("configure.ac") => ("autotools", "", "autoreconf --install && ./configure && make"),
        () if has_c => ("C with no build file", "", ""),
        () => ("no build file", "", ""),
    }
}

/// A toolchain that lies outside the system's folders, as rustup and nvm install them.
fn toolchain(kind: &str) -> Option<PathBuf> {
    let (program, arguments, mark): (_, &[_], _) = match kind {
        "Cargo" => ("rustc", &["--print", "sysroot"], "lib/rustlib"),
        "Go" => ("go", &["env", "GOROOT"], "pkg/tool"),
        "Node" if !Path::new("/usr/bin/node").exists() => {
            ("node", &["-p", "path.resolve(process.execPath, '../..')"], "include/node")
        }
        _ => return None,
    };
    // Not in the target's folder, whose files could choose the toolchain.
    let output = Command::new(program).args(arguments).current_dir("/").output().ok()?;
    let folder = Path::new(String::from_utf8_lossy(&output.stdout).trim()).canonicalize().ok()?;
    // A folder that merely has the program, such as a home, is not shown to the sandbox.
    (folder.join(mark).is_dir()
        && folder != Path::new("/usr")
        && Some(&folder) != std::env::home_dir().as_ref())
    .then_some(folder)
}

fn is_vendored_crates(folder: &Path) -> bool {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .take(5)
        .any(|entry| entry.path().join(".cargo-checksum.json").is_file())
}

/// Where a Python virtual environment has its packages.
fn site_packages(folder: &Path) -> Vec<String> {
    let versions = fs::read_dir(folder.join("lib")).into_iter().flatten().flatten();
    let mut found: Vec<_> = versions
        .map(|version| format!("lib/{}/site-packages", version.file_name().to_string_lossy()))
        .filter(|below| folder.join(below).is_dir())
        .collect();
    found.sort();
    found
}

impl Setup {
    pub fn new(
        tree: &Path,
        package: Option<&Package>,
        recipe: &Recipe,
        dependencies: &[Dependency],
        backend: Backend,
    ) -> Result<Self> {
        let root = Root::new(tree, "source")?;
        let entries = root
            .walk("", |folder, _| folder.matches('/').count() > 2 || folder.ends_with("node_modules"))
            .map_err(Error::Input)?;
        let has_c = entries.iter().any(|(path, kind)| {
            *kind == EntryKind::File && [".c", ".cc", ".cpp", ".cxx"].iter().any(|end| path.ends_with(end))
        });
        let (kind, fetch, build) = detect(|name| root.open(name).is_ok(), has_c);
        let (kind, fetch, build) = package.map_or((kind, fetch.into(), build.into()), Package::recipe);
        let or_detected = |given: &Option<Vec<String>>, found: &str| {
            given.clone().unwrap_or_else(|| Vec::from_iter((!found.is_empty()).then(|| found.into())))
        };
        let mut setup = Self {
            name: if recipe.build.is_some() { "recipe.yml" } else { kind },
            fetch: or_detected(&recipe.fetch, &fetch),
            build: or_detected(&recipe.build, &build),
            sanitizers: recipe
                .sanitizers
                .or(has_c.then(|| !["Cargo", "Go", "Python", "Node"].contains(&kind))),
            mounts: Vec::new(),
            environment: Vec::new(),
            files: Vec::new(),
            exports: Exports::of(&root),
            places: Vec::new(),
        };
        setup.place(&format!("{TOOLS}/python"), PYTHON);
        setup.place(&format!("{TOOLS}/sudo"), SUDO);
        setup.exports.is_package |= package.is_some();
        if setup.sanitizers == Some(true) {
            ["cc", "c++", "gcc", "g++", "clang", "clang++"]
                .iter()
                .for_each(|name| setup.place(&format!("{TOOLS}/{name}"), COMPILER));
        }
        let mut libraries = Vec::new();
        for (number, Dependency { folder, place }) in (1..).zip(dependencies) {
            let host = folder.canonicalize().map_err(|error| {
                ErrorCode::Invalid.error(format!("dependencies {}: {}", folder.display(), describe(&error)))
            })?;
            // Under this name the packages in it also find each other.
            let inside = format!("/deps/{number}/node_modules");
            if is_vendored_crates(&host) {
                setup.place("/sandbox/.cargo/config.toml", &format!("[source.crates-io]\nreplace-with = \"given\"\n[source.given]\ndirectory = \"{inside}\"\n"));
            }
            libraries.push(inside.clone());
            libraries.extend(site_packages(&host).iter().map(|below| format!("{inside}/{below}")));
            setup.places.extend(place.iter().map(|place| (place.clone(), inside.clone())));
            setup.mounts.push(Mount { host, inside });
        }
        let tools = toolchain(kind).filter(|_| backend == Backend::Bubblewrap);
        setup.mounts.extend(tools.map(|host| Mount { host, inside: "/toolchain".into() }));
        setup.set_environment(&libraries, recipe);
        Ok(setup)
    }

    /// Puts a link where the tree lacks a dependency, as it does one that git ignores. An `import` or
    /// a command such as `venv/bin/python` looks for it there.
    pub fn link_dependencies(&self, tree: &Path) -> Result<()> {
        let link = |(place, inside): &(PathBuf, String)| {
            let mut path = tree.to_owned();
            for name in place.parent().into_iter().flatten() {
                path.push(name);
                match path.symlink_metadata() {
                    Ok(entry) if entry.is_dir() => {}
                    // A link of the target's could lead anywhere on the host.
                    Ok(_) => return Ok(()),
                    Err(_) => {
                        fs::create_dir(&path)?;
                        std::os::unix::fs::chown(&path, Sandbox::other_user(), Sandbox::other_user())?;
                    }
                }
            }
            let path = tree.join(place);
            if path.symlink_metadata().is_ok() { Ok(()) } else { symlink(inside, path) }
        };
        self.places.iter().try_for_each(link).map_err(|error| {
            Error::Unfinished(format!(
                "the dependencies cannot be linked into the build: {}",
                describe(&error)
            ))
        })
    }

    fn place(&mut self, path: &str, text: &str) {
        self.files.push(Placed { path: path.into(), bytes: text.into() });
    }

    fn set_environment(&mut self, libraries: &[String], recipe: &Recipe) {
        let each =
            |below: &str| libraries.iter().map(|folder| format!(":{folder}{below}")).collect::<String>();
        let fixed = [
            ("HOME", "/sandbox/home"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONFAULTHANDLER", "1"),
            ("PYTHONHASHSEED", "0"),
            ("GOTOOLCHAIN", "local"),
            ("GOFLAGS", "-modcacherw -buildvcs=false"),
            ("CARGO_INCREMENTAL", "0"),
            ("npm_config_update_notifier", "false"),
        ];
        let installed = ["bin", "target/debug", "node_modules/.bin", &format!("{FETCHED}/python/bin")];
        let installed = String::from_iter(installed.map(|folder| format!(":{WORK}/{folder}")));
        let derived = [
            (
                "PATH",
                format!(
                    "{TOOLS}:/toolchain/bin{}:{SYSTEM_PATH}:/usr/local/go/bin:/usr/local/cargo/bin{installed}",
                    each("/bin")
                ),
            ),
            ("PYTHONPATH", format!("{WORK}:{WORK}/src:{WORK}/{FETCHED}/python{}", each(""))),
            ("NODE_PATH", format!("{}/node_modules:/sandbox/node_modules{}", consumer::FOLDER, each(""))),
            ("CARGO_HOME", format!("{WORK}/{FETCHED}/cargo")),
            ("GOMODCACHE", format!("{WORK}/{FETCHED}/go")),
            ("GOCACHE", format!("{WORK}/{FETCHED}/go-build")),
        ];
        self.environment.extend(fixed.map(|(name, value)| (name.into(), value.into())));
        self.environment.extend(derived.map(|(name, value)| (name.into(), value)));
        self.environment.extend(recipe.env.clone());
    }

    /// All but the commands that can change what a build gives.
    pub fn fingerprint(&self) -> String {
        let stamp = |mount: &Mount| {
            fs::metadata(&mount.host).map(|folder| (folder.ino(), folder.ctime(), folder.ctime_nsec())).ok()
        };
        format!(
            "{:?}",
            (
                &self.environment,
                &self.files,
                &self.places,
                &self.mounts,
                self.mounts.iter().map(stamp).collect::<Vec<_>>()
            )
        )
    }

    pub fn job(&self, purpose: Purpose, steps: Vec<String>, limits: Limits) -> Job {
        let mut job = Job::new(purpose, steps, limits);
        (job.environment, job.files) = (self.environment.clone(), self.files.clone());
        if purpose == Purpose::Fetch {
            job.environment.extend(
                FETCH_VARIABLES.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?))),
            );
            let trusting =
                ["PIP_CERT", "NODE_EXTRA_CA_CERTS"].into_iter().filter(|_| Path::new(CERTIFICATES).exists());
            job.environment.extend(trusting.map(|name| (name.into(), CERTIFICATES.into())));
        } else {
            job.environment.extend(
                [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("npm_config_offline", "true")]
                    .map(|(name, value)| (name.into(), value.into())),
            );
        }
        if purpose == Purpose::Build {
            // Programs that a build runs on the way are not under test.
            job.environment.push(("ASAN_OPTIONS".into(), "detect_leaks=0".into()));
        }
        job
    }
}
