//! `sprag review`: a loop of single keys that writes marks and labels.

mod keys;
mod ledger;
mod observe;
mod queue;
mod screen;
mod session;
#[cfg(test)]
mod tests;

use anyhow::Result;
use sprag_engine::Surveyed;
use sprag_model::text::count;

use self::keys::Keyboard;
use self::ledger::StoreLedger;
use self::queue::Group;
use self::screen::Screen;
use self::session::{Key, Session, Written};
use super::StarterArgs;
use crate::Exit;
use crate::context::Context;
use crate::page::{Page, Tone};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    starters: StarterArgs,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (engine, workshop) = context.engine_and_workshop(None)?;
    let (policy, active) = (workshop.settings.policy, engine.store.active()?.set);
    let starters = args.starters.build(&workshop, &active)?;
    let ledger = StoreLedger::new(&engine);
    let settled = ledger.settled()?;

    let mut observed = Vec::new();
    let visit = |surveyed: Surveyed| observe::episode(&surveyed, &policy, &settled);
    engine.survey(&engine.panel(&active.modules), &starters.candidates, visit, |one| observed.push(one))?;
    let protected = observed.iter().filter(|episode| episode.standing.protected(&policy)).count() as u64;
    let episodes = observed.len();
    let groups = queue::build(observed, &policy);
    if context.ui.json {
        let queue = serde_json::json!({
            "protected": protected, "min_protected": policy.min_protected,
            "starters_missing": starters.missing, "groups": groups,
        });
        return context.ui.print(&queue, |_| Ok(())).map(|()| Exit::Done);
    }

    let mut keyboard = Keyboard::new();
    let mut screen = Screen::new(&context.ui, &engine.store, keyboard.terminal());
    let mut session = Session::new(&groups, policy, protected, ledger);
    // One more key is read after the last card, so that the last answer can be undone too.
    while !groups.is_empty() {
        screen.draw(&session)?;
        match keyboard.next()? {
            Key::Quit => break,
            Key::Scroll(lines) => screen.scroll(lines),
            Key::Undo => session.press(Key::Undo)?,
            _ if session.card().is_none() => break,
            key => session.press(key)?,
        }
    }
    screen.clear()?;
    context.ui.print(&(), |page| {
        if episodes == 0 {
            page.line("There are no episodes to review.");
            page.next(&[("sprag import --from claude-code".into(), "or codex, gemini, or any path")]);
        } else {
            farewell(page, &session, &groups);
        }
        Ok(())
    })?;
    Ok(Exit::Done)
}

fn farewell(page: &mut Page, session: &Session<StoreLedger>, groups: &[Group]) {
    let Written { bad, good, pass, fail } = session.written();
    let parts = [
        (bad, "call", "marked bad"),
        (good, "call", "marked good"),
        (pass, "episode", "labelled pass"),
        (fail, "episode", "labelled fail"),
    ];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, noun, how)| format!("{} {how}", count(number, noun))).collect();
    match (parts.is_empty(), groups.is_empty()) {
        (_, true) => page.line("Nothing is left to review."),
        (true, _) => page.line("Nothing was written."),
        _ => page.put(Tone::Strong, "Stored: ").line(format!("{}.", parts.join(", "))),
    };
    let (have, need) = session.protected();
    page.plain(format!("The gate has {}", count(have, "protected episode")));
    page.line(if have < need {
        format!(" and needs {need}: label runs that went well as pass.")
    } else {
        ", which is enough.".to_owned()
    });

    let adopt = session.confirmed_starters().into_iter();
    let mut steps: Vec<_> = adopt
        .map(|name| (format!("sprag promote --starter {name}"), "adopt it: you agreed with it"))
        .collect();
    if session.any_open() {
        steps.push(("sprag review".into(), "go on with what is left"));
    }
    steps.push(("sprag report".into(), "see it all on one page"));
    page.next(&steps);
}
