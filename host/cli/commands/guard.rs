use std::collections::BTreeMap;
use std::num::NonZero;

use anyhow::Result;
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Tone, quoted};
use crate::{Exit, view};

#[derive(clap::Args)]
pub struct Args {
    /// How many threads to use [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// List every case, not only the first few of each kind
    #[arg(long)]
    all: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, _) = context.engine_and_workshop(args.jobs)?;
    let report = engine.guard()?;
    context.ui.print(&report, |page| {
        let (generation, episodes) = (report.generation, count(report.episodes, "episode"));
        match report.regressions.len() as u64 {
            0 => page
                .put(Tone::Good, "HOLDS")
                .line(format!("  generation {generation} shows no new regression on {episodes}")),
            found => page
                .put(Tone::Bad, "BROKEN")
                .line(format!("  generation {generation} has {} on {episodes}", count(found, "regression"))),
        };
        if report.accepted > 0 {
            page.line(format!(
                "  {} accepted when the module was put in force",
                count(report.accepted, "regression")
            ));
        }
        let mut by_module = BTreeMap::<&str, Vec<_>>::new();
        for breach in &report.regressions {
            by_module.entry(&breach.module).or_default().push(&breach.case);
        }
        for (module, cases) in &by_module {
            view::cases::by_cause(page, &engine.store, cases, Some(module), args.all)?;
        }
        if let Some(first) = report.regressions.first() {
            page.next(&[
                (format!("sprag show {}", quoted(&first.case.episode)), "read the run"),
                (format!("sprag retire {} --reason …", first.module), "take the module out of force"),
            ]);
        }
        Ok(())
    })?;
    Ok(if report.regressions.is_empty() { Exit::Done } else { Exit::Rejected })
}
