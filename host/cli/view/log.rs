//! Entries of the log.

pub mod healing;
mod shipping;
mod suites;
mod weighing;

use sprag_model::text::count;
use sprag_model::{Annotations, Mark};
use sprag_store::{Change, Logged, Weighed};

use super::{decision, episode};
use crate::page::{Page, Tone};

pub fn entries(page: &mut Page, entries: &[Logged]) {
    let row = |Logged { entry, .. }: &Logged| {
        let (tone, action, mut detail) = describe(&entry.change);
        detail.extend(entry.generation.map(|made| format!(" → generation {}", made.number)));
        vec![
            (Tone::Faint, entry.seq.to_string()),
            (Tone::Faint, time(entry.time)),
            (Tone::Faint, entry.actor.to_string()),
            (tone, action.to_owned()),
            (Tone::Plain, detail),
        ]
    };
    page.table(&entries.iter().map(row).collect::<Vec<_>>());
}

pub fn time(seconds: u64) -> String {
    let time = jiff::Timestamp::from_second(seconds.cast_signed()).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// All that stands said of an episode.
fn said(annotations: &Annotations) -> String {
    let marked = |&wanted: &Mark| {
        let calls = annotations.marks.iter().filter(|(_, mark)| **mark == wanted);
        let calls: Vec<_> = calls.map(|(call, _)| call + 1).collect();
        (!calls.is_empty()).then(|| format!("; {} {wanted}", episode::call_numbers(&calls)))
    };
    let marks: String = Mark::ALL.iter().filter_map(marked).collect();
    format!(": {}{marks}", episode::label(annotations.label).1)
}

/// The change in one word, and then in a line.
pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    let module = |weighed: &Weighed| format!("{} {}", weighed.module.name, weighed.module.digest.short());
    let some = |names: Vec<&String>| {
        if let [name] = names[..] { name.clone() } else { count(names.len() as u64, "episode") }
    };
    match change {
        Change::Init { project } => (Tone::Plain, "init", format!("project {project}")),
        Change::Import { added, grown, labelled } => {
            let extras =
                [(grown, "grown"), (labelled, "labelled")].into_iter().filter(|(number, _)| **number > 0);
            let extras: String = extras.map(|(number, what)| format!(", {number} {what}")).collect();
            (Tone::Plain, "import", format!("{} added{extras}", count(*added, "episode")))
        }
        Change::Record { added, grown, unmet, .. } => {
            let mut detail = format!("{} added", count(*added, "live run"));
            detail.extend((*grown > 0).then(|| format!(", {grown} grown")));
            detail.extend(
                unmet
                    .iter()
                    .map(|(run, modules)| format!("; {run} stopped with {} unmet", modules.join(", "))),
            );
            (Tone::Plain, "record", detail)
        }
        Change::Expire { episodes } => (Tone::Plain, "expire", some(episodes.iter().collect())),
        Change::Track { name, path: Some(path) } => {
            (Tone::Plain, "track", format!("{name} at {}", path.display()))
        }
        Change::Track { name, path: None } => (Tone::Plain, "track", format!("{name} no longer")),
        Change::PutBack { name, files } => {
            (Tone::Doubtful, "put back", format!("an edit to {name}, kept as {}", files.short()))
        }
        Change::Label { episodes } => {
            let only = episodes.values().next().filter(|_| episodes.len() == 1);
            (Tone::Plain, "label", some(episodes.keys().collect()) + &only.map(said).unwrap_or_default())
        }
        Change::Forget { episodes } => (Tone::Plain, "forget", some(episodes.iter().collect())),
        Change::Config { key, value } if value.is_null() => {
            (Tone::Plain, "config", format!("{key} back to its default"))
        }
        Change::Config { key, value } => (Tone::Plain, "config", format!("{key} = {value}")),
        Change::Propose(weighed) => (
            decision::tone(weighed.decision),
            weighed.decision.as_str(),
            format!("{}: {}", module(weighed), weighed.reasons.join("; ")),
        ),
        Change::Promote { reason, weighed } => (
            Tone::Doubtful,
            "promote",
            format!("{}, an override of \"{}\": {reason}", module(weighed), weighed.decision),
        ),
        Change::Retire { name, reason } => {
            (Tone::Doubtful, "retire", format!("{name}, an override: {reason}"))
        }
        Change::Settle { name, digest, accepted } => {
            (Tone::Plain, if *accepted { "accept" } else { "reject" }, format!("{name} {}", digest.short()))
        }
        Change::Confirm(ended) => {
            (Tone::Good, "confirm", format!("{} is firm: it {}", ended.name, ended.record))
        }
        Change::Withdraw(ended) => (
            Tone::Doubtful,
            "withdraw",
            format!("{} {}: it {}", ended.name, ended.digest.short(), ended.record),
        ),
        Change::Weighing(change) => weighing::describe(change),
        Change::Shipping(change) => shipping::describe(change),
        Change::Suite(change) => suites::describe(change),
        Change::Healing(change) => healing::describe(change),
        Change::Rollback { to } => (Tone::Doubtful, "rollback", format!("to the set of generation {to}")),
    }
}
