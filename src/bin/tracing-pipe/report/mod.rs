//! `tracing-pipe report`.

mod render;
mod sizes;
mod sources;
mod summary;

use std::io::{self, BufRead, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::ArgGroup;
use indicatif::ProgressBar;
use tracing_pipe::{Capture, Defect, FrameRecord, MessageKind};

use crate::input::{self, Input};
use crate::recording::{self, Gaps};
use crate::{size, write_json_line};
use summary::Tally;

/// Say how large frames are, what carries the bytes, and what would break.
///
/// The output holds no payload, so it is safe to paste into a public bug report.
#[derive(clap::Args)]
#[command(group(ArgGroup::new("input").required(true).multiple(true)))]
pub(crate) struct Options {
    /// Files written by `run --record`
    #[arg(value_name = "RECORDING", group = "input")]
    recordings: Vec<PathBuf>,
    /// A raw capture of what the peer wrote, or - for standard input
    #[arg(long, value_name = "FILE", group = "input")]
    inbound: Option<PathBuf>,
    /// A raw capture of what was written to the peer
    #[arg(long, value_name = "FILE", group = "input")]
    outbound: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print, instead, a JSON line for each frame at or over the threshold
    #[arg(long, conflicts_with = "json")]
    frames: bool,
    /// The size from which --frames prints a frame
    #[arg(long, value_name = "SIZE", value_parser = size::parse, default_value = "256KiB")]
    threshold: u64,
    /// Exit with 1 if a frame is larger than this
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    max_frame: Option<u64>,
}

pub(crate) fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let mut stdout = Stdout { out: BufWriter::new(io::stdout().lock()), is_open: true };
    let mut tally = Tally::default();
    let (mut too_large, mut largest) = (0_u64, 0);
    let gaps = read(options, |mut record| {
        largest = largest.max(record.bytes);
        too_large += u64::from(options.max_frame.is_some_and(|max| record.bytes > max));
        if !options.frames {
            tally.add(&record);
        } else if record.bytes >= options.threshold {
            record.threshold_bytes = options.threshold;
            stdout.print(|out| write_json_line(out, &record))?;
        }
        // The verdict of --max-frame needs every frame, whether or not anyone is reading.
        Ok(stdout.is_open || options.max_frame.is_some())
    })?;

    if options.json {
        stdout.print(|out| write_json_line(out, &tally.summary(gaps)))?;
    } else if !options.frames {
        stdout.print(|out| render::render(out, &tally.summary(gaps)))?;
    } else if let Some(gaps) = render::gaps(gaps) {
        say!("{gaps}");
    }
    stdout.print(Write::flush)?;
    if let Some(max) = options.max_frame.filter(|_| too_large > 0) {
        say!("frames over --max-frame ({max} bytes): {too_large}; the largest is {largest} bytes");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Calls `each` with every frame of every input until it returns `false`.
fn read(
    options: &Options,
    mut each: impl FnMut(FrameRecord) -> anyhow::Result<bool>,
) -> anyhow::Result<Gaps> {
    let captures = [&options.inbound, &options.outbound].map(Option::as_deref);
    let paths =
        options.recordings.iter().map(PathBuf::as_path).chain(captures.into_iter().flatten());
    if paths.clone().filter(|&path| path == Path::new("-")).count() > 1 {
        bail!("only one input can be standard input");
    }
    let progress = if options.frames && io::stdout().is_terminal() {
        ProgressBar::hidden()
    } else {
        input::progress_bar(paths)
    };

    let mut gaps = Gaps::default();
    for path in &options.recordings {
        recording::read(&mut Input::open(path, &progress)?, &mut gaps, &mut each)?;
    }

    let [inbound, outbound] = captures.map(|path| open_capture(path, &progress));
    let mut evidence = [Evidence::default(); 2];
    for record in Capture::new(inbound?, outbound?) {
        let record = record.context("cannot read a capture")?;
        evidence[record.direction as usize].add(&record);
        if !each(record)? {
            return Ok(gaps);
        }
    }
    if let Some((Some(path), _)) = captures.iter().zip(evidence).find(|side| side.1.is_other_text())
    {
        bail!("{path:?} is not newline-delimited JSON: most of its lines are not JSON");
    }
    Ok(gaps)
}

/// Tells a capture that has log lines in it from a file that has a line of JSON by chance.
#[derive(Clone, Copy, Default)]
struct Evidence {
    /// Lines that may be JSON, less those that are not.
    balance: i64,
    has_message: bool,
}

impl Evidence {
    fn add(&mut self, record: &FrameRecord) {
        self.balance += if record.defect == Some(Defect::NotJson) { -1 } else { 1 };
        self.has_message |= record.message_kind != MessageKind::Unknown;
    }

    fn is_other_text(self) -> bool {
        self.balance < 0 && !self.has_message
    }
}

fn open_capture(path: Option<&Path>, progress: &ProgressBar) -> anyhow::Result<Box<dyn BufRead>> {
    let Some(path) = path else { return Ok(Box::new(io::empty())) };
    let mut input = Input::open(path, progress)?;
    if recording::is_recording(input.start()?) {
        bail!("{} is a recording; give it without --inbound or --outbound", input.name);
    }
    Ok(Box::new(input.reader))
}

/// Standard output, which its reader is free to close.
struct Stdout<W> {
    out: W,
    is_open: bool,
}

impl<W> Stdout<W> {
    fn print(&mut self, write: impl FnOnce(&mut W) -> io::Result<()>) -> anyhow::Result<()> {
        match self.is_open.then(|| write(&mut self.out)) {
            Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => self.is_open = false,
            Some(Err(error)) => return Err(error).context("cannot write the report"),
            _ => {}
        }
        Ok(())
    }
}
