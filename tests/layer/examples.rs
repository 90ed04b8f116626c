//! The examples, which use a global subscriber and real child processes.

use crate::support::{leaks, run_example, text};

fn records(example: &str, rust_log: Option<&str>) -> Vec<String> {
    let output = run_example(example, rust_log);
    assert!(!leaks(text(&output.stderr)));
    text(&output.stderr).lines().map(String::from).collect()
}

#[test]
fn the_minimal_set_up_logs_to_stderr_with_rust_log_unset() {
    let lines = records("minimal", None);
    assert_eq!(lines.len(), 1, "{lines:?}");
    assert!(lines[0].contains("WARN tracing_pipe::large_frame: pipe.large_frame"));
    assert!(run_example("minimal", None).stdout.is_empty());
}

#[test]
fn rust_log_configures_a_global_subscriber() {
    let counts = ["warn", "tracing_pipe=off", "tracing_pipe::frame=trace", "trace"]
        .map(|filter| records("minimal", Some(filter)).len());
    assert_eq!(counts, [1, 0, 2, 3]);
}

#[cfg(feature = "metrics")]
#[test]
fn the_daemon_prints_records_the_suppressed_count_and_the_histogram() {
    let output = run_example("daemon", None);
    let (log, summary) = (text(&output.stderr), text(&output.stdout));
    assert_eq!(log.matches("pipe.large_frame ").count(), 3, "{log}");
    assert!(log.contains("suppressedCount=9") && log.contains("toolName=\"read_file\""), "{log}");
    assert!(summary.contains("3 logged, 9 suppressed") && summary.contains('#'), "{summary}");
}

#[cfg(feature = "futures-io")]
#[test]
fn a_connection_of_the_acp_crate_is_tapped() {
    let lines = records("acp", None);
    let named = |line: &&String| line.contains(r#"largestPath="params.prompt[].text""#);
    assert_eq!(lines.iter().filter(named).count(), 1, "{lines:?}");
}

#[cfg(feature = "tokio")]
#[test]
fn a_connection_of_rmcp_is_tapped() {
    let lines = records("mcp", None);
    let named =
        |line: &&String| line.contains(r#"requestMethod="tools/call" toolName="read_file""#);
    assert_eq!(lines.iter().filter(named).count(), 1, "{lines:?}");
}
