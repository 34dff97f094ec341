//! `sprag mcp`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use sprag_api::heal::SKILL;
use sprag_api::server::{Gate, McpEpisode};
use sprag_files::Exact;
use sprag_live::Mode;
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::mcp::{Endpoint, Files, proxy, proxy_remote};

use super::run;
use crate::context::Context;
use crate::ui::Exit;

const PAGES: [&str; 2] = [include_str!("../../../docs/modules.md"), include_str!("../../../docs/python.md")];

/// Runs a command line, and gives its exit status.
pub type Execute = fn(&Context, Vec<String>) -> Result<u8>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an MCP server, or reach a remote one, and judge and record each call to it
    Proxy {
        #[command(flatten)]
        recording: Recording,
        /// Judge and record, but block nothing
        #[arg(long)]
        shadow: bool,
        /// The address of a remote server that speaks Streamable HTTP
        #[arg(long, conflicts_with = "server")]
        url: Option<String>,
        /// Send this header to the remote server, such as 'Authorization: Bearer TOKEN'
        #[arg(long, env = "SPRAG_MCP_HEADERS", hide_env_values = true, value_delimiter = '\n')]
        header: Vec<String>,
        /// The server's command line
        #[arg(required_unless_present = "url", trailing_var_arg = true)]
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
            Self::Proxy { recording, shadow, url, header, server } => {
                let mode = if shadow { Mode::Shadow } else { Mode::Enforce };
                let is_url = server.first().is_some_and(|word| word.to_string_lossy().contains("://"));
                ensure!(!is_url, "that is an address and not a program: give it with `--url`");
                let remote = url.map(|url| Endpoint::new(&url, &header)).transpose()?;
                let status = recording.episode(context).around(None, mode, |judging| match remote {
                    Some(remote) => Ok(proxy_remote(remote, judging, THREAD_STACK_BYTES).map(|()| 0)?),
                    None => proxy(run::command(&server), judging, THREAD_STACK_BYTES)
                        .with_context(|| run::failure(&server)),
                })?;
                std::process::exit(status.into())
            }
            Self::Files { dir, recording } => {
                let opened = dir.canonicalize().and_then(|root| Ok((Exact::open_ambient(&root)?, root)));
                let (folder, root) =
                    opened.with_context(|| format!("cannot open the folder `{}`", dir.display()))?;
                recording.episode(context).around(Some(&root), Mode::Enforce, |judging| {
                    let mut files = Files::new(folder, judging);
                    Ok(sprag_serve::mcp::serve("sprag-files", &mut files, io::stdin(), io::stdout().lock())?)
                })?;
                Ok(Exit::Done)
            }
            Self::Gate { skill: true } => {
                context.ui.stream(|out| Ok(out.write_all(SKILL.as_bytes())?)).map(|()| Exit::Done)
            }
            Self::Gate { skill: false } => {
                let execute = &|line| {
                    let context = context.for_tool();
                    let status =
                        execute(&context, line).unwrap_or_else(|error| context.ui.fail(&error) as u8);
                    let answers = [Exit::Done, Exit::Rejected, Exit::Pending].map(|exit| exit as u8);
                    (answers.contains(&status), context.ui.captured())
                };
                sprag_serve::mcp::serve(
                    "sprag-gate",
                    &mut Gate { pages: &PAGES, execute },
                    io::stdin(),
                    io::stdout().lock(),
                )?;
                Ok(Exit::Done)
            }
        }
    }
}

impl Recording {
    fn episode(self, context: &Context) -> McpEpisode<'_> {
        let (named_store, store) = (context.store.as_deref(), context.known_store_folder());
        McpEpisode { name: self.episode, prefix: self.prefix.unwrap_or_default(), named_store, store }
    }
}
