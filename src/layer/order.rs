//! How the layer asks for a frame to be explained, without ever being handed its bytes.

use std::cell::Cell;
use std::sync::Arc;

use tracing::{Dispatch, Span};

use super::events;
use super::state::{Admission, State};
use crate::frame::{Direction, Frame, FrameRecord, Links};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    Announcing,
    Ordered,
}

thread_local! {
    // Apart from the order, so that the way of a small frame touches nothing with a destructor.
    static PHASE: Cell<Phase> = const { Cell::new(Phase::Idle) };
    static ORDER: Cell<Option<Order>> = const { Cell::new(None) };
}

/// This thread is measuring a frame.
pub(super) struct Turn(());

impl Turn {
    /// `None` if the thread already is.
    #[inline]
    pub(super) fn take() -> Option<Self> {
        (PHASE.get() == Phase::Idle).then(|| {
            PHASE.set(Phase::Announcing);
            Self(())
        })
    }

    #[inline]
    pub(super) fn order(&self) -> Option<Order> {
        if PHASE.get() == Phase::Ordered { ORDER.take() } else { None }
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        PHASE.set(Phase::Idle);
    }
}

pub(super) struct Order {
    pub(super) state: Arc<State>,
    /// `None` if only the every-frame callback wants the record.
    pub(super) admission: Option<Admission>,
}

impl Order {
    /// False once another layer has placed one, and while the thread is being torn down.
    pub(super) fn can_be_placed() -> bool {
        PHASE.get() == Phase::Announcing && ORDER.try_with(|_| ()).is_ok()
    }

    pub(super) fn place(self) {
        ORDER.set(Some(self));
        PHASE.set(Phase::Ordered);
    }

    #[inline(never)]
    pub(super) fn carry_out(
        self,
        dispatch: &Dispatch,
        span: Option<&Span>,
        direction: Direction,
        frame: Frame<'_>,
        pair: impl FnOnce(Option<(Links, &mut FrameRecord)>),
    ) {
        let state = &self.state;
        let Some((mut record, links)) = state.shield(|| state.explain(direction, frame)) else {
            return pair(None);
        };
        pair(Some((links, &mut record)));
        if let Some(callback) = &state.on_every_frame {
            state.shield(|| callback(&record));
        }
        let Some(admission) = self.admission else { return };
        if let Some(suppressed) = &admission.suppressed {
            record.carry(suppressed);
        }
        state.shield(|| {
            let _entered = span.map(Span::enter);
            state.shield(|| events::log_record(dispatch, &record));
            if let Some(callback) = &state.on_record {
                callback(&record);
            }
        });
    }
}
