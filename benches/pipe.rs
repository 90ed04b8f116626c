//! The layer and the taps, each beside what a host would otherwise do.

mod support;

use std::hint::black_box;
use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};
use serde::de::IgnoredAny;
use serde_json::Value;
use support::inputs::{self, MIB};
use support::{Work, compare, time};
use tracing::Dispatch;
use tracing::dispatcher::with_default;
use tracing_opentelemetry::MetricsLayer;
use tracing_pipe::{Direction, Pipe, PipeLayer, observe};
use tracing_subscriber::{EnvFilter, prelude::*, registry};

const CHUNK: usize = 64 * 1024;

fn main() {
    observing();
    attribution();
    taps();
}

fn meters() -> SdkMeterProvider {
    SdkMeterProvider::builder().with_periodic_exporter(InMemoryMetricExporter::default()).build()
}

fn stack(
    layer: impl tracing_subscriber::Layer<tracing_subscriber::Registry> + Send + Sync,
) -> Dispatch {
    registry().with(layer).with(EnvFilter::new("info")).into()
}

fn observing() {
    const FRAMES: usize = 100_000;
    let line = inputs::small_lines(1);
    let provider = meters();
    let layer = || PipeLayer::builder().with_meter(&provider.meter("bench")).build().unwrap();
    let ours = || observe(Direction::Inbound, black_box(&line));
    let peer = || {
        let bytes = black_box(&line).len() as u64;
        tracing::info!(histogram.pipe.message_bytes = bytes, direction = "inbound");
    };
    let on_threads = |threads: usize, dispatch: &Dispatch, frame: &(dyn Fn() + Sync)| {
        let run = || with_default(dispatch, || (0..FRAMES).for_each(|_| frame()));
        time(|| thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(run))))
    };
    let per_layer: Dispatch = registry().with(layer().with_filter(PipeLayer::frames_only())).into();
    let (global, metrics) = (stack(layer()), stack(MetricsLayer::new(meters())));
    for (row, threads, dispatch) in [
        ("observe: global filter", 1, &global),
        ("observe: per-layer filter", 1, &per_layer),
        ("observe: two threads", 2, &global),
    ] {
        compare(
            row,
            Work::Items(FRAMES),
            &mut [
                ("ours", &mut || on_threads(threads, dispatch, &ours)),
                ("MetricsLayer", &mut || on_threads(threads, &metrics, &peer)),
            ],
        );
    }
}

fn attribution() {
    let layer = PipeLayer::builder().on_every_frame(|record| _ = black_box(record));
    let _guard = tracing::dispatcher::set_default(&stack(layer.build().unwrap()));
    for (scale, size) in [(1, "1 MiB"), (10, "10 MiB")] {
        let replay = (format!("{},000 updates", 10 * scale), inputs::replay(10_000 * scale));
        let frames = inputs::large_frames(scale * MIB).into_iter();
        for (name, frame) in
            frames.map(|(name, frame)| (format!("{size}, {name}"), frame)).chain([replay])
        {
            let (mut copy, mut buffers) = (Vec::new(), simd_json::Buffers::new(frame.len()));
            let frame = frame.as_bytes();
            compare(
                &format!("attribution: {name}"),
                Work::Bytes(frame.len()),
                &mut [
                    ("ours", &mut || time(|| observe(Direction::Inbound, frame))),
                    ("serde_json", &mut || {
                        time(|| serde_json::from_slice::<Value>(frame).unwrap())
                    }),
                    ("skipping", &mut || {
                        time(|| serde_json::from_slice::<IgnoredAny>(frame).unwrap())
                    }),
                    ("sonic-rs", &mut || {
                        time(|| sonic_rs::from_slice::<sonic_rs::Value>(frame).unwrap())
                    }),
                    ("simd-json", &mut || {
                        // It parses in place. The copy that this needs is not timed.
                        frame.clone_into(&mut copy);
                        time(|| {
                            simd_json::to_tape_with_buffers(&mut copy, &mut buffers)
                                .map(drop)
                                .unwrap()
                        })
                    }),
                ],
            );
        }
    }
}

fn parse_each_line(stream: &str) -> Duration {
    time(|| stream.lines().for_each(|line| _ = black_box(line.parse::<Value>().unwrap())))
}

fn read_all(mut reader: impl Read, chunk: usize) {
    let mut buffer = vec![0; chunk];
    while reader.read(&mut buffer).unwrap() > 0 {}
}

fn taps() {
    let provider = meters();
    let layer = PipeLayer::builder().with_meter(&provider.meter("bench")).build().unwrap();
    let _guard = tracing::dispatcher::set_default(&stack(layer));
    let tap = |row: &str, stream: &str, run: &dyn Fn(Pipe, &[u8])| {
        compare(
            &format!("tap: {row}"),
            Work::Bytes(stream.len()),
            &mut [
                ("ours", &mut || time(|| run(Pipe::new(), stream.as_bytes()))),
                ("serde_json", &mut || parse_each_line(stream)),
            ],
        );
    };
    let read = |pipe: Pipe, bytes: &[u8]| read_all(pipe.reader(bytes), CHUNK);
    let lines = |bytes| {
        let mut start = 0;
        memchr::memchr_iter(b'\n', bytes)
            .map(move |end| std::mem::replace(&mut start, end + 1)..end + 1)
    };
    let write = |pipe: Pipe, bytes: &[u8]| {
        let mut writer = pipe.writer(io::sink());
        let mut rest = bytes;
        while let Some(end) = memchr::memchr(b'\n', rest) {
            writer.write_all(rest.split_off(..=end).unwrap()).unwrap();
        }
    };
    for (name, stream) in inputs::streams(4 * MIB) {
        tap(&format!("std read, {name}"), &stream, &read);
        tap(&format!("std write, {name}"), &stream, &write);
    }
    let stream = inputs::small_lines(20_000);
    let ranges: Vec<_> = lines(stream.as_bytes()).collect();
    tap("tokio read, 200-byte frames", &stream, &|pipe, bytes| {
        block_on(tokio::io::copy(&mut pipe.reader(bytes), &mut tokio::io::sink())).unwrap();
    });
    tap("tokio write, 200-byte frames", &stream, &|pipe, bytes| {
        let mut writer = pipe.writer(tokio::io::sink());
        block_on(async {
            for line in &ranges {
                tokio::io::AsyncWriteExt::write_all(&mut writer, &bytes[line.clone()])
                    .await
                    .unwrap();
            }
        });
    });
    tap("futures read, 200-byte frames", &stream, &|pipe, bytes| {
        block_on(futures::io::copy(pipe.reader(bytes), &mut futures::io::sink())).unwrap();
    });
    tap("futures write, 200-byte frames", &stream, &|pipe, bytes| {
        let mut writer = pipe.writer(futures::io::sink());
        block_on(async {
            for line in &ranges {
                futures::AsyncWriteExt::write_all(&mut writer, &bytes[line.clone()]).await.unwrap();
            }
        });
    });
    tap("one-byte reads, 200-byte frames", &stream, &|pipe, bytes| read_all(pipe.reader(bytes), 1));
    tap("both ways at once, 200-byte frames", &stream, &|pipe, bytes| {
        let (first, second) = bytes.split_at(ranges[ranges.len() / 2].start);
        thread::scope(|scope| {
            scope.spawn(|| read(pipe.clone(), first));
            write(pipe.clone(), second);
        });
    });
    tap("ten times as many 200-byte frames", &inputs::small_lines(200_000), &read);
}
