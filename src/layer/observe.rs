//! The way of one frame: announce it, explain it if the layer asks, pair it, log it.

use std::panic::{AssertUnwindSafe, catch_unwind};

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
        measure(&current_dispatch(), None, direction, frame, |_| ());
    }
}

#[inline]
pub(crate) fn current_dispatch() -> Dispatch {
    tracing::dispatcher::get_default(Dispatch::clone)
}

/// Calls `pair` once: with the frame's links and its record, if it gets one, before that is logged.
#[inline]
pub(crate) fn measure(
    dispatch: &Dispatch,
    span: Option<&Span>,
    direction: Direction,
    frame: Frame<'_>,
    pair: impl FnOnce(Option<(Links, &mut FrameRecord)>),
) {
    let layer = || dispatch.downcast_ref::<PipeLayer>().map(|layer| &layer.state);
    let Some(turn) = Turn::take() else {
        // A callback or the log writer is observing. Another event could recurse or deadlock.
        layer().inspect(|state| state.count(direction, frame.bytes, false));
        return pair(None);
    };
    let announced = catch_unwind(AssertUnwindSafe(|| {
        if !events::log_frame(dispatch, direction, frame.bytes) {
            // A global filter at `info` is the commonest set-up, and it must still measure.
            layer().inspect(|state| state.count(direction, frame.bytes, true));
        }
    }));
    if announced.is_err() {
        layer().inspect(|state| state.count_panic());
    }
    match turn.order() {
        Some(order) => order.carry_out(dispatch, span, direction, frame, pair),
        None => pair(None),
    }
}
