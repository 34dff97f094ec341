//! `propose`, and `replay`, which is the same without consequences.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use sprag_api::Proposed;
use sprag_api::advice::{Invocation, next_steps};
use sprag_api::refusal;
use sprag_store::Actor;
use sprag_toolchain::Source;

use crate::context::Context;
use crate::page::quoted;
use crate::ui::Exit;
use crate::{starters, view};

#[derive(clap::Args)]
pub struct Args {
    /// A `.rs`, `.py` or `.wasm` file, a text file or a folder
    #[arg(required_unless_present = "starter")]
    path: Option<PathBuf>,
    /// Take a starter's name for PATH. With no name, `replay` tries them all
    #[arg(long)]
    starter: bool,
    /// An episode that the module must improve. `running` is the session under way
    #[arg(long, value_name = "EPISODE", requires = "path")]
    fixes: Vec<String>,
    /// The module's name; it replaces the active one of that name [default: the file's stem]
    #[arg(long, requires = "path")]
    name: Option<String>,
    /// How many threads to use, and at most how many fresh runs at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// List every case, not only the first few of each kind
    #[arg(long)]
    all: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    decide(context, args, true)
}

pub fn replay(context: &Context, args: &Args) -> Result<Exit> {
    match args.path {
        Some(_) => decide(context, args, false),
        None => super::starter_table::run(context, args.jobs),
    }
}

fn decide(context: &Context, args: &Args, recorded: bool) -> Result<Exit> {
    let path = args
        .path
        .as_deref()
        .with_context(|| refusal!("name one starter"; "`sprag replay --starter` lists them"))?;
    let app = context.app_with(args.jobs)?;
    let source = if args.starter { starters::named(&path.to_string_lossy())? } else { Source::read(path)? };
    let (engine, candidate) = (&app.engine, app.workshop.build(&source, args.name.as_deref())?);
    let proposed = match recorded {
        true => app.propose(&candidate, &args.fixes)?,
        false => Proposed { report: app.replay(&candidate, &args.fixes)?, trial: None },
    };
    let Proposed { report, trial } = &proposed;
    context.ui.print(&proposed, |page| {
        let invocation = Invocation {
            module: format!("{}{}", quoted(path.display()), if args.starter { " --starter" } else { "" }),
            name: args.name.iter().map(|name| format!(" --name {}", quoted(name))).collect(),
            fixes: args.fixes.iter().map(|episode| format!(" --fixes {}", quoted(episode))).collect(),
            recorded,
            has_runner: engine.settings()?.weighing.has_runner(),
            is_active: engine.active()?.set.get(&report.name).is_some_and(|it| it.digest == report.digest),
            actor: engine.actor(),
            is_proposers: crate::authority::is_proposers,
        };
        view::decision::headline(page, report, recorded);
        trial.iter().for_each(|offer| view::decision::trial(page, offer));
        view::decision::details(page, engine, report, args.all)?;
        page.next(&match (trial.as_ref().map(Result::is_ok), engine.actor()) {
            (Some(true), Actor::Operator) => vec![("sprag trial".into(), "see how it is going")],
            (Some(true), Actor::Proposer) => Vec::new(),
            _ => next_steps(report, &invocation),
        });
        Ok(())
    })?;
    Ok(report.decision.into())
}
