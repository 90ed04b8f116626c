//! Reading a layer's counts from outside the subscriber.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use tracing::dispatcher::WeakDispatch;

use super::events;
use super::state::State;
use crate::frame::Suppressed;

/// A cloneable view of a [`PipeLayer`](crate::PipeLayer).
#[derive(Clone)]
pub struct Handle {
    pub(super) state: Arc<State>,
}

impl Handle {
    /// The counts since the layer was made.
    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// Logs and returns what is held back, if anything is. Call it before the process ends.
    ///
    /// The event is `pipe.large_frames_suppressed`, at WARN. It is outside the limit on records.
    pub fn flush(&self) -> Option<Suppressed> {
        let suppressed = self.state.take_held_back()?;
        let dispatch = self.state.dispatch.get().and_then(WeakDispatch::upgrade);
        events::log_flush(&dispatch.unwrap_or_default(), &suppressed);
        Some(suppressed)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.status()).finish()
    }
}

/// A layer's counts. It serializes with camel-case keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The frames read from peers.
    pub inbound: Totals,
    /// The frames written to peers.
    pub outbound: Totals,
    /// Frames at or over the threshold: always `logged + suppressed`.
    pub large_frames: u64,
    /// Large frames that got a record.
    pub logged: u64,
    /// Large frames that were held back.
    pub suppressed: u64,
    /// Panics, in a callback or another layer, that were kept from the host's I/O.
    pub panics: u64,
}

/// The frames of one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Totals {
    /// How many there were.
    pub frames: u64,
    /// Their total size.
    pub bytes: u64,
    /// The size of the largest.
    pub largest_bytes: u64,
}
