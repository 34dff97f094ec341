use std::time::Duration;

use anyhow::Result;
use sprag_api::heal::{Answer, Attempts, Healed, Healer, Round};
use sprag_engine::GuardReport;
use sprag_model::text::count;

use super::run::Options;
use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The notices to take up, even if they have been tried [default: all that are open]
    #[arg(value_name = "NOTICE")]
    notices: Vec<String>,
    /// Keep running, and look for notices this often
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["notices", "json"])]
    every: Option<std::num::NonZero<u32>>,
    /// Let `guard` retire the module behind each regression
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    confinement: Options,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let app = context.app()?;
    let settings = app.healing_settings()?;
    let mut healer = Healer::new(args.confinement.confine(context)?, settings, app.workspace);
    drop(app.engine);
    let Some(seconds) = args.every else { return round(context, args, &mut healer) };
    // Only a signal ends it. Any other error is told, and may be over by the next round.
    while !healer.interrupted {
        let went = round(context, args, &mut healer);
        context.ui.clear_progress();
        if !healer.interrupted {
            went.err().iter().for_each(|error| _ = context.ui.fail(error));
            healer.rest(Duration::from_secs(seconds.get().into()));
        }
    }
    Ok(Exit::Done)
}

fn round(context: &Context, args: &Args, healer: &mut Healer) -> Result<Exit> {
    context.ui.expect_wait();
    let on_wait = &|waiting| if waiting { context.ui.expect_wait() } else { context.ui.clear_progress() };
    let tell = |error: &anyhow::Error| _ = context.ui.fail(error);
    let round =
        Round { notices: &args.notices, fix: args.fix, on_wait, on_error: args.every.and(Some(&tell)) };
    let result = context.app()?.heal(context.operator()?, healer, &round)?;
    let Healed { healed, guard } = &result;
    if healed.is_empty() && args.every.is_some() {
        return Ok(Exit::Done);
    }
    context.ui.print(&result, |page| {
        healed.iter().for_each(|attempts| write(page, attempts));
        match guard {
            Some(guard) => guarded(page, guard),
            None => {
                _ = page.line("No notice is open to the healer, which sees no held-out or running episode.")
            }
        }
        Ok(())
    })?;
    Ok(match guard {
        Some(guard) if !guard.holds() => Exit::Rejected,
        _ if healed.iter().any(|attempts| !attempts.answered) => Exit::Pending,
        _ => Exit::Done,
    })
}

fn write(page: &mut Page, Attempts { notice, attempts, answered }: &Attempts) {
    let (tone, word) = if *answered { (Tone::Good, "ANSWERED") } else { (Tone::Doubtful, "UNANSWERED") };
    page.put(tone, word).plain("  ").put(Tone::Strong, &notice.id);
    page.line(format!("  {} {}", count(notice.evidence.len() as u64, "episode"), notice.cause));
    for (number, answer) in (1..).zip(attempts) {
        page.put(Tone::Faint, format!("  attempt {number}  "));
        match answer {
            Answer::Weighed(weighed) => {
                page.put(view::decision::tone(weighed.decision), weighed.decision).plain("  ");
                page.put(Tone::Strong, &weighed.name).plain(format!(": {}", weighed.reasons.join("; ")));
                match weighed.generation {
                    Some(generation) => page.line(format!("; in force as generation {generation}")),
                    None if weighed.on_trial => page.line("; on trial"),
                    None => page.end(),
                }
            }
            Answer::Failed { error } => {
                page.put(Tone::Bad, "not weighed").end().block(4, Tone::Plain, error, 8)
            }
        };
    }
    page.end();
}

fn guarded(page: &mut Page, guard: &GuardReport) {
    guard.retired.iter().for_each(|name| _ = page.line(format!("Retired {name}, which broke what worked")));
    if guard.holds() {
        page.put(Tone::Good, "HOLDS")
            .line(format!("  guard finds no regression in {}", count(guard.episodes, "episode")));
    } else {
        page.put(Tone::Bad, "BROKEN")
            .line(format!("  guard finds {}", count(guard.regressions.len() as u64, "regression")));
        page.next(&[("sprag guard".into(), "see them")]);
    }
}
