//! The size of the request that would hold one record alone, as the SDK will encode it.
//!
//! Records that share a request share its envelope, so it is never larger than the sum of these.

use std::time::{SystemTime, UNIX_EPOCH};

use opentelemetry::logs::AnyValue;
use opentelemetry::{InstrumentationScope, Key};
use opentelemetry_proto::tonic::logs::v1::ResourceLogs;
use opentelemetry_proto::tonic::{common, resource};
use opentelemetry_proto::transform::common::tonic::{Attributes, ResourceAttributesWithSchema};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::logs::{LogBatch, SdkLogRecord};
use prost::Message;
use prost::encoding::encoded_len_varint;

use super::Encoding;

pub(super) enum Measure {
    Protobuf {
        resource_len: usize,
    },
    #[cfg(feature = "otlp-json")]
    Json(ResourceAttributesWithSchema),
}

impl Measure {
    pub(super) fn new(encoding: Encoding, resource: &Resource) -> Self {
        let resource = ResourceAttributesWithSchema::from(resource);
        match encoding {
            Encoding::Protobuf => {
                let attributes = resource.attributes.0;
                let envelope = ResourceLogs {
                    resource: Some(resource::v1::Resource { attributes, ..Default::default() }),
                    schema_url: resource.schema_url.unwrap_or_default(),
                    scope_logs: Vec::new(),
                };
                Self::Protobuf { resource_len: envelope.encoded_len() }
            }
            #[cfg(feature = "otlp-json")]
            Encoding::Json => Self::Json(resource),
        }
    }

    pub(super) fn request_len(&self, record: &SdkLogRecord, scope: &InstrumentationScope) -> usize {
        #[cfg(test)]
        tests::MEASUREMENTS.with(|count| count.set(count.get() + 1));
        match self {
            Self::Protobuf { resource_len } => {
                let scope_logs = field(scope_len(record, scope))
                    + field(record_len(record))
                    + text(scope.schema_url());
                field(resource_len + field(scope_logs))
            }
            #[cfg(feature = "otlp-json")]
            Self::Json(resource) => json_len(&batch(&[(record, scope)]), resource),
        }
    }
}

/// The one call of `LogBatch::new`, which the SDK may make private.
pub(super) fn batch<'a>(
    records: &'a [(&'a SdkLogRecord, &'a InstrumentationScope)],
) -> LogBatch<'a> {
    LogBatch::new(records)
}

/// The SDK pretty-prints, so this does too, into a counter.
#[cfg(feature = "otlp-json")]
fn json_len(batch: &LogBatch<'_>, resource: &ResourceAttributesWithSchema) -> usize {
    use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
    use opentelemetry_proto::transform::logs::tonic::group_logs_by_resource_and_scope;

    struct Counter(usize);

    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let resource_logs = group_logs_by_resource_and_scope(batch, resource);
    let mut counter = Counter(0);
    serde_json::to_writer_pretty(&mut counter, &ExportLogsServiceRequest { resource_logs })
        .map_or(usize::MAX, |()| counter.0)
}

// Protobuf is sized by arithmetic on the borrowed record: converting it would copy its payload.
// Every tag here takes one byte, and a field at its default value is left out.

const FIXED64: usize = 1 + 8;
const FIXED32: usize = 1 + 4;
const SMALL_VARINT: usize = 1 + 1;

fn field(len: usize) -> usize {
    1 + encoded_len_varint(len as u64) + len
}

fn text(text: Option<&str>) -> usize {
    text.filter(|text| !text.is_empty()).map_or(0, |text| field(text.len()))
}

fn scope_len(record: &SdkLogRecord, scope: &InstrumentationScope) -> usize {
    let name = record.target().map_or(scope.name(), |target| target);
    let Attributes(attributes) = scope.attributes().cloned().into();
    let attributes = common::v1::InstrumentationScope { attributes, ..Default::default() };
    text(Some(name)) + text(scope.version()) + attributes.encoded_len()
}

fn record_len(record: &SdkLogRecord) -> usize {
    let time = |time: Option<SystemTime>| FIXED64 * usize::from(time > Some(UNIX_EPOCH));
    let trace = record.trace_context().map_or(0, |trace| {
        let has_flags = trace.trace_flags.is_some_and(|flags| flags.to_u8() != 0);
        field(16) + field(8) + FIXED32 * usize::from(has_flags)
    });
    time(record.timestamp())
        + time(record.observed_timestamp())
        + record.severity_number().map_or(0, |_| SMALL_VARINT)
        + text(record.severity_text())
        + text(record.event_name())
        + record.body().map_or(0, |body| field(value_len(body)))
        + record.attributes_iter().map(|(key, value)| attribute(key, value)).sum::<usize>()
        + trace
}

fn attribute(key: &Key, value: &AnyValue) -> usize {
    field(text(Some(key.as_str())) + field(value_len(value)))
}

fn value_len(value: &AnyValue) -> usize {
    match value {
        AnyValue::String(text) => field(text.as_str().len()),
        AnyValue::Bytes(bytes) => field(bytes.len()),
        AnyValue::Boolean(_) => SMALL_VARINT,
        AnyValue::Int(number) => 1 + encoded_len_varint(*number as u64),
        AnyValue::Double(_) => FIXED64,
        AnyValue::ListAny(items) => field(items.iter().map(|item| field(value_len(item))).sum()),
        AnyValue::Map(map) => field(map.iter().map(|(key, value)| attribute(key, value)).sum()),
        other => common::v1::AnyValue::from(other.clone()).encoded_len(),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Duration;

    use crate::otlp::{ChannelBuilder, Collector, Event};
    use crate::testing::collector::Server;

    thread_local! {
        pub(super) static MEASUREMENTS: Cell<usize> = const { Cell::new(0) };
    }

    /// The worker has no `Measure`, so every measurement is made on the emitting thread.
    #[test]
    fn each_record_is_measured_once_however_long_it_waits() {
        let server = Server::accepting();
        let collector = Collector::new(&server.url()).unwrap().with_max_request_bytes(1000);
        let channel = ChannelBuilder::new(collector.with_queue(8, 9999)).session_log().unwrap();
        for n in 0..300 {
            channel.emit_waiting(Event::session("s", &n).unwrap()).unwrap();
        }
        assert_eq!(channel.shutdown(Duration::from_secs(20)).delivered, 300);
        assert_eq!(MEASUREMENTS.get(), 300);
        assert!(server.requests().len() < 300);
    }
}
