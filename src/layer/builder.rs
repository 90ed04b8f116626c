//! A layer's settings.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use governor::clock::MonotonicClock;

use super::PipeLayer;
#[cfg(feature = "metrics")]
use super::histogram::{SizeHistogram, is_valid_prefix};
use super::state::{Budget, Callback, State};
use crate::frame::{FrameRecord, Vocabulary};
use crate::limiter::Limiter;

/// The limiter keeps a slot for each record of a window.
const MAX_RECORDS: u32 = 100_000;
const MAX_WINDOW: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Configures a [`PipeLayer`].
///
/// ```
/// use std::time::Duration;
///
/// let layer = tracing_pipe::PipeLayer::builder()
///     .with_threshold(64 * 1024)
///     .with_rate(10, Duration::from_secs(60))
///     .with_vocabulary(["myVendorKey"])
///     .on_record(|record| eprintln!("{} bytes at {:?}", record.bytes, record.largest_path))
///     .build()?;
/// # Ok::<(), tracing_pipe::BuildError>(())
/// ```
#[must_use]
pub struct PipeLayerBuilder {
    threshold: u64,
    records: u32,
    window: Duration,
    vocabulary: Vocabulary,
    refused_word: Option<String>,
    on_record: Option<Callback>,
    on_every_frame: Option<Callback>,
    #[cfg(feature = "metrics")]
    meter: Option<opentelemetry::metrics::Meter>,
    #[cfg(feature = "metrics")]
    metric_prefix: Option<String>,
}

impl Default for PipeLayerBuilder {
    fn default() -> Self {
        Self {
            threshold: PipeLayer::DEFAULT_THRESHOLD,
            records: PipeLayer::DEFAULT_RECORDS,
            window: PipeLayer::DEFAULT_WINDOW,
            vocabulary: Vocabulary::default(),
            refused_word: None,
            on_record: None,
            on_every_frame: None,
            #[cfg(feature = "metrics")]
            meter: None,
            #[cfg(feature = "metrics")]
            metric_prefix: None,
        }
    }
}

impl PipeLayerBuilder {
    /// Sets the size from which a frame is large. The default is [`PipeLayer::DEFAULT_THRESHOLD`].
    pub fn with_threshold(self, bytes: u64) -> Self {
        Self { threshold: bytes, ..self }
    }

    /// Logs at most `records` records in any `window`, across all pipes and threads.
    ///
    /// The default is [`PipeLayer::DEFAULT_RECORDS`] in [`PipeLayer::DEFAULT_WINDOW`].
    pub fn with_rate(self, records: u32, window: Duration) -> Self {
        Self { records, window, ..self }
    }

    /// Lets paths name these keys too. Add only fixed keys of your protocol, never users' data.
    pub fn with_vocabulary(mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for key in keys {
            if !self.vocabulary.add(key.as_ref()) {
                self.refused_word.get_or_insert_with(|| key.as_ref().to_owned());
            }
        }
        self
    }

    /// Counts every frame into the histogram `pipe.message_bytes` of this meter.
    ///
    /// A meter taken from `opentelemetry::global` before its provider is installed stays dead.
    #[cfg(feature = "metrics")]
    pub fn with_meter(self, meter: &opentelemetry::metrics::Meter) -> Self {
        Self { meter: Some(meter.clone()), ..self }
    }

    /// Names the histogram `PREFIX.pipe.message_bytes`.
    #[cfg(feature = "metrics")]
    pub fn with_metric_prefix(self, prefix: impl Into<String>) -> Self {
        Self { metric_prefix: Some(prefix.into()), ..self }
    }

    /// Calls `callback` with each record that the rate admits, even if a filter hides its event.
    ///
    /// It runs on the thread that does the I/O, so it should not block. A panic in it is caught and
    /// counted. A frame that it observes itself is counted, and never explained.
    pub fn on_record(self, callback: impl Fn(&FrameRecord) + Send + Sync + 'static) -> Self {
        Self { on_record: Some(Box::new(callback)), ..self }
    }

    /// Calls `callback` with a record of every frame, whatever the threshold and the rate.
    ///
    /// This makes the layer read each frame in full, and changes nothing that is logged. The
    /// callback runs as that of [`on_record`](Self::on_record) does.
    pub fn on_every_frame(self, callback: impl Fn(&FrameRecord) + Send + Sync + 'static) -> Self {
        Self { on_every_frame: Some(Box::new(callback)), ..self }
    }

    /// Checks the settings and makes the layer.
    pub fn build(self) -> Result<PipeLayer, BuildError> {
        let (records, window) = (self.records, self.window);
        if self.threshold == 0 {
            return Err(BuildError::Threshold);
        }
        if !(1..=MAX_RECORDS).contains(&records) || window.is_zero() || window > MAX_WINDOW {
            return Err(BuildError::Rate { records, window });
        }
        if let Some(word) = self.refused_word {
            return Err(BuildError::VocabularyKey(word));
        }
        #[cfg(feature = "metrics")]
        if let Some(prefix) = self.metric_prefix.as_ref().filter(|text| !is_valid_prefix(text)) {
            return Err(BuildError::MetricPrefix(prefix.clone()));
        }
        Ok(self.assemble())
    }

    pub(super) fn assemble(self) -> PipeLayer {
        let limiter = Limiter::new(self.records, self.window, &MonotonicClock);
        let state = State {
            threshold: self.threshold,
            vocabulary: Arc::new(self.vocabulary),
            on_record: self.on_record,
            on_every_frame: self.on_every_frame,
            #[cfg(feature = "metrics")]
            histogram: (self.meter)
                .map(|meter| SizeHistogram::new(&meter, self.metric_prefix.as_deref())),
            budget: Mutex::new(Budget::new(limiter)),
            lanes: Default::default(),
            panics: Default::default(),
            dispatch: Default::default(),
        };
        PipeLayer { state: Arc::new(state) }
    }
}

impl fmt::Debug for PipeLayerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipeLayerBuilder")
            .field("threshold", &self.threshold)
            .field("records", &self.records)
            .field("window", &self.window)
            .finish_non_exhaustive()
    }
}

/// A setting of [`PipeLayerBuilder`] that cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The threshold is zero.
    #[error("the threshold must be at least 1 byte")]
    Threshold,
    /// The rate is out of range.
    #[error(
        "cannot log {records} records in {window:?}: the count must be 1 to {MAX_RECORDS}, and the \
         window more than zero and at most a year"
    )]
    Rate {
        /// The count that was given.
        records: u32,
        /// The window that was given.
        window: Duration,
    },
    /// This key cannot be printed in a path.
    #[error(
        "the vocabulary key {0:?} must be 1 to {max} bytes, with no white space, control \
         characters, quotes or backslashes",
        max = Vocabulary::MAX_WORD_LEN
    )]
    VocabularyKey(String),
    /// This prefix does not give a valid OpenTelemetry instrument name.
    #[error(
        "the metric prefix {0:?} must start with a letter, hold only ASCII letters, digits and \
         `_.-/`, and keep the name within 255 bytes"
    )]
    MetricPrefix(String),
}
