//! Who sends the bytes, in bounded memory.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use serde::Serialize;
use tracing_pipe::{Defect, Direction, FrameRecord, MessageKind};

/// Past these, the lighter half is forgotten, so that a heavy newcomer still shows.
const MAX_SOURCES: usize = 2048;
const MAX_PATHS: usize = 16;

const TOP_SOURCES: usize = 20;
const TOP_PATHS: usize = 5;

#[derive(Default)]
pub(super) struct Sources {
    hasher: foldhash::quality::RandomState,
    by_hash: HashMap<u64, Source>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source {
    pub(super) direction: Direction,
    pub(super) message_kind: MessageKind,
    /// Of the frame or, for a response, of its request.
    pub(super) method: Option<String>,
    pub(super) session_update: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) defect: Option<Defect>,
    pub(super) frames: u64,
    pub(super) bytes: u64,
    pub(super) largest_bytes: u64,
    pub(super) duplicate_bytes: u64,
    pub(super) paths: Vec<PathBytes>,
}

#[derive(Clone, Serialize)]
pub(super) struct PathBytes {
    pub(super) path: String,
    pub(super) bytes: u64,
}

impl Sources {
    pub(super) fn add(&mut self, record: &FrameRecord) {
        if self.by_hash.len() >= MAX_SOURCES {
            let mut sources: Vec<_> = self.by_hash.drain().collect();
            sources.sort_unstable_by_key(|(_, source)| Reverse(source.bytes));
            self.by_hash.extend(sources.into_iter().take(MAX_SOURCES / 2));
        }
        let FrameRecord { direction, message_kind, defect, .. } = *record;
        let method = record.method.as_ref().or(record.request_method.as_ref());
        let names = (method, &record.session_update, &record.tool_name);
        let hash = self.hasher.hash_one((direction, message_kind, defect, names));
        let source = self.by_hash.entry(hash).or_insert_with(|| Source {
            direction,
            message_kind,
            method: method.cloned(),
            session_update: record.session_update.clone(),
            tool_name: record.tool_name.clone(),
            defect,
            frames: 0,
            bytes: 0,
            largest_bytes: 0,
            duplicate_bytes: 0,
            paths: Vec::new(),
        });
        source.add(record);
    }

    pub(super) fn heaviest(&self) -> Vec<Source> {
        let mut sources: Vec<_> = self.by_hash.values().collect();
        sources.sort_by_key(|source| {
            let Source { direction, message_kind, method, session_update, tool_name, .. } = source;
            let kind =
                (direction.as_str(), message_kind.as_str(), source.defect.map(Defect::as_str));
            (Reverse(source.bytes), kind, method, session_update, tool_name)
        });
        let trimmed = |source: &Source| {
            let mut source = source.clone();
            source.keep_heaviest_paths(TOP_PATHS);
            source
        };
        sources.into_iter().take(TOP_SOURCES).map(trimmed).collect()
    }
}

impl Source {
    fn add(&mut self, record: &FrameRecord) {
        self.frames += 1;
        self.bytes = self.bytes.saturating_add(record.bytes);
        self.largest_bytes = self.largest_bytes.max(record.bytes);
        self.duplicate_bytes =
            self.duplicate_bytes.saturating_add(record.duplicate_bytes.unwrap_or(0));
        if let Some(list) = &record.top_paths {
            for (path, bytes) in list.split(' ').filter_map(|entry| entry.rsplit_once('=')) {
                self.add_path(path, bytes.parse().unwrap_or(0));
            }
        } else if let (Some(path), Some(bytes)) = (&record.largest_path, record.largest_path_bytes)
        {
            self.add_path(path, bytes);
        }
    }

    fn add_path(&mut self, path: &str, bytes: u64) {
        if let Some(known) = self.paths.iter_mut().find(|known| known.path == path) {
            known.bytes = known.bytes.saturating_add(bytes);
            return;
        }
        if self.paths.len() >= MAX_PATHS {
            self.keep_heaviest_paths(MAX_PATHS / 2);
        }
        self.paths.push(PathBytes { path: path.to_owned(), bytes });
    }

    fn keep_heaviest_paths(&mut self, count: usize) {
        self.paths.sort_by_key(|path| Reverse(path.bytes));
        self.paths.truncate(count);
    }
}
