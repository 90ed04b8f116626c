//! The pipe half, through its public API.

mod captures;
mod examples;
mod harness;
mod records;
mod stacks;
#[path = "../support/mod.rs"]
mod support;
mod taps;
#[cfg(feature = "metrics")]
mod telemetry;
