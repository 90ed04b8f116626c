//! The format that `run --record` writes and `report` reads.
//!
//! Version 1 is JSON lines. Each starts with `"recordingVersion":1`, and holds either the fields
//! of a frame's record or `lostFrames`, the number of lines that could not be written.

use anyhow::{bail, ensure};
use serde::Deserialize;
use tracing_pipe::FrameRecord;

use crate::input::Input;

const VERSION: u64 = 1;
const LINE_START: &str = r#"{"recordingVersion":1,"#;
/// Far more than the longest names and paths add up to.
const MAX_LINE_LEN: usize = 1024 * 1024;

#[cfg(unix)]
pub(crate) fn frame_line(record: &FrameRecord) -> Vec<u8> {
    let mut line = Vec::with_capacity(1000);
    // The record's opening brace becomes the comma after the version.
    let brace = LINE_START.len() - 1;
    line.extend_from_slice(&LINE_START.as_bytes()[..brace]);
    crate::write_json_line(&mut line, record).expect("a record has only strings and numbers");
    line[brace] = b',';
    line
}

#[cfg(unix)]
pub(crate) fn lost_frames_line(count: u64) -> String {
    format!("{LINE_START}\"lostFrames\":{count}}}\n")
}

pub(crate) fn is_recording(start: &[u8]) -> bool {
    start.starts_with(br#"{"recordingVersion""#)
}

/// What a recording should hold and does not.
#[derive(Clone, Copy, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gaps {
    pub(crate) lost_frames: u64,
    pub(crate) damaged_lines: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    recording_version: Option<u64>,
    lost_frames: Option<u64>,
    threshold_bytes: Option<u64>,
}

/// Calls `each` with every frame until it returns `false`.
pub(crate) fn read(
    input: &mut Input,
    gaps: &mut Gaps,
    mut each: impl FnMut(FrameRecord) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let name = input.name.clone();
    let as_capture = "give a raw capture with --inbound or --outbound";
    let (mut has_lines, mut has_ours) = (false, false);
    input.for_each_line(MAX_LINE_LEN, |number, line| {
        let mut line = line.unwrap_or(b"too long");
        has_lines = true;
        has_ours |= is_recording(line) || LINE_START.as_bytes().starts_with(line);
        if line.starts_with(LINE_START.as_bytes())
            && let Some(record) = parse(line)
        {
            return each(record);
        }
        // A wrapper that was killed left half a line, and another appended to it.
        if let Some(start @ 1..) = memchr::memmem::rfind(line, LINE_START.as_bytes()) {
            gaps.damaged_lines += 1;
            line = &line[start..];
        }
        match parse::<Head>(line) {
            Some(Head { recording_version: Some(VERSION), lost_frames, .. }) => {
                has_ours = true;
                match (lost_frames, parse(line)) {
                    (Some(lost), _) => gaps.lost_frames = gaps.lost_frames.saturating_add(lost),
                    (None, Some(record)) => return each(record),
                    (None, None) => gaps.damaged_lines += 1,
                }
            }
            Some(Head { recording_version: Some(version), .. }) => bail!(
                "line {number} of {name} has recording version {version}, and this build reads \
                 version {VERSION}; upgrade tracing-pipe"
            ),
            Some(Head { threshold_bytes: Some(_), .. }) if !is_recording(line) => bail!(
                "line {number} of {name} is a logged record, which --log writes for large frames \
                 only; make a recording with `run --record`"
            ),
            Some(_) if !has_ours => bail!("{name} is not a recording; {as_capture}"),
            _ => gaps.damaged_lines += 1,
        }
        Ok(true)
    })?;
    ensure!(has_ours || !has_lines, "{name} is not a recording; {as_capture}");
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Option<T> {
    serde_json::from_str(str::from_utf8(line).ok()?).ok()
}
