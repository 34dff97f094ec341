//! What the user has not yet been told of the queue. A host shows it when the agent stops.

use std::path::Path;

use anyhow::Result;
use sprag_gate::Decision;
use sprag_store::{Actor, Change, Entry, Store};

/// In the store's folder. It holds the number of the last log entry that was considered.
const TOLD: &str = "told";
const MOST_LINES: usize = 3;

/// One message, or none if nothing is new. Each thing is said once, to whichever session stops first.
pub fn news(folder: &Path) -> Result<Option<String>> {
    let (store, mark) = (Store::open(folder)?, folder.join(TOLD));
    let told = sprag_live::if_present(std::fs::read_to_string(&mark))?.and_then(|text| text.parse().ok());
    let (entries, newest) = store.decisions_since(told.unwrap_or(0))?;
    if newest == told.unwrap_or(0) {
        return Ok(None);
    }
    let waiting: Vec<_> = store.waiting()?.iter().map(|entry| entry.seq).collect();
    let mut lines: Vec<_> =
        entries.iter().filter_map(|entry| line(entry, waiting.contains(&entry.seq))).collect();
    std::fs::write(mark, newest.to_string())?;
    if lines.len() > MOST_LINES {
        let earlier = lines.drain(..lines.len() - MOST_LINES).count();
        lines.push(format!("There are {earlier} more."));
    }
    Ok((!lines.is_empty())
        .then(|| format!("Sprag: {} Run `sprag review` to see what waits.", lines.join(" "))))
}

/// The operator knows of their own proposals, and is told of an edit to a tracked file when it is put back.
fn line(entry: &Entry, waits: bool) -> Option<String> {
    match &entry.change {
        Change::Propose(weighed) if entry.actor == Actor::Proposer && weighed.episode.is_none() => {
            let (name, kind) = (&weighed.module.name, weighed.module.kind());
            match weighed.decision {
                Decision::Rejected if waits => {
                    Some(format!("An agent's edit to the {kind} `{name}` was rejected."))
                }
                _ if waits => Some(format!("An agent's edit to the {kind} `{name}` waits for you.")),
                _ if entry.generation.is_some() && !weighed.module.authority.is_firm() => {
                    Some(format!("An agent's rule `{name}` is in force provisionally."))
                }
                _ => None,
            }
        }
        Change::Withdraw(ended) if !ended.episodes.is_empty() => {
            Some(format!("The provisional rule `{}` was withdrawn: it {}.", ended.name, ended.record))
        }
        _ => None,
    }
}
