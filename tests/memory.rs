//! Allocation and memory. One test, since the allocator's counts are the whole process's.

use std::alloc::System;
use std::io::{self, Write};
use std::thread;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tracing_pipe::{Direction, Handle, Pipe, PipeLayer, observe};
use tracing_subscriber::{EnvFilter, prelude::*, registry};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn live_bytes() -> isize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as isize - stats.bytes_deallocated as isize
}

#[test]
fn memory_stays_flat() {
    let builder = PipeLayer::builder().with_threshold(100);
    #[cfg(feature = "metrics")]
    let provider = opentelemetry_sdk::metrics::SdkMeterProvider::builder()
        .with_periodic_exporter(opentelemetry_sdk::metrics::InMemoryMetricExporter::default())
        .build();
    #[cfg(feature = "metrics")]
    let builder = builder.with_meter(&opentelemetry::metrics::MeterProvider::meter(&provider, "t"));
    let layer = builder.build().unwrap();
    let handle = layer.handle();
    registry().with(EnvFilter::new("info")).with(layer).init();

    threads_keep_exact_totals_with_requests_that_are_never_answered(&handle);
    a_tap_gives_a_large_frames_memory_back();
    a_small_frame_allocates_nothing();
}

/// Ten million frames in an optimized build.
fn threads_keep_exact_totals_with_requests_that_are_never_answered(handle: &Handle) {
    let per_round: u64 = if cfg!(debug_assertions) { 10_000 } else { 1_250_000 };
    let pipe = Pipe::new();
    let round = |round: u64| -> u64 {
        let send = |thread: u64| {
            let (mut writer, mut bytes) = (pipe.writer(io::sink()), 0);
            for n in (0..per_round).map(|n| (round * 4 + thread) * per_round + n) {
                let padding = if n % 10 == 0 { 100 } else { 0 };
                let line = format!("{{\"id\":{n},\"method\":\"m{n}\"{:padding$}}}\n", "");
                match thread % 2 {
                    0 => writer.write_all(line.as_bytes()).unwrap(),
                    _ => pipe.observe(Direction::Inbound, &line),
                }
                bytes += line.len() as u64 - 1;
            }
            bytes
        };
        thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|thread| scope.spawn(move || send(thread)));
            threads.map(|thread| thread.join().unwrap()).iter().sum()
        })
    };
    let first = round(0);
    let settled = live_bytes();
    let bytes = first + round(1);
    assert!(live_bytes() - settled < 1 << 20, "grew by {}", live_bytes() - settled);

    let status = handle.status();
    assert_eq!((status.inbound.frames, status.outbound.frames), (4 * per_round, 4 * per_round));
    assert_eq!(status.inbound.bytes + status.outbound.bytes, bytes);
    assert_eq!(status.logged + handle.flush().unwrap().count, 8 * per_round / 10);
}

fn a_tap_gives_a_large_frames_memory_back() {
    let mut writer = Pipe::new().with_inspection_cap(4 << 20).writer(io::sink());
    let before = live_bytes();
    (0..200).for_each(|_| writer.write_all(&[b'x'; 65_536]).unwrap());
    assert!((4_000_000..4_300_000).contains(&(live_bytes() - before)));
    writer.write_all(b"\n").unwrap();
    assert!(live_bytes() - before < 100_000);
}

fn a_small_frame_allocates_nothing() {
    let region = Region::new(ALLOCATOR);
    (0..1000).for_each(|_| observe(Direction::Inbound, r#"{"method":"ping"}"#));
    assert_eq!(region.change().allocations, 0);
}
