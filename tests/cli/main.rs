//! The command, as real processes.

mod harness;
#[cfg(target_os = "linux")]
mod outputs;
mod report;
#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod transparency;
