//! Find out what makes JSON-RPC frames on a pipe large, without logging their payload.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod capture;
mod frame;
mod json;
mod layer;
mod limiter;
#[cfg(feature = "otlp")]
pub mod otlp;
mod sync;
mod tap;
#[cfg(test)]
mod testing;

pub use capture::Capture;
pub use frame::{
    Defect, Direction, FrameRecord, JsonKind, MessageKind, SourceClass, SummaryStrategy, Suppressed,
};
pub use layer::{BuildError, Handle, PipeLayer, PipeLayerBuilder, Status, Totals, observe};
pub use tap::{Pipe, TapReader, TapWriter};
