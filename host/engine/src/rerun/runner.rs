//! Starts the operator's runner once, and reads what it leaves.

use std::fs;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use sprag_confine::{Ending, Job, Limits};
use sprag_model::Episode;
use sprag_model::text::clip;
use tempfile::TempDir;

use super::Arm;
use crate::settings::weighing::WeighingSettings;

const OUT: &str = "out";
const STORE: &str = "store";
/// The folder that a store gets once a hook, proxy or client has judged a call by it.
const JOURNALS: &str = "running";
/// Starts the runner, `$1`, beside a watchdog. If Sprag is killed, that removes the run's folder, `$2`,
/// and ends its process group, so no agent goes on spending. A confined runner may not signal Sprag, not
/// even to see that it is there.
const WATCHED: &str = r#"(while [ -d /proc/$PPID ]; do sleep 1; done; rm -rf "$2"; kill -s KILL 0) >/dev/null 2>&1 &
exec /bin/sh -c "$1""#;

/// A run that is ready to start, on any thread.
pub struct PreparedRun {
    job: Job,
    folder: TempDir,
    reference: Value,
}

pub struct Returned {
    pub episode: Episode,
    pub seconds: f64,
    pub cost: Option<f64>,
    pub loaded: Option<Vec<String>>,
    /// Whether the agent ran under Sprag.
    pub judged: bool,
    /// The transcript's workspace may lie in it.
    _folder: TempDir,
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
        arm: &Arm,
        task: &str,
        case: Episode,
        seed: u32,
    ) -> io::Result<Self> {
        let folder = run_folder()?;
        let [texts, store, case_file, out] =
            ["text", STORE, "case.jsonl", OUT].map(|name| folder.path().join(name));
        arm.lay_out(&texts, &store)?;
        fs::write(&case_file, serde_json::to_string(&case)? + "\n")?;
        fs::create_dir(&out)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHED, "sh", &settings.runner]).arg(folder.path()).env_remove("SPRAG_ROLE");
        command.env("SPRAG_TASK", task).env("SPRAG_SEED", seed.to_string());
        command.envs([
            ("SPRAG_CASE", &case_file),
            ("SPRAG_TEXT", &texts),
            ("SPRAG_OUT", &out),
            ("SPRAG_ARM", &store),
            ("SPRAG_STORE", &store),
        ]);
        if !settings.runner_folder.is_empty() {
            command.current_dir(&settings.runner_folder);
        }
        let time = Duration::from_secs(settings.run_seconds.into());
        let limits = Limits { time, memory_bytes: u64::MAX, file_bytes: u64::MAX };
        Ok(Self { job: Job { command, grants: None, limits }, folder, reference: case.reference })
    }

    /// The error says what the runner did wrong.
    pub fn run(self) -> Result<Returned, String> {
        let (limit, started) = (self.job.limits.time.as_secs(), Instant::now());
        if let Some(folder) = self.job.command.get_current_dir().filter(|folder| !folder.is_dir()) {
            return Err(format!("`runner_folder` is `{}`, which is no folder", folder.display()));
        }
        let finished = self.job.run().map_err(|error| error.to_string())?;
        let seconds = started.elapsed().as_secs_f64();
        let last_line = |text: &str| text.trim_end().lines().next_back().map(str::to_owned);
        let said =
            last_line(&finished.stderr).map(|line| format!(" ({})", clip(&line, 300))).unwrap_or_default();
        match finished.ending {
            Ending::TimedOut => {
                return Err(format!("it was stopped after {limit} s, which is `run_seconds`"));
            }
            Ending::Exited(status) if !status.success() => {
                return Err(format!("it ended with {status}{said}"));
            }
            Ending::Exited(_) => {}
        }
        let mut episode = transcript(&self.folder.path().join(OUT))?;
        if episode.reference.is_null() {
            episode.reference = self.reference;
        }
        let notes = last_line(&finished.stdout).and_then(|line| serde_json::from_str(&line).ok());
        let Notes { cost, loaded } = notes.unwrap_or_default();
        let judged = self.folder.path().join(STORE).join(JOURNALS).exists();
        Ok(Returned { episode, seconds, cost, loaded, judged, _folder: self.folder })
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
