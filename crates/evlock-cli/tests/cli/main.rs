//! Tests of the real binary, as a user runs it.

#![allow(clippy::unwrap_used)]

mod check;
mod durability;
mod formats;
mod repository;
mod review;
mod settings;
mod sharing;
mod signatures;
mod tampering;
mod tracing;
mod validate;
mod workspace;
