//! How Codex's shell commands ended. Its hooks are not told, but its transcript is, a moment later.
//!
//! So a result is held back until the next event, and recorded before that.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_live::Run;
use sprag_model::{CallResult, Digest};
use sprag_serve::as_agent;

use super::output::{codex_code, codex_header};

const NOTE: &str = "untold";
/// How much of a transcript's end is read, each in turn until the call is found.
const WINDOWS: [u64; 3] = [64 << 10, 1 << 20, 16 << 20];

#[derive(Serialize, Deserialize)]
struct Held {
    id: String,
    /// The run keeps it.
    output: Digest,
    transcript: PathBuf,
}

#[derive(Debug, PartialEq)]
enum Ending {
    Exited(i64),
    /// The call is there, and its end is not yet.
    Awaited,
}

pub fn hold(run: &mut Run, result: CallResult, transcript: PathBuf) -> Result<()> {
    let output = run.keep(run.in_force().redacted(result.output).as_bytes())?;
    let mut held: Vec<Held> = run.note(NOTE)?.unwrap_or_default();
    held.push(Held { id: result.id, output, transcript });
    run.set_note(NOTE, &held)?;
    Ok(run.save()?)
}

/// Records the results that are held, but for those that `may_wait` for the transcript. A command whose
/// status cannot be found counts as failed.
pub fn settle(run: &mut Run, may_wait: bool) -> Result<()> {
    let held: Vec<Held> = run.note(NOTE)?.unwrap_or_default();
    let endings =
        held.into_iter().map(|held| (as_agent(|| ending(&held.transcript, &held.id)).ok().flatten(), held));
    let (waiting, ended): (Vec<_>, Vec<_>) =
        endings.partition(|(ending, _)| may_wait && *ending == Some(Ending::Awaited));
    if !ended.is_empty() {
        run.set_note(NOTE, &waiting.into_iter().map(|(_, held)| held).collect::<Vec<_>>())?;
    }
    for (ending, Held { id, output, .. }) in ended {
        let output = String::from_utf8_lossy(&run.kept(output)?.unwrap_or_default()).into_owned();
        run.result(CallResult {
            id,
            output,
            failed: ending != Some(Ending::Exited(0)),
            ..CallResult::default()
        })?;
    }
    Ok(())
}

fn ending(transcript: &Path, id: &str) -> Option<Ending> {
    let length = transcript.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let mut file = File::open(transcript).ok()?;
    WINDOWS.into_iter().find_map(|window| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(window))).ok()?;
        file.read_to_end(&mut bytes).ok()?;
        ending_in(&String::from_utf8_lossy(&bytes), id)
    })
}

/// A command that outlasts its call is given a session, and ends in the output of a later call to that.
fn ending_in(records: &str, id: &str) -> Option<Ending> {
    let (mut calls, mut session, mut found) = (HashSet::from([id.to_owned()]), None, None);
    let from_the_call = records.lines().skip_while(|line| !line.contains(id));
    for record in from_the_call.filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let payload = record["payload"].get("item").unwrap_or(&record["payload"]);
        let Some(call) = payload["call_id"].as_str().or(payload["id"].as_str()) else { continue };
        if calls.contains(call) {
            let output = payload["output"].as_str().unwrap_or_default();
            if let Some(code) = payload["exit_code"].as_i64().or_else(|| codex_code(output)) {
                return Some(Ending::Exited(code));
            }
            let running = codex_header(output, "Process running with session ID ");
            session = session.or_else(|| running?.parse::<i64>().ok());
            found = (output.is_empty() || running.is_some()).then_some(Ending::Awaited);
        } else if let (Some(session), Some(arguments)) = (session, payload["arguments"].as_str())
            && serde_json::from_str(arguments)
                .is_ok_and(|arguments: Value| arguments["session_id"] == session)
        {
            calls.insert(call.to_owned());
        }
    }
    found
}
