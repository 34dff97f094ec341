//! A hook's side of the resident: handing it a call, and starting one.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use sprag_hosts::{Host, environment};
use sprag_live::{Live, Mode, Ticket};
use sprag_model::Kind;
use sprag_serve::{Client, Error, Request};

use super::{Address, RESIDENT_COMMAND, Terms};
use crate::hook::Arrival;

/// With this variable set to 0, a hook neither starts a resident nor uses one.
const SWITCH: &str = "SPRAG_RESIDENT";
/// A resident that has not greeted a hook by then is given up.
const PATIENCE: Duration = Duration::from_secs(2);
/// The file that has a line for each recent call that found no resident: the name of the socket.
const MISSED: &str = "missed";
/// A resident is started after this many such calls, so that a script which makes a few leaves no process.
const MISSES_TO_START: usize = 20;
const MOST_MISSES_KEPT: usize = 1_000;

/// The resident for this hook, which need not be running.
pub struct Resident(Address);

/// What came of handing a call over.
pub enum Handed {
    Answered(Value),
    Absent,
    /// No answer came. The call may have been recorded for this ticket, which is withdrawn.
    Unanswered(Ticket),
}

impl Resident {
    /// None in a re-run, whose store lasts for one episode, and after which no process may be left.
    pub fn of(store: &Path) -> Option<Self> {
        let is_off = environment::get(SWITCH).is_some_and(|value| value == "0");
        if is_off || environment::get("SPRAG_ARM").is_some() {
            return None;
        }
        Address::of(store).ok().map(Self)
    }

    pub fn hand(&self, host: Host, payload: &str, arrival: &Arrival) -> Result<Handed> {
        let Self(address) = self;
        let Ok(Ok(stream)) = address.within(|| UnixStream::connect(&address.socket)) else {
            return Ok(Handed::Absent);
        };
        let (host, shadow) = (host.to_string(), arrival.mode == Mode::Shadow);
        let terms = Terms { arrived: arrival.time, deadline: arrival.deadline, start: arrival.start.clone() };
        let Ok(ticket) = Ticket::issue(&address.ticket(&host, shadow, payload), &terms) else {
            return Ok(Handed::Absent);
        };
        match Client::ask(&stream, &Request::Hook { host, shadow, payload: payload.to_owned() }, PATIENCE) {
            Ok(reply) => return Ok(Handed::Answered(reply)),
            // Without its socket it delays no further hook, and ends if it ever wakes.
            Err(Error::Io(cause)) if cause.kind() == ErrorKind::WouldBlock => {
                _ = fs::remove_file(address.folder.join(&address.socket));
            }
            Err(_) => {}
        }
        ticket.withdraw()?;
        Ok(Handed::Unanswered(ticket))
    }

    /// For a call that found none. Hooks write the count without a lock, so it is only about right.
    pub fn start_if_missed(&self, live: &Live) -> Result<()> {
        let Self(address) = self;
        address.make_folder()?;
        let (path, mut missed) = (address.folder.join(MISSED), String::new());
        let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
        file.write_all(format!("{}\n", address.socket).as_bytes())?;
        file.rewind()?;
        file.read_to_string(&mut missed)?;
        let (own, others): (Vec<_>, Vec<_>) = missed.lines().partition(|line| *line == address.socket);
        if others.len() >= MOST_MISSES_KEPT {
            file.set_len(0)?;
        } else if own.len() >= MISSES_TO_START {
            file.set_len(0)?;
            file.write_all(others.iter().flat_map(|&line| [line, "\n"]).collect::<String>().as_bytes())?;
            if live.in_force()?.roster.active.set.modules.iter().any(|module| module.kind() == Kind::Rule) {
                let mut command = Command::new(std::env::current_exe()?);
                command.arg(RESIDENT_COMMAND).arg(live.store());
                sprag_confine::start_in_background(command)?;
            }
        }
        Ok(())
    }
}
