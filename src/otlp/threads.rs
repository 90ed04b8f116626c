//! A processor's two threads: one sends, and one gives diagnostics to the callback.
//!
//! Diagnostics have a thread because the sender may be stuck in a request, and because an emitter
//! may be inside a subscriber, where logging again is not safe.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use opentelemetry::Context;
use opentelemetry_otlp::LogExporter;
use opentelemetry_sdk::logs::LogExporter as _;

use super::Failure;
use super::collector::DiagnosticCallback;
use super::line::Line;
use super::measure::batch;
use crate::sync::lock;

pub(super) fn start(
    line: &Arc<Line>,
    exporter: Arc<Mutex<LogExporter>>,
    callback: DiagnosticCallback,
) -> io::Result<()> {
    spawn("otlp-send", line, move |line| {
        while let Some(entries) = line.next_request() {
            let records: Vec<_> =
                entries.iter().map(|entry| (&entry.record, &entry.scope)).collect();
            // The client knows more of the outcome than the SDK's result says.
            _ = catch_unwind(AssertUnwindSafe(|| {
                futures_executor::block_on(lock(&exporter).export(batch(&records)))
            }));
            let outcome = line.client.take_outcome().unwrap_or(Err(Failure::NotSent));
            line.settle(records.len() as u64, outcome);
        }
    })?;
    spawn("otlp-report", line, move |line| {
        while let Some(diagnostic) = line.next_diagnostic() {
            _ = catch_unwind(AssertUnwindSafe(|| callback(&diagnostic)));
        }
    })
}

fn spawn(
    name: &str,
    line: &Arc<Line>,
    work: impl FnOnce(&Line) + Send + 'static,
) -> io::Result<()> {
    let line = Arc::clone(line);
    thread::Builder::new().name(name.to_owned()).spawn(move || {
        // Behind the tracing appender, what these threads log would otherwise be exported in a loop.
        let _suppressed = Context::enter_telemetry_suppressed_scope();
        work(&line);
    })?;
    Ok(())
}
