//! What a layer and its handles share: the counts, the gate and the budget.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use tracing::dispatcher::WeakDispatch;

use super::order::Order;
use super::{Status, Totals};
use crate::frame::{Direction, Explainer, Frame, FrameRecord, Links, Suppressed, Vocabulary};
use crate::limiter::Limiter;
use crate::sync::lock;

pub(super) type Callback = Box<dyn Fn(&FrameRecord) + Send + Sync>;

pub(super) struct State {
    pub(super) threshold: u64,
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) on_record: Option<Callback>,
    pub(super) on_every_frame: Option<Callback>,
    #[cfg(feature = "metrics")]
    pub(super) histogram: Option<super::histogram::SizeHistogram>,
    pub(super) budget: Mutex<Budget>,
    pub(super) lanes: [Lane; 2],
    pub(super) panics: AtomicU64,
    /// Where a flush logs, from whichever thread it is called.
    pub(super) dispatch: OnceLock<WeakDispatch>,
}

/// One direction's share, on cache lines of its own, since each mostly has its own thread.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Lane {
    frames: AtomicU64,
    bytes: AtomicU64,
    largest: AtomicU64,
    idle_explainer: Mutex<Option<Box<Explainer>>>,
}

pub(super) struct Budget {
    limiter: Limiter,
    held_back: Option<Suppressed>,
    logged: u64,
    suppressed: u64,
}

/// Leave to log one record, which must account for the frames held back before it.
pub(super) struct Admission {
    pub(super) suppressed: Option<Suppressed>,
}

impl State {
    /// Counts a frame. If it is `at_hand` and is to be explained, places an order for that.
    #[inline]
    pub(super) fn count(self: &Arc<Self>, direction: Direction, bytes: u64, at_hand: bool) {
        let lane = &self.lanes[direction as usize];
        lane.frames.fetch_add(1, Relaxed);
        lane.bytes.fetch_add(bytes, Relaxed);
        if bytes > lane.largest.load(Relaxed) {
            lane.largest.fetch_max(bytes, Relaxed);
        }
        #[cfg(feature = "metrics")]
        if let Some(histogram) = &self.histogram {
            histogram.record(direction, bytes);
        }
        if bytes >= self.threshold || self.on_every_frame.is_some() {
            self.order(bytes, at_hand && Order::can_be_placed());
        }
    }

    #[inline(never)]
    fn order(self: &Arc<Self>, bytes: u64, can_explain: bool) {
        let admission =
            (bytes >= self.threshold).then(|| lock(&self.budget).ask(bytes, can_explain)).flatten();
        if admission.is_some() || can_explain && self.on_every_frame.is_some() {
            Order { state: Arc::clone(self), admission }.place();
        }
    }

    pub(super) fn explain(&self, direction: Direction, frame: Frame<'_>) -> (FrameRecord, Links) {
        // Taken out of its slot, so that no thread waits while another reads a frame.
        let idle = &self.lanes[direction as usize].idle_explainer;
        let taken = lock(idle).take();
        let mut explainer =
            taken.unwrap_or_else(|| Box::new(Explainer::new(Arc::clone(&self.vocabulary))));
        let explained = explainer.explain(direction, frame, self.threshold);
        *lock(idle) = Some(explainer);
        explained
    }

    /// Keeps a panic from reaching the host's I/O, and counts it.
    pub(super) fn shield<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| self.count_panic()).ok()
    }

    pub(super) fn count_panic(&self) {
        self.panics.fetch_add(1, Relaxed);
    }

    pub(super) fn take_held_back(&self) -> Option<Suppressed> {
        lock(&self.budget).held_back.take()
    }

    pub(super) fn status(&self) -> Status {
        let [inbound, outbound] = self.lanes.each_ref().map(|lane| Totals {
            frames: lane.frames.load(Relaxed),
            bytes: lane.bytes.load(Relaxed),
            largest_bytes: lane.largest.load(Relaxed),
        });
        let Budget { logged, suppressed, .. } = *lock(&self.budget);
        let (large_frames, panics) = (logged + suppressed, self.panics.load(Relaxed));
        Status { inbound, outbound, large_frames, logged, suppressed, panics }
    }
}

impl Budget {
    pub(super) fn new(limiter: Limiter) -> Self {
        Self { limiter, held_back: None, logged: 0, suppressed: 0 }
    }

    fn ask(&mut self, bytes: u64, can_explain: bool) -> Option<Admission> {
        if can_explain && self.limiter.admit() {
            self.logged += 1;
            return Some(Admission { suppressed: self.held_back.take() });
        }
        self.suppressed += 1;
        let held_back = self.held_back.get_or_insert_with(|| {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            Suppressed::bare(0, 0, 0, now.as_millis() as u64)
        });
        held_back.count += 1;
        held_back.bytes = held_back.bytes.saturating_add(bytes);
        held_back.max_bytes = held_back.max_bytes.max(bytes);
        None
    }
}
