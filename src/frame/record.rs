//! What is logged about a frame. Each field is declared once, for Rust, serde and `tracing`.

use serde::{Deserialize, Serialize};

use super::Direction;

/// An enum whose variants are logged as fixed words.
macro_rules! words {
    ($(#[$attr:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$attr])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// The word that is logged.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl $crate::frame::record::Field for $name {
            fn value(&self) -> Option<$crate::frame::FieldValue<'_>> {
                Some($crate::frame::FieldValue::Text(self.as_str()))
            }
        }
    };
}
pub(super) use words;

/// A struct that is logged as flat fields. The constructor takes the fields that are always there.
macro_rules! fields {
    (
        $(#[$attr:meta])* $name:ident
        always { $($(#[$always_doc:meta])* $always:ident: $always_ty:ty = $always_key:literal,)* }
        optional { $($(#[$doc:meta])* $field:ident: $ty:ty = $key:literal,)* }
    ) => {
        $(#[$attr])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$always_doc])* #[serde(rename = $always_key)] pub $always: $always_ty,)*
            $(
                $(#[$doc])*
                #[serde(rename = $key, default, skip_serializing_if = "Field::is_absent")]
                pub $field: $ty,
            )*
        }

        impl $name {
            pub(crate) fn bare($($always: $always_ty),*) -> Self {
                Self { $($always,)* $($field: Default::default(),)* }
            }
        }

        impl Fields for $name {
            const NAMES: &[&str] = &["message", $($always_key,)* $($key,)*];

            fn values(&self) -> Vec<Option<FieldValue<'_>>> {
                vec![$(self.$always.value(),)* $(self.$field.value(),)*]
            }
        }
    };
}

pub(crate) enum FieldValue<'a> {
    /// Signed, since tracing-opentelemetry exports an unsigned number as a string.
    Number(i64),
    Text(&'a str),
    True,
}

/// What becomes one flat event.
pub(crate) trait Fields {
    /// `message`, and then the name of each of [`Fields::values`].
    const NAMES: &[&str];

    fn values(&self) -> Vec<Option<FieldValue<'_>>>;
}

pub(super) trait Field {
    fn value(&self) -> Option<FieldValue<'_>>;

    fn is_absent(&self) -> bool {
        self.value().is_none()
    }
}

impl Field for u64 {
    fn value(&self) -> Option<FieldValue<'_>> {
        Some(FieldValue::Number(i64::try_from(*self).unwrap_or(i64::MAX)))
    }
}

impl Field for bool {
    fn value(&self) -> Option<FieldValue<'_>> {
        self.then_some(FieldValue::True)
    }
}

impl Field for String {
    fn value(&self) -> Option<FieldValue<'_>> {
        Some(FieldValue::Text(self))
    }
}

impl<T: Field> Field for Option<T> {
    fn value(&self) -> Option<FieldValue<'_>> {
        self.as_ref()?.value()
    }
}

words! {
    /// What a frame is to JSON-RPC.
    #[non_exhaustive]
    MessageKind {
        /// A string `method` and an `id`, even a null one.
        Request = "request",
        /// A string `method` and no `id`.
        Notification = "notification",
        /// No string `method`, an `id`, and a `result` or an `error`.
        Response = "response",
        /// Anything else, batches too.
        Unknown = "unknown",
    }
}

words! {
    /// What a frame's shape proves about its source. The first variant that fits applies.
    #[non_exhaustive]
    SourceClass {
        /// A `session/update` notification with an object at `params.update`.
        SessionUpdateNotification = "session_update_notification",
        /// A response with an object at `result._meta["qwen.session.loadReplay"]`.
        LoadSessionBulkReplayResponse = "load_session_bulk_replay_response",
        /// A response with an array at `result.updates`, beside a string `startTime`,
        /// `lastUpdated` or `replayError`, or a boolean `partial`.
        LoadUpdatesResponse = "load_updates_response",
        /// Any other request or notification.
        JsonrpcRequest = "jsonrpc_request",
        /// Any other response.
        JsonrpcResponse = "jsonrpc_response",
        /// Anything else, batches too.
        Unknown = "unknown",
    }
}

words! {
    /// How the updates of a long array were sampled.
    #[non_exhaustive]
    SummaryStrategy {
        /// The first 250 and the last 250.
        PrefixAndSuffix = "prefix_and_suffix",
    }
}

words! {
    /// The type of a JSON value.
    JsonKind {
        /// A string.
        String = "string",
        /// An object.
        Object = "object",
        /// An array.
        Array = "array",
        /// A number.
        Number = "number",
        /// `true` or `false`.
        Boolean = "boolean",
        /// `null`.
        Null = "null",
    }
}

words! {
    /// Why a frame was not read whole.
    #[non_exhaustive]
    Defect {
        /// A token cannot start a value, or text follows the top-level value.
        NotJson = "not_json",
        /// The line ends inside a value.
        CutShort = "cut_short",
        /// The frame is larger than the inspection cap. Its size is still exact.
        OverCap = "over_cap",
    }
}

fields! {
    /// Where a frame's bytes are and who sent them: sizes, names and fixed words, never payload.
    ///
    /// It serializes as the same flat, camel-case fields that the `pipe.large_frame` event has.
    /// [The record](crate::manual::records) defines each one exactly.
    FrameRecord
    always {
        /// Which way the frame went.
        direction: Direction = "direction",
        /// Its size, without the line ending.
        bytes: u64 = "bytes",
        /// The size from which frames count as large.
        threshold_bytes: u64 = "thresholdBytes",
        /// What it is to JSON-RPC.
        message_kind: MessageKind = "messageKind",
        /// What its shape proves about its source.
        source_class: SourceClass = "sourceClass",
    }
    optional {
        /// The top-level `method`.
        method: Option<String> = "method",
        /// In a response, the method of the request that it answers.
        request_method: Option<String> = "requestMethod",
        /// The kind of the update or, in an array, of the largest one.
        session_update: Option<String> = "sessionUpdate",
        /// The tool of that update, permission request or `tools/call`.
        tool_name: Option<String> = "toolName",
        /// `_meta.provenance` of that same update or tool call.
        tool_provenance: Option<String> = "toolProvenance",
        /// The path that holds the most bytes. A key outside the vocabulary is `*`.
        largest_path: Option<String> = "largestPath",
        /// The bytes on that path.
        largest_path_bytes: Option<u64> = "largestPathBytes",
        /// The number of leaves on that path.
        largest_path_count: Option<u64> = "largestPathCount",
        /// When several paths hold 5% or more: up to five, as `path=bytes` with spaces between.
        top_paths: Option<String> = "topPaths",
        /// The bytes of strings of 4 KiB or more that repeat an earlier one in the frame.
        duplicate_bytes: Option<u64> = "duplicateBytes",
        /// The number of elements, when the frame is an array.
        batch_size: Option<u64> = "batchSize",
        /// The length of the frame's array of updates.
        update_count: Option<u64> = "updateCount",
        /// The index of the update with the most bytes on the wire.
        largest_update_index: Option<u64> = "largestUpdateIndex",
        /// Its bytes on the wire.
        largest_update_bytes: Option<u64> = "largestUpdateBytes",
        /// How many updates were summarized, when not all were.
        summarized_update_count: Option<u64> = "summarizedUpdateCount",
        /// Which updates those were.
        summarized_update_strategy: Option<SummaryStrategy> = "summarizedUpdateStrategy",
        /// Whether the summarized updates are of more than one kind.
        mixed_session_update: bool = "mixedSessionUpdate",
        /// The largest text size of a summarized update's `content`.
        max_content_text_bytes: Option<u64> = "maxContentTextBytes",
        /// The largest decoded size of a `rawOutput` that is a string.
        max_raw_output_text_bytes: Option<u64> = "maxRawOutputTextBytes",
        /// The largest approximate size of a `rawOutput` that is not a string.
        max_raw_output_approx_bytes: Option<u64> = "maxRawOutputApproxBytes",
        /// Whether one of those approximate sizes was capped.
        max_raw_output_approx_bytes_capped: bool = "maxRawOutputApproxBytesCapped",
        /// The type of the largest `rawOutput`.
        raw_output_kind: Option<JsonKind> = "rawOutputKind",
        /// Why the frame was not read whole.
        defect: Option<Defect> = "defect",
        /// How many large frames were held back since the last record.
        suppressed_count: Option<u64> = "suppressedCount",
        /// Their total size.
        suppressed_bytes: Option<u64> = "suppressedBytes",
        /// The size of the largest.
        suppressed_max_bytes: Option<u64> = "suppressedMaxBytes",
        /// When the first was held back, in milliseconds of Unix time.
        suppressed_window_start_ms: Option<u64> = "suppressedWindowStartMs",
    }
}

fields! {
    /// Large frames that were held back and that no record has yet accounted for.
    Suppressed
    always {
        /// How many there were.
        count: u64 = "suppressedCount",
        /// Their total size.
        bytes: u64 = "suppressedBytes",
        /// The size of the largest.
        max_bytes: u64 = "suppressedMaxBytes",
        /// When the first was held back, in milliseconds of Unix time.
        window_start_ms: u64 = "suppressedWindowStartMs",
    }
    optional {}
}

impl FrameRecord {
    pub(super) fn new(direction: Direction, bytes: u64, threshold: u64) -> Self {
        Self::bare(direction, bytes, threshold, MessageKind::Unknown, SourceClass::Unknown)
    }

    pub(crate) fn carry(&mut self, suppressed: &Suppressed) {
        self.suppressed_count = Some(suppressed.count);
        self.suppressed_bytes = Some(suppressed.bytes);
        self.suppressed_max_bytes = Some(suppressed.max_bytes);
        self.suppressed_window_start_ms = Some(suppressed.window_start_ms);
    }
}
