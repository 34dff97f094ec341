//! One file for each command.

mod backup;
mod build;
mod ci;
mod compare;
mod config;
mod demo;
mod doctor;
mod effects;
mod envelope;
mod episodes;
mod export;
mod forbid;
mod forget;
mod gc;
mod guard;
mod heal;
pub mod hook;
mod import;
mod init;
mod install;
mod key;
mod label;
mod log;
mod mcp;
mod new;
mod notices;
mod pause;
mod prebuild;
mod promote;
mod propose;
mod pull;
mod push;
mod reference;
mod report;
mod retire;
mod review;
mod rollback;
mod run;
mod serve;
mod setup;
mod shard;
mod show;
mod starter_table;
mod stats;
mod status;
mod sweep;
mod test;
mod track;
mod trial;
mod verify;
mod why;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{CommandFactory, FromArgMatches};
use sprag_api::refusal;
use sprag_api::server::Line;
use sprag_store::Actor;

use crate::authority;
use crate::context::Context;
use crate::ui::Exit;

/// An admission gate for AI agents that edit their own rules, skills and checkers.
///
/// The agent proposes, the gate decides, and what worked yesterday still works.
#[derive(clap::Parser)]
#[command(
    name = "sprag",
    version,
    after_help = "Exit status: 0 done or admitted, 1 error, 2 usage, 3 rejected, 4 pending."
)]
pub struct Cli {
    /// The store's folder, instead of the one that sprag.toml names
    #[arg(long, global = true, env = "SPRAG_STORE", value_name = "DIR", help_heading = "Global options")]
    pub store: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start here: hook into your agents, and watch their instructions and tests
    Setup(setup::Args),
    /// Watch a scripted agent get caught, in a temporary folder
    Demo(demo::Args),
    /// Make a store for the project in this folder
    Init,
    /// Show what is in force, what waits and what has been recorded
    Status,
    /// Show what each module did live, and whether it helped
    Stats(stats::Args),
    /// Read or change a setting
    #[command(subcommand)]
    Config(config::Action),

    /// Add recorded agent runs to the corpus
    Import(import::Args),
    /// List the episodes
    Episodes(episodes::Args),
    /// Show an episode or a module
    Show(show::Args),
    /// Label an episode, or mark its calls
    Label(label::Args),
    /// Remove episodes and their content from the store
    Forget(forget::Args),

    /// Make a rule against a command or a path, without code
    Forbid(forbid::Args),
    /// Start a rule or checker, with examples and editor support
    New(new::Args),
    /// Build a module into one file
    Build(build::Args),
    /// Run a module on its examples, in the sandbox
    Test(test::Args),
    /// Give the gate's decision, with nothing recorded or promoted
    Replay(propose::Args),
    /// Put a rule, checker or text to the gate, and in force if it is admitted
    Propose(propose::Args),

    /// Put a module in force, whatever the gate says
    Promote(promote::Args),
    /// Take a module out of force
    Retire(retire::Args),
    /// Restore an earlier active set
    Rollback(rollback::Args),

    /// Check, compare, apply or draft the outer limits on what an agent does
    #[command(subcommand)]
    Envelope(envelope::Action),

    /// Explain a verdict: rule, version, call, reason and logs
    Why(why::Args),
    /// Accept or reject what waits for you, and mark calls, one key at a time
    Review(review::Args),
    /// Write one HTML page on what is in force, what waits and each session
    Report(report::Args),
    /// Re-test the whole active set on today's corpus
    Guard(guard::Args),
    /// Show every change to the store
    Log(log::Args),
    /// Check the store against its log
    Verify(verify::Args),

    /// Put Sprag in front of a coding agent's tool calls in this project
    Install(install::Args),
    /// Take Sprag out of a coding agent's settings
    Uninstall(install::Target),
    /// Watch rules, checkers and text on disk, so that an agent's edit becomes a proposal
    Track(track::Args),
    /// Let every live call through, unjudged, until `resume`
    Pause,
    /// Judge live calls again
    Resume,
    /// Check that the hooks are in place and are really called
    Doctor,
    /// Answer one event of a coding agent, given on standard input
    Hook(hook::Args),

    /// Run an agent confined, with the store out of its reach
    Run(run::Args),
    /// Offer judging and the proposer's commands on a socket or over HTTP
    Serve(serve::Args),
    /// Judge the calls to an MCP server, or be one
    #[command(subcommand)]
    Mcp(mcp::Command),

    /// List what has been going wrong, by cause
    Notices(notices::Args),
    /// Have the `healer` command write a fix for each notice, and put it to the gate
    Heal(heal::Args),
    /// Show, start or stop the trial of a pending module on live episodes
    Trial(trial::Args),

    /// Show how past decisions would change with the margins and `max_regressions`
    Sweep(sweep::Args),
    /// Compare two generations, task by task
    Compare(compare::Args),

    /// Make a signing key
    #[command(subcommand)]
    Key(key::Action),
    /// Write the generation in force to a signed bundle
    Export(export::Args),
    /// Upload a signed bundle to an OCI registry
    Push(push::Args),
    /// Check a signed bundle and put it in force
    Pull(pull::Args),
    /// Gate the modules that a git branch changes
    Ci(ci::Args),
    /// Copy the store to one file, while it is in use
    Backup(backup::Backup),
    /// Check a backup and make it the store
    Restore(backup::Restore),
    /// Free the space that the store and the cache no longer need
    Gc(gc::Args),

    /// Spread a replay over machines, or gather their episodes
    #[command(subcommand)]
    Shard(shard::Action),
    /// Print the completion script for a shell
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the command reference, in Markdown
    #[command(hide = true)]
    Reference,
    /// Build the interpreter, the starters and the demo's modules for a package
    #[command(hide = true)]
    Prebuild {
        /// The folder whose `bin` will hold this program
        prefix: PathBuf,
    },

    /// Decide the tracked edits that wait for the gate or for fresh runs. The hooks start this
    #[command(hide = true)]
    Background,
    /// Print what a call runs, reads and writes. The Python SDK asks this in native tests
    #[command(hide = true)]
    Effects,
    /// Print the part of a command line that an agent may not call, if there is one. The hooks ask this
    #[command(hide = true)]
    Whose {
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

fn matches(arguments: &[String]) -> Result<clap::ArgMatches, clap::Error> {
    Cli::command().try_get_matches_from(std::iter::once("sprag").chain(arguments.iter().map(String::as_str)))
}

pub fn parse(arguments: &[String]) -> Result<Line, String> {
    matches(arguments).map(|matches| authority::line(&matches)).map_err(|error| error.to_string())
}

fn execute_line(context: &Context, arguments: Vec<String>) -> Result<u8> {
    let matches = matches(&arguments)?;
    Cli::from_arg_matches(&matches)?.command.execute(context, authority::line(&matches), arguments)
}

impl Command {
    /// Runs the command if the actor may, on a server if one is named. Gives the exit status.
    pub fn execute(self, context: &Context, line: Line, arguments: Vec<String>) -> Result<u8> {
        if let Some(name) = &line.operators_part
            && context.actor()? == Actor::Proposer
        {
            bail!(
                refusal!("`sprag {name}` is for the operator, and `SPRAG_ROLE` is `proposer`"; "ask the operator to run it")
            );
        }
        sprag_api::fence::inherit()?;
        match sprag_api::server::forward(context.store.as_deref(), line, arguments)? {
            Some(ended) => context.ui.relay(&ended.stdout, &ended.stderr).map(|()| ended.status),
            None => Ok(self.run(context)? as u8),
        }
    }

    fn run(self, context: &Context) -> Result<Exit> {
        use Command::{Build, Compare, Guard, Promote, Propose, Replay, Sweep, Test, Why};
        if matches!(
            self,
            Build(_)
                | Test(_)
                | Replay(_)
                | Propose(_)
                | Promote(_)
                | Why(_)
                | Guard(_)
                | Sweep(_)
                | Compare(_)
        ) {
            context.ui.expect_wait();
        }
        let done = |()| Exit::Done;
        match self {
            Self::Demo(args) => demo::run(context, &args),
            Self::Config(args) => config::run(context, &args),
            Self::Import(args) => import::run(context, &args),
            Self::Episodes(args) => episodes::run(context, &args),
            Self::Setup(args) => setup::run(context, args),
            Self::Show(args) => show::run(context, &args),
            Self::Forget(args) => forget::run(context, &args),
            Self::New(args) => new::run(context, &args),
            Self::Why(args) => why::run(context, &args),
            Self::Review(args) => review::run(context, &args),
            Self::Report(args) => report::run(context, &args),
            Self::Install(args) => install::run(context, &args),
            Self::Track(args) => track::run(context, &args),
            Self::Run(args) => run::run(context, &args),
            Self::Serve(args) => serve::run(context, &args),
            Self::Notices(args) => notices::run(context, &args),
            Self::Heal(args) => heal::run(context, &args),
            Self::Trial(args) => trial::run(context, &args),
            Self::Compare(args) => compare::run(context, &args),
            Self::Key(args) => key::run(context, &args),
            Self::Export(args) => export::run(context, &args),
            Self::Push(args) => push::run(context, &args),
            Self::Pull(args) => pull::run(context, &args),
            Self::Ci(args) => ci::run(context, &args),
            Self::Gc(args) => gc::run(context, &args),
            Self::Envelope(args) => envelope::run(context, &args),
            Self::Build(args) => build::run(context, &args),
            Self::Test(args) => test::run(context, &args),
            Self::Propose(args) => propose::run(context, &args),
            Self::Promote(args) => promote::run(context, &args),
            Self::Retire(args) => retire::run(context, &args),
            Self::Rollback(args) => rollback::run(context, &args),
            Self::Guard(args) => guard::run(context, &args),
            Self::Log(args) => log::run(context, &args),
            Self::Verify(args) => verify::run(context, &args),
            Self::Init => init::run(context),
            Self::Stats(args) => stats::run(context, &args),
            Self::Status => status::run(context),
            Self::Doctor => doctor::run(context),
            Self::Background => sprag_api::track::work(&context.known_store_folder()?).map(done),
            Self::Effects => effects::run(context),
            Self::Forbid(args) => forbid::run(context, args),
            Self::Label(args) => label::run(context, args),
            Self::Sweep(args) => sweep::run(context, args),
            Self::Replay(args) => propose::replay(context, &args),
            Self::Uninstall(target) => install::undo(context, &target),
            Self::Pause => pause::run(context, true),
            Self::Resume => pause::run(context, false),
            Self::Hook(args) => hook::run(context.store.clone(), &args),
            Self::Mcp(command) => command.run(context, execute_line),
            Self::Backup(args) => backup::backup(context, &args),
            Self::Restore(args) => backup::restore(context, &args),
            Self::Shard(action) => action.run(context).map(done),
            Self::Completions { shell } => {
                context.ui.stream(|out| reference::completions(Cli::command(), shell, out)).map(done)
            }
            Self::Reference => context.ui.stream(|out| reference::markdown(Cli::command(), out)).map(done),
            Self::Prebuild { prefix } => prebuild::run(&prefix).map(done),
            Self::Whose { arguments } => {
                let name = authority::beyond_an_agent(Cli::command(), &arguments).unwrap_or_default();
                context.ui.stream(|out| Ok(out.write_all(name.as_bytes())?)).map(done)
            }
        }
    }
}
