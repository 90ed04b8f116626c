//! What a frame is and what it holds. Pure: no I/O, clock or subscriber.

mod direction;
mod duplicates;
mod explain;
mod framer;
mod message;
mod name;
mod pairing;
mod paths;
mod record;
mod update;
mod vocabulary;

pub use direction::Direction;
pub(crate) use explain::{Explainer, links};
pub(crate) use framer::{Frame, Framer};
pub(crate) use pairing::{Links, Pairing, Ticket};
pub use record::{
    Defect, FrameRecord, JsonKind, MessageKind, SourceClass, SummaryStrategy, Suppressed,
};
pub(crate) use record::{FieldValue, Fields};
pub(crate) use vocabulary::Vocabulary;

#[cfg(test)]
mod tests;
