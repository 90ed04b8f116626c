//! The line in which records wait: what emitters, the sending thread and the reporting thread
//! share, under one lock that is never held across I/O or a callback.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use opentelemetry::InstrumentationScope;
use opentelemetry_sdk::logs::SdkLogRecord;

use super::client::{Client, Outcome};
use super::diagnostic::Backlog;
use super::queue::{Bound, Queue};
use super::{Collector, Counters, Diagnostic, Refused};
use crate::sync::lock;

/// How long a shutdown that has used up its time still waits for its last diagnostic to be given.
const LAST_WORD: Duration = Duration::from_millis(20);

pub(super) struct Entry {
    pub(super) record: SdkLogRecord,
    pub(super) scope: InstrumentationScope,
    queued_at: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WhenFull {
    Refuse,
    Wait,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    Draining,
    Stopped,
}

pub(super) struct Line {
    limit: usize,
    delay: Duration,
    watchdog: Duration,
    pub(super) client: Arc<Client>,
    state: Mutex<State>,
    /// Wakes the sending thread.
    work: Condvar,
    /// Wakes the reporting thread.
    news: Condvar,
    /// Wakes callers that wait for room, a flush or a shutdown.
    progress: Condvar,
}

struct State {
    phase: Phase,
    queue: Queue<Entry>,
    counters: Counters,
    /// How many records have ever been queued, and how many of those should not wait for others.
    queued: u64,
    hurried: u64,
    /// When the request in flight started, until the watchdog has warned of it.
    watched_since: Option<Instant>,
    backlog: Backlog,
    is_reporting: bool,
}

impl State {
    fn settled(&self) -> u64 {
        self.queued - self.counters.pending
    }

    fn has_reported_all(&self) -> bool {
        self.backlog.waiting.is_empty() && !self.is_reporting
    }
}

type Guard<'a> = MutexGuard<'a, State>;

fn wait<'a>(signal: &Condvar, state: Guard<'a>, time: Duration) -> Guard<'a> {
    signal.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
}

impl Line {
    pub(super) fn new(collector: &Collector, client: Arc<Client>) -> Self {
        let capacity = Bound { records: collector.queue_records, bytes: collector.queue_bytes };
        let request =
            Bound { records: collector.max_request_records, bytes: collector.max_request_bytes };
        let state = State {
            phase: Phase::Open,
            queue: Queue::new(capacity, request),
            counters: Counters::default(),
            queued: 0,
            hurried: 0,
            watched_since: None,
            backlog: Backlog::default(),
            is_reporting: false,
        };
        let Collector { max_request_bytes: limit, delay, watchdog, .. } = *collector;
        let (state, work, news, progress) =
            (Mutex::new(state), Condvar::new(), Condvar::new(), Condvar::new());
        Self { limit, delay, watchdog, client, state, work, news, progress }
    }

    pub(super) fn counters(&self) -> Counters {
        lock(&self.state).counters
    }

    /// Queues a record whose request of its own would be `bytes` long.
    pub(super) fn submit(
        &self,
        record: SdkLogRecord,
        scope: InstrumentationScope,
        bytes: usize,
        when_full: WhenFull,
    ) -> Result<(), Refused> {
        if bytes > self.limit {
            return Err(self.refuse(Refused::Oversized { bytes, limit: self.limit }));
        }
        let entry = Entry { record, scope, queued_at: Instant::now() };
        let mut state = lock(&self.state);
        while state.phase == Phase::Open && !state.queue.has_room_for(bytes) {
            if !state.queue.is_ripe() {
                self.hurry(&mut state);
            }
            if when_full == WhenFull::Refuse {
                drop(state);
                return Err(self.refuse(Refused::QueueFull));
            }
            state = wait(&self.progress, state, Duration::MAX);
        }
        if state.phase != Phase::Open {
            drop(state);
            return Err(self.refuse(Refused::ShutDown));
        }
        let (was_empty, was_ripe) = (state.queue.oldest().is_none(), state.queue.is_ripe());
        state.queue.push(entry, bytes);
        state.queued += 1;
        state.counters.pending += 1;
        // Waking is a system call, so it is saved for the two moments that change the sender's plan.
        if was_empty || !was_ripe && state.queue.is_ripe() {
            drop(state);
            self.work.notify_one();
        }
        Ok(())
    }

    pub(super) fn refuse(&self, reason: Refused) -> Refused {
        let mut state = lock(&self.state);
        *match reason {
            Refused::Oversized { .. } => &mut state.counters.oversized,
            Refused::QueueFull => &mut state.counters.queue_full,
            Refused::Withheld => &mut state.counters.withheld,
            Refused::ShutDown => &mut state.counters.abandoned,
        } += 1;
        if state.phase != Phase::Stopped {
            self.report(&mut state, Diagnostic::Refused { records: 1, reason });
        }
        reason
    }

    /// Waits until what is queued now has settled and been reported, and says whether it has.
    pub(super) fn flush(&self, timeout: Duration) -> bool {
        let mut state = lock(&self.state);
        self.hurry(&mut state);
        let target = state.queued;
        let is_done = |state: &State| state.settled() >= target && state.has_reported_all();
        self.wait_for(state, timeout, is_done).settled() >= target
    }

    pub(super) fn shutdown(&self, timeout: Duration) -> Counters {
        let mut state = lock(&self.state);
        if state.phase == Phase::Open {
            state.phase = Phase::Draining;
            self.progress.notify_all();
        }
        drop(state);
        self.flush(timeout);

        let mut state = lock(&self.state);
        state.phase = Phase::Stopped;
        self.client.stop();
        state.queue.clear();
        if let records @ 1.. = std::mem::take(&mut state.counters.pending) {
            state.counters.abandoned += records;
            self.report(&mut state, Diagnostic::Abandoned { records });
        }
        [&self.work, &self.news, &self.progress].into_iter().for_each(Condvar::notify_all);
        self.wait_for(state, LAST_WORD, State::has_reported_all).counters
    }

    /// For the sending thread: waits until a request is due. `None` once stopped.
    pub(super) fn next_request(&self) -> Option<Vec<Entry>> {
        let mut state = lock(&self.state);
        while state.phase != Phase::Stopped {
            let time_left = match state.queue.oldest() {
                None => Duration::MAX,
                Some(_) if state.queue.is_ripe() || state.settled() < state.hurried => {
                    Duration::ZERO
                }
                Some(oldest) => self.delay.saturating_sub(oldest.queued_at.elapsed()),
            };
            if time_left.is_zero() {
                state.watched_since = Some(Instant::now());
                self.progress.notify_all();
                return Some(state.queue.take_request());
            }
            state = wait(&self.work, state, time_left);
        }
        None
    }

    /// For the sending thread: counts the records of the request that has just ended.
    pub(super) fn settle(&self, records: u64, outcome: Outcome) {
        let mut state = lock(&self.state);
        state.watched_since = None;
        if state.phase == Phase::Stopped {
            // They were counted as abandoned, and the caller has been told so.
            return;
        }
        state.counters.pending -= records;
        match outcome {
            Ok(rejected) => {
                let rejected = rejected.min(records);
                state.counters.delivered += records - rejected;
                state.counters.rejected += rejected;
                if rejected > 0 {
                    self.report(&mut state, Diagnostic::PartlyRejected { records: rejected });
                }
            }
            Err(cause) => {
                let Counters { rejected, failed, .. } = &mut state.counters;
                *if cause.is_rejection() { rejected } else { failed } += records;
                self.report(&mut state, Diagnostic::Failed { records, cause });
            }
        }
        self.progress.notify_all();
    }

    /// For the reporting thread, which is the watchdog too. `None` once stopped and all is said.
    pub(super) fn next_diagnostic(&self) -> Option<Diagnostic> {
        let mut state = lock(&self.state);
        loop {
            let in_flight = state.watched_since.map_or(Duration::ZERO, |since| since.elapsed());
            if in_flight >= self.watchdog {
                state.watched_since = None;
                state.backlog.push(Diagnostic::Slow(in_flight));
            }
            let next = state.backlog.waiting.pop_front();
            state.is_reporting = next.is_some();
            if next.is_some() {
                return next;
            }
            self.progress.notify_all();
            if state.phase == Phase::Stopped {
                return None;
            }
            // A request that starts during this wait cannot be late before it ends.
            state = wait(&self.news, state, self.watchdog - in_flight);
        }
    }

    fn hurry(&self, state: &mut State) {
        state.hurried = state.queued;
        self.work.notify_one();
    }

    fn report(&self, state: &mut State, diagnostic: Diagnostic) {
        if state.has_reported_all() {
            self.news.notify_one();
        }
        state.backlog.push(diagnostic);
    }

    fn wait_for<'a>(
        &self,
        state: Guard<'a>,
        time: Duration,
        is_done: impl Fn(&State) -> bool,
    ) -> Guard<'a> {
        let waited = self.progress.wait_timeout_while(state, time, |state| !is_done(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
