//! `tracing-pipe ship`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use indicatif::ProgressBar;
use tracing_pipe::otlp::{
    Channel, ChannelBuilder, Collector, Diagnostic, Encoding, Event, Failure, Refused, Session,
};

use crate::headers::Headers;
use crate::input::{self, Input};
use crate::size;

/// A longer line is skipped unread, unless the byte limit is higher still.
const MAX_LINE_LEN: usize = 64 * 1024 * 1024;
/// So many failed requests in a row mean that the rest would fail too.
const MAX_STRIKES: u32 = 3;

/// Send a JSON Lines transcript to an OTLP collector, one whole, redacted event a line.
///
/// Exits with 1 unless every event was delivered.
#[derive(clap::Args)]
pub(crate) struct Options {
    /// The transcript, or - for standard input
    file: PathBuf,
    /// The collector's OTLP/HTTP logs URL. A bare host and port gets /v1/logs
    #[arg(long, value_name = "URL")]
    endpoint: String,
    /// The `sessionId` of every record
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session_id: String,
    /// The collector's limit on a request's uncompressed body
    #[arg(long, value_name = "SIZE", value_parser = size::parse, default_value = "4MB")]
    max_request_bytes: u64,
    /// How requests are encoded
    #[arg(long, value_enum, default_value = "protobuf")]
    protocol: Protocol,
    /// Compress requests
    #[arg(long)]
    gzip: bool,
    #[command(flatten)]
    headers: Headers,
    /// How long one HTTP attempt may take
    #[arg(long, value_name = "SECONDS", default_value_t = Collector::DEFAULT_TIMEOUT.as_secs())]
    timeout: u64,
    /// Send passwords and keys as they are
    #[arg(long)]
    no_redact: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Protocol {
    Protobuf,
    Json,
}

enum News {
    Diagnostic(Diagnostic),
    /// The input has ended, and all of it has settled.
    Done(anyhow::Result<()>),
}

struct Shipment {
    channel: Channel<Session>,
    session_id: String,
    max_line_len: usize,
    progress: ProgressBar,
    skipped_lines: AtomicU64,
    last_line: AtomicU64,
}

pub(crate) fn run(options: Options) -> anyhow::Result<ExitCode> {
    let progress = input::progress_bar([options.file.as_path()]);
    let input = Input::open(&options.file, &progress)?;
    let (tell, news) = mpsc::channel();
    let shipment = Arc::new(Shipment::new(options, progress, tell.clone())?);
    // On a thread, so that a dead collector ends us even while standard input is silent.
    let sender = Arc::clone(&shipment);
    thread::spawn(move || tell.send(News::Done(sender.send_all(input))));

    let is_complete = shipment.follow(news);
    let counters = shipment.channel.shutdown(Duration::ZERO);
    shipment.progress.finish_and_clear();
    let skipped = shipment.skipped_lines.load(Relaxed);
    say!("{counters}, {skipped} skipped");
    Ok(ExitCode::from(u8::from(!is_complete || counters.lost() + skipped > 0)))
}

impl Shipment {
    fn new(
        options: Options,
        progress: ProgressBar,
        tell: mpsc::Sender<News>,
    ) -> anyhow::Result<Self> {
        let limit = usize::try_from(options.max_request_bytes)?;
        let collector = (options.headers.add_to(Collector::new(&options.endpoint)?)?)
            .with_max_request_bytes(limit)
            // The file can wait, so memory need only hold the next request.
            .with_queue(Collector::DEFAULT_QUEUE_RECORDS, limit.saturating_mul(2))
            .with_gzip(options.gzip)
            .with_timeout(Duration::from_secs(options.timeout))
            .with_encoding(match options.protocol {
                Protocol::Protobuf => Encoding::Protobuf,
                Protocol::Json => Encoding::Json,
            })
            .on_diagnostic(move |diagnostic| _ = tell.send(News::Diagnostic(diagnostic.clone())));
        let mut channel = ChannelBuilder::new(collector);
        if options.no_redact {
            channel = channel.without_credential_rules();
        }
        Ok(Self {
            channel: channel.session_log()?,
            session_id: options.session_id,
            max_line_len: limit.max(MAX_LINE_LEN),
            progress,
            skipped_lines: AtomicU64::new(0),
            last_line: AtomicU64::new(0),
        })
    }

    fn send_all(&self, mut input: Input) -> anyhow::Result<()> {
        let read = input.for_each_line(self.max_line_len, |number, line| {
            self.last_line.store(number, Relaxed);
            let why = match self.event(line).map(|event| self.channel.emit_waiting(event)) {
                Ok(Ok(())) => return Ok(true),
                Ok(Err(Refused::ShutDown)) => return Ok(false),
                Ok(Err(refused)) => refused.to_string(),
                Err(why) => {
                    self.skipped_lines.fetch_add(1, Relaxed);
                    format!("skipped: {why}")
                }
            };
            self.progress.suspend(|| say!("line {number}: {why}"));
            Ok(true)
        });
        self.channel.flush(Duration::MAX);
        read
    }

    fn event(&self, line: Option<&[u8]>) -> Result<Event<Session>, String> {
        let too_long = || format!("longer than {}", size::show(self.max_line_len as u64));
        let json = str::from_utf8(line.ok_or_else(too_long)?).map_err(|_| "not UTF-8")?;
        Event::session_json(&self.session_id, json).map_err(|error| error.to_string())
    }

    /// Prints the news until the end, and says whether the whole input was read.
    fn follow(&self, news: mpsc::Receiver<News>) -> bool {
        let (mut strikes, mut delivered) = (0, 0);
        for news in news {
            let diagnostic = match news {
                News::Done(read) => {
                    return read
                        .inspect_err(|error| self.progress.suspend(|| say!("{error:#}")))
                        .is_ok();
                }
                // Told already, with its line number.
                News::Diagnostic(Diagnostic::Refused { .. }) => continue,
                News::Diagnostic(diagnostic) => diagnostic,
            };
            self.progress.suspend(|| say!("{diagnostic}"));
            let now_delivered = self.channel.counters().delivered;
            if std::mem::replace(&mut delivered, now_delivered) < now_delivered {
                strikes = 0;
            }
            strikes += match diagnostic {
                // These are about one request's content.
                Diagnostic::Failed { cause: Failure::Status(400 | 413), .. } => 0,
                Diagnostic::Failed {
                    cause: Failure::Status(_) | Failure::Disconnected(_), ..
                } => 1,
                Diagnostic::Failed { .. } => MAX_STRIKES,
                _ => 0,
            };
            if strikes >= MAX_STRIKES {
                let line = self.last_line.load(Relaxed);
                self.progress
                    .suspend(|| say!("stopping at line {line}: the collector is down or refusing"));
                break;
            }
        }
        false
    }
}
