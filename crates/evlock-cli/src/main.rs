//! The `evlock` command: arguments, terminal output and exit codes. The work is the library's.

mod arguments;
mod bundle;
mod cache;
mod case;
mod check;
mod config;
mod demo;
mod output;
mod sealing;
mod serve;
mod triage;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use evlock::{Error, Result};
use evlock_core::data;
use output::{Exit, print};

/// Tracing makes and drops many small values, which the system's allocator is slower at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let done = match std::env::args_os().nth(1).is_some_and(|first| first == evlock::SUPERVISE) {
        true => evlock::supervise().map(|()| Exit::Done),
        false => run(Arguments::parse().command),
    };
    let exit = done.unwrap_or_else(|error| {
        output::error(&error.to_string());
        match error {
            Error::Broken(_) => Exit::Failed,
            Error::Input(_) => Exit::BadInput,
            _ => Exit::Unfinished,
        }
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Validate { root, document } => {
            let validation = evlock::validate_finding_document(root, document);
            print(&data::pretty(&validation))?;
            Ok(if validation.valid { Exit::Done } else { Exit::Failed })
        }
        Command::Check(arguments) => check::run(*arguments),
        Command::Triage(arguments) => triage::run(*arguments),
        Command::Case(command) => case::run(command),
        Command::Ask(arguments) => serve::ask(*arguments),
        Command::Mcp(arguments) => serve::mcp(*arguments),
        Command::Serve(arguments) => serve::http(*arguments),
        Command::Doctor { sandbox, format } => triage::doctor(sandbox, format),
        Command::Bundle(command) => bundle::run(command),
        Command::Cache(command) => cache::run(command),
        Command::Schema { name } => print(&match name.as_str() {
            "mcp" => evlock_server::mcp::contract(),
            "openapi" => evlock_server::http::openapi(),
            name => evlock::schema(name).unwrap_or_default(),
        })
        .map(|()| Exit::Done),
        Command::Demo { folder } => demo::run(&folder),
        Command::Man { folder } => {
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder));
            written.map(|()| Exit::Done).map_err(|error| {
                Error::Unfinished(format!(
                    "cannot write {}: {}",
                    folder.display(),
                    evlock_store::describe(&error)
                ))
            })
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "evlock", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
    }
}
