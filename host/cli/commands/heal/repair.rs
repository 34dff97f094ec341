//! `heal`: claims each notice in turn, has a fix written and weighed, and then runs `guard`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;
use sprag_engine::settings::healing::HealingSettings;
use sprag_engine::{Engine, GuardReport, Settings};
use sprag_gate::Decision;
use sprag_gate::heal::{Notice, State};
use sprag_model::text::count;
use sprag_store::healing::{self, Healing, Offered};
use sprag_store::{Actor, Change};

use super::healer::{Answer, Healer, to_fix};
use super::lease::Lease;
use super::notices;
use crate::commands::live::{tracking, workspace};
use crate::commands::serve::confined::{Confinement, Options};
use crate::context::{Context, assemble};
use crate::page::{Page, Tone};
use crate::{Exit, view};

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

/// One notice's turn with the healer.
#[derive(Serialize)]
struct Turn {
    notice: Notice,
    attempts: Vec<Answer>,
    /// Whether a module is admitted or on trial, or the notice is gone.
    answered: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let settings = healing_settings(context)?;
    let confinement = Confinement::start(context, &args.confinement)?;
    let mut healer = Healer::new(confinement, settings, workspace(&std::env::current_dir()?));
    let Some(seconds) = args.every else { return round(context, args, &mut healer) };
    // Only a signal ends it. Any other error is told, and may be over by the next round.
    while !healer.interrupted {
        let went = healing_settings(context).and_then(|settings| {
            healer.settings = settings;
            round(context, args, &mut healer)
        });
        context.ui.clear_progress();
        if !healer.interrupted {
            went.err().iter().for_each(|error| _ = context.ui.fail(error));
            healer.rest(Duration::from_secs(seconds.get().into()));
        }
    }
    Ok(Exit::Done)
}

fn healing_settings(context: &Context) -> Result<HealingSettings> {
    let settings = Settings::of(&context.store()?)?.healing;
    ensure!(
        !settings.healer.trim().is_empty(),
        "there is no healer; name a command that writes a fix with `sprag config set healer COMMAND`"
    );
    Ok(settings)
}

fn round(context: &Context, args: &Args, healer: &mut Healer) -> Result<Exit> {
    context.ui.expect_wait();
    // The healer is a proposer, so its notices hold nothing that is held out.
    let (proposer, _) = assemble(context.store()?, None, Actor::Proposer, context.ui.progress())?;
    let all = notices::find(&proposer)?;
    let chosen = match &args.notices[..] {
        [] => all.iter().filter(|notice| notice.state == State::Open).collect(),
        ids => ids.iter().map(|id| notices::named(&all, id)).collect::<Result<Vec<_>>>()?,
    };
    let mut turns = Vec::new();
    for notice in chosen {
        match take_up(context, &proposer, healer, &notice.id, !args.notices.is_empty()) {
            // One notice on which the healer always fails must not starve the others.
            Err(error) if args.every.is_some() && !healer.interrupted => _ = context.ui.fail(&error),
            turn => turns.extend(turn?),
        }
    }
    if turns.is_empty() && args.every.is_some() {
        return Ok(Exit::Done);
    }
    let operator = context.engine()?;
    let guard =
        (!turns.is_empty()).then(|| if args.fix { operator.mend() } else { operator.guard() }).transpose()?;
    tracking::deliver_here(&operator.store);
    context.ui.print(&json!({ "healed": turns, "guard": guard }), |page| {
        turns.iter().for_each(|turn| write(page, turn));
        match &guard {
            Some(guard) => guarded(page, guard),
            None => {
                page.line("No notice is open to the healer, which sees no held-out or running episode.");
            }
        }
        Ok(())
    })?;
    Ok(match guard {
        Some(guard) if !guard.holds() => Exit::Rejected,
        _ if turns.iter().any(|turn| !turn.answered) => Exit::Pending,
        _ => Exit::Done,
    })
}

/// None if another healer has the notice, or it has been dealt with meanwhile.
fn take_up(
    context: &Context,
    engine: &Engine,
    healer: &mut Healer,
    id: &str,
    even_if_tried: bool,
) -> Result<Option<Turn>> {
    let Some(_lease) = Lease::claim(engine.store.folder(), id)? else { return Ok(None) };
    let current = || anyhow::Ok(notices::unclaimed(engine)?.into_iter().find(|notice| notice.id == id));
    let is_due =
        |notice: &Notice| notice.state == State::Open || (even_if_tried && notice.state == State::Tried);
    let Some(notice) = current()?.filter(is_due) else { return Ok(None) };
    let Some((mut through, _)) = notice.newest() else { return Ok(None) };
    let (folder, mut attempts, mut answered) = (tempfile::tempdir()?, Vec::new(), false);
    while !answered && attempts.len() < healer.settings.heal_attempts as usize {
        context.ui.clear_progress();
        let written = healer.write(&notice, &attempts, folder.path())?;
        context.ui.expect_wait();
        // A healer that has had its own proposal admitted needs no other.
        answered = current()?.is_none();
        if answered {
            break;
        }
        let answer = match written {
            Ok(candidate) => healer.propose(&candidate, to_fix(&notice))?.abridged(),
            Err(error) => Answer::Failed { error },
        };
        if let Answer::Weighed(weighed) = &answer {
            answered = weighed.decision == Decision::Admitted || weighed.on_trial;
            // The recordings show which episodes such a module answers, and the others stay open.
            if weighed.generation.is_some() && weighed.evidence == "recorded" && to_fix(&notice).is_some() {
                through = 0;
            }
        }
        attempts.push(answer);
    }
    let candidate = attempts.iter().rev().find_map(|answer| match answer {
        Answer::Weighed(last) => {
            Some(Offered { name: last.name.clone(), digest: last.digest, decision: last.decision })
        }
        Answer::Failed { .. } => None,
    });
    let through = if answered && attempts.is_empty() { 0 } else { through };
    let healing = Healing { notice: id.to_owned(), through, attempts: attempts.len() as u32, candidate };
    engine.store.write()?.commit(Actor::Operator, Change::Healing(healing::Change::Heal(healing)))?;
    Ok(Some(Turn { notice, attempts, answered }))
}

fn write(page: &mut Page, Turn { notice, attempts, answered }: &Turn) {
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
