//! From a frame to its record, in one pass.

use std::sync::Arc;

use super::message::Message;
use super::name::name;
use super::paths::PathTree;
use super::{Defect, Direction, Frame, FrameRecord, Links, Vocabulary};
use crate::json::{Scale, Stop, Unweighed, Walker, without_bom};

pub(crate) struct Explainer {
    paths: PathTree,
}

impl Explainer {
    pub(crate) fn new(vocabulary: Arc<Vocabulary>) -> Self {
        Self { paths: PathTree::new(vocabulary) }
    }

    pub(crate) fn explain(
        &mut self,
        direction: Direction,
        frame: Frame<'_>,
        threshold: u64,
    ) -> (FrameRecord, Links) {
        let mut record = FrameRecord::new(direction, frame.bytes, threshold);
        let mut message = Message::default();
        let stop = walk(frame, &mut message, &mut self.paths);
        let json = without_bom(frame.seen);
        record.defect = match stop {
            _ if frame.unseen() > 0 => Some(Defect::OverCap),
            Some(Stop::NotJson) => Some(Defect::NotJson),
            Some(Stop::CutShort(_)) => Some(Defect::CutShort),
            None => None,
        };
        if stop != Some(Stop::NotJson) {
            if let (Some(Stop::CutShort(open)), 1..) = (stop, frame.unseen()) {
                self.paths.weigh_unseen(open, json.len() as u64 + frame.unseen());
            }
            record.method = message.method.map(name);
            self.paths.describe(json, &mut record);
        }
        self.paths.reset();
        if !is_message(frame, stop) {
            return (record, Links::default());
        }
        message.describe(&mut record);
        (record, message.links())
    }
}

/// Only the ids and names that tie a frame to others, for a frame that gets no record.
pub(crate) fn links(frame: Frame<'_>) -> Links {
    let mut message = Message::default();
    let stop = walk(frame, &mut message, &mut Unweighed);
    if is_message(frame, stop) { message.links() } else { Links::default() }
}

fn walk<'a>(frame: Frame<'a>, message: &mut Message<'a>, scale: &mut impl Scale) -> Option<Stop> {
    let mut walker = Walker::new(without_bom(frame.seen), scale);
    message.read(&mut walker);
    walker.finish()
}

/// A frame that only our own cap cut short is still a message to its receiver.
fn is_message(frame: Frame<'_>, stop: Option<Stop>) -> bool {
    stop.is_none_or(|stop| stop != Stop::NotJson && frame.unseen() > 0)
}
