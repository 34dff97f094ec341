//! `trial`: the operator's view of trials. An agent gets none, as it would learn its arm.

use anyhow::{Result, ensure};
use serde_json::json;
use sprag_engine::Settings;
use sprag_gate::Decision;
use sprag_model::text::count;
use sprag_store::Store;

use crate::context::Context;
use crate::page::Tone;
use crate::ui::Exit;
use crate::view;
use crate::view::log::healing::reach;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Propose a module and, if it is pending, put it on trial
    Start {
        /// A module's file or folder, or the name under which it was last proposed. `NAME@VERSION` picks one
        #[arg(value_name = "PATH|NAME")]
        module: String,
        /// Give a rule no authority: only see whether it would break passing runs
        #[arg(long)]
        shadow: bool,
    },
    /// End the trial, and leave its module pending
    Stop,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (app, operator) = (context.app()?, context.operator()?);
    let store = app.engine.store(operator);
    match &args.action {
        Some(Action::Start { module, shadow }) => {
            context.ui.expect_wait();
            let report = app.start_trial(operator, &app.candidate_named(module, None)?, *shadow)?;
            if report.decision != Decision::Pending {
                context.ui.print(&report, |page| {
                    view::decision::headline(page, &report, true);
                    view::decision::details(page, &app.engine, &report, false)
                })?;
                return Ok(report.decision.into());
            }
        }
        Some(Action::Stop) => ensure!(sprag_live::trial::stop(store)?.is_some(), "no trial is under way"),
        None => {}
    }
    show(context, store)
}

fn show(context: &Context, store: &Store) -> Result<Exit> {
    let (under_way, ended) = (store.trial()?, store.trials_ended()?);
    let ended: Vec<_> = ended.iter().filter_map(|entry| Some((entry, entry.weighed()?))).collect();
    let listed = ended.iter().map(|(entry, weighed)| {
        json!({
            "name": weighed.module.name, "digest": weighed.module.digest, "decision": weighed.decision,
            "evidence": weighed.evidence, "reasons": weighed.reasons, "time": entry.time,
            "generation": entry.generation.map(|made| made.number),
        })
    });
    let document = json!({
        "trial": under_way.as_ref().map(|(trial, _)| trial),
        "score": under_way.as_ref().map(|(_, score)| score),
        "ended": listed.collect::<Vec<_>>(),
    });
    context.ui.print(&document, |page| {
        let mut steps = Vec::new();
        if let Some((trial, score)) = &under_way {
            let (module, left) = (&trial.module, trial.max_episodes.saturating_sub(score.episodes()));
            page.put(Tone::Doubtful, "ON TRIAL").plain("  ").put(Tone::Strong, &module.name);
            page.put(Tone::Faint, format!("  {} {}", module.kind(), module.digest.short())).end();
            page.line(format!("  {}", reach(trial))).line(format!("  {score}"));
            page.line(format!(
                "  expires in {}, or at {}",
                count(left, "episode"),
                view::log::time(trial.expires)
            ));
            steps.push(("sprag trial stop".into(), "end it now"));
        } else {
            page.line("No trial is under way.");
            let (settings, active) = (Settings::of(store)?, store.active()?.set.modules);
            if !settings.healing.trials {
                steps.push(("sprag config set trials on".into(), "try pending modules on live episodes"));
            } else if let Some(why) =
                sprag_live::trial::obstacle(&settings, &active, settings.healing.trial_share)
            {
                page.line(format!("None can start: {why}."));
            }
        }
        let rows = ended.iter().map(|(entry, weighed)| {
            vec![
                (Tone::Faint, view::log::time(entry.time)),
                (view::decision::tone(weighed.decision), weighed.decision.to_string()),
                (Tone::Strong, weighed.module.name.clone()),
                (Tone::Plain, weighed.reasons.join("; ")),
            ]
        });
        if !ended.is_empty() {
            page.heading("Ended").table(&rows.collect::<Vec<_>>());
        }
        page.next(&steps);
        Ok(())
    })?;
    Ok(Exit::Done)
}
