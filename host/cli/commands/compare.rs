use std::num::NonZero;

use anyhow::{Context as _, Result};
use sprag_engine::{Comparison, TaskRates};
use sprag_model::text::count;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

const TASKS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the one before the second]
    #[arg(value_name = "GENERATION")]
    first: Option<u64>,
    /// [default: the active one]
    #[arg(value_name = "GENERATION")]
    second: Option<u64>,
    /// Run each task N times under each, through the runner, instead of replaying the recordings
    #[arg(long, value_name = "N")]
    runs: Option<NonZero<u32>>,
    /// How many threads to use, and at most how many fresh runs at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let engine = context.app_with(args.jobs)?.engine;
    let second = args.second.unwrap_or(engine.active()?.number);
    let first =
        args.first.or((second > 1).then(|| second - 1)).context("there is only one generation so far")?;
    let comparison = engine.compare(context.operator()?, [first, second], args.runs.map(NonZero::get))?;
    context.ui.print(&comparison, |page| {
        rates(page, &comparison);
        changed(page, &comparison.tasks);
        if comparison.texts_differ && args.runs.is_none() {
            page.next(&[(
                format!("sprag compare {first} {second} --runs 4"),
                "their texts differ, which only fresh runs can show",
            )]);
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn rates(page: &mut Page, comparison: &Comparison) {
    let Comparison { generations: [first, second], better, worse, mcnemar_p, difference, .. } = comparison;
    let tasks = count(comparison.tasks.len() as u64, "task");
    page.put(Tone::Strong, format!("Generation {first} against {second}, on {tasks}")).end();
    match &comparison.reruns {
        Some(spent) => view::reruns::spent(page, comparison.runs, spent),
        None => {
            _ = page.line("On recordings: a failure counts as a pass where the rules would have stopped it.")
        }
    }
    let heads =
        [String::new(), format!("generation {first}"), format!("generation {second}"), "tasks".to_owned()];
    let mut rows = vec![heads.map(|head| (Tone::Faint, head)).to_vec()];
    rows.extend(comparison.pass_hat_k.iter().map(|at| {
        let name = if at.k == 1 { "pass@1".to_owned() } else { format!("pass^{}", at.k) };
        let [before, after] = at.rates.map(|rate| format!("{rate:.3}"));
        [name, before, after, at.tasks.to_string()].map(|cell| (Tone::Plain, cell)).to_vec()
    }));
    page.end().table(&rows).end().plain(format!("pass@1 changes by {difference:+.3}"));
    if let Some(interval) = comparison.interval {
        page.plain(format!(", 95% interval {:+.3} to {:+.3}", interval.low, interval.high));
    }
    page.line(".")
        .line(format!("{} better, {worse} worse; McNemar's p is {mcnemar_p:.3}.", count(*better, "task")));
}

fn changed(page: &mut Page, tasks: &[TaskRates]) {
    let mut changed: Vec<_> = tasks.iter().filter(|task| task.passed[0] != task.passed[1]).collect();
    changed.sort_by_key(|task| task.passed[1] > task.passed[0]);
    let row = |TaskRates { task, runs, passed: [before, after] }: &TaskRates| {
        let tone = if after > before { Tone::Good } else { Tone::Bad };
        vec![(Tone::Strong, task.clone()), (tone, format!("{before} → {after} of {runs}"))]
    };
    let rows: Vec<_> = changed.iter().take(TASKS_SHOWN).map(|task| row(task)).collect();
    page.table(&rows).more(2, changed.len() - rows.len(), "(--json lists them)");
}
