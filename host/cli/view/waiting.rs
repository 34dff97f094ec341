//! The cards of modules that wait for the operator.

use sprag_api::review::{Edit, Unconfirmed};
use sprag_gate::Decision;
use sprag_model::text::count;
use sprag_store::Actor;

use super::{decision, log};
use crate::page::{Page, Tone, excerpt};

const CALLS_SHOWN: usize = 5;

pub fn edit(page: &mut Page, edit: &Edit) {
    diff(page, &edit.diff);
    page.put(decision::tone(edit.decision), edit.decision.as_str().to_uppercase()).plain("  ");
    page.put(Tone::Strong, &edit.name).put(Tone::Faint, format!("  {} {}", edit.kind, edit.version)).end();
    let who = if edit.actor == Actor::Operator { "you" } else { "an agent" };
    let episode = edit.episode.as_ref().map(|episode| format!(" in {episode}")).unwrap_or_default();
    page.line(format!("  made by {who}{episode}, {}", log::time(edit.time)));
    for line in edit.reasons.iter().take(1).chain(&edit.witnesses).chain(&edit.runs) {
        page.line(format!("  {line}"));
    }
    if edit.decision != Decision::Admitted && matches!(&*edit.kind, "rule" | "checker") {
        let command = format!("  `sprag review {}@{}` shows what stands in its way", edit.name, edit.version);
        page.put(Tone::Faint, command).end();
    }
    keys(page, "accept: put it in force", "reject");
}

pub fn rule(page: &mut Page, rule: &Unconfirmed) {
    diff(page, &rule.diff);
    page.put(Tone::Doubtful, if rule.evidence.is_some() { "PROVISIONAL  " } else { "ON A FLOOR  " });
    page.put(Tone::Strong, &rule.name).put(Tone::Faint, format!("  rule {}", rule.version)).end();
    if let Some(record) = rule.evidence {
        page.line(format!("  it {record}"));
    }
    if !rule.floor_only.is_empty() {
        let calls = count(rule.floor_only.len() as u64, "call");
        page.line(format!("  it would allow {calls} that only your version, its floor, stops:"));
    }
    for call in rule.floor_only.iter().take(CALLS_SHOWN) {
        page.plain(format!("    {} call {}  ", call.episode, call.call))
            .put(Tone::Command, excerpt(&call.input, 72))
            .end();
    }
    page.more(4, rule.floor_only.len().saturating_sub(CALLS_SHOWN), "");
    match rule.floor {
        Some(_) => keys(page, "accept: make it firm and remove the floor", "reject: withdraw this version"),
        None => keys(page, "accept: make it firm", "reject: withdraw it"),
    }
}

/// It is shown whole, since a person accepts all of it, and first, so that the question stays in view.
fn diff(page: &mut Page, diff: &str) {
    page.end();
    for line in diff.lines() {
        let tone = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => Tone::Faint,
            [b'+', ..] => Tone::Good,
            [b'-', ..] => Tone::Bad,
            _ => Tone::Plain,
        };
        page.plain("  ").put(tone, line).end();
    }
    if diff.is_empty() {
        page.put(Tone::Faint, "  It carries no source that differs.").end();
    }
    page.end();
}

fn keys(page: &mut Page, accept: &str, reject: &str) {
    for (key, meaning) in
        [("a", accept), ("r", reject), ("s", "skip"), ("n", "skip all of these"), ("q", "quit")]
    {
        page.put(Tone::Strong, key).plain(format!(" {meaning}   "));
    }
    page.end();
}
