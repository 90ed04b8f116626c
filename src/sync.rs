//! Locking that cannot panic the host.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No caller's code runs under our locks, so even a poisoned one holds usable state.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
