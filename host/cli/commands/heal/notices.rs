//! `notices`: what is going wrong, worked out afresh from the corpus and the runs under way.

use anyhow::{Context as _, Result};
use serde_json::json;
use sprag_engine::{Engine, Surveyed};
use sprag_gate::heal::{Course, Notice, Sighted, State, denials, gather, outcome};
use sprag_model::text::count;
use sprag_store::Actor;

use super::lease::Lease;
use crate::Exit;
use crate::context::Context;
use crate::page::{Page, Tone, excerpt, quoted};

/// How many episodes of each notice a list shows.
const SHOWN: usize = 3;
const MESSAGE_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Show this notice alone, with all its episodes
    notice: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    context.ui.expect_wait();
    let engine = context.engine()?;
    let mut notices = find(&engine)?;
    if let Some(id) = &args.notice {
        notices = vec![named(&notices, id)?.clone()];
    }
    context.ui.print(&json!({ "notices": notices }), |page| {
        for (number, notice) in notices.iter().enumerate() {
            if number > 0 {
                page.end();
            }
            write(page, notice, if args.notice.is_some() { usize::MAX } else { SHOWN });
        }
        if notices.is_empty() {
            page.line("No notices.");
        }
        let newest = notices.iter().find_map(Notice::newest);
        let mut steps =
            Vec::from_iter(newest.map(|(_, name)| (format!("sprag show {}", quoted(name)), "read the run")));
        if newest.is_some() && engine.actor == Actor::Operator {
            if engine.settings()?.healing.healer.trim().is_empty() {
                steps.push(("sprag config set healer …".into(), "name a command that writes a fix"));
            }
            steps.push(("sprag heal".into(), "have a fix written for each, and put to the gate"));
        }
        page.next(&steps);
        Ok(())
    })?;
    Ok(Exit::Done)
}

/// The notices, with the episodes that the engine's actor may see.
pub fn find(engine: &Engine) -> Result<Vec<Notice>> {
    let mut notices = unclaimed(engine)?;
    for notice in notices.iter_mut().filter(|notice| Lease::is_held(engine.store.folder(), &notice.id)) {
        notice.state = State::Claimed;
    }
    Ok(notices)
}

/// The same as they would stand with no claim on any.
pub fn unclaimed(engine: &Engine) -> Result<Vec<Notice>> {
    let (store, visibility, mut signs) = (&engine.store, engine.visibility()?, Vec::new());
    let running = sprag_live::running(store.folder())?;
    let (courses, pass_score) = (store.courses()?, engine.settings()?.policy.pass_score);
    let visit = |Surveyed { episode, recording, run, .. }: Surveyed| {
        let mut found = outcome(recording, &episode.annotations, run, pass_score);
        // A run that has been resumed speaks for itself.
        if running.iter().all(|run| run.name != episode.name) {
            found.extend(denials(recording)?);
            found.extend(courses.get(&episode.id).into_iter().flat_map(Course::signs));
        }
        Ok(found.into_iter().map(|sign| (episode.name.clone(), Some(episode.id), sign)).collect::<Vec<_>>())
    };
    engine.survey(&engine.panel(&store.active()?.set.modules), &[], visit, |found| signs.extend(found))?;
    for run in running {
        if visibility.sees_run(store, &run.name)? {
            signs.extend(run.signs.into_iter().map(|sign| (run.name.clone(), None, sign)));
        }
    }
    Ok(gather(signs, &store.repairs()?))
}

pub fn named<'a>(notices: &'a [Notice], id: &str) -> Result<&'a Notice> {
    let found = notices.iter().find(|notice| notice.id.eq_ignore_ascii_case(id.trim()));
    found.with_context(|| format!("there is no notice `{id}`; `sprag notices` lists them"))
}

pub fn write(page: &mut Page, notice: &Notice, most: usize) {
    let tone = if notice.state == State::Open { Tone::Bad } else { Tone::Doubtful };
    page.put(tone, notice.state.as_str().to_uppercase()).plain("  ").put(Tone::Strong, &notice.id);
    page.line(format!("  {} {}", count(notice.evidence.len() as u64, "episode"), notice.cause));
    let row = |sighted: &Sighted| {
        let calls: Vec<_> = sighted.calls.iter().map(u32::to_string).collect();
        let place = match calls.len() {
            0 => String::new(),
            1 => format!("call {}: ", calls[0]),
            _ => format!("calls {}: ", excerpt(&calls.join(", "), MESSAGE_CHARS / 4)),
        };
        let name = format!("{}{}", sighted.episode, if sighted.running { " (running)" } else { "" });
        vec![
            (Tone::Plain, name),
            (Tone::Faint, format!("{place}{}", excerpt(&sighted.message, MESSAGE_CHARS))),
        ]
    };
    page.table(&notice.evidence.iter().take(most).map(row).collect::<Vec<_>>());
    page.more(2, notice.evidence.len().saturating_sub(most), &format!("in `sprag notices {}`", notice.id));
}
