//! What a hook learns from the end of the host's transcript.
//!
//! Codex does not tell its hooks how a command ended, and writes that to its transcript a moment later.
//! So such a result is held back until the next event, and recorded before that.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_hosts::{Host, Outcome, Returned, claude_code, codex};
use sprag_live::Run;
use sprag_model::Digest;
use sprag_serve::as_agent;

use super::respond::record;

const NOTE: &str = "untold";
/// How much of a transcript's end is read, each in turn until the answer is found.
pub const WINDOWS: [u64; 3] = [64 << 10, 1 << 20, 16 << 20];

#[derive(Serialize, Deserialize)]
struct Held {
    id: String,
    /// The run keeps it.
    output: Digest,
    transcript: PathBuf,
}

pub fn hold(run: &mut Run, result: Returned, transcript: PathBuf) -> Result<()> {
    let output = run.keep(run.in_force().redacted(result.output).as_bytes())?;
    let mut held: Vec<Held> = run.note(NOTE)?.unwrap_or_default();
    held.push(Held { id: result.id, output, transcript });
    run.set_note(NOTE, &held)?;
    Ok(run.save()?)
}

/// Records the results that are held. With `may_wait`, one whose end the transcript has yet to tell stays
/// held. The status of any other that is not found there is unknown.
pub fn record_held(run: &mut Run, may_wait: bool) -> Result<()> {
    let held: Vec<Held> = run.note(NOTE)?.unwrap_or_default();
    let looked_up = |held: Held| {
        (search(&held.transcript, &WINDOWS, |end| codex::outcome_in_transcript(end, &held.id)), held)
    };
    let (waiting, mut ended): (Vec<_>, Vec<_>) = held
        .into_iter()
        .map(looked_up)
        .partition(|(outcome, _)| may_wait && *outcome == Some(Outcome::Running));
    // Each leaves the note in the step that records it, so none is lost if the process dies.
    while !ended.is_empty() {
        let (outcome, Held { id, output, .. }) = ended.remove(0);
        run.set_note(NOTE, &waiting.iter().chain(&ended).map(|(_, held)| held).collect::<Vec<_>>())?;
        let output = String::from_utf8_lossy(&run.kept(output)?.unwrap_or_default()).into_owned();
        let outcome = outcome.filter(|&outcome| outcome != Outcome::Running).unwrap_or(Outcome::Unknown);
        record(run, Returned { id, output, outcome })?;
    }
    Ok(())
}

/// Whether one response of the model made both calls. A host runs the hooks of such calls one after the
/// other, so the second would seem to insist on an objection to the first, which the model has yet to see.
pub fn made_together(host: Host, transcript: &Path, first: &str, second: &str) -> bool {
    let in_records = match host {
        Host::ClaudeCode => claude_code::made_together,
        Host::Codex => codex::made_together,
        _ => return false,
    };
    search(transcript, &WINDOWS[..2], |records| in_records(records, first, second).then_some(())).is_some()
}

/// The first answer that `find` gives on ends of the file of these growing lengths. The agent may have named
/// the file, so a server reads it with the agent's rights.
pub fn search<T: Send>(
    transcript: &Path,
    windows: &[u64],
    find: impl Fn(&str) -> Option<T> + Sync,
) -> Option<T> {
    let read = || {
        let length = transcript.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let mut file = File::open(transcript).ok()?;
        let needed = windows.iter().position(|&window| window >= length).map_or(windows.len(), |at| at + 1);
        windows[..needed].iter().find_map(|&window| {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(length.saturating_sub(window))).ok()?;
            file.read_to_end(&mut bytes).ok()?;
            find(&String::from_utf8_lossy(&bytes))
        })
    };
    as_agent(read).ok().flatten()
}
