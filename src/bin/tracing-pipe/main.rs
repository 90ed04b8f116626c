//! The `tracing-pipe` command: a thin shell over the library's public API.
#![deny(unsafe_code)]

/// `eprintln!` that does not panic when stderr is closed.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), "tracing-pipe: {}", format_args!($($arguments)*));
    }};
}

mod headers;
mod input;
mod recording;
mod report;
#[cfg(unix)]
mod run;
mod ship;
mod size;

use std::process::ExitCode;

use clap::Parser;

/// Find out what makes JSON-RPC frames on a pipe large, without logging their payload.
///
/// Sizes are typed as 262144, 256KiB or 1.5MB.
#[derive(Parser)]
#[command(version)]
enum Command {
    #[cfg(unix)]
    Run(run::Options),
    Report(report::Options),
    Ship(ship::Options),
}

fn main() -> ExitCode {
    // `report` keeps 1 for a frame that is too large, and `run` for the child.
    let (outcome, on_error) = match Command::parse() {
        #[cfg(unix)]
        Command::Run(options) => (run::run(options), 2),
        Command::Report(options) => (report::run(&options), 2),
        Command::Ship(options) => (ship::run(options), 1),
    };
    outcome.unwrap_or_else(|error| {
        say!("{error:#}");
        ExitCode::from(on_error)
    })
}
