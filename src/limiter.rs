//! At most so many admissions in any window.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::{Clock, MonotonicClock};
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

type Slot<C> = RateLimiter<NotKeyed, InMemoryState, C, NoOpMiddleware<<C as Clock>::Instant>>;

/// One limiter of "one per window" for each admission, taken in turn.
///
/// A single quota cannot do this: "50 per minute" admits 99 in its first minute, and a burst of 50
/// that refills once a minute then admits only one a minute.
pub(crate) struct Limiter<C: Clock = MonotonicClock> {
    slots: Vec<Slot<C>>,
    next: usize,
}

impl<C: Clock + Clone> Limiter<C> {
    /// Admits nothing if `admissions` or `window` is zero.
    pub(crate) fn new(admissions: u32, window: Duration, clock: &C) -> Self {
        let quota = Quota::with_period(window).map(|quota| quota.allow_burst(NonZeroU32::MIN));
        let slots = (0..admissions)
            .filter_map(|_| Some(RateLimiter::direct_with_clock(quota?, clock.clone())))
            .collect();
        Self { slots, next: 0 }
    }

    pub(crate) fn admit(&mut self) -> bool {
        let admitted = self.slots.get(self.next).is_some_and(|slot| slot.check().is_ok());
        if admitted {
            self.next = (self.next + 1) % self.slots.len();
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const MINUTE_MS: u64 = 60_000;

    /// The times, in milliseconds, at which attempts this far apart were admitted.
    fn admitted(gaps_ms: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let clock = FakeRelativeClock::default();
        let mut limiter = Limiter::new(50, Duration::from_millis(MINUTE_MS), &clock);
        let mut now = 0;
        let attempt = |gap| {
            clock.advance(Duration::from_millis(gap));
            now += gap;
            limiter.admit().then_some(now)
        };
        gaps_ms.into_iter().filter_map(attempt).collect()
    }

    #[test]
    fn a_burst_of_200_gets_50_even_after_a_long_silence() {
        assert_eq!(admitted([0; 200]).len(), 50);
        let two_bursts = [0; 200].into_iter().chain([100 * MINUTE_MS]).chain([0; 199]);
        assert_eq!(admitted(two_bursts).len(), 100);
    }

    #[test]
    fn the_window_is_half_open() {
        let times = admitted([0; 50].into_iter().chain([MINUTE_MS - 1, 1]));
        assert_eq!(times[50..], [MINUTE_MS]);
    }

    #[test]
    fn a_steady_flood_gets_50_every_minute() {
        let times = admitted([0].into_iter().chain(vec![10; 59_999]));
        for minute in 0..10 {
            assert_eq!(times.iter().filter(|&&time| time / MINUTE_MS == minute).count(), 50);
        }
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn no_minute_holds_more_than_50(
            gaps in prop::collection::vec(
                prop_oneof![100 => 0..900_u64, 1 => 0..200_000_u64], 300..900,
            ),
        ) {
            let times = admitted(gaps);
            prop_assert!(times.len() > 50);
            prop_assert!(times.windows(51).all(|run| run[50] - run[0] >= MINUTE_MS));
        }
    }
}
