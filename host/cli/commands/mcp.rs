//! `mcp proxy` and `mcp files`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use sprag_files::Exact;
use sprag_live::Mode;
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::mcp::{Files, Judging};
use sprag_serve::{Episode, Service};

use sprag_api::{Project, project, server};

use super::run;
use crate::context::Context;
use crate::mcp_gate::{Execute, Gate};
use crate::ui::Exit;
use sprag_api::heal::SKILL;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an MCP server, and judge and record each call to it
    Proxy {
        #[command(flatten)]
        recording: Recording,
        /// Judge and record, but block nothing
        #[arg(long)]
        shadow: bool,
        /// The server's command line
        #[arg(required = true, trailing_var_arg = true)]
        server: Vec<OsString>,
    },
    /// Serve file tools that Sprag judges and performs itself
    Files {
        /// The folder to serve, which is the root of the envelope's paths
        dir: PathBuf,
        #[command(flatten)]
        recording: Recording,
    },
    /// Serve the proposer's tools: notices, episodes, the guide, test, replay and propose
    Gate {
        /// Print the skill file that teaches them, instead
        #[arg(long)]
        skill: bool,
    },
}

#[derive(clap::Args)]
pub struct Recording {
    /// The episode to begin or join [default: a new one]
    #[arg(long, env = "SPRAG_EPISODE", value_name = "NAME")]
    episode: Option<String>,
    /// Put this before each tool's name, as rules and the envelope see it
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context, execute: Execute) -> Result<Exit> {
        match self {
            Self::Proxy { recording, shadow, server } => {
                let mode = if shadow { Mode::Shadow } else { Mode::Enforce };
                let status = recording.around(context, None, mode, |judging| {
                    sprag_serve::mcp::proxy(run::command(&server), judging, THREAD_STACK_BYTES)
                        .with_context(|| run::failure(&server))
                })?;
                std::process::exit(status.into())
            }
            Self::Files { dir, recording } => {
                let opened = dir.canonicalize().and_then(|root| Ok((Exact::open_ambient(&root)?, root)));
                let (folder, root) =
                    opened.with_context(|| format!("cannot open the folder `{}`", dir.display()))?;
                recording.around(context, Some(&root), Mode::Enforce, |judging| {
                    let mut files = Files::new(folder, judging);
                    Ok(sprag_serve::mcp::serve(
                        "sprag-files",
                        &mut files,
                        std::io::BufReader::new(io::stdin()),
                        io::stdout().lock(),
                    )?)
                })?;
                Ok(Exit::Done)
            }
            Self::Gate { skill: true } => {
                context.ui.stream(|out| Ok(out.write_all(SKILL.as_bytes())?)).map(|()| Exit::Done)
            }
            Self::Gate { skill: false } => {
                sprag_serve::mcp::serve(
                    "sprag-gate",
                    &mut Gate { context, execute },
                    std::io::BufReader::new(io::stdin()),
                    io::stdout().lock(),
                )?;
                Ok(Exit::Done)
            }
        }
    }
}

impl Recording {
    /// Does `work` in the episode, and closes it. The workspace is `root`, or else the project.
    fn around<T>(
        self,
        context: &Context,
        root: Option<&Path>,
        mode: Mode,
        work: impl FnOnce(Judging) -> Result<T>,
    ) -> Result<T> {
        let service: Arc<dyn Service> = match server::connect(context.store.as_deref())? {
            Some((client, greeting)) => {
                let served = greeting.workspace;
                ensure!(
                    mode == Mode::Enforce,
                    "`--shadow` is for the server to say: give it to `sprag run` or `sprag serve`"
                );
                ensure!(
                    root.is_none_or(|root| root == served),
                    "only `{}` can be served here",
                    served.display()
                );
                Arc::new(client)
            }
            None => {
                let store = match (context.known_store_folder(), root) {
                    // An MCP client may start its servers anywhere.
                    (Err(unknown), Some(root)) => Project::find(root)?.ok_or(unknown)?.store_folder()?,
                    (found, _) => found?,
                };
                Arc::new(server::local_service(
                    store,
                    root.map_or(project::workspace_here()?, Path::to_owned),
                    mode,
                )?)
            }
        };
        let fresh =
            || format!("mcp/{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), std::process::id());
        let episode =
            Episode::new(service, self.episode.filter(|name| !name.is_empty()).unwrap_or_else(fresh));
        let outcome = work(Judging { episode: episode.clone(), prefix: self.prefix.unwrap_or_default() });
        if let Err(error) = episode.close() {
            tracing::warn!("`{}` is kept, but not yet in the corpus: {error}", episode.name());
        }
        outcome
    }
}
