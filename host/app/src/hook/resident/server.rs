//! The resident process, from its start to its end.

use std::fs::{self, File};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use sprag_hosts::{Payload, Stage};
use sprag_live::{Live, Mode, Ticket};
use sprag_sandbox::{Spares, THREAD_STACK_BYTES};
use sprag_serve::{Commands, Error, Offer, Request, Server, Service, Vetted};

use super::{Address, SOCKET_ENDING, Terms, identity};
use crate::explain;
use crate::hook::respond::{Arrival, Via, respond};
use crate::hook::settings_files;
use crate::workshop::resident_live;

/// The first argument of the program as a resident. The second is the store.
pub const RESIDENT_COMMAND: &str = "__resident";
const IDLE: Duration = Duration::from_secs(15 * 60);
/// How often it looks for a reason to end.
const TICK: Duration = Duration::from_millis(500);
const MOST_FOR_A_STORE: usize = 8;

struct Judge {
    live: Live,
    address: Address,
    work: Mutex<Work>,
    /// Takes the ticket of each call that has been judged.
    judged: mpsc::Sender<Arc<Ticket>>,
}

struct Work {
    /// Of the call that is being judged.
    ticket: Option<Arc<Ticket>>,
    last: Instant,
}

/// Serves until it is of no more use. The caller must then end the process, which may still be judging.
pub fn reside(store: PathBuf) -> Result<()> {
    let (address, program) = (Address::of(&store)?, std::env::current_exe()?);
    address.make_folder()?;
    let (spares, socket) = (Spares::default(), address.folder.join(&address.socket));
    let live = resident_live(store, program.clone(), spares.clone(), settings_files())?;
    std::env::set_current_dir("/")?;
    let work = Mutex::new(Work { ticket: None, last: Instant::now() });
    let judge = Arc::new(Judge { live, address, work, judged: start_making(spares)? });
    // One thread judges, and the other greets and declines meanwhile.
    let offer = Offer {
        service: judge.clone(),
        commands: Box::new(NoCommands),
        threads: 2,
        stack_bytes: THREAD_STACK_BYTES,
    };
    // Dropping it would remove a socket by its name, which by then may be a successor's.
    let server = Box::leak(Box::new(Server::start(offer)?));
    let (address, starting) = (&judge.address, File::open(&judge.address.folder)?);
    starting.lock()?;
    address.within(|| {
        ensure!(sweep()? < MOST_FOR_A_STORE, "the store has residents enough");
        anyhow::Ok(server.listen(Path::new(&address.socket))?)
    })??;
    let (own_socket, own_program) = (identity(&socket)?, identity(&program)?);
    drop(starting);
    while identity(&socket).is_ok_and(|found| found == own_socket) {
        if !judge.is_wanted() || identity(&program).ok() != Some(own_program) {
            return Ok(fs::remove_file(&socket)?);
        }
        std::thread::sleep(TICK);
    }
    Ok(())
}

/// Makes the next call's instances once a hook has its reply, so that the work does not delay that.
fn start_making(spares: Spares) -> Result<mpsc::Sender<Arc<Ticket>>> {
    let (judged, tickets) = mpsc::channel::<Arc<Ticket>>();
    let make = move || {
        for ticket in tickets {
            _ = ticket.outwait();
            spares.make_all();
        }
    };
    std::thread::Builder::new().name("spares".into()).stack_size(THREAD_STACK_BYTES).spawn(make)?;
    Ok(judged)
}

/// Removes what dead processes left in the working directory, and counts the residents that live.
fn sweep() -> Result<usize> {
    let mut living = 0;
    for entry in fs::read_dir(".")? {
        let entry = entry?;
        let is_socket = entry.file_name().to_string_lossy().ends_with(SOCKET_ENDING);
        let is_old = || entry.metadata().ok()?.modified().ok()?.elapsed().ok().map(|age| age > IDLE);
        if is_socket && UnixStream::connect(entry.path()).is_ok() {
            living += 1;
        } else if is_socket || is_old() == Some(true) {
            _ = fs::remove_file(entry.path());
        }
    }
    Ok(living)
}

impl Judge {
    fn work(&self) -> MutexGuard<'_, Work> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A hook that ends stops its work and lets go of its episode. Only by ending can a resident do the same.
    fn is_wanted(&self) -> bool {
        let work = self.work();
        work.ticket.as_ref().map_or(work.last.elapsed() < IDLE, |ticket| ticket.is_awaited())
    }

    /// It takes one call at a time, so that a slow one holds up no other.
    fn take(&self, host: &str, shadow: bool, payload: &str) -> Result<Value> {
        let (ticket, terms) = Ticket::take(&self.address.ticket(host, shadow, payload))
            .context("a resident answers only the hooks of its store")?;
        let (ticket, mut work) = (Arc::new(ticket), self.work());
        ensure!(work.ticket.is_none(), "the resident is busy");
        work.ticket = Some(ticket.clone());
        drop(work);
        let mode = if shadow { Mode::Shadow } else { Mode::Enforce };
        let reply = self.judge(host, mode, payload, terms, ticket.clone());
        _ = self.judged.send(ticket);
        self.live.disconnect();
        *self.work() = Work { ticket: None, last: Instant::now() };
        reply
    }

    fn judge(
        &self,
        host: &str,
        mode: Mode,
        payload: &str,
        terms: Terms,
        ticket: Arc<Ticket>,
    ) -> Result<Value> {
        let payload = Payload::parse(payload, host.parse().map_err(anyhow::Error::msg)?, |_, _| {})?;
        let call = payload.filter(|payload| payload.stage == Stage::Call).context("that is no call")?;
        let Terms { arrived, deadline, start } = terms;
        respond(
            &self.live,
            call,
            Arrival { time: arrived, deadline, mode, start, via: Via::Resident(ticket) },
        )
    }
}

impl Service for Judge {
    fn answer(&self, request: Request) -> sprag_serve::Result<Value> {
        match request {
            Request::Hello { .. } => Ok(Value::Null),
            Request::Hook { host, shadow, payload } => {
                self.take(&host, shadow, &payload).map_err(|error| Error::Refused(explain(&error)))
            }
            _ => Err(only_hooks()),
        }
    }
}

fn only_hooks() -> Error {
    Error::Refused("a resident answers only hooks; use `sprag serve`".into())
}

struct NoCommands;

impl Commands for NoCommands {
    fn vet(&self, _: &[String]) -> sprag_serve::Result<Vetted> {
        Err(only_hooks())
    }

    fn scratch(&self) -> PathBuf {
        sprag_confine::NOWHERE.into()
    }
}
