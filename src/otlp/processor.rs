//! The byte-bounded `LogProcessor`.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use opentelemetry::InstrumentationScope;
use opentelemetry::logs::LogRecord;
use opentelemetry_otlp::LogExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::logs::{LogExporter as _, LogProcessor, SdkLogRecord};

use super::client::Client;
use super::diagnostic::log_at_a_limited_rate;
use super::line::{Line, WhenFull};
use super::measure::Measure;
use super::{Collector, ConfigError, Counters, Encoding, threads};
use crate::sync::lock;

/// The SDK gives `force_flush` no deadline. This is the one that its own processor has.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// A `LogProcessor` whose requests never pass the collector's byte limit.
///
/// Use it in place of `BatchLogProcessor`, which batches by count alone. It sends records as they
/// are: redaction belongs to a [`Channel`](super::Channel).
///
/// ```
/// use opentelemetry_sdk::logs::SdkLoggerProvider;
/// use tracing_pipe::otlp::{BoundedProcessor, Collector};
///
/// let processor = BoundedProcessor::new(Collector::new("localhost:4318")?)?;
/// let handle = processor.handle();
/// let provider = SdkLoggerProvider::builder().with_log_processor(processor).build();
/// // ...
/// provider.shutdown()?;
/// assert_eq!(handle.counters().lost(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BoundedProcessor {
    pub(super) line: Arc<Line>,
    encoding: Encoding,
    measure: Measure,
    exporter: Arc<Mutex<LogExporter>>,
}

impl BoundedProcessor {
    /// Starts the processor's threads. Nothing is sent before the first record.
    pub fn new(collector: Collector) -> Result<Self, ConfigError> {
        collector.check()?;
        let client = Client::new(collector.clone())?;
        let exporter = client.serve(LogExporter::builder().with_http()).build();
        let processor = Self {
            exporter: Arc::new(Mutex::new(exporter.map_err(ConfigError::start)?)),
            line: Arc::new(Line::new(&collector, client)),
            encoding: collector.encoding,
            measure: Measure::new(collector.encoding, &Resource::builder_empty().build()),
        };
        let callback = collector.on_diagnostic.unwrap_or_else(log_at_a_limited_rate);
        threads::start(&processor.line, Arc::clone(&processor.exporter), callback)
            .map_err(ConfigError::start)?;
        Ok(processor)
    }

    /// A handle that outlives the processor's move into a provider.
    pub fn handle(&self) -> ProcessorHandle {
        ProcessorHandle { line: Arc::clone(&self.line) }
    }
}

impl LogProcessor for BoundedProcessor {
    fn emit(&self, record: &mut SdkLogRecord, scope: &InstrumentationScope) {
        // The SDK's encoder panics without one.
        if record.observed_timestamp().is_none() {
            record.set_observed_timestamp(SystemTime::now());
        }
        let bytes = self.measure.request_len(record, scope);
        _ = self.line.submit(record.clone(), scope.clone(), bytes, WhenFull::Refuse);
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.line.flush(FLUSH_TIMEOUT).then_some(()).ok_or(OTelSdkError::Timeout(FLUSH_TIMEOUT))
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        let before = self.line.counters().abandoned;
        match self.line.shutdown(timeout).abandoned - before {
            0 => Ok(()),
            left => Err(OTelSdkError::InternalFailure(format!("records abandoned: {left}"))),
        }
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.measure = Measure::new(self.encoding, resource);
        lock(&self.exporter).set_resource(resource);
    }
}

impl Drop for BoundedProcessor {
    /// A provider has shut it down by now. One that never had a provider still has its threads.
    fn drop(&mut self) {
        self.line.shutdown(Duration::ZERO);
    }
}

impl fmt::Debug for BoundedProcessor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BoundedProcessor").field(&self.line.counters()).finish()
    }
}

/// A cloneable view of a [`BoundedProcessor`].
#[derive(Clone)]
pub struct ProcessorHandle {
    line: Arc<Line>,
}

impl ProcessorHandle {
    /// What has become of the records so far.
    pub fn counters(&self) -> Counters {
        self.line.counters()
    }
}

impl fmt::Debug for ProcessorHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProcessorHandle").field(&self.counters()).finish()
    }
}
