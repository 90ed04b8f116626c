//! Channels: redaction and a record's shape, on top of the processor.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use opentelemetry::logs::{LogRecord, Logger, LoggerProvider};
use opentelemetry::trace::TraceContextExt;
use opentelemetry::{Context, InstrumentationScope, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::logs::{SdkLogRecord, SdkLogger, SdkLoggerProvider};

use super::event::{CONTENT, SESSION_ID};
use super::line::{Line, WhenFull};
use super::measure::Measure;
use super::redact::Redactor;
use super::{
    BoundedProcessor, Collector, ConfigError, Counters, Event, Named, Refused, RuleError, Session,
};

/// Configures a [`Channel`].
#[must_use]
pub struct ChannelBuilder {
    collector: Collector,
    resource: Resource,
    scope: InstrumentationScope,
    redactor: Redactor,
}

impl ChannelBuilder {
    /// Starts from the credential rules, and this crate's name as the service and the scope.
    pub fn new(collector: Collector) -> Self {
        let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        Self {
            collector,
            resource: Resource::builder_empty().with_service_name(name).build(),
            scope: InstrumentationScope::builder(name).with_version(version).build(),
            redactor: Redactor::default(),
        }
    }

    /// Sets attributes of the resource, such as `service.name`.
    pub fn with_resource(self, attributes: impl IntoIterator<Item = KeyValue>) -> Self {
        let earlier =
            self.resource.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let resource = Resource::builder_empty().with_attributes(earlier.chain(attributes)).build();
        Self { resource, ..self }
    }

    /// Sets the name and version of the instrumentation scope.
    pub fn with_scope(
        self,
        name: impl Into<Cow<'static, str>>,
        version: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { scope: InstrumentationScope::builder(name).with_version(version).build(), ..self }
    }

    /// Adds a redaction rule. Rules run in the order given, and the credential rules after them.
    ///
    /// A rule edits a copy of a session event's content, or a named event's attributes as an
    /// object. If it fails or panics, the record is withheld. A number that a `Value` would change
    /// appears to it as a marked string, and is restored if the rule leaves that alone.
    pub fn with_rule(
        mut self,
        rule: impl Fn(&mut serde_json::Value) -> Result<(), RuleError> + Send + Sync + 'static,
    ) -> Self {
        self.redactor.rules.push(Box::new(rule));
        self
    }

    /// Turns the credential rules off, so that passwords and keys are sent as they are.
    pub fn without_credential_rules(mut self) -> Self {
        self.redactor.keeps_credentials = true;
        self
    }

    /// Starts a channel for session events.
    pub fn session_log(self) -> Result<Channel<Session>, ConfigError> {
        self.start()
    }

    /// Starts a channel for ordinary named events.
    pub fn named_events(self) -> Result<Channel<Named>, ConfigError> {
        self.start()
    }

    fn start<Kind>(self) -> Result<Channel<Kind>, ConfigError> {
        let Self { collector, resource, scope, redactor } = self;
        let measure = Measure::new(collector.encoding, &resource);
        let processor = BoundedProcessor::new(collector)?;
        let line = processor.line.clone();
        let provider =
            SdkLoggerProvider::builder().with_resource(resource).with_log_processor(processor);
        let logger = provider.build().logger_with_scope(scope.clone());
        Ok(Channel { logger, line, measure, scope, redactor, kind: PhantomData })
    }
}

impl fmt::Debug for ChannelBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ChannelBuilder").field(&self.collector).finish()
    }
}

/// Sends events of one kind, [`Session`] or [`Named`], to a collector.
///
/// It has its own provider, queue and threads, and needs no async runtime. Delivery is best effort,
/// from memory. Dropping it is a [`shutdown`](Self::shutdown) with five seconds to drain.
pub struct Channel<Kind> {
    /// Holds the provider, and so the processor.
    logger: SdkLogger,
    line: std::sync::Arc<Line>,
    measure: Measure,
    scope: InstrumentationScope,
    redactor: Redactor,
    kind: PhantomData<Kind>,
}

impl<Kind> Channel<Kind> {
    /// Redacts and queues an event. It never waits: a full queue refuses it.
    pub fn emit(&self, event: Event<Kind>) -> Result<(), Refused> {
        self.submit(event, WhenFull::Refuse)
    }

    /// As [`emit`](Self::emit), but blocks until there is room or a shutdown begins. It is for
    /// replays and files; keep it out of async tasks.
    pub fn emit_waiting(&self, event: Event<Kind>) -> Result<(), Refused> {
        self.submit(event, WhenFull::Wait)
    }

    /// Sends what is queued without delay, and says whether all of it settled within `timeout`.
    /// Settled need not mean delivered: see the [`counters`](Self::counters).
    pub fn flush(&self, timeout: Duration) -> bool {
        self.line.flush(timeout)
    }

    /// What has become of the events so far.
    pub fn counters(&self) -> Counters {
        self.line.counters()
    }

    /// Refuses new events, drains for at most `timeout`, and then stops. What was left is counted
    /// as [`abandoned`](Counters::abandoned).
    pub fn shutdown(&self, timeout: Duration) -> Counters {
        self.line.shutdown(timeout)
    }

    /// Goes straight to the line, since the logger's `emit` copies the record and has no result.
    fn submit(&self, event: Event<Kind>, when_full: WhenFull) -> Result<(), Refused> {
        let event =
            self.redactor.redact(event).ok_or_else(|| self.line.refuse(Refused::Withheld))?;
        let record = self.record(event);
        let bytes = self.measure.request_len(&record, &self.scope);
        self.line.submit(record, self.scope.clone(), bytes, when_full)
    }

    fn record(&self, event: Event<Kind>) -> SdkLogRecord {
        let (mut record, now) = (self.logger.create_log_record(), SystemTime::now());
        record.set_event_name(event.name);
        record.set_body(event.name.into());
        record.set_timestamp(event.time.unwrap_or(now));
        record.set_observed_timestamp(now);
        record.set_severity_number(event.severity);
        record.set_severity_text(event.severity.name());
        if let Some((id, content)) = event.session {
            record.add_attributes([(SESSION_ID, id), (CONTENT, content)]);
        }
        record.add_attributes(event.attributes);
        Context::map_current(|context| {
            let span = context.span();
            let ids = span.span_context();
            if ids.is_valid() {
                record.set_trace_context(ids.trace_id(), ids.span_id(), Some(ids.trace_flags()));
            }
        });
        record
    }
}

impl<Kind> fmt::Debug for Channel<Kind> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Channel").field(&self.counters()).finish()
    }
}
