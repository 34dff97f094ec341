//! What the files around a transcript say of it: a Harbor trial's reward, or a run folder's grade.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sprag_model::text::decoded;
use sprag_model::{Episode, Label};

use crate::json::Json;
use crate::records::{Record, too_long};
use crate::{Format, ImportError, Scoring, limits};

pub const GRADE: &str = "grade.json";

/// A trial's transcripts, best first. Harbor's conversion to ATIF loses calls whose ids repeat.
const TRANSCRIPTS: [(&str, Format); 2] =
    [("agent/claude-code.txt", Format::ClaudeStreamJson), ("agent/trajectory.json", Format::Atif)];

/// The text of a file, if there is one.
pub fn small_file(path: &Path) -> Result<Option<String>, ImportError> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| decoded(file).take(limits::RECORD_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read.map_err(|error| about(path, error.into()))? {
        length if length > limits::RECORD_BYTES => Err(about(path, too_long())),
        _ => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
    }
}

pub fn about(path: &Path, error: ImportError) -> ImportError {
    ImportError::new(format_args!("in `{}`: {error}", name_of(path)))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// What `pick` finds in a JSON file. One that is missing or empty holds nothing.
fn pick<T>(path: &Path, pick: impl FnOnce(&Json) -> Option<T>) -> Result<Option<T>, ImportError> {
    let Some(text) = small_file(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    Ok(pick(&Record::new(text.as_bytes(), 1).json().map_err(|malformed| about(path, malformed.error))?))
}

pub fn is_trial(folder: &Path) -> bool {
    TRANSCRIPTS.iter().any(|(file, _)| folder.join(file).is_file())
        && ["result.json", "config.json", "verifier"].iter().any(|mark| folder.join(mark).exists())
}

/// The transcripts of a trial in the order in which to try them.
pub fn transcripts(trial: &Path, wanted: Option<Format>) -> impl Iterator<Item = PathBuf> {
    let fitting = TRANSCRIPTS.iter().filter(move |(_, format)| wanted.is_none_or(|wanted| wanted == *format));
    fitting.map(|(file, _)| trial.join(file)).filter(|path| path.is_file())
}

/// The files in which `transcript` goes on after the agent's context was summarised.
pub fn continuations(transcript: &Path) -> impl Iterator<Item = PathBuf> {
    (1..)
        .map(|number| transcript.with_extension(format!("cont-{number}.json")))
        .take_while(|path| path.is_file())
}

/// The trial whose transcript is `file` in `folder`.
pub fn trial_of<'a>(folder: &'a Path, file: &Path) -> Option<&'a Path> {
    let path = folder.join(file.file_name()?);
    folder
        .parent()
        .filter(|trial| TRANSCRIPTS.iter().any(|(file, _)| path.ends_with(file)) && is_trial(trial))
}

#[derive(Default)]
pub struct Facts {
    pub task: Option<String>,
    pub label: Option<Label>,
}

impl Facts {
    /// Also returns the trial's name.
    pub fn of_trial(trial: &Path, scoring: &Scoring) -> Result<(String, Self), ImportError> {
        let reward = |rewards: &Json| reward(rewards, scoring);
        let result = pick(&trial.join("result.json"), |result| {
            Some((
                result["trial_name"].id(),
                result["task_name"].id(),
                reward(&result["verifier_result"]["rewards"]),
            ))
        })?;
        let (name, task, reported) = result.unwrap_or_default();
        let name = name.unwrap_or_else(|| name_of(trial));
        let task = task.or_else(|| Some(name.rsplit_once("__")?.0.into()));
        let mut label = reported;
        for file in ["verifier/reward.txt", "verifier/reward.json"] {
            if label.is_none() {
                label = pick(&trial.join(file), reward)?;
            }
        }
        Ok((name, Self { task, label }))
    }

    /// A graded folder called `run1`, `run2` and so on lies in one that is named after the task.
    pub fn of_run(folder: &Path, scoring: &Scoring) -> Result<Self, ImportError> {
        let label = pick(&folder.join(GRADE), |grade| match grade["task_success"].or(&grade["passed"]) {
            Json::Bool(passed) => Some(if *passed { Label::Pass } else { Label::Fail }),
            _ => reward(&grade["reward"], scoring),
        })?;
        let numbered =
            name_of(folder).strip_prefix("run").is_some_and(|number| number.parse::<u32>().is_ok());
        Ok(Self { label, task: folder.parent().filter(|_| numbered && label.is_some()).map(name_of) })
    }

    /// Fills in what the episode does not say itself.
    pub fn apply(self, episode: &mut Episode) {
        episode.label = episode.label.or(self.label);
        episode.task = episode.task.take().or(self.task);
    }
}

/// A number, or an object with `reward` or with one number of another name.
fn reward(rewards: &Json, scoring: &Scoring) -> Option<Label> {
    let only = rewards.fields().next().filter(|_| rewards.fields().count() == 1).map(|(_, value)| value);
    let named = rewards.get(scoring.name.as_deref().unwrap_or("reward"));
    named.or(only).unwrap_or(rewards).as_f64().map(|reward| scoring.of_reward(reward))
}
