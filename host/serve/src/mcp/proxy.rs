//! Runs a server, and stands between it and the client on this process's standard streams.
//!
//! Each direction has a thread that reads, judges or records, and writes.
//! Tokio watches over the server's life.

use std::io::{self, BufRead, BufReader, Read};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::{shell_status, stop_signal};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::process::Child;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::mcp::relay::{Relay, Send};
use crate::mcp::wire::{self, INVALID_REQUEST};
use crate::mcp::{Judging, locked};

/// How long the server has to end by itself, and then again after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Returns the server's exit status. `stack_bytes` is what a thread needs in order to judge.
pub fn proxy(mut server: Command, judging: Judging, stack_bytes: usize) -> io::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _inside = runtime.enter();
    let ((its_input, mut to_server), (from_server, its_output)) = (io::pipe()?, io::pipe()?);
    server.stdin(its_input).stdout(its_output);
    let mut child = tokio::process::Command::from(server).kill_on_drop(true).spawn()?;
    let relay = Arc::new(Mutex::new(Relay::new(judging)?));
    let shared = relay.clone();
    let client_left = aside(stack_bytes, move || {
        relay_client(&shared, io::stdin(), |line| wire::send(&mut to_server, &line))
    })?;
    let server_fell_silent = aside(stack_bytes, move || relay_server(&relay, BufReader::new(from_server)))?;
    runtime.block_on(async {
        tokio::select! {
            _ = child.wait() => {}
            _ = stop_signal() => {}
            _ = client_left => tokio::select! {
                _ = timeout(GRACE, child.wait()) => {}
                _ = stop_signal() => {}
            },
        }
        let status = end(&mut child).await;
        _ = timeout(GRACE, server_fell_silent).await;
        status
    })
}

/// The receiver is ready when `work` has ended.
pub(super) fn aside(
    stack_bytes: usize,
    work: impl FnOnce() -> io::Result<()> + std::marker::Send + 'static,
) -> io::Result<oneshot::Receiver<io::Result<()>>> {
    let (ended, on_end) = oneshot::channel();
    std::thread::Builder::new().stack_size(stack_bytes).spawn(move || _ = ended.send(work()))?;
    Ok(on_end)
}

async fn end(child: &mut Child) -> io::Result<u8> {
    if let Some(id) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
        _ = kill_process(id, Signal::TERM);
        if timeout(GRACE, child.wait()).await.is_err() {
            child.kill().await?;
        }
    }
    child.wait().await.map(shell_status)
}

pub(super) fn tell_client(line: &[u8]) -> io::Result<()> {
    wire::send(&mut io::stdout().lock(), line)
}

fn refusal(reason: &str) -> Vec<u8> {
    wire::line(&wire::error(&Value::Null, INVALID_REQUEST, reason))
}

pub(super) fn relay_client(
    relay: &Mutex<Relay>,
    input: impl Read + std::marker::Send,
    mut tell_server: impl FnMut(Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    wire::hear_lines(input, |line, came| {
        let sends = match line {
            Ok(line) => locked(relay).hear_client(line, came),
            Err(reason) => vec![Send::ToClient(refusal(&reason))],
        };
        for send in sends {
            match send {
                Send::ToServer(line) => tell_server(line)?,
                Send::ToClient(line) => tell_client(&line)?,
            }
        }
        Ok(())
    })
}

fn relay_server(relay: &Mutex<Relay>, mut input: impl BufRead) -> io::Result<()> {
    while let Some(line) = wire::read_line(&mut input)? {
        let lines = line.map_or_else(|reason| vec![refusal(&reason)], |line| locked(relay).hear_server(line));
        lines.iter().try_for_each(|line| tell_client(line))?;
    }
    Ok(())
}
