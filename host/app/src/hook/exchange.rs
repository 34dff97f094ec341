//! One run of `sprag hook`, from the payload to the reply.
//!
//! Hosts let a call through when its hook crashes or is late, so every failure here, a panic and an
//! overrun included, ends in a deliberate reply.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, anyhow};
use serde_json::{Value, json};
use sprag_hosts::{
    Answer, Channel, Event, Host, Payload, Reply, Stage, claude_code, environment, read_payload,
};
use sprag_live::{Mode, Pause};
use sprag_serve::{Request, Service};

use super::open_live;
use super::resident::{Handed, Resident};
use super::respond::{Arrival, Via, respond};
use crate::project::{self, Project};
use crate::words::quoted;
use crate::{explain, server};

pub struct Options {
    /// The host in whose settings the hook stands.
    pub host: Host,
    pub store: Option<PathBuf>,
    pub shadow: bool,
    /// In seconds. Each stage has its own by default.
    pub deadline: Option<u64>,
    /// Set in the process that another hook has started to do its work.
    pub is_detached: bool,
}

/// Ends the process with JSON for standard output, of which an array is printed an item a line. Where the event is not known, neither is its reply's
/// format, so the error is a reason for standard error and exit status 2, which hosts take as a block.
type Exit = fn(Result<Value, String>) -> !;

/// What is known so far of the event. Whoever holds its lock may give the one reply.
struct Exchange {
    host: Host,
    /// None until the payload has been read.
    stage: Option<Stage>,
    store: Option<PathBuf>,
    shadow: bool,
    exit: Exit,
}

fn locked(exchange: &Mutex<Exchange>) -> MutexGuard<'_, Exchange> {
    exchange.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers the event on `input`. `exit` is called once, from this thread or from the one that keeps the deadline.
pub fn answer(options: Options, input: impl Read, exit: Exit) -> ! {
    let arrived = SystemTime::now();
    // Within a re-run, the rules of that run's arm judge, and nothing is recorded in the real corpus.
    let store = environment::get("SPRAG_ARM").map(PathBuf::from).or_else(|| options.store.clone());
    let exchange = Arc::new(Mutex::new(Exchange {
        host: options.host,
        stage: None,
        store,
        shadow: options.shadow,
        exit,
    }));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        keep_deadline(exchange.clone(), options.deadline)?;
        handle(&exchange, &options, input, arrived)
    }));
    locked(&exchange).finish(outcome.unwrap_or_else(|_| Err(anyhow!("Sprag itself crashed"))))
}

fn keep_deadline(exchange: Arc<Mutex<Exchange>>, deadline: Option<u64>) -> io::Result<()> {
    let watchdog = move || {
        for waited in 1.. {
            std::thread::sleep(Duration::from_secs(1));
            let exchange = locked(&exchange);
            let deadline = deadline.unwrap_or(exchange.stage.unwrap_or(Stage::Call).deadline());
            // A user may have paused Sprag because it hangs, so a pause does not wait for the deadline.
            if waited >= deadline || (waited > 1 && exchange.is_paused()) {
                exchange.finish(Err(anyhow!("there was no verdict within {waited} s")));
            }
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(watchdog).map(drop)
}

impl Exchange {
    fn finish(&self, outcome: Result<Value>) -> ! {
        (self.exit)(outcome.or_else(|error| match (self.reply_to_failure(&error), self.stage) {
            (Reply { answer: Answer::Deny(reason), .. }, None) => Err(reason),
            (reply, stage) => {
                Ok(reply.render(self.host, stage.unwrap_or(Stage::Call), Channel::usual(self.host)))
            }
        }))
    }

    fn store(&self) -> Option<PathBuf> {
        self.store.clone().or_else(|| find_store(None).ok())
    }

    fn is_paused(&self) -> bool {
        self.store().is_some_and(|store| Pause::of(&store).is_on())
    }

    /// Only a call is blocked: to block a stop for a failure that repeats would never let the agent end.
    fn reply_to_failure(&self, error: &anyhow::Error) -> Reply {
        if self.is_paused() {
            return Reply::default();
        }
        let named =
            self.store().map(|store| format!(" --store {}", quoted(store.display()))).unwrap_or_default();
        let error = explain(error);
        let advice = format!("run `sprag doctor{named}`, or `sprag pause{named}` to go on without Sprag");
        match self.stage {
            Some(Stage::Call) | None if !self.shadow => Reply::from(Answer::Deny(format!(
                "sprag: blocked, as the call could not be judged: {error}. Ask the user to {advice}."
            ))),
            _ => Reply {
                notice: Some(format!(
                    "sprag: this event was not recorded or checked: {error}. Please {advice}."
                )),
                ..Reply::default()
            },
        }
    }
}

fn handle(
    exchange: &Mutex<Exchange>,
    options: &Options,
    input: impl Read,
    arrived: SystemTime,
) -> Result<Value> {
    let json = read_payload(input)?;
    let payload = Payload::parse(json.get(), options.host, |host, stage| {
        let mut exchange = locked(exchange);
        (exchange.host, exchange.stage) = (host, Some(stage));
    })?;
    let Some(payload) = payload else { return Ok(json!({})) };
    let named = locked(exchange).store.clone();
    if let Some((client, _)) = server::connect(named.as_deref())? {
        let (host, payload) = (options.host.to_string(), json.get().to_owned());
        return Ok(client.answer(Request::Hook { host, shadow: options.shadow, payload })?);
    }
    let start = start_of(&payload);
    let store = std::path::absolute(named.map_or_else(|| find_store(start.clone()), Ok)?)?;
    locked(exchange).store = Some(store.clone());
    match (payload.host, &payload.event) {
        (Host::ClaudeCode, Event::Start) => _ = make_shells_proposers(),
        (Host::Codex, Event::End) if !options.is_detached => {
            return in_own_process_group(options, &store, json.get());
        }
        _ => {}
    }
    let mode = if options.shadow { Mode::Shadow } else { Mode::Enforce };
    let deadline = arrived + Duration::from_secs(options.deadline.unwrap_or(payload.stage.deadline()));
    let mut arrival = Arrival { time: arrived, deadline, mode, start, via: Via::Hook(None) };
    let (mut missed, is_call) = (None, matches!(payload.event, Event::Call(..)));
    if let Some(resident) = is_call.then(|| Resident::of(&store)).flatten() {
        match resident.hand(options.host, json.get(), &arrival)? {
            Handed::Answered(reply) => return Ok(reply),
            Handed::Unanswered(ticket) => arrival.via = Via::Hook(Some(ticket)),
            Handed::Absent => missed = Some(resident),
        }
    }
    drop(json);
    // Unloading the modules would only delay the exit.
    let live = Box::leak(Box::new(open_live(store, None)?));
    let reply = respond(live, payload, arrival)?;
    _ = missed.map(|resident| resident.start_if_missed(live));
    Ok(reply)
}

/// The folder in which the session began, as far as can be told.
fn start_of(payload: &Payload) -> Option<PathBuf> {
    let given = matches!(payload.host, Host::ClaudeCode | Host::Gemini)
        .then(|| environment::get(claude_code::PROJECT_FOLDER));
    let folders = [given.flatten().map(PathBuf::from), payload.workspace.clone(), payload.cwd.clone()];
    folders.into_iter().flatten().find(|folder| folder.is_absolute()).or_else(|| std::env::current_dir().ok())
}

/// An installed hook is given its store. Otherwise it is that of the project in which the agent works.
fn find_store(start: Option<PathBuf>) -> Result<PathBuf> {
    let folders = [start, std::env::current_dir().ok()];
    let project = folders.iter().flatten().find_map(|folder| Project::find(folder).transpose());
    project
        .with_context(|| format!("no `{}` names a store, and no `--store` is given", project::FILE_NAME))??
        .store_folder()
}

fn make_shells_proposers() -> io::Result<()> {
    let Some(file) = environment::get(claude_code::SHELL_FILE) else { return Ok(()) };
    File::options().append(true).create(true).open(file)?.write_all(b"\nexport SPRAG_ROLE=proposer\n")
}

/// Codex kills the process group of a hook that takes over a second at the end of a session, and a
/// snapshot of the workspace may take longer. So a process outside that group does the work.
fn in_own_process_group(options: &Options, store: &Path, payload: &str) -> Result<Value> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["hook", options.host.as_str(), "--detached", "--store"]).arg(store);
    command.args(options.shadow.then_some("--shadow")).process_group(0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    child.stdin.take().context("the child has no input")?.write_all(payload.as_bytes())?;
    Ok(serde_json::from_slice(&child.wait_with_output()?.stdout)?)
}
