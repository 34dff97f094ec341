//! The runs that one command has made so far: a file in the store's folder, with one run on each line.
//! It holds digests and scores, and nothing of any episode.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sprag_model::{Digest, Fraction, Hasher};
use sprag_store::{Error, Result, Store};

use super::Spent;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Played {
    pub score: Fraction,
    pub in_force: bool,
    pub seconds: f64,
    pub cost: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    /// What the seeds derive from.
    Salt(String),
    Run(Digest, Played),
}

pub struct Journal {
    path: PathBuf,
    file: File,
    salt: String,
    runs: HashMap<Digest, Played>,
    resumed: u64,
}

impl Journal {
    /// Waits for any other command that asks the same question.
    pub fn open(store: &Path, key: Digest) -> Result<Self> {
        let path = store.join(format!("runs-{}.jsonl", key.short()));
        let open = || {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            file.lock()?;
            io::read_to_string(&file).map(|text| (file, text))
        };
        let (file, text) = open().map_err(|cause| Error::Io { path: path.clone(), cause })?;
        let (mut salt, mut runs) = (None, HashMap::new());
        // A line that was cut short is a run to make again.
        for line in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match line {
                Line::Salt(kept) => salt = Some(kept),
                Line::Run(key, played) => _ = runs.insert(key, played),
            }
        }
        let salt = salt.map_or_else(Store::new_project, Ok)?;
        let mut journal = Self { path, file, salt: salt.clone(), resumed: runs.len() as u64, runs };
        journal.write(&Line::Salt(salt))?;
        Ok(journal)
    }

    /// Below 2^31, which every model server takes.
    pub fn seed(&self, task: &str, round: u32) -> u32 {
        let [a, b, c, d, ..] =
            Hasher::new("sprag seed").part(&self.salt).part(task).number(round.into()).finish().0;
        u32::from_le_bytes([a, b, c, d]) >> 1
    }

    pub fn get(&self, run: Digest) -> Option<Played> {
        self.runs.get(&run).copied()
    }

    pub fn add(&mut self, run: Digest, played: Played) -> Result<()> {
        self.runs.insert(run, played);
        self.write(&Line::Run(run, played))
    }

    pub fn count(&self) -> u64 {
        self.runs.len() as u64
    }

    pub fn spent(&self) -> Spent {
        Spent {
            resumed: self.resumed,
            seconds: self.runs.values().fold(0.0, |sum, run| sum + run.seconds),
            cost: self.runs.values().filter_map(|run| run.cost).reduce(|sum, cost| sum + cost),
        }
    }

    pub fn remove(self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::Io { path: self.path, cause })
            }
            _ => Ok(()),
        }
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let line = format!("\n{}", serde_json::json!(line));
        self.file.write_all(line.as_bytes()).map_err(|cause| Error::Io { path: self.path.clone(), cause })
    }
}
