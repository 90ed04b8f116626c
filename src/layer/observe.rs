//! The way of one frame: announce it, explain it if the layer asks, pair it, log it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tracing::dispatcher::get_default;
use tracing::{Dispatch, Span};

use super::order::Turn;
use super::{PipeLayer, events};
use crate::frame::{Direction, Frame, FrameRecord, Links};

/// Measures one whole frame. A line ending is ignored, and a blank line is no frame.
///
/// A record for it is logged inside the current span. To have a response named after its request,
/// use [`Pipe::observe`](crate::Pipe::observe) instead.
pub fn observe(direction: Direction, line: impl AsRef<[u8]>) {
    if let Some(frame) = Frame::of_line(line.as_ref()) {
        measure(None, None, direction, frame, |_| ());
    }
}

/// Measures a frame for `dispatch`, or else for the current subscriber.
///
/// Calls `pair` once: with the frame's links and its record, if it gets one, before that is logged.
#[inline]
pub(crate) fn measure(
    dispatch: Option<&Dispatch>,
    span: Option<&Span>,
    direction: Direction,
    frame: Frame<'_>,
    pair: impl FnOnce(Option<(Links, &mut FrameRecord)>),
) {
    let turn = Turn::take();
    let announce = |dispatch: &Dispatch| announce(dispatch, direction, frame.bytes, turn.is_some());
    dispatch.map_or_else(|| get_default(announce), announce);
    let Some(order) = turn.as_ref().and_then(Turn::order) else { return pair(None) };
    // Outside `get_default`, within which a callback's own logs would be lost.
    let dispatch = dispatch.cloned().unwrap_or_default();
    order.carry_out(&dispatch, span, direction, frame, pair);
}

/// Without the turn, a callback or the log writer is observing, and an event could recurse.
#[inline]
fn announce(dispatch: &Dispatch, direction: Direction, bytes: u64, has_turn: bool) {
    let layer = || dispatch.downcast_ref::<PipeLayer>().map(|layer| &layer.state);
    let announced = catch_unwind(AssertUnwindSafe(|| {
        if !(has_turn && events::log_frame(dispatch, direction, bytes)) {
            // A global filter at `info` is the commonest set-up, and it must still measure.
            layer().inspect(|state| state.count(direction, bytes, has_turn));
        }
    }));
    if announced.is_err() {
        layer().inspect(|state| state.count_panic());
    }
}
