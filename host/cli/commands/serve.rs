use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use sprag_api::project;
use sprag_api::server::{self, Follow, Listen, Web};
use sprag_live::Mode;

use crate::context::Context;
use crate::page::quoted;
use crate::registry::Remote;
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen [default without --http: serve.sock in the store]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Listen for HTTP on this host and port. Each request must show the token in SPRAG_TOKEN
    #[arg(long, value_name = "ADDRESS")]
    http: Option<String>,
    /// On loopback, also take requests that a proxy passes on under this host name
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
    /// Run no commands for HTTP clients, so that they can neither read episodes nor propose
    #[arg(long, requires = "http")]
    no_commands: bool,
    /// Serve one client on standard input and output instead
    #[arg(long, conflicts_with_all = ["socket", "http", "follow"])]
    stdio: bool,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
    /// Keep pulling this signed bundle, from a registry or a file. It turns the setting `signed_only` on
    #[arg(long, value_name = "FILE|REF", requires = "trust")]
    follow: Option<String>,
    /// A file of public keys, any of which may have signed it; repeat it while keys change
    #[arg(long, value_name = "FILE", requires = "follow")]
    trust: Vec<PathBuf>,
    /// Take only this project's bundles [default: the project that the store follows]
    #[arg(long, value_name = "ID", requires = "follow")]
    project: Option<String>,
    /// The time between pulls
    #[arg(long, value_name = "SECONDS", default_value = "30", requires = "follow")]
    every: NonZero<u64>,
    #[command(flatten)]
    remote: Remote,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let mode = if args.shadow { Mode::Shadow } else { Mode::Enforce };
    let (store, workspace) = (context.known_store_folder()?, project::workspace_here()?);
    if args.stdio {
        server::start(server::local_service(store, workspace, mode)?, None, context.parse)?
            .serve_standard_streams()?;
        return Ok(Exit::Done);
    }
    let web = |address| Web { address, hosts: args.allow_host.clone(), offers_commands: !args.no_commands };
    let follow = args.follow.clone().map(|source| Follow {
        source,
        trust: args.trust.clone(),
        project: args.project.clone(),
        access: args.remote.access(),
        every: Duration::from_secs(args.every.get()),
    });
    let listen = Listen {
        store,
        workspace,
        mode,
        socket: args.socket.clone(),
        web: args.http.clone().map(web),
        follow,
    };
    server::listen(context.operator()?, listen, context.parse, |listening| {
        context.ui.print(listening, |page| {
            page.line("Serving until interrupted. Clients find it by:");
            if let Some(socket) = &listening.socket {
                page.line(format!("  export {}={}", server::SOCKET, quoted(socket.display())));
            }
            if let Some(url) = &listening.url {
                page.line(format!("  export SPRAG_URL={}", quoted(url)));
            }
            Ok(())
        })
    })?;
    Ok(Exit::Done)
}
