//! `setup`: the whole start in a project.

mod screens;

use anyhow::Result;
use serde_json::json;
use sprag_api::setup::{Choices, Plan, root_of};
use sprag_api::{App, Options, project};
use sprag_hosts::Host;

use crate::context::Context;
use crate::starters;
use crate::ui::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
    /// Show what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take out the hooks and the tracking that setup added. What was recorded stays
    #[arg(long, conflicts_with_all = ["dry_run", "hosts", "run", "no_tests", "shadow"])]
    undo: bool,
    /// claude-code, codex, gemini, cursor, copilot or opencode [default: those that you use]
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<Host>,
    /// The command that runs the project's tests [default: found from its files]
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// Leave the project's tests alone
    #[arg(long, conflicts_with = "run")]
    no_tests: bool,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
}

pub fn run(context: &Context, args: Args) -> Result<Exit> {
    let (operator, here) = (context.operator()?, std::env::current_dir()?);
    if args.undo {
        let options = Options { workspace: Some(root_of(&here)?), ..context.options()? };
        let app = App::open(&context.known_store_folder()?, options)?;
        let added = app.undo_setup(operator)?;
        context.ui.print(&added, |page| {
            screens::undone(page, &added, app.engine.folder());
            Ok(())
        })?;
        return Ok(Exit::Done);
    }
    let choices = Choices {
        hosts: args.hosts,
        test_command: args.run,
        without_tests: args.no_tests,
        shadow: args.shadow,
    };
    let plan = Plan::for_folder(&here, choices)?;
    if args.dry_run || !args.yes {
        let asks = !args.dry_run && context.ui.can_ask();
        context.ui.print(&json!({ "plan": plan }), |page| {
            screens::plan(page, &plan, asks);
            Ok(())
        })?;
        if !asks || !context.ui.confirm("Go ahead?")? {
            return Ok(if args.dry_run { Exit::Done } else { Exit::Pending });
        }
    }
    let named = context.store.as_deref().map(std::path::absolute).transpose()?;
    let made = project::init(operator, plan.root.clone(), named)?;
    let app = App::open(&made.store, Options { workspace: Some(plan.root.clone()), ..context.options()? })?;
    context.ui.expect_wait();
    let done = app.set_up(operator, &plan)?;
    // With no session to try them on, building the starters would only take time.
    let sources = if app.engine.corpus()?.totals()?.calls > 0 { starters::all()? } else { Vec::new() };
    let starters = app.inactive_starters(sources)?;
    let history = app.history(&starters.candidates)?;
    context.ui.print(
        &json!({ "plan": plan, "store": made.store, "done": done, "history": history }),
        |page| {
            screens::done(page, &plan, &done);
            screens::history(page, &history);
            let has_runner = app.workshop.settings.weighing.has_runner();
            screens::next(page, &plan, &history, done.test_command.is_some() && !has_runner);
            Ok(())
        },
    )?;
    Ok(if done.hooks.len() == plan.hosts.len() { Exit::Done } else { Exit::Failed })
}
