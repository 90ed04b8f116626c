//! A subscriber that keeps the record of every frame.

use std::sync::{Mutex, Once};

use tracing_pipe::{FrameRecord, PipeLayer};
use tracing_subscriber::prelude::*;

/// The records of the frames that `work` observes. The layer is kept from one input to the next,
/// as a host's is.
pub fn records_of(work: impl FnOnce()) -> Vec<FrameRecord> {
    static RECORDS: Mutex<Vec<FrameRecord>> = Mutex::new(Vec::new());
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let keep = |record: &FrameRecord| RECORDS.lock().unwrap().push(record.clone());
        let layer = PipeLayer::builder().on_every_frame(keep).build().unwrap();
        tracing_subscriber::registry().with(layer).init();
    });
    work();
    std::mem::take(&mut RECORDS.lock().unwrap())
}
