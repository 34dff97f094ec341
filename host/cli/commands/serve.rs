use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sprag_api::{project, server};
use sprag_live::Mode;

use crate::context::Context;
use crate::page::quoted;
use crate::ui::Exit;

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
    let mode = if args.shadow { Mode::Shadow } else { Mode::Enforce };
    let service = server::local_service(context.known_store_folder()?, project::workspace_here()?, mode)?;
    let socket =
        std::path::absolute(args.socket.clone().unwrap_or_else(|| service.live.store().join("serve.sock")))?;
    let mut server = server::start(service, None, context.parse)?;
    if args.stdio {
        server.serve_standard_streams()?;
        return Ok(Exit::Done);
    }
    server.listen(&socket)?;
    context.ui.print(&json!({ "socket": socket }), |page| {
        page.line("Serving until interrupted. Clients find it by:");
        page.line(format!("  export {}={}", server::SOCKET, quoted(socket.display())));
        Ok(())
    })?;
    server.block_on(sprag_serve::stop_signal())?;
    Ok(Exit::Done)
}
