//! `run --otlp`: the histogram and the records, sent to a collector.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{process, thread};

use opentelemetry::KeyValue;
use opentelemetry::logs::Severity;
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::{PeriodicReader, SdkMeterProvider};
use serde::Serialize;
use serde_json::Value;
use tracing_pipe::otlp::{Channel, ChannelBuilder, Collector, Event, Named};

use crate::headers::Headers;

const NAME: &str = env!("CARGO_PKG_NAME");
/// Editors end agents with SIGKILL, which loses the counts since the last export.
const METRICS_INTERVAL: Duration = Duration::from_secs(10);
/// How long the exit waits for the collector.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Telemetry {
    meters: SdkMeterProvider,
    records: Arc<Channel<Named>>,
}

impl Telemetry {
    /// `url` is the collector's base URL, or its logs URL.
    pub(super) fn start(url: &str, headers: &Headers) -> anyhow::Result<Self> {
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let base =
            base.trim_end_matches('/').trim_end_matches("/v1/logs").trim_end_matches("/v1/metrics");
        let collector = headers.add_to(Collector::new(&format!("{base}/v1/logs{query}"))?)?;

        // Without an identity of its own, each wrapper's cumulative counts would overwrite another's.
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let instance = format!("{:x}-{:x}", started.as_nanos(), process::id());
        let resource =
            [KeyValue::new("service.name", NAME), KeyValue::new("service.instance.id", instance)];

        let reader =
            PeriodicReader::builder(collector.metric_exporter()?).with_interval(METRICS_INTERVAL);
        let meters = SdkMeterProvider::builder()
            .with_resource(Resource::builder_empty().with_attributes(resource.clone()).build())
            .with_reader(reader.build())
            .build();
        // Records hold no payload, and a rule would take the size in `params.token=9` for a secret.
        let records =
            ChannelBuilder::new(collector).with_resource(resource).without_credential_rules();
        Ok(Self { meters, records: Arc::new(records.named_events()?) })
    }

    pub(super) fn meter(&self) -> Meter {
        self.meters.meter(NAME)
    }

    pub(super) fn send(&self, name: &'static str, fields: &impl Serialize) {
        let Ok(Value::Object(fields)) = serde_json::to_value(fields) else { return };
        let event = Event::named(name).with_severity(Severity::Warn);
        let event = fields.into_iter().fold(event, |event, (key, value)| match value {
            Value::String(text) => event.with_attribute(key, text),
            Value::Bool(flag) => event.with_attribute(key, flag),
            size => event.with_attribute(key, size.as_i64().unwrap_or(i64::MAX)),
        });
        _ = self.records.emit(event);
    }

    /// Sends what is left, and says what was lost.
    pub(super) fn finish(self) -> Vec<String> {
        let start = Instant::now();
        // The SDK's shutdown has a fixed deadline, which is too long to keep an editor waiting.
        let (tell, sent) = mpsc::channel();
        _ = thread::Builder::new().spawn(move || tell.send(self.meters.shutdown().is_ok()));
        let counters = self.records.shutdown(PATIENCE);
        let has_histogram = sent.recv_timeout(PATIENCE.saturating_sub(start.elapsed())) == Ok(true);
        let records =
            (counters.lost() > 0).then(|| format!("records for the collector: {counters}"));
        let histogram =
            (!has_histogram).then(|| "the histogram did not reach the collector".to_owned());
        records.into_iter().chain(histogram).collect()
    }
}
