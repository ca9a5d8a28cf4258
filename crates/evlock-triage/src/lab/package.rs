//! A target that comes from a registry. Its commands run in the sandbox with the network, and
//! never with a file of the report.

use std::{fmt, str::FromStr};

use evlock_core::Cause;
use evlock_sandbox::{FETCHED, WORK};

use crate::patterns::patterns;

patterns! {
    // Neither can be an option, a path, a URL, a range or anything that a shell acts on.
    NAME = r"(?-u)^(?:@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]{0,200}$";
    VERSION = r"(?-u)^[0-9][A-Za-z0-9.+-]{0,80}$";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Registry {
    Npm,
    PyPi,
    Crates,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    pub(super) registry: Registry,
    name: String,
    version: String,
}

const PREFIXES: [(&str, Registry); 3] =
    [("npm", Registry::Npm), ("pypi", Registry::PyPi), ("crates", Registry::Crates)];

impl FromStr for Package {
    type Err = Cause;

    fn from_str(text: &str) -> Result<Self, Cause> {
        const FORM: &str = "expected npm:NAME@VERSION, pypi:NAME@VERSION or crates:NAME@VERSION";
        let (prefix, rest) = text.split_once(':').ok_or(FORM)?;
        let &(_, registry) =
            PREFIXES.iter().find(|(known, _)| known.eq_ignore_ascii_case(prefix)).ok_or(FORM)?;
        let (name, version) = rest
            .split_once("==")
            .or(rest.rsplit_once('@'))
            .filter(|(name, _)| !name.is_empty())
            .ok_or(FORM)?;
        if !NAME.is_match(name) || name.starts_with('@') && registry != Registry::Npm {
            return Err(format!("{name} is not the name of a package").into());
        }
        Self { registry, name: name.into(), version: String::new() }.at(version)
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}@{}", PREFIXES[self.registry as usize].0, self.name, self.version)
    }
}

impl Package {
    /// The same package at another version.
    pub fn at(&self, version: &str) -> Result<Self, Cause> {
        let version = version.strip_prefix('v').unwrap_or(version);
        // To npm and Cargo, `1.2` is a range.
        let is_exact = self.registry == Registry::PyPi || semver::Version::parse(version).is_ok();
        match VERSION.is_match(version) && is_exact {
            true => Ok(Self { version: version.into(), ..self.clone() }),
            false => Err(format!("{version} is not one exact version, such as 1.2.3").into()),
        }
    }

    /// Puts its own files in the working folder.
    pub(super) fn download(&self) -> String {
        let Self { name, version, .. } = self;
        let command = match self.registry {
            Registry::Npm => format!(
                "npm pack --loglevel=error --ignore-scripts {name}@{version} \
                 && tar -xzf ./*.tgz --strip-components=1 --delay-directory-restore -C {WORK} && chmod -R u+rwX {WORK}"
            ),
            Registry::PyPi => format!("{PIP} --no-deps --target {WORK} {name}=={version}"),
            // Only `--precise` takes a version that was yanked, as one with a fault often is.
            Registry::Crates => format!(
                "{} && cargo generate-lockfile -q && cargo update -q {name} --precise {version} \
                 && cargo vendor -q --versioned-dirs >/dev/null && cp -R vendor/{name}-{version}/. {WORK}",
                self.holder("version = \"*\"")
            ),
        };
        format!("export CARGO_HOME=/tmp/cargo; mkdir /tmp/download && cd /tmp/download && {command}")
    }

    /// The kind of project, the command that fetches what a user of it gets with it, and its build command.
    pub(super) fn recipe(&self) -> (&'static str, String, String) {
        let Self { name, version, .. } = self;
        match self.registry {
            Registry::Npm => {
                let fetch = format!(
                    "npm install --prefix /tmp/user --ignore-scripts --no-audit --no-fund --loglevel=error {name}@{version} \
                     && cd /tmp/user/node_modules && mkdir -p {WORK}/node_modules \
                     && {{ mv -n {name}/node_modules/* {WORK}/node_modules 2>/dev/null; rm -r {name}; }} \
                     && find . -mindepth 1 -maxdepth 1 -exec mv -n -t {WORK}/node_modules {{}} +"
                );
                ("Node", fetch, String::new())
            }
            Registry::PyPi => {
                ("Python", format!("{PIP} --target {FETCHED}/python {name}=={version}"), String::new())
            }
            Registry::Crates => {
                let (folder, holder) =
                    (format!("{FETCHED}/user"), self.holder(&format!("path = \"{WORK}\"")));
                let fetch = format!(
                    "mkdir -p {folder} && cd {folder} && {holder} && cargo fetch \
 && {{ cd {WORK}; cargo fetch || echo its own tests and examples will not build; }}"
                );
                (
                    "Cargo",
                    fetch,
                    format!("cd {folder} && cargo build --target-dir {WORK}/target -p {name}@{version}"),
                )
            }
        }
    }

    /// Makes a crate that does nothing but depend on this one.
    fn holder(&self, source: &str) -> String {
        let package =
            "[package]' 'name = \"evlock-user\"' 'version = \"0.0.0\"' 'edition = \"2021\"' '[workspace]";
        format!(
            "mkdir src && : >src/lib.rs && printf '%s\\n' '{package}' '[dependencies]' '\"{}\" = {{ {source} }}' >Cargo.toml",
            self.name
        )
    }
}

pub(super) const PIP: &str = "python3 -m pip install --quiet --no-compile --disable-pip-version-check";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_name_and_one_version_are_taken() {
        let read = |text: &str| text.parse::<Package>().map(|package| package.to_string());
        assert_eq!(read("npm:@scope/a.b@v1.2.3-rc.1").unwrap(), "npm:@scope/a.b@1.2.3-rc.1");
        assert_eq!(read("PyPI:Jinja2==3.1").unwrap(), "pypi:Jinja2@3.1");
        for bad in [
            "a@1.0.0",
            "npm:a",
            "npm:@s/a",
            "npm:a@1.2",
            "npm:a@latest",
            "npm:-g@1.0.0",
            "npm:../a@1.0.0",
            "pypi:a;b@1",
            "pypi:a@1$(b)",
            "gem:a@1.0.0",
        ] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
