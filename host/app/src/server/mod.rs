//! The server that judges calls and runs the proposer's commands, and how a client finds it.

mod episode;
mod follow;
mod gate;
mod listen;
mod remote;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;
use sprag_hosts::environment;
use sprag_live::{Mode, real_path};
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::{
    Client, Commands, Error, Fence, Greeting, LocalService, Offer, Request, Server, Service, Vetted,
};

pub use self::episode::McpEpisode;
pub use self::follow::Follow;
pub use self::gate::Gate;
pub use self::listen::{Listen, Listening, Web, listen};
pub use self::remote::forward;
use crate::fence::FENCE;
use crate::{explain, hook};

/// The variable that names a server's socket.
pub const SOCKET: &str = "SPRAG_SOCKET";
/// Threads for each core, so that a slow checker or a busy episode holds up no other.
const THREADS_A_CORE: usize = 4;
/// Commands that look at the project's files without showing them.
const IN_THE_WORKSPACE: [&str; 3] = ["doctor", "status", "why"];

/// What a command line asks for, as the command's own parser reads it.
pub struct Line {
    /// The command and its subcommands.
    pub names: Vec<String>,
    /// Every path among its arguments, but for the store.
    pub paths: Vec<PathBuf>,
    pub names_store: bool,
    /// The name of the command or option, if the proposer may not run it.
    pub operators_part: Option<String>,
    /// It needs no server, or talks to one itself.
    pub is_local: bool,
}

pub type Parse = fn(&[String]) -> Result<Line, String>;

pub fn socket() -> Option<PathBuf> {
    environment::get(SOCKET).map(PathBuf::from)
}

/// None if no server is named. `store` is the one that the user named, which must be the server's.
pub fn connect(store: Option<&Path>) -> Result<Option<(Client, Greeting)>> {
    let Some((client, greeting)) = socket().map(|socket| Client::connect(&socket)).transpose()? else {
        return Ok(None);
    };
    if let Some(named) = store.filter(|named| *named != greeting.store) {
        ensure!(
            real_path(&std::path::absolute(named)?) == real_path(&greeting.store),
            "`{SOCKET}` names a server of another store than `{}`",
            named.display()
        );
    }
    Ok(Some((client, greeting)))
}

/// Judges in this process, for an agent that works in `workspace`.
pub fn local_service(store: PathBuf, workspace: PathBuf, mode: Mode) -> Result<LocalService> {
    let live = hook::open_live(store, Some(std::thread::available_parallelism()?))?;
    live.in_force()?;
    Ok(LocalService::new(live, workspace, mode))
}

/// `fence` is that of the agent whom it serves.
pub fn start(service: LocalService, fence: Option<&Fence>, parse: Parse) -> Result<Server> {
    let (store, workspace) = (service.live.store().to_owned(), service.workspace.clone());
    let fence = fence.map(|fence| serde_json::to_string(&(fence, &workspace))).transpose()?;
    Ok(Server::start(Offer {
        commands: Box::new(ProposersCommands {
            program: std::env::current_exe()?,
            store,
            workspace,
            fence,
            parse,
        }),
        service: Arc::new(WithHooks(service)),
        threads: THREADS_A_CORE * std::thread::available_parallelism()?.get(),
        stack_bytes: THREAD_STACK_BYTES,
    })?)
}

struct WithHooks(LocalService);

impl Service for WithHooks {
    fn answer(&self, request: Request) -> sprag_serve::Result<Value> {
        match request {
            Request::Hook { host, shadow, payload } => hook::answer_served(&self.0, &host, shadow, &payload)
                .map_err(|error| Error::Refused(explain(&error))),
            other => self.0.answer(other),
        }
    }
}

/// Each command runs as a child process, which gives it a working folder of its own and ends it with its client.
struct ProposersCommands {
    program: PathBuf,
    store: PathBuf,
    workspace: PathBuf,
    /// The value for [`FENCE`].
    fence: Option<String>,
    parse: Parse,
}

impl Commands for ProposersCommands {
    fn vet(&self, args: &[String]) -> sprag_serve::Result<Vetted> {
        let line = (self.parse)(args).map_err(Error::Refused)?;
        if let Some(name) = &line.operators_part {
            return Err(Error::Refused(format!(
                "`sprag {name}` is for the operator; ask the operator to run it"
            )));
        }
        if line.is_local {
            return Err(Error::Refused(
                "that command belongs on the client's side; to run it beside the store is for the operator"
                    .into(),
            ));
        }
        if line.names_store {
            return Err(Error::Refused("a server has one store; leave out `--store`".into()));
        }
        let mut command = Command::new(&self.program);
        environment::set(command.args(args), "SPRAG_ROLE", "proposer");
        environment::set(&mut command, "SPRAG_STORE", &self.store);
        environment::remove(&mut command, SOCKET);
        command.envs(self.fence.iter().map(|fence| (FENCE, fence)));
        if line.names.first().is_some_and(|name| IN_THE_WORKSPACE.contains(&name.as_str())) {
            command.current_dir(&self.workspace);
        }
        Ok(Vetted { command, paths: line.paths })
    }

    fn scratch(&self) -> PathBuf {
        self.store.join("errands")
    }
}
