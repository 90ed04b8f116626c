//! Channels whose diagnostics a test can read.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use tracing_pipe::otlp::{
    Channel, ChannelBuilder, Collector, Diagnostic, Encoding, Event, Session,
};

use crate::collector::Server;

/// A deadline that a working test never meets.
pub(crate) const AMPLE: Duration = Duration::from_secs(30);

pub(crate) const ENCODINGS: &[Encoding] = &[
    Encoding::Protobuf,
    #[cfg(feature = "otlp-json")]
    Encoding::Json,
];

/// Sends only full requests, or on a flush.
pub(crate) fn to(server: &Server) -> Collector {
    Collector::new(&server.url()).unwrap().with_delay(Duration::MAX)
}

pub(crate) fn open(collector: Collector) -> (Channel<Session>, Receiver<Diagnostic>) {
    let (tell, diagnostics) = mpsc::channel();
    let collector = collector.on_diagnostic(move |diagnostic| _ = tell.send(diagnostic.clone()));
    (ChannelBuilder::new(collector).session_log().unwrap(), diagnostics)
}

pub(crate) fn event(content: impl serde::Serialize) -> Event<Session> {
    Event::session("s", &content).unwrap()
}
