//! `sprag hook HOST`: one event in, one reply out.
//!
//! Hosts let a call through when its hook crashes or is late, so every failure here, a panic and an
//! overrun included, ends in a deliberate reply.

use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use clap::Parser;
use serde_json::Value;
use sprag_api::hook::reply::{self, Answer};
use sprag_api::hook::{Event, Host, Payload, Stage, attend, open_live, read_json};
use sprag_api::{Project, explain, project, server};
use sprag_live::{Mode, Pause};
use sprag_serve::{Request, Service};

use crate::page::quoted;

#[derive(clap::Args)]
pub struct Args {
    /// claude-code, codex, gemini or cursor
    host: Host,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
    /// Block the call if there is no verdict by then [default: 40]
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
}

#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Alone {
    #[arg(long, env = "SPRAG_STORE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    args: Args,
}

pub fn run_if_asked() {
    let mut arguments = std::env::args_os().skip(1).peekable();
    if arguments.peek().is_some_and(|first| first == "hook")
        && let Ok(Alone { store, args }) = Alone::try_parse_from(arguments)
    {
        run(store, &args)
    }
}

/// What is known so far of the event. Whoever holds its lock may give the one reply.
struct Occasion {
    host: Host,
    /// None until the payload has said.
    stage: Option<Stage>,
    store: Option<PathBuf>,
    shadow: bool,
}

fn locked(occasion: &Mutex<Occasion>) -> MutexGuard<'_, Occasion> {
    occasion.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(store: Option<PathBuf>, args: &Args) -> ! {
    // Within a re-run, the rules of that run's arm judge, and nothing is recorded in the real corpus.
    let store = std::env::var_os("SPRAG_ARM").filter(|arm| !arm.is_empty()).map(PathBuf::from).or(store);
    let occasion =
        Arc::new(Mutex::new(Occasion { host: args.host, stage: None, store, shadow: args.shadow }));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        watch(occasion.clone(), args.deadline.map(u64::from))?;
        handle(&occasion, args)
    }));
    locked(&occasion).finish(outcome.unwrap_or_else(|_| Err(anyhow!("Sprag itself crashed"))))
}

fn watch(occasion: Arc<Mutex<Occasion>>, deadline: Option<u64>) -> io::Result<()> {
    let watchdog = move || {
        for waited in 1.. {
            std::thread::sleep(Duration::from_secs(1));
            let occasion = locked(&occasion);
            let deadline = deadline.unwrap_or(occasion.stage.unwrap_or(Stage::Call).deadline());
            // Whatever made the user pause Sprag must not go on holding up each call.
            if waited >= deadline || (waited > 1 && occasion.is_paused()) {
                occasion.finish(Err(anyhow!("there was no verdict within {waited} s")));
            }
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(watchdog).map(drop)
}

impl Occasion {
    fn finish(&self, outcome: Result<Answer>) -> ! {
        let answer = outcome.unwrap_or_else(|error| self.trouble(&error));
        self.reply(reply::render(self.host, self.stage, answer))
    }

    fn reply(&self, reply: Result<Value, String>) -> ! {
        let status = match reply {
            Ok(reply) => writeln!(io::stdout(), "{reply}").map_or(2, |()| 0),
            Err(reason) => {
                _ = writeln!(io::stderr(), "{reason}");
                2
            }
        };
        std::process::exit(status)
    }

    fn store(&self) -> Option<PathBuf> {
        self.store.clone().or_else(|| find_store(None).ok())
    }

    fn is_paused(&self) -> bool {
        self.store().is_some_and(|store| Pause::of(&store).is_on())
    }

    /// Only a call is blocked: to block a stop for a failure that repeats would never let the agent end.
    fn trouble(&self, error: &anyhow::Error) -> Answer {
        if self.is_paused() {
            return Answer::Nothing;
        }
        let named =
            self.store().map(|store| format!(" --store {}", quoted(store.display()))).unwrap_or_default();
        let error = explain(error);
        let advice = format!("run `sprag doctor{named}`, or `sprag pause{named}` to go on without Sprag");
        match self.stage {
            Some(Stage::Call) | None if !self.shadow => Answer::Deny(format!(
                "sprag: blocked, as the call could not be judged: {error}. Ask the user to {advice}."
            )),
            _ => Answer::TellUser(format!(
                "sprag: this event was not recorded or checked: {error}. Please {advice}."
            )),
        }
    }
}

fn handle(occasion: &Mutex<Occasion>, args: &Args) -> Result<Answer> {
    let began = Instant::now();
    let json = read_json(io::stdin())?;
    let payload = Payload::parse(json.get(), args.host, |host, stage| {
        let mut occasion = locked(occasion);
        (occasion.host, occasion.stage) = (host, Some(stage));
    })?;
    let Some(payload) = payload else { return Ok(Answer::Ignored) };
    let named = locked(occasion).store.clone();
    if server::socket().is_some() {
        let reply = ask_server(named.as_deref(), args, json.get())?;
        locked(occasion).reply(Ok(reply))
    }
    drop(json);
    if matches!(payload.event, Event::Start) && payload.host == Host::ClaudeCode {
        _ = make_shells_proposers();
    }
    let store = std::path::absolute(named.map_or_else(|| find_store(Some(&payload)), Ok)?)?;
    locked(occasion).store = Some(store.clone());
    // Unloading the modules would only delay the exit.
    let live = Box::leak(Box::new(open_live(store, None)?));
    attend(live, payload, if args.shadow { Mode::Shadow } else { Mode::Enforce }, began)
}

/// Claude Code runs this file before each of the agent's shell commands. No other host has one.
fn make_shells_proposers() -> io::Result<()> {
    let Some(file) = std::env::var_os("CLAUDE_ENV_FILE") else { return Ok(()) };
    File::options().append(true).create(true).open(file)?.write_all(b"\nexport SPRAG_ROLE=proposer\n")
}

/// An installed hook is given its store. Otherwise it is that of the project in which the agent works.
fn find_store(payload: Option<&Payload>) -> Result<PathBuf> {
    let folders = [payload.and_then(Payload::start), std::env::current_dir().ok()];
    let project = folders.iter().flatten().find_map(|folder| Project::find(folder).transpose());
    project
        .with_context(|| format!("no `{}` names a store, and no `--store` is given", project::FILE_NAME))??
        .store_folder()
}

/// The reply for the host. `payload` is as it came.
fn ask_server(store: Option<&Path>, args: &Args, payload: &str) -> Result<Value> {
    let (client, _) = server::connect(store)?.context("no server is named")?;
    let payload = payload.to_owned();
    Ok(client.answer(Request::Hook { host: args.host.to_string(), shadow: args.shadow, payload })?)
}
