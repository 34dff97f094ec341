//! Starts the operator's runner or agent once, and reads what it leaves.

use std::any::Any;
use std::fs;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use sprag_confine::{Ending, Finished, Job, Limits, shell_ending_with_us};
use sprag_model::text::clip;
use sprag_model::{Episode, Event, Message};
use tempfile::TempDir;

use super::Arm;
use super::agent::{Agent, AgentRun, Performed, prompt};
use crate::settings::weighing::WeighingSettings;

const OUT: &str = "out";
const STORE: &str = "store";

/// A run that is ready to start, on any thread.
pub struct PreparedRun {
    job: Job,
    folder: TempDir,
    case: Episode,
    /// Where there is no runner: what repeats the session, and the operator's command.
    agent: Option<(Arc<dyn Agent>, String)>,
}

pub struct Returned {
    pub episode: Episode,
    pub seconds: f64,
    pub cost: Option<f64>,
    pub loaded: Option<Vec<String>>,
    /// Whether the agent ran under Sprag.
    pub judged: bool,
    /// False if the episode holds only the prompt, because the agent ran without Sprag's hooks.
    pub has_calls: bool,
    pub suites_pass: Option<bool>,
    /// The episode's workspace may lie in either.
    _held: (Option<Box<dyn Any + Send>>, TempDir),
}

/// What a runner may say in the last line that it prints.
#[derive(Default, Deserialize)]
struct Notes {
    #[serde(alias = "total_cost_usd")]
    cost: Option<f64>,
    loaded: Option<Vec<String>>,
}

pub fn run_folder() -> io::Result<TempDir> {
    sprag_store::private_folder(&tempfile::env::temp_dir(), "sprag-run-")
}

impl PreparedRun {
    pub fn prepare(
        settings: &WeighingSettings,
        agent: Option<&Arc<dyn Agent>>,
        arm: &Arm,
        task: &str,
        case: Episode,
        seed: u32,
    ) -> io::Result<Self> {
        let folder = run_folder()?;
        let [texts, store, case_file, out] =
            ["text", STORE, "case.jsonl", OUT].map(|name| folder.path().join(name));
        arm.lay_out(&texts, &store)?;
        let agent =
            agent.filter(|_| settings.uses_agent()).map(|agent| (agent.clone(), settings.agent.clone()));
        let mut command = Command::new("/bin/sh");
        if agent.is_none() {
            fs::write(&case_file, serde_json::to_string(&case)? + "\n")?;
            fs::create_dir(&out)?;
            command = shell_ending_with_us(&settings.runner, folder.path());
            command.env_remove("SPRAG_ROLE").envs([("SPRAG_CASE", &case_file), ("SPRAG_OUT", &out)]);
            if !settings.runner_folder.is_empty() {
                command.current_dir(&settings.runner_folder);
            }
        }
        command.env("SPRAG_TASK", task).env("SPRAG_SEED", seed.to_string());
        command.envs([("SPRAG_TEXT", &texts), ("SPRAG_ARM", &store), ("SPRAG_STORE", &store)]);
        let time = Duration::from_secs(settings.run_seconds.into());
        let limits = Limits { time, memory_bytes: u64::MAX, file_bytes: u64::MAX };
        Ok(Self { job: Job { command, grants: None, limits }, folder, case, agent })
    }

    /// The error says what the runner or the agent did wrong.
    pub fn run(self) -> Result<Returned, String> {
        let Self { job, folder, case, agent } = self;
        let (limit, started, store) = (job.limits.time, Instant::now(), folder.path().join(STORE));
        let (notes, mut episode, has_calls, suites_pass, view) = match agent {
            Some((agent, script)) => {
                let (episode, prompt, folder) = (case.name.clone(), prompt(&case), folder.path().to_owned());
                let run =
                    AgentRun { episode, prompt: prompt.clone(), script, folder, arm: store.clone(), job };
                let Performed { finished, episode, workspace, view, suites_pass } = agent.perform(run)?;
                let asked = Event::User(Message { text: prompt, ..Message::default() });
                let has_calls = episode.is_some();
                let episode =
                    episode.unwrap_or_else(|| Episode { events: vec![asked], ..Episode::default() });
                let episode = Episode { workspace: Some(workspace.to_string_lossy().into()), ..episode };
                (notes(&finished, limit)?, episode, has_calls, suites_pass, Some(view))
            }
            None => {
                if let Some(folder) = job.command.get_current_dir().filter(|folder| !folder.is_dir()) {
                    return Err(format!("`runner_folder` is `{}`, which is no folder", folder.display()));
                }
                let notes = notes(&job.run().map_err(|error| error.to_string())?, limit)?;
                (notes, transcript(&folder.path().join(OUT))?, true, None, None)
            }
        };
        if episode.reference.is_null() {
            episode.reference = case.reference;
        }
        let (Notes { cost, loaded }, seconds) = (notes, started.elapsed().as_secs_f64());
        let judged = store.join(sprag_store::JOURNALS).exists();
        Ok(Returned { episode, seconds, cost, loaded, judged, has_calls, suites_pass, _held: (view, folder) })
    }
}

/// An error unless the command ended well.
fn notes(finished: &Finished, limit: Duration) -> Result<Notes, String> {
    let last_line = |text: &str| text.trim_end().lines().next_back().map(str::to_owned);
    match finished.ending {
        Ending::TimedOut => {
            Err(format!("it was stopped after {} s, which is `run_seconds`", limit.as_secs()))
        }
        Ending::Exited(status) if !status.success() => {
            let said = last_line(&finished.stderr).map(|line| format!(" ({})", clip(&line, 300)));
            Err(format!("it ended with {status}{}", said.unwrap_or_default()))
        }
        Ending::Exited(_) => Ok(last_line(&finished.stdout)
            .and_then(|line| serde_json::from_str(&line).ok())
            .unwrap_or_default()),
    }
}

/// Other files may lie beside the one transcript.
fn transcript(out: &Path) -> Result<Episode, String> {
    let (mut episodes, mut refusal) = (Vec::new(), None);
    for source in sprag_import::discover(&[out.to_owned()]).map_err(|error| error.to_string())? {
        let read = source.read(None, &mut |episode| {
            episodes.push(episode);
            ControlFlow::Continue(())
        });
        refusal = refusal.or(read.err());
    }
    match (episodes.pop(), episodes.len(), refusal) {
        (Some(episode), 0, _) => Ok(episode),
        (Some(_), more, _) => Err(format!("it left {} episodes in `SPRAG_OUT`, and one is needed", more + 1)),
        (None, _, Some(refusal)) => Err(format!("its transcript cannot be read: {}", refusal.cause)),
        (None, _, None) => Err("it left no transcript in `SPRAG_OUT`".to_owned()),
    }
}
