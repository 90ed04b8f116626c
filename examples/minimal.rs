//! The least that a host writes. Try it with `RUST_LOG=tracing_pipe=trace`.

use std::io::stderr;

use tracing_pipe::{Direction, PipeLayer, observe};
use tracing_subscriber::{EnvFilter, fmt, prelude::*, registry};

fn main() {
    // Logs go to stderr, since stdout may be the pipe.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into());
    registry().with(filter).with(fmt::layer().with_writer(stderr)).with(PipeLayer::new()).init();

    observe(Direction::Outbound, r#"{"id":1,"method":"fs/read_text_file"}"#);
    let file = "CANARY ".repeat(50_000);
    observe(Direction::Inbound, format!(r#"{{"id":1,"result":{{"content":"{file}"}}}}"#));
}
