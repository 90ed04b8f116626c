//! The shell around the frame core that speaks `tracing`.
//!
//! An event emitted inside `Layer::on_event` is lost in some stacks and corrupts per-layer filters
//! in others. So the layer only counts and decides; it leaves an [`order::Order`] on the thread,
//! which [`observe()`] carries out once the frame event's dispatch has returned.

mod builder;
mod events;
mod handle;
#[cfg(feature = "metrics")]
mod histogram;
mod observe;
mod order;
mod state;

use std::fmt;
use std::sync::Arc;

use tracing::{Dispatch, Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};

pub use builder::{BuildError, PipeLayerBuilder};
pub use handle::{Handle, Status, Totals};
pub(crate) use observe::measure;
pub use observe::observe;
use state::State;

/// Counts every frame, and logs a record for the large ones.
///
/// Use one for each subscriber. [Filters and metrics](crate::manual::filters) says how it behaves
/// in each kind of stack.
///
/// ```
/// use tracing_pipe::{Direction, PipeLayer, observe};
/// use tracing_subscriber::prelude::*;
///
/// let layer = PipeLayer::new();
/// let handle = layer.handle();
/// tracing_subscriber::registry().with(layer).init();
///
/// observe(Direction::Inbound, b"{\"method\":\"ping\"}\n");
/// assert_eq!(handle.status().inbound.bytes, 17);
/// ```
pub struct PipeLayer {
    state: Arc<State>,
}

impl PipeLayer {
    /// The size, in bytes, from which a frame is large: 256 KiB.
    pub const DEFAULT_THRESHOLD: u64 = 256 * 1024;

    /// How many records are logged in any [`DEFAULT_WINDOW`](Self::DEFAULT_WINDOW), at most.
    pub const DEFAULT_RECORDS: u32 = 50;

    /// The span of time that the limit on records covers: 60 s.
    pub const DEFAULT_WINDOW: std::time::Duration = std::time::Duration::from_secs(60);

    /// A layer with the default settings and no histogram.
    pub fn new() -> Self {
        Self::builder().assemble()
    }

    /// Starts from the default settings.
    pub fn builder() -> PipeLayerBuilder {
        PipeLayerBuilder::default()
    }

    /// A handle that outlives the layer's move into a subscriber.
    pub fn handle(&self) -> Handle {
        Handle { state: Arc::clone(&self.state) }
    }

    /// A per-layer filter that passes frame events alone.
    ///
    /// In a stack with no global filter, an unfiltered layer turns on every callsite in the
    /// process. This keeps the disabled ones cheap.
    ///
    /// ```
    /// use tracing_pipe::PipeLayer;
    /// use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
    ///
    /// tracing_subscriber::registry()
    ///     .with(fmt::layer().with_filter(LevelFilter::INFO))
    ///     .with(PipeLayer::new().with_filter(PipeLayer::frames_only()))
    ///     .init();
    /// ```
    pub fn frames_only() -> Targets {
        Targets::new().with_target(events::FRAME_TARGET, Level::TRACE)
    }
}

impl Default for PipeLayer {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for PipeLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipeLayer")
            .field("threshold", &self.state.threshold)
            .finish_non_exhaustive()
    }
}

// No `enabled` and no level hint: either would change what the other layers see.
impl<S: Subscriber> Layer<S> for PipeLayer {
    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        self.state.dispatch.get_or_init(|| dispatch.downgrade());
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if let Some((direction, bytes)) = events::read_frame(event) {
            self.state.count(direction, bytes, events::is_ours(event));
        }
    }
}
