//! The `tracing-pipe` command: a thin shell over the library's public API.
#![deny(unsafe_code)]

/// `eprintln!` that does not panic when stderr is closed.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), "tracing-pipe: {}", format_args!($($arguments)*));
    }};
}

mod input;
mod recording;
mod report;
#[cfg(unix)]
mod run;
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
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        #[cfg(unix)]
        Command::Run(options) => run::run(options),
        Command::Report(options) => report::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        say!("{error:#}");
        ExitCode::from(2)
    })
}
