//! Tests of the real binary, as a user runs it.

#![allow(clippy::unwrap_used)]

mod ask;
mod backlog;
mod cache;
mod case;
mod case_cloud;
mod case_collections;
mod case_doubts;
mod case_hosts;
mod case_keeping;
mod case_premises;
mod case_rules;
mod check;
mod duplicates;
mod durability;
mod file_names;
mod forgery;
mod formats;
mod gate;
mod http;
mod leaks;
mod limits;
mod markers;
mod mcp;
mod packages;
mod page;
mod privacy;
mod projects;
mod proofs;
mod release;
mod reports;
mod repository;
mod rerun;
mod review;
mod sandbox;
mod settings;
mod sharing;
mod signatures;
mod submissions;
mod tampering;
mod tracing;
mod triage;
mod validate;
mod versions;
mod workspace;
