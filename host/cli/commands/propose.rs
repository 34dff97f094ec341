//! `propose`, and `replay`, which is the same without consequences.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use sprag_engine::{Candidate, Engine, Report};
use sprag_gate::Decision;

use crate::context::Context;
use crate::page::quoted;
use crate::{Exit, view};

#[derive(clap::Args)]
pub struct Args {
    /// A `.rs`, `.py` or `.wasm` file, a text file or a folder
    path: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub type ReplayArgs = Args;

#[derive(clap::Args)]
struct Options {
    /// An episode that the module must improve
    #[arg(long, value_name = "EPISODE")]
    fixes: Vec<String>,
    /// The module's name; it replaces the active one of that name [default: the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// List every case, not only the first few of each kind
    #[arg(long)]
    all: bool,
}

impl Options {
    /// The arguments that would put the same module to the gate again.
    fn again(&self, path: &std::path::Path) -> String {
        let name = self.name.iter().map(|name| format!(" --name {}", quoted(name)));
        let fixes = self.fixes.iter().map(|episode| format!(" --fixes {}", quoted(episode)));
        [quoted(path.display())].into_iter().chain(name).chain(fixes).collect()
    }
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    weigh(context, &args.path, &args.options, true, Engine::propose)
}

pub fn replay(context: &Context, args: &ReplayArgs) -> Result<Exit> {
    weigh(context, &args.path, &args.options, false, Engine::replay)
}

fn weigh(
    context: &Context,
    path: &std::path::Path,
    options: &Options,
    recorded: bool,
    decide: fn(&Engine, &Candidate, &[String]) -> sprag_engine::Result<Report>,
) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(options.jobs)?;
    let report = decide(&engine, &workshop.candidate(path, options.name.as_deref())?, &options.fixes)?;
    context.ui.print(&report, |page| {
        view::decision::headline(page, &report, recorded);
        view::decision::details(page, &engine.store, &report, options.all)?;
        page.next(&view::advice::next_steps(&report, &options.again(path), recorded));
        Ok(())
    })?;
    Ok(match report.decision {
        Decision::Admitted => Exit::Done,
        Decision::Pending => Exit::Pending,
        Decision::Rejected => Exit::Rejected,
    })
}
