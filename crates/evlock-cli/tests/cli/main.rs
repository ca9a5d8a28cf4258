//! Tests of the real binary, as a user runs it.

#![allow(clippy::unwrap_used)]

mod check;
mod durability;
mod formats;
mod repository;
mod settings;
mod sharing;
mod signatures;
mod tampering;
mod validate;
mod workspace;
