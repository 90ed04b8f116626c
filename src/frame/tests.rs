//! The frame core as a whole: limits, odd frames, and agreement with serde_json.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::{model, seeded};

fn explain_capped(line: &str, cap: usize) -> FrameRecord {
    let frame = Frame { seen: &line.as_bytes()[..cap.min(line.len())], bytes: line.len() as u64 };
    Explainer::new(Default::default()).explain(Direction::Inbound, frame, 1).0
}

fn explain(line: &str) -> FrameRecord {
    explain_capped(line, usize::MAX)
}

fn largest(record: &FrameRecord) -> (&str, u64, u64) {
    let path = record.largest_path.as_deref().unwrap();
    (path, record.largest_path_bytes.unwrap(), record.largest_path_count.unwrap())
}

fn update(update: &Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

#[test]
fn a_leaf_weighs_the_keys_and_punctuation_before_it() {
    let record = explain(r#"{"id":1,"result":{"content":[{"text":"abc"},{"text":"d"}],"k":{}}}"#);
    assert_eq!(largest(&record), ("result.content[].text", 48, 2));
    assert_eq!(record.top_paths.unwrap(), "result.content[].text=48 result.*=9 id=7");
}

#[test]
fn the_first_path_wins_a_tie() {
    assert_eq!(largest(&explain(r#"{"text":1,"data":2}"#)).0, "text");
}

#[test]
fn bytes_past_16_steps_go_to_the_path_above() {
    let nested =
        |depth| format!("{}[1,{{}},\"a\"]{}", r#"{"data":"#.repeat(depth), "}".repeat(depth));
    assert_eq!(largest(&explain(&nested(15))).0, format!("{}[]", ["data"; 15].join(".")));
    for depth in [16, 17, 200_000] {
        let record = explain(&nested(depth));
        assert_eq!(largest(&record), (&*["data"; 16].join("."), depth as u64 * 8 + 9, 3));
        assert_eq!(record.defect, None);
    }
}

#[test]
fn bytes_past_1024_paths_go_to_the_path_above_whatever_came_before() {
    let words: Vec<_> = include_str!("vocabulary.txt").lines().take(40).collect();
    let frame = |paths: usize| {
        let mut frame = json!({"result": {}});
        for path in 0..paths {
            frame["result"][words[path / 40]][words[path % 40]] = json!(0);
        }
        let start = frame.to_string();
        format!(r#"{},"uri":{{"text":"{}"}}}}}}"#, &start[..start.len() - 2], "x".repeat(99_999))
    };
    let mut explainer = Explainer::new(Default::default());
    for (paths, expected) in [(1023, "result.uri.text"), (3, "result.uri.text"), (1024, "result")] {
        let line = frame(paths);
        let frame = Frame::of_line(line.as_bytes()).unwrap();
        assert_eq!(largest(&explainer.explain(Direction::Inbound, frame, 1).0).0, expected);
    }
}

#[test]
fn only_long_strings_that_repeat_are_duplicates() {
    let [a, b, short] = ["a".repeat(4094), "b".repeat(4094), "c".repeat(4093)];
    let duplicates = |strings: &[&String]| explain(&json!(strings).to_string()).duplicate_bytes;
    assert_eq!(duplicates(&[&a, &b, &short, &short]), None);
    assert_eq!(duplicates(&[&a, &a]), Some(4096));
    assert_eq!(duplicates(&[&a, &b, &a, &b, &a]), Some(3 * 4096));
}

#[test]
fn a_frame_over_the_cap_shows_what_was_read_and_puts_the_rest_on_the_open_path() {
    let start = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call""#;
    let line =
        format!(r#"{start},"_meta":{{"toolName":"t"}},"rawOutput":"{}"}}}}}}"#, "x".repeat(9000));
    let record = explain_capped(&line, 200);
    assert_eq!(record.defect, Some(Defect::OverCap));
    assert_eq!(record.source_class, SourceClass::SessionUpdateNotification);
    assert_eq!(record.tool_name.as_deref(), Some("t"));
    assert_eq!(largest(&record), ("params.update.rawOutput", 9019, 1));
}

#[test]
fn a_frame_cut_anywhere_is_cut_short_or_over_the_cap() {
    let line = r#"{"id":-1.5e3,"method":"a\u00e9","params":{"update":{"content":[true,null,{}]}}}"#;
    for len in 1..line.len() {
        let record = explain(&line[..len]);
        assert_eq!(record.defect, Some(Defect::CutShort), "{}", &line[..len]);
        assert_eq!(record.message_kind, MessageKind::Unknown);
        assert_eq!(explain_capped(line, len).defect, Some(Defect::OverCap));
    }
}

#[test]
fn nothing_is_quoted_from_a_line_that_is_not_json() {
    let mut expected = FrameRecord::new(Direction::Inbound, 0, 1);
    expected.defect = Some(Defect::NotJson);
    for line in [r#"{"method":"m"} x"#, r#"{"method":"m","a":NaN}"#, "[1,]", "-----", "nope", "\0"]
    {
        expected.bytes = line.len() as u64;
        assert_eq!(explain(line), expected);
    }
}

#[test]
fn a_broken_request_is_not_one_however_closely_or_deeply_it_is_read() {
    for broken in [r#"{"a"1}"#, r#"{"a":1]"#, "[1 2]", "[1,]", "{1:2}", r#"["a":1]"#] {
        for depth in [0, 20, 100] {
            let nested = format!("{}{broken}{}", r#"[{"a":"#.repeat(depth), "}]".repeat(depth));
            let line = format!(r#"{{"id":1,"method":"m","other":{nested}}}"#);
            assert_eq!(explain(&line).defect, Some(Defect::NotJson));
            assert!(links(Frame::of_line(line.as_bytes()).unwrap()).is_empty());
            assert_eq!(explain(&line.replace(broken, "[[0]]")).defect, None);
        }
    }
}

#[test]
fn invalid_utf8_in_a_name_is_replaced() {
    let frame = Frame::of_line(b"{\"method\":\"a\xFFb\",\"\xC3\":\"\xC3\"}").unwrap();
    let (record, _) = Explainer::new(Default::default()).explain(Direction::Inbound, frame, 1);
    assert_eq!((record.method.as_deref(), record.defect), (Some("a\u{FFFD}b"), None));
}

#[test]
fn a_permission_request_names_the_tool_of_its_subject() {
    let call = json!({"toolCallId": "1", "name": "edit", "_meta": {"provenance": "mcp"}});
    let params = json!({"subject": {"toolCall": call}});
    let request = json!({"id": 1, "method": "session/request_permission", "params": params});
    let record = explain(&request.to_string());
    assert_eq!(
        (record.tool_name.unwrap(), record.tool_provenance.unwrap()),
        ("edit".into(), "mcp".into())
    );
    assert_eq!(explain(&update(&json!({"name": "a file"})).to_string()).tool_name, None);
}

fn request_method(pairing: &mut Pairing, id: &str) -> Option<String> {
    let line = format!(r#"{{"result":0,"id":{id}}}"#);
    let mut record = explain(&line);
    let links = links(Frame::of_line(line.as_bytes()).unwrap());
    pairing.pair(Direction::Inbound, links, Some(&mut record));
    record.request_method
}

fn note_request(pairing: &mut Pairing, id: &str) {
    let line = format!(r#"{{"method":"m","id":{id}}}"#);
    pairing.pair(Direction::Outbound, links(Frame::of_line(line.as_bytes()).unwrap()), None);
}

#[test]
fn ids_pair_by_value() {
    let mut pairing = Pairing::new(9);
    for (sent, echoed, pairs) in [
        (r#""\u0061""#, r#""a""#, true),
        ("1.0", "1", true),
        ("2", r#""2""#, false),
        ("9007199254740993", "9007199254740992", false),
    ] {
        note_request(&mut pairing, sent);
        assert_eq!(request_method(&mut pairing, echoed).is_some(), pairs, "{sent}");
    }
}

#[test]
fn only_unanswered_requests_push_out_the_oldest() {
    let mut pairing = Pairing::new(2);
    note_request(&mut pairing, "0");
    for id in ["1", "2", "3"] {
        note_request(&mut pairing, id);
        assert!(request_method(&mut pairing, id).is_some());
    }
    assert!(request_method(&mut pairing, "0").is_some());
    let ids = ["4", "5", "6"];
    ids.iter().for_each(|id| note_request(&mut pairing, id));
    assert_eq!(ids.map(|id| request_method(&mut pairing, id).is_some()), [false, true, true]);
}

const KEYS: [&str; 9] =
    ["content", "text", "data", "id", "method", "result", "params", "CANARY", "CANARY\"é"];

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e9..1e9_f64).prop_map(Value::from),
        "[CANRY\"\\\\\n\u{1}é中😀]{0,90}".prop_map(Value::from),
    ];
    leaf.prop_recursive(6, 60, 6, |inner| {
        let member = (prop::sample::select(&KEYS[..]).prop_map(String::from), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..5).prop_map(Value::from),
            prop::collection::vec(member, 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn records_agree_with_serde_json(values in prop::collection::vec(values(), 1..4)) {
        let mut explainer = Explainer::new(Default::default());
        for value in values {
            let line = value.to_string();
            let frame = Frame::of_line(line.as_bytes()).unwrap();
            let (record, found) = explainer.explain(Direction::Inbound, frame, 1);
            model::check_paths(&value, &json!(record));
            model::check_meaning(&value, &json!(record));
            prop_assert!(found == links(frame));
        }
    }

    #[test]
    fn sizes_agree_with_serde_json_whatever_the_white_space(content in values(), raw in values()) {
        let frame = update(&json!({"content": content, "rawOutput": raw}));
        model::check_meaning(&frame, &json!(explain(&format!("{frame:#}").replace('\n', "\t"))));
    }
}
