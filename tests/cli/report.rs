//! `report`.

use std::process::Output;

use serde_json::{Value, json};

use crate::harness::{Folder, command, feed, json_lines};
use crate::support::{LARGE, leaks, payload, response, text, update};

const RECORDING_V1: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recording-v1.jsonl");

fn report(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Output {
    feed(&mut command(&[&["report"], arguments].concat()), stdin)
}

fn data(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Value {
    let output = report(&[&["--json"], arguments].concat(), stdin);
    assert!(output.status.success(), "{}", text(&output.stderr));
    json_lines(&output.stdout).remove(0)
}

fn of_size(bytes: usize) -> String {
    format!("\"{}\"\n", payload(bytes - 2))
}

/// A tool's reply that carries its payload twice, among small updates.
fn session(folder: &Folder) -> [String; 4] {
    let file = payload(LARGE);
    let result = json!({"content": [{"text": file}], "structuredContent": {"content": file}});
    let inbound = (update(50) + "\n").repeat(99) + &json!({"result": result, "id": 1}).to_string();
    let outbound = r#"{"method":"tools/call","params":{"name":"read_file"},"id":1}"#;
    let (inbound, outbound) = (folder.file("CANARY-in", inbound), folder.file("out", outbound));
    ["--inbound".into(), inbound, "--outbound".into(), outbound]
}

#[test]
fn one_screen_answers_the_four_questions() {
    let folder = Folder::new();
    let output = report(&session(&folder).each_ref().map(String::as_str), "");
    assert_eq!(text(&output.stdout), include_str!("../fixtures/report.txt"));
    assert!(output.stderr.is_empty() && !leaks(text(&output.stdout)));
}

#[test]
fn json_names_the_sources_of_small_frames_too() {
    let folder = Folder::new();
    let data = data(&session(&folder).each_ref().map(String::as_str), "");
    let [reply, updates] = [0, 1].map(|index| &data["sources"][index]);
    assert_eq!((&reply["method"], &reply["toolName"]), (&json!("tools/call"), &json!("read_file")));
    assert_eq!(reply["duplicateBytes"], LARGE + 2);
    assert_eq!(reply["paths"][0]["path"], "result.structuredContent.content");
    assert_eq!(
        (&updates["sessionUpdate"], &updates["frames"]),
        (&json!("agent_message_chunk"), &json!(99))
    );
}

#[test]
fn percentiles_are_by_nearest_rank() {
    let sizes =
        &data(&["--inbound", "-"], (101..=300).rev().map(of_size).collect::<String>())["inbound"];
    let figures = ["frames", "bytes", "p50", "p90", "p99", "largestBytes"].map(|key| &sizes[key]);
    assert_eq!(figures, [200, 40_100, 200, 280, 298, 300]);
    assert_eq!(sizes["histogram"][0], json!({"upToBytes": 256, "frames": 156}));
}

#[test]
fn a_frame_reaches_a_threshold_at_its_size_and_passes_a_limit_above_it() {
    let data = data(&["--outbound", "-"], [65_535, 65_536, 65_537, 10 << 20].map(of_size).concat());
    let frames = |key: &str| {
        data[key].as_array().unwrap().iter().map(|row| row["frames"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(
        (frames("thresholds"), frames("limits")),
        ([3, 1, 1, 1, 1].map(Value::from).into(), vec![json!(2), json!(0)])
    );
}

#[test]
fn a_heavy_source_shows_after_thousands_of_light_ones() {
    let light: String = (0..9000).map(|n| format!("{{\"method\":\"m{n}\"}}\n")).collect();
    let data = data(&["--inbound", "-"], format!("{light}{}\n{light}", update(999)));
    assert_eq!(data["sources"][0]["method"], "session/update");
}

#[test]
fn frames_prints_every_record_from_the_threshold_with_no_rate_limit() {
    let input = of_size(1499) + &of_size(1500).repeat(200);
    let output = report(&["--frames", "--threshold", "1.5KB", "--inbound", "-"], input);
    let expected = json!({"direction": "inbound", "bytes": 1500, "thresholdBytes": 1500,
        "messageKind": "unknown", "sourceClass": "unknown"});
    assert_eq!(json_lines(&output.stdout), vec![expected; 200]);
}

#[test]
fn max_frame_fails_only_for_a_larger_frame() {
    let code = |len| report(&["--max-frame", "1KiB", "--inbound", "-"], of_size(len)).status.code();
    assert_eq!([code(1024), code(1025)], [Some(0), Some(1)]);
}

#[test]
fn a_closed_stdout_ends_it_quietly_and_keeps_the_verdict() {
    let folder = Folder::new();
    let capture = folder.file("capture", "{}\n".repeat(5000) + &of_size(99));
    for (more, code) in [(&[][..], 0), (&["--max-frame", "98"], 1)] {
        let (_, closed) = std::io::pipe().unwrap();
        let arguments = ["report", "--frames", "--threshold", "1", "--inbound", &capture];
        let output = feed(command(&[&arguments, more].concat()).stdout(closed), "");
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(code), code == 0));
    }
}

#[test]
fn a_version_1_recording_opens_whole() {
    let stored = std::fs::read(RECORDING_V1).unwrap();
    let mut frames = json_lines(&stored);
    frames.retain_mut(|line| {
        line.as_object_mut().unwrap().remove("recordingVersion");
        line["lostFrames"].is_null()
    });
    let output = report(&["--frames", "--threshold", "1", RECORDING_V1], "");
    assert_eq!(json_lines(&output.stdout), frames);
    assert_eq!(data(&[RECORDING_V1], "")["lostFrames"], 3);
}

#[test]
fn bom_crlf_and_blank_lines_change_nothing_in_a_recording() {
    let stored = std::fs::read_to_string(RECORDING_V1).unwrap();
    let saved = format!("\u{FEFF}\r\n{}", stored.replace('\n', "\r\n \r\n").replace("\":", "\": "));
    assert_eq!(data(&["-"], saved), data(&[RECORDING_V1], ""));
}

#[test]
fn a_cut_line_costs_only_itself() {
    let stored = std::fs::read_to_string(RECORDING_V1).unwrap();
    let whole = data(&[RECORDING_V1], "");
    for len in [1, 15, 60] {
        let data = data(&["-"], format!("{cut}{stored}{cut}", cut = &stored[..len]));
        assert_eq!((&data["inbound"], &data["damagedLines"]), (&whole["inbound"], &json!(2)));
    }
}

#[test]
fn a_damaged_first_line_is_counted_like_any_other() {
    let stored = std::fs::read_to_string(RECORDING_V1).unwrap();
    for first in ["# a note", r#"{"recordingVersion":null,"thresholdBytes":1}"#] {
        assert_eq!(data(&["-"], format!("{first}\n{stored}"))["damagedLines"], 1);
    }
}

#[test]
fn text_in_a_tampered_recording_stays_text() {
    let stored = std::fs::read_to_string(RECORDING_V1).unwrap();
    let output = report(&["-"], stored.replace("session/update", r"\u001b[2J\u202e"));
    assert!(text(&output.stdout).contains(r"\u{1b}[2J\u{202e}"));
}

#[test]
fn a_file_that_is_not_what_it_should_be_gets_a_message_that_names_the_cause() {
    let line = response(1, 9);
    let utf16: Vec<u8> = line.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let recording = std::fs::read(RECORDING_V1).unwrap();
    let pretty = format!("{:#}", line.parse::<Value>().unwrap());
    let cases: [(&[&str], &[u8], &str); 13] = [
        (&["--inbound", "-"], pretty.as_bytes(), "pretty-printed"),
        (&["--inbound", "-"], b"{\"id\": 1,\r\n \"result\": 2}", "pretty-printed"),
        (&["--inbound", "-"], &utf16, "UTF-16"),
        (&["-"], b"\xFF\xFE{\0}\0", "UTF-16"),
        (&["--outbound", "-"], b"\x1F\x8B\x08\0", "gzip"),
        (&["--inbound", "-"], b"{}\r{}\r", "CR alone"),
        (&["--inbound", "-"], b"CANARY,b\n{\n42\nc,d\ne\n", "lines are not JSON"),
        (&["--inbound", "-"], &recording, "is a recording"),
        (&["-"], line.as_bytes(), "--inbound"),
        (&["-"], b"[INFO] CANARY\n", "--inbound"),
        (&["-"], br#"{"bytes":1,"thresholdBytes":1}"#, "--log"),
        (&["-"], br#"{"recordingVersion":2}"#, "version 2"),
        (&["missing.jsonl"], b"", "\"missing.jsonl\""),
    ];
    for (arguments, input, cause) in cases {
        let output = report(arguments, input);
        let message = text(&output.stderr);
        assert!(message.contains(cause) && !leaks(message), "{cause}: {message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

#[test]
fn a_bad_size_is_refused_with_examples() {
    for size in ["0", "lots", "1,5MB", ""] {
        let output = report(&["--threshold", size, "-"], "");
        assert!(text(&output.stderr).contains(if size == "0" { "at least 1" } else { "256KiB" }));
    }
}
