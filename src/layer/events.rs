//! The three events of the pipe half.
//!
//! They are built by hand because the macros cannot say whether a global filter refused an event,
//! cannot log to a chosen subscriber, and cannot take their fields from a list.

use std::fmt;

use tracing::field::{Field, Value, Visit};
use tracing::level_filters::STATIC_MAX_LEVEL;
use tracing::{Dispatch, Event, Level, Metadata};
use tracing_core::callsite::{Callsite, DefaultCallsite};
use tracing_core::{Kind, metadata};

use crate::frame::{Direction, FieldValue, Fields, FrameRecord, Suppressed};

pub(super) const FRAME_TARGET: &str = "tracing_pipe::frame";
const RECORD_TARGET: &str = "tracing_pipe::large_frame";

macro_rules! callsite {
    ($callsite:ident, $name:literal, $target:expr, $level:expr, $fields:expr) => {
        static $callsite: DefaultCallsite = {
            static METADATA: Metadata<'static> = metadata! {
                name: $name,
                target: $target,
                level: $level,
                fields: $fields,
                callsite: &$callsite,
                kind: Kind::EVENT,
            };
            DefaultCallsite::new(&METADATA)
        };
    };
}

callsite!(FRAME, "pipe.frame", FRAME_TARGET, Level::TRACE, &["direction", "bytes"]);
callsite!(RECORD, "pipe.large_frame", RECORD_TARGET, Level::WARN, FrameRecord::NAMES);
callsite!(FLUSH, "pipe.large_frames_suppressed", RECORD_TARGET, Level::WARN, Suppressed::NAMES);

/// Dispatches a frame event, or returns `false` if a global filter refuses it.
#[inline]
pub(super) fn log_frame(dispatch: &Dispatch, direction: Direction, bytes: u64) -> bool {
    let bytes = i64::try_from(bytes).unwrap_or(i64::MAX);
    emit(dispatch, &FRAME, &[Some(&direction.as_str()), Some(&bytes)])
}

pub(super) fn log_record(dispatch: &Dispatch, record: &FrameRecord) {
    emit_fields(dispatch, &RECORD, record);
}

pub(super) fn log_flush(dispatch: &Dispatch, suppressed: &Suppressed) {
    emit_fields(dispatch, &FLUSH, suppressed);
}

fn emit_fields(dispatch: &Dispatch, callsite: &'static DefaultCallsite, fields: &impl Fields) {
    // `fmt` prints no event names, so the name is the message too.
    let name = callsite.metadata().name();
    let message = format_args!("{name}");
    let fields = fields.values();
    let values = fields.iter().map(|field| {
        field.as_ref().map(|value| match value {
            FieldValue::Number(number) => number as &dyn Value,
            FieldValue::Text(text) => text,
            FieldValue::True => &true,
        })
    });
    let values: Vec<_> = [Some(&message as &dyn Value)].into_iter().chain(values).collect();
    emit(dispatch, callsite, &values);
}

#[inline]
fn emit(
    dispatch: &Dispatch,
    callsite: &'static DefaultCallsite,
    values: &[Option<&dyn Value>],
) -> bool {
    let metadata: &'static Metadata<'static> = callsite.metadata();
    // Per-layer filters never make `enabled` say no. Once it has said yes the event must follow,
    // or they would apply their answer to the host's next event.
    let enabled = *metadata.level() <= STATIC_MAX_LEVEL
        && (callsite.interest().is_always() || dispatch.enabled(metadata));
    if enabled {
        dispatch.event(&Event::new(metadata, &metadata.fields().value_set_all(values)));
    }
    enabled
}

/// False for a frame event written by hand, which has no frame behind it.
pub(super) fn is_ours(event: &Event<'_>) -> bool {
    std::ptr::eq(event.metadata(), FRAME.metadata())
}

/// The direction and size in a frame event, whoever wrote it.
#[inline]
pub(super) fn read_frame(event: &Event<'_>) -> Option<(Direction, u64)> {
    if event.metadata().target() != FRAME_TARGET {
        return None;
    }
    let mut fields = FrameFields::default();
    event.record(&mut fields);
    fields.direction.zip(fields.bytes)
}

#[derive(Default)]
struct FrameFields {
    direction: Option<Direction>,
    bytes: Option<u64>,
}

impl Visit for FrameFields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "bytes" {
            self.bytes = Some(value);
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        if let Ok(value) = u64::try_from(value) {
            self.record_u64(field, value);
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match (field.name(), value) {
            ("direction", "inbound" | "Inbound") => self.direction = Some(Direction::Inbound),
            ("direction", "outbound" | "Outbound") => self.direction = Some(Direction::Outbound),
            ("bytes", _) => self.bytes = value.parse().ok(),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if matches!(field.name(), "direction" | "bytes") {
            self.record_str(field, format!("{value:?}").trim_matches('"'));
        }
    }
}
