//! `evlock demo`: writes the built-in examples to a folder, and runs them there.

use std::{fs, io, path::Path};

use clap::Parser;
use evlock::{Error, ErrorCode, Result};
use evlock_core::text::printable;
use evlock_report::terminal::BOLD;

use crate::{
    arguments::Arguments,
    output::{self, Exit, print},
};

/// `demo` is a link to the examples, which brings them into the package.
macro_rules! examples {
    ($($path:literal,)*) => { [$(($path, include_bytes!(concat!("../demo/", $path)).as_slice()),)*] };
}

const FILES: &[(&str, &[u8])] = &examples![
    "phishing/case/browser-timeline.csv",
    "phishing/case/hash-lookups.csv",
    "phishing/case/mail-headers.txt",
    "phishing/case/network.log",
    "phishing/case/processes.csv",
    "phishing/claims.yml",
    "phishing/ground-truth.json",
    "shop/app/server.py",
    "shop/app/store.py",
    "shop/capture.sh",
    "shop/findings/FIND-001.md",
    "shop/findings/FIND-002.md",
    "shop/findings/FIND-003.md",
    "shop/findings/evidence/export.http",
    "shop/findings/evidence/users.http",
    "shop/recon/evidence/server.log",
    "shop/scans/bandit.sarif",
    "triage/affected/Makefile",
    "triage/affected/kv.c",
    "triage/affected/kv.h",
    "triage/affected/main.c",
    "triage/fixed/Makefile",
    "triage/fixed/kv.c",
    "triage/fixed/kv.h",
    "triage/fixed/main.c",
    "triage/forged.md",
    "triage/report.md",
];

const COMMANDS: [&str; 5] = [
    "check findings scans --root shop --repo shop --out results/check",
    "triage triage/report.md --repo triage/affected --compare triage/fixed --out results/triage",
    "case run phishing/case --claims phishing/claims.yml --out results/case",
    "ask session --corpus shop/findings --top-k 1 --out results/ask",
    "bundle verify results/check",
];

fn write_examples(folder: &Path) -> io::Result<()> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(io::ErrorKind::DirectoryNotEmpty.into());
    }
    for (path, bytes) in FILES {
        let path = folder.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)?;
    }
    std::env::set_current_dir(folder)
}

pub fn run(folder: &Path) -> Result<Exit> {
    let name = printable(&folder.to_string_lossy()).into_owned();
    write_examples(folder).map_err(|error| {
        ErrorCode::Invalid.error(format!("{name}: {}; name a new folder", evlock_store::describe(&error)))
    })?;
    for command in COMMANDS {
        print(&format!("{BOLD}$ evlock {command}{BOLD:#}\n"))?;
        match crate::run(Arguments::parse_from(["evlock"].into_iter().chain(command.split(' '))).command) {
            Ok(Exit::Done) => {}
            // Only this one needs more than evlock itself.
            Err(Error::Unfinished(why)) if command.starts_with("triage") => {
                output::warning(&format!("not run: {why}"))
            }
            other => return other,
        }
        print("\n")?;
    }
    print(&format!("The examples are in {name}. Open {name}/results/check/report.html in a browser.\n"))
        .map(|()| Exit::Done)
}
