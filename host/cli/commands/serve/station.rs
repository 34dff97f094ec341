//! `serve`, and the parts of a server that only the command can supply.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use sprag_live::Mode;
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::{Desk, Errand, Errands, Error, Fence, Offer, Request, Server, Service};

use super::confined::FENCE;
use super::remote::{self, Line};
use crate::Exit;
use crate::commands::live;
use crate::context::Context;
use crate::page::quoted;

/// Threads for each core, so that a slow checker or a busy episode holds up no other.
const THREADS_A_CORE: usize = 4;
/// Commands that look at the project's files without showing them.
const IN_THE_WORKSPACE: [&str; 3] = ["doctor", "status", "why"];

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen [default: serve.sock in the store]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Serve one client on standard input and output instead
    #[arg(long, conflicts_with = "socket")]
    stdio: bool,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let desk = desk(context, None, if args.shadow { Mode::Shadow } else { Mode::Enforce })?;
    let socket =
        std::path::absolute(args.socket.clone().unwrap_or_else(|| desk.live.store().join("serve.sock")))?;
    let mut server = start(desk, None)?;
    if args.stdio {
        server.serve_standard_streams()?;
        return Ok(Exit::Done);
    }
    server.listen(&socket)?;
    context.ui.print(&json!({ "socket": socket }), |page| {
        page.line("Serving until interrupted. Clients find it by:");
        page.line(format!("  export {}={}", remote::VARIABLE, quoted(socket.display())));
        Ok(())
    })?;
    server.block_on(sprag_serve::stop_signal())?;
    Ok(Exit::Done)
}

/// Judges in this process. The workspace is `root`, or else the project around the working directory.
pub fn desk(context: &Context, root: Option<&Path>, mode: Mode) -> Result<Desk> {
    let workspace = root.map_or(live::workspace(&std::env::current_dir()?), Path::to_owned);
    let store = match (context.known_store_folder(), root) {
        // An MCP client may start its servers anywhere.
        (Err(unknown), Some(root)) => crate::project::Project::find(root)?.ok_or(unknown)?.store_folder()?,
        (found, _) => found?,
    };
    let live = live::open(store, Some(std::thread::available_parallelism()?))?;
    live.in_force()?;
    Ok(Desk { live, workspace, mode })
}

/// `fence` is that of the agent whom it serves.
pub fn start(desk: Desk, fence: Option<&Fence>) -> Result<Server> {
    let (store, workspace) = (desk.live.store().to_owned(), desk.workspace.clone());
    let fence = fence.map(|fence| serde_json::to_string(&(fence, &workspace))).transpose()?;
    Ok(Server::start(Offer {
        errands: Box::new(ProposersCommands { program: std::env::current_exe()?, store, workspace, fence }),
        service: Arc::new(WithHooks(desk)),
        threads: THREADS_A_CORE * std::thread::available_parallelism()?.get(),
        stack_bytes: THREAD_STACK_BYTES,
    })?)
}

struct WithHooks(Desk);

impl Service for WithHooks {
    fn answer(&self, request: Request) -> sprag_serve::Result<Value> {
        match request {
            Request::Hook { host, shadow, payload } => {
                crate::commands::Command::answer_hook(&self.0, &host, shadow, &payload)
                    .map_err(|error| Error::Refused(format!("{error:#}")))
            }
            other => self.0.answer(other),
        }
    }
}

struct ProposersCommands {
    program: PathBuf,
    store: PathBuf,
    workspace: PathBuf,
    /// The value for [`FENCE`].
    fence: Option<String>,
}

impl Errands for ProposersCommands {
    fn vet(&self, args: &[String]) -> sprag_serve::Result<Errand> {
        let line = Line::parse(args).map_err(|error| Error::Refused(error.to_string()))?;
        if let Some(name) = sprag_live::role::operator_command(line.names.iter().map(String::as_str)) {
            return Err(Error::Refused(format!(
                "`sprag {name}` is for the operator; ask the operator to run it"
            )));
        }
        if line.names.first().is_some_and(|name| remote::LOCAL.contains(&name.as_str())) {
            return Err(Error::Refused("that command runs on the client's side".into()));
        }
        if line.names_store {
            return Err(Error::Refused("a server has one store; leave out `--store`".into()));
        }
        let mut command = Command::new(&self.program);
        command
            .args(args)
            .env("SPRAG_ROLE", "proposer")
            .env("SPRAG_STORE", &self.store)
            .env_remove(remote::VARIABLE);
        command.envs(self.fence.iter().map(|fence| (FENCE, fence)));
        if line.names.first().is_some_and(|name| IN_THE_WORKSPACE.contains(&name.as_str())) {
            command.current_dir(&self.workspace);
        }
        Ok(Errand { command, paths: line.paths })
    }

    fn scratch(&self) -> PathBuf {
        self.store.join("errands")
    }
}
