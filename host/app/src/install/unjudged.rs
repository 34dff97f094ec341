//! A hook that is in place may still never be called. The host's own transcripts show that.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use sprag_hosts::{Host, codex};
use sprag_import::Source;
use sprag_live::real_path;
use sprag_model::text::count;
use sprag_model::{Call, Episode, Event, shell};
use sprag_store::Store;

/// How many of a host's newest transcripts are compared with the record.
const TRANSCRIPTS_COMPARED: usize = 20;

/// A problem for each session in `project`, written after `since`, that has calls which no hook recorded.
pub fn calls(host: Host, store: &Store, project: &Path, since: SystemTime) -> Result<Vec<String>> {
    let (running, mut problems) = (sprag_live::running(store.folder())?, Vec::new());
    for (session, transcripts) in recent_sessions(host, project, since) {
        let recorded = match running.iter().find(|run| run.name == session) {
            Some(run) => run.call_ids.clone(),
            None => match store.recorded_as(&session)? {
                Some((run, _)) => store.unpack(&run)?.calls().map(|call| call.id.clone()).collect(),
                None => Vec::new(),
            },
        };
        problems.extend(Some(unrecorded(host, &transcripts, &recorded)).filter(|&calls| calls > 0).map(|calls| {
            format!(
                "the transcript of {session} has {} that Sprag never judged; unless that was before the install, check that {host} trusts this folder and its hooks",
                count(calls as u64, "call")
            )
        }));
    }
    Ok(problems)
}

/// By the name of its episode, the transcripts of a session and of its subagents.
fn recent_sessions(host: Host, project: &Path, since: SystemTime) -> BTreeMap<String, Vec<Episode>> {
    let mut sessions = BTreeMap::<_, Vec<_>>::new();
    // Cursor's transcripts name no workspace, and opencode keeps its sessions in a database.
    let Some(home) = std::env::home_dir().filter(|_| !matches!(host, Host::Cursor | Host::Opencode)) else {
        return sessions;
    };
    let written = |source: &Source| source.path.metadata().and_then(|file| file.modified()).ok();
    let mut sources = sprag_import::project_sources(host, &home, &[project.to_owned()]);
    sources.retain(|source| written(source) >= Some(since));
    sources.sort_by_cached_key(written);
    for source in sources.iter().rev().take(TRANSCRIPTS_COMPARED) {
        // A file that cannot be read says nothing about the hooks.
        _ = source.read(None, &mut |episode| {
            if episode
                .root
                .as_ref()
                .is_some_and(|root| real_path(Path::new(root)).starts_with(real_path(project)))
            {
                let session = episode.name.splitn(3, '/').take(2).collect::<Vec<_>>().join("/");
                sessions.entry(session).or_default().push(episode);
            }
            ControlFlow::Continue(())
        });
    }
    sessions
}

/// Only Claude Code gives a hook the id that a call has in the transcript. Gemini CLI and Copilot CLI give
/// none, and Codex makes up new ones for the calls of a script, so there the calls are compared by number.
fn unrecorded(host: Host, transcripts: &[Episode], recorded: &[String]) -> usize {
    let reaches_hook = |call: &&Call| match host {
        Host::Codex => codex::HOOKED_TOOLS.contains(&call.tool.as_str()),
        Host::Copilot => shell::is_known(&call.tool),
        _ => true,
    };
    let (all, known) = (|| transcripts.iter().flat_map(Episode::calls), HashSet::<_>::from_iter(recorded));
    let unmatched = all().filter(reaches_hook).filter(|call| !known.contains(&call.id));
    if host == Host::ClaudeCode || recorded.is_empty() {
        return unmatched.count();
    }
    // A call that failed or never returned may have been refused before its hook.
    let events = transcripts.iter().flat_map(|transcript| &transcript.events);
    let ran: HashSet<_> = events
        .filter_map(|event| {
            if let Event::Result(result) = event
                && !result.failed
            {
                Some(&result.id)
            } else {
                None
            }
        })
        .collect();
    let written: HashSet<_> = all().map(|call| &call.id).collect();
    let under_other_ids = recorded.iter().filter(|id| !written.contains(id)).count();
    unmatched.filter(|call| ran.contains(&call.id)).count().saturating_sub(under_other_ids)
}
