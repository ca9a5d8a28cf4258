//! The MCP and HTTP fronts of evlock. Neither judges anything: each turns a request into a library call.

pub mod http;
pub mod mcp;

use std::path::Path;

use evlock::{Error, Result};

fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    built.map_err(|error| {
        Error::Unfinished(format!("threads cannot be started: {}", evlock_store::describe(&error)))
    })
}

/// A message whose paths are relative to the root, and so say nothing of this host.
fn relative(message: &str, root: &Path) -> String {
    let root = root.to_string_lossy();
    let root = root.trim_end_matches("/.").trim_end_matches('/');
    if root.is_empty() { message.into() } else { message.replace(&format!("{root}/"), "").replace(root, ".") }
}
