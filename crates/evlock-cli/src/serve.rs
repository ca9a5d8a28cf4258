//! The commands for agents and pipelines.

use std::{path::Path, time::Duration};

use evlock::{AskOptions, ErrorCode, Result, tools::ToolContext};
use evlock_core::text::counted;
use evlock_server::{http, mcp};

use crate::{
    arguments::serve::{AskArguments, McpArguments, ServeArguments},
    config::Config,
    output::{self, Exit, print},
    sealing::Sealing,
};

pub fn ask(arguments: AskArguments) -> Result<Exit> {
    let sealing = Sealing::new(arguments.seal, Path::new("."))?;
    let mut options = AskOptions::new(arguments.corpus);
    (options.question, options.spec, options.top_k) = (arguments.question, arguments.spec, arguments.top_k);
    options.answer = arguments.answer;
    options.max_corpus_bytes = arguments.max_corpus_bytes.unwrap_or(options.max_corpus_bytes);

    sealing.finish(&sealing.start(Some(arguments.proposer), |run| {
        options.run = run;
        options.run.policy.min_supports = arguments.min_supports.or(options.run.policy.min_supports);
        evlock::ask(&options)
    })?)
}

pub fn mcp(arguments: McpArguments) -> Result<Exit> {
    let mut options = crate::case::options(arguments.root, arguments.reading);
    options.rules = arguments.rules;
    let tool_context = ToolContext::new(options)?;
    match arguments.replay {
        Some(log) => {
            print(&format!("{} gave the same results\n", counted(mcp::replay(tool_context, &log)?, "call")))
        }
        None => mcp::serve(tool_context, arguments.log.as_deref()),
    }
    .map(|()| Exit::Done)
}

pub fn http(arguments: ServeArguments) -> Result<Exit> {
    let token = std::env::var_os("EVLOCK_API_TOKEN").map(|token| token.to_string_lossy().into_owned());
    if token
        .as_ref()
        .is_some_and(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        return Err(
            ErrorCode::Usage.error("EVLOCK_API_TOKEN must be visible ASCII with no spaces, and not empty")
        );
    }
    let mut budgets = arguments.budgets.over(&Config::default());
    budgets.elapsed = budgets.elapsed.or(Some(Duration::from_secs(600)));
    let options = http::Options {
        rate_limit: arguments.rate_limit(),
        store: arguments.store.unwrap_or(arguments.root.join(".evlock")),
        root: arguments.root,
        cache: arguments.cache,
        listen: arguments.listen,
        max_upload: arguments.max_upload,
        max_runs: arguments.max_runs,
        max_corpus_bytes: arguments.max_corpus_bytes,
        client_timeout: arguments.client_timeout,
        log: |line| output::note("request", line),
        token,
        budgets,
    };
    http::serve(options, |address| print(&format!("listening on http://{address}\n"))).map(|()| Exit::Done)
}
