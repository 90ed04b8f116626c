//! The report as data. `--json` prints it as it is.

use serde::Serialize;
use tracing_pipe::{Defect, FrameRecord};

use super::sizes::{Distribution, Sizes};
use super::sources::{Source, Sources};
use crate::recording::Gaps;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const THRESHOLDS: [u64; 5] = [64 * KIB, 128 * KIB, 256 * KIB, MIB, 4 * MIB];
const LIMITS: [(u64, &str); 2] = [
    (64 * KIB, "the default of Python's asyncio and Go's bufio.Scanner"),
    (10 * MIB, "the default of MCP's TypeScript SDK"),
];

#[derive(Default)]
pub(super) struct Tally {
    sizes: [Sizes; 2],
    sources: Sources,
    /// Frames and their bytes.
    reaching: [(u64, u64); THRESHOLDS.len()],
    passing: [u64; LIMITS.len()],
    malformed_frames: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub(super) inbound: Distribution,
    pub(super) outbound: Distribution,
    pub(super) sources: Vec<Source>,
    pub(super) thresholds: Vec<Threshold>,
    pub(super) limits: Vec<Limit>,
    pub(super) malformed_frames: u64,
    #[serde(flatten)]
    pub(super) gaps: Gaps,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Threshold {
    pub(super) threshold_bytes: u64,
    pub(super) frames: u64,
    pub(super) bytes: u64,
    pub(super) share_of_bytes: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Limit {
    pub(super) limit_bytes: u64,
    pub(super) frames: u64,
    pub(super) receiver: &'static str,
}

impl Tally {
    pub(super) fn add(&mut self, record: &FrameRecord) {
        self.sizes[record.direction as usize].add(record.bytes);
        self.sources.add(record);
        for (threshold, (frames, bytes)) in THRESHOLDS.iter().zip(&mut self.reaching) {
            if record.bytes >= *threshold {
                (*frames, *bytes) = (*frames + 1, bytes.saturating_add(record.bytes));
            }
        }
        for ((limit, _), frames) in LIMITS.iter().zip(&mut self.passing) {
            *frames += u64::from(record.bytes > *limit);
        }
        self.malformed_frames +=
            u64::from(matches!(record.defect, Some(Defect::NotJson | Defect::CutShort)));
    }

    pub(super) fn summary(&self, gaps: Gaps) -> Summary {
        let [inbound, outbound] = self.sizes.each_ref().map(Sizes::distribution);
        let mut summary = Summary {
            inbound,
            outbound,
            sources: self.sources.heaviest(),
            thresholds: Vec::new(),
            limits: (LIMITS.into_iter().zip(self.passing))
                .map(|((limit_bytes, receiver), frames)| Limit { limit_bytes, frames, receiver })
                .collect(),
            malformed_frames: self.malformed_frames,
            gaps,
        };
        for (threshold_bytes, (frames, bytes)) in THRESHOLDS.into_iter().zip(self.reaching) {
            let share_of_bytes = summary.share(bytes);
            summary.thresholds.push(Threshold { threshold_bytes, frames, bytes, share_of_bytes });
        }
        summary
    }
}

impl Summary {
    /// Of all bytes in both directions, from 0 to 1.
    pub(super) fn share(&self, bytes: u64) -> f64 {
        bytes as f64 / self.inbound.bytes.saturating_add(self.outbound.bytes).max(1) as f64
    }
}
