//! Stands in for a child process: passes it this one's signals, and gives back its exit status.

use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::task::Poll;

use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::signal::unix::{self, SignalKind};

pub(crate) const STOPPING: [Signal; 3] = [Signal::TERM, Signal::HUP, Signal::INT];
const FURTHER: [Signal; 3] = [Signal::QUIT, Signal::USR1, Signal::USR2];

/// The status as a shell gives it: 128 plus the number of a fatal signal.
pub fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub(crate) struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn catch(signals: &[Signal]) -> io::Result<Self> {
        let catch = |&signal: &Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        signals.iter().map(catch).collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let caught = self
                .0
                .iter_mut()
                .find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            caught.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Waits until this process is asked to end.
pub async fn stop_signal() -> io::Result<()> {
    Signals::catch(&STOPPING)?.next().await;
    Ok(())
}

/// Runs `command` to its end.
pub async fn supervise(command: Command) -> io::Result<u8> {
    let mut signals = Signals::catch(&[STOPPING, FURTHER].concat())?;
    let mut child = tokio::process::Command::from(command).spawn()?;
    loop {
        let signal = tokio::select! {
            status = child.wait() => return status.map(shell_status),
            signal = signals.next() => signal,
        };
        // A key that was typed has reached the child already, and agents take a second one as "quit".
        let was_typed = [Signal::INT, Signal::QUIT].contains(&signal) && has_the_terminal();
        if let Some(child) = child.id().and_then(|id| Pid::from_raw(id as i32)).filter(|_| !was_typed) {
            _ = kill_process(child, signal);
        }
    }
}

fn has_the_terminal() -> bool {
    File::open("/dev/tty").is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}
