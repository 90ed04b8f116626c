//! The child's life: its start, the signals meant for it, and its end.
#![expect(unsafe_code, reason = "`pre_exec` and signal dispositions have no safe interface")]

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus, Stdio};

use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use nix::sys::signal::{SigSet, SigmaskHow, kill};
use nix::unistd::{Pid, getpid, getsid};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::{Cause, Origin};

const FORWARDED: [Signal; 6] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT, Signal::SIGUSR1, Signal::SIGUSR2];

/// Keeps signals pending until the child has started. Handlers installed any earlier would make it
/// forget which signals were ignored, as under `nohup`.
pub(super) struct HeldSignals {
    inherited_mask: SigSet,
}

impl HeldSignals {
    pub(super) fn hold() -> io::Result<Self> {
        // SIGXFSZ stays blocked, so that a log file at its size limit is only a failed write.
        let held: SigSet = FORWARDED.into_iter().chain([SIGCHLD, SIGXFSZ]).collect();
        Ok(Self { inherited_mask: held.thread_swap_mask(SigmaskHow::SIG_BLOCK)? })
    }
}

pub(super) struct Child {
    process: process::Child,
    signals: SignalsInfo<WithOrigin>,
    /// The signals that ask us to end, less those that we were started ignoring.
    stop_signals: Vec<i32>,
    is_told_to_stop: bool,
}

impl Child {
    /// Gives the child with its stdin and stdout. Call it on the main thread: Linux kills the child
    /// when the thread that started it ends.
    pub(super) fn spawn(
        program: &OsStr,
        arguments: &[impl AsRef<OsStr>],
        HeldSignals { inherited_mask }: HeldSignals,
    ) -> io::Result<(Self, OwnedFd, OwnedFd)> {
        let signals = SignalsInfo::new([SIGCHLD as i32])?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let parent = getpid();
        let prepare = move || {
            die_with(parent)?;
            Ok(inherited_mask.thread_set_mask()?)
        };
        // SAFETY: `prepare` only makes system calls. It neither allocates nor locks.
        let mut process = unsafe { command.pre_exec(prepare) }.spawn()?;

        let mut stop_signals =
            [SIGTERM, SIGINT, SIGHUP, SIGQUIT].map(|signal| signal as i32).to_vec();
        stop_signals.retain(|&signal| !is_ignored(signal));
        FORWARDED.into_iter().try_for_each(|signal| signals.add_signal(signal as i32))?;
        FORWARDED.into_iter().chain([SIGCHLD]).collect::<SigSet>().thread_unblock()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (stdin, stdout) = pipes.expect("both were asked for");
        Ok((
            Self { process, signals, stop_signals, is_told_to_stop: false },
            stdin.into(),
            stdout.into(),
        ))
    }

    /// Forwards signals until the child ends. One thread does both, so no signal can go to a
    /// process id that has been reaped.
    pub(super) fn wait(&mut self) -> io::Result<ExitStatus> {
        let pid = Pid::from_raw(self.process.id() as i32);
        loop {
            if let Some(status) = self.process.try_wait()? {
                return Ok(status);
            }
            for origin in self.signals.wait() {
                self.is_told_to_stop |= self.stop_signals.contains(&origin.signal);
                _ = missed_by_child(&origin).map(|signal| kill(pid, signal));
            }
        }
    }

    /// Whether a signal has asked us to end, before the child did or since.
    pub(super) fn is_told_to_stop(&mut self) -> bool {
        let mut signals = self.signals.pending();
        self.is_told_to_stop |= signals.any(|origin| self.stop_signals.contains(&origin.signal));
        self.is_told_to_stop
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(target_os = "linux")]
fn die_with(parent: Pid) -> io::Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    if nix::unistd::getppid() == parent { Ok(()) } else { Err(nix::Error::ESRCH.into()) }
}

#[cfg(not(target_os = "linux"))]
fn die_with(_: Pid) -> io::Result<()> {
    Ok(())
}

/// The signal to forward, unless the child has had it already, as a member of our process group.
fn missed_by_child(origin: &Origin) -> Option<Signal> {
    let signal = Signal::try_from(origin.signal).ok().filter(|&signal| signal != SIGCHLD)?;
    let is_from_terminal = if cfg!(target_os = "linux") {
        origin.cause == Cause::Kernel
    } else {
        origin.process.is_none_or(|sender| sender.pid == 0)
    };
    // A terminal signals the whole group, except that it tells only the leader of a hang-up.
    let only_to_us = signal == SIGHUP && getsid(None) == Ok(getpid());
    (!is_from_terminal || only_to_us).then_some(signal)
}

/// Ends as the child did. Returns only if that was with an exit code.
pub(super) fn pass_on(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // Our core file would replace the child's.
    _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // SAFETY: the default action runs no code of ours.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    _ = SigSet::all().thread_unblock();
    // The first process of a container cannot be killed by itself.
    ExitCode::from(128 + signal as u8)
}
