//! `run --otlp`.

use std::time::{Duration, Instant};

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, metric::Data};
use prost::Message;

use crate::collector::{Down, Reply, Server, attribute};
use crate::harness::{AMBIENT, feed, wrap};
use crate::support::{LARGE, leaks, text, update};

#[test]
fn the_histogram_and_the_records_reach_the_collector_with_only_our_headers() {
    let server = Server::accepting();
    let url = server.url() + "/otlp/";
    let options = ["--otlp", &url, "--threshold", "99", "--header-env", "x-key=KEY"];
    let input = (update(9) + "\n").repeat(51) + "{}\n";
    let output = feed(wrap(&options, "cat >/dev/null").env("KEY", "k").envs(AMBIENT), input);
    assert!(!text(&output.stderr).contains("collector"), "{}", text(&output.stderr));

    let mut requests = server.requests();
    for request in &requests {
        assert_eq!(request.headers["x-key"], "k");
        assert!(!request.headers.contains_key("content-encoding"));
        assert!(!leaks(&format!(
            "{:?} {}",
            request.headers,
            String::from_utf8_lossy(&request.body)
        )));
    }
    let metrics: Vec<_> =
        requests.extract_if(.., |request| request.path == "/otlp/v1/metrics").collect();
    let [metrics] = &metrics[..] else { panic!("{} exports", metrics.len()) };
    let metrics = ExportMetricsServiceRequest::decode(&*metrics.body).unwrap();
    let metric = &metrics.resource_metrics[0].scope_metrics[0].metrics[0];
    let Some(Data::Histogram(histogram)) = &metric.data else { panic!("not a histogram") };
    let frames: u64 = histogram.data_points.iter().map(|point| point.count).sum();
    assert_eq!((metric.name.as_str(), frames), ("pipe.message_bytes", 52));
    assert_eq!(histogram.aggregation_temporality(), AggregationTemporality::Cumulative);

    assert!(requests.iter().all(|request| request.path == "/otlp/v1/logs"));
    let records: Vec<_> = requests.iter().flat_map(|request| request.records()).collect();
    assert_eq!((records.len(), records[0].event_name.as_str()), (51, "pipe.large_frame"));
    assert_eq!(
        attribute(&records[0].attributes, "bytes"),
        Some(&Value::IntValue(update(9).len() as i64))
    );
    assert_eq!(attribute(&records[50].attributes, "suppressedCount"), Some(&Value::IntValue(1)));
}

#[test]
fn a_dead_or_hung_collector_stalls_neither_the_pipe_nor_the_exit() {
    let (down, hung) = (Down::new(), Server::answering(|_, _| Reply::Hang));
    let input = (update(LARGE) + "\n").repeat(3);
    for url in [down.url(), hung.url()] {
        let start = Instant::now();
        let output = feed(&mut wrap(&["--otlp", &url], "cat"), &input);
        assert!(output.status.success() && output.stdout == input.as_bytes());
        assert!(start.elapsed() < Duration::from_secs(8));
        let said = text(&output.stderr);
        assert!(said.contains("0 delivered") && said.contains("histogram did not reach"), "{said}");
    }
}

#[test]
fn without_the_option_nothing_is_sent() {
    let server = Server::accepting();
    let output =
        feed(wrap(&[], "cat").env("OTEL_EXPORTER_OTLP_ENDPOINT", server.url()), update(LARGE));
    assert!(text(&output.stderr).contains("pipe.large_frame"));
    assert_eq!(server.count(), 0);
}
