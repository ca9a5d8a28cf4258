//! `evlock doctor`: what works on this machine, found by trying it.

use std::process::Command;

use evlock_core::{Error, Result, text::shown};
use evlock_report::terminal::{BAD, DOUBTFUL, GOOD};
use evlock_sandbox::{Backend, FaultCause, Job, Limits, Purpose, Sandbox};
use evlock_store::{Budgets, Meter, Scratch, describe};
use schemars::JsonSchema;
use serde::Serialize;

use super::SandboxOptions;

/// Each line is one step. The connection goes to the sandbox's own empty loopback.
const PROBES: [&str; 4] = [
    "for tool in cc make cmake python3 node; do command -v $tool >/dev/null && echo has $tool; done; grep -q ' /sandbox/work overlay' /proc/mounts && echo has overlay",
    "test -n \"$BASH\" && (: >/dev/tcp/127.0.0.1/9) 2>/dev/null; test -n \"$BASH\" && echo has bash",
    "kill -SEGV $$",
    "echo 'int main(void){return 0;}' >a.c && cc -fsanitize=address,undefined a.c 2>/dev/null && ASAN_OPTIONS=detect_leaks=0 ./a.out && echo has asan",
];

/// One thing that was tried.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    pub name: String,
    pub works: bool,
    pub detail: String,
    /// How to make it work.
    pub remedy: Option<String>,
}

/// What `doctor` found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Doctor {
    /// Whether the chosen sandbox works. No other command than `triage` needs one.
    pub can_triage: bool,
    pub checks: Vec<Diagnosis>,
}

impl SandboxOptions {
    fn chosen(&self) -> Result<(Backend, Option<&str>)> {
        let given = self.backend.as_deref().unwrap_or("bubblewrap");
        let (name, image) = given.split_once(':').map_or((given, None), |(name, image)| (name, Some(image)));
        Ok((name.parse().map_err(Error::Input)?, image.or(self.image.as_deref())))
    }

    pub(super) fn open(&self, usual_image: Option<&str>) -> Result<Sandbox> {
        let (backend, image) = self.chosen()?;
        Sandbox::find(backend, image.or(usual_image), self.supervisor.as_deref())
    }
}

fn version_of(program: &str) -> Option<String> {
    let output =
        Command::new(program).arg("--version").output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.into())
}

/// Tries the chosen sandbox, and looks for the others.
pub fn doctor(options: &SandboxOptions) -> Result<Doctor> {
    let ((backend, _), mut doctor) = (options.chosen()?, Doctor::default());
    let git = version_of("git");
    doctor.note(
        "git",
        git.is_some(),
        git.as_deref().unwrap_or("not installed"),
        "install git, which triage needs for a checkout",
    );
    let tried = options.open(None).and_then(|sandbox| {
        let tree = Scratch::new_in(&std::env::temp_dir(), "evlock-doctor-")
            .map_err(|error| Error::Unfinished(describe(&error).into()))?;
        std::os::unix::fs::chown(tree.path(), Sandbox::other_user(), None)
            .map_err(|error| Error::Unfinished(describe(&error).into()))?;
        let mut job = Job::new(Purpose::Run, PROBES.map(Into::into).into(), Limits::RUN);
        job.environment.push(("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()));
        Ok((sandbox.run(&job, tree.path(), &[], &Meter::start(Budgets::default()))?, sandbox.facts.version))
    });
    doctor.can_triage = tried.is_ok();
    match tried {
        Err(error) => {
            let error = error.to_string();
            let remedy = match backend {
                _ if error.contains("not installed") => format!("sudo apt install {}, or the like for your system", backend.name()),
                Backend::Bubblewrap => "allow user namespaces: `sysctl kernel.unprivileged_userns_clone=1` and `user.max_user_namespaces`; on \
                    Ubuntu, an AppArmor profile for bwrap; in a container, --privileged. Or use --sandbox podman"
                    .into(),
                _ => "start the engine, pull or import an image that can build the target, and name it with --image".into(),
            };
            doctor.note(backend.name(), false, error.split("; ").next().unwrap_or_default(), &remedy);
        }
        Ok((seen, version)) => {
            let has = |what: &str| {
                String::from_utf8_lossy(&seen.output).lines().any(|line| line == format!("has {what}"))
            };
            doctor.note(backend.name(), true, &version, "");
            let traced = seen.faults.iter().any(|fault| fault.cause == FaultCause::Sent);
            doctor.note(
                "crash tracing",
                traced,
                "tells a real fault from a sent signal",
                "allow ptrace (kernel.yama.ptrace_scope below 3); without it only --compare gives tier 1",
            );
            let listens = !seen.connections.is_empty()
                || !has("bash") && !seen.shortfalls.iter().any(|said| said.contains("connect"));
            doctor.note(
                "network log",
                listens,
                "records each blocked connection",
                "it needs Linux 5.5 or later; connections are blocked all the same",
            );
            doctor.note(
                "file changes",
                true,
                if has("overlay") { "from an overlay" } else { "by copying and comparing, which is slower" },
                "",
            );
            for (tool, what) in [
                ("cc", "gcc"),
                ("asan", "gcc and its libasan"),
                ("make", "make"),
                ("cmake", "cmake"),
                ("python3", "python3"),
                ("node", "nodejs"),
            ] {
                let detail = if has(tool) { "runs in the sandbox" } else { "does not run in the sandbox" };
                doctor.note(
                    tool,
                    has(tool),
                    detail,
                    &format!("if your target needs it, install {what} under /usr or in the image"),
                );
            }
        }
    }
    for other in
        [Backend::Podman, Backend::Docker].into_iter().filter(|&other| other != backend).map(Backend::name)
    {
        let version = version_of(other);
        let detail = version.as_ref().map_or("not installed".into(), |version| {
            format!("{version}; not tried: add --sandbox {other} --image NAME")
        });
        doctor.note(other, version.is_some(), &detail, "it is only needed in place of bubblewrap");
    }
    Ok(doctor)
}

impl Doctor {
    fn note(&mut self, name: &str, works: bool, detail: &str, remedy: &str) {
        self.checks.push(Diagnosis {
            name: name.into(),
            works,
            detail: detail.into(),
            remedy: (!works).then(|| remedy.into()),
        });
    }

    /// For a terminal, with ANSI styles.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for Diagnosis { name, works, detail, remedy } in &self.checks {
            let (style, word) = if *works { (GOOD, "ok") } else { (DOUBTFUL, "no") };
            text += &format!("{style}{word}{style:#} {name:<14} {}\n", shown(detail));
            text.extend(remedy.iter().map(|remedy| format!("{:18}{remedy}\n", "")));
        }
        text + &match self.can_triage {
            true => format!("\n{GOOD}every command works here{GOOD:#}\n"),
            false => format!("\n{BAD}triage has no sandbox{BAD:#}; every other command works\n"),
        }
    }
}
