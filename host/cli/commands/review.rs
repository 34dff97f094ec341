//! `sprag review`: a loop of single keys that writes marks and labels.

use anyhow::Result;
use sprag_api::review::{Group, Key, Questions, Session, StoreLedger, Written};
use sprag_model::text::count;

use crate::context::Context;
use crate::keyboard::Keyboard;
use crate::page::{Page, Tone};
use crate::starters::StarterArgs;
use crate::ui::Exit;
use crate::view::review::Screen;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    starters: StarterArgs,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (app, operator) = (context.app()?, context.operator()?);
    let (policy, starters) = (app.workshop.settings.policy, app.inactive_starters(args.starters.sources()?)?);
    let Questions { groups, episodes, protected } = app.questions(operator, &starters.candidates)?;
    if context.ui.json {
        let queue = serde_json::json!({
            "protected": protected, "min_protected": policy.min_protected,
            "starters_missing": starters.missing, "groups": groups,
        });
        return context.ui.print(&queue, |_| Ok(())).map(|()| Exit::Done);
    }

    let mut keyboard = Keyboard::new();
    let mut screen = Screen::new(&context.ui, app.engine.store(operator), keyboard.terminal());
    let mut session = Session::new(&groups, policy, protected, StoreLedger::new(&app.engine, operator));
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
