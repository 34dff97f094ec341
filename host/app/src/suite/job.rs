//! Checks run in a process of their own, which outlives the hook if the suite is slower than the host allows.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use sprag_model::Digest;
use sprag_store::Store;

use super::check::{Check, Verdict};
use super::runner::hidden_here;
use super::tree::{Archive, digest_of};
use crate::explain;

/// The first argument with which the program starts itself for a check. The store and the job follow.
const WORKER_COMMAND: &str = "__check-suites";
/// A worker locks its job when it starts. One that has not by this time is taken to have died.
const TIME_TO_START: Duration = Duration::from_secs(20);
/// A verdict that comes this close to the end of the wait may be missed.
const MARGIN: Duration = Duration::from_millis(500);

/// A turn to be checked. The digests name trees.
#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub episode: String,
    pub root: PathBuf,
    pub start: Digest,
    pub now: Digest,
    /// For each suite, the log entry of its last acceptance when the turn began.
    pub accepted: BTreeMap<String, u64>,
    pub hidden: Vec<PathBuf>,
    /// Another session changed the work tree during the turn.
    pub is_shared: bool,
    /// When the hook stops waiting for the verdicts.
    pub awaited_until: SystemTime,
}

/// By the suite's name.
pub type Verdicts = BTreeMap<String, Verdict>;

impl Turn {
    /// Whether the agent has been let stop without the verdict.
    pub fn is_late(&self) -> bool {
        SystemTime::now() + MARGIN > self.awaited_until
    }

    /// Starts the check, and returns the name of its job.
    pub fn start(&self, archive: &Archive) -> Result<Digest> {
        let job = digest_of(self);
        archive.write("jobs", job, self)?;
        let mut worker = Command::new(std::env::current_exe()?);
        worker.arg(WORKER_COMMAND).arg(archive.store()).arg(job.to_string());
        sprag_confine::start_in_background(worker).context("cannot start the check")?;
        Ok(job)
    }
}

/// None while the job is at work, and an error if it ended without verdicts.
pub fn verdicts(archive: &Archive, job: Digest) -> Option<Result<Verdicts>> {
    let is_alive = File::open(archive.path("jobs", job)).is_ok_and(|file| {
        let age =
            file.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age < TIME_TO_START)
            || matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    });
    match archive.read("verdicts", job) {
        None if is_alive => None,
        found => Some(found.context("the check was ended before it had a verdict")),
    }
}

pub fn is_any_at_work(archive: &Archive) -> bool {
    let jobs = archive.files("jobs").filter(|job| !archive.folder("verdicts").join(job.file_name()).exists());
    let mut jobs = jobs.filter_map(|job| serde_json::from_slice::<Turn>(&fs::read(job.path()).ok()?).ok());
    jobs.any(|turn| verdicts(archive, digest_of(&turn)).is_none())
}

/// If this process was started for a check, does that and ends. It does only what a job in the store says,
/// so starting it takes no authority.
pub fn work_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == WORKER_COMMAND)
        && let Some((store, job)) =
            arguments.next().zip(arguments.next().and_then(|job| job.to_str()?.parse().ok()))
    {
        std::process::exit(work(store.as_ref(), job).is_err().into());
    }
}

fn work(store: &Path, job: Digest) -> Result<()> {
    let archive = Archive::of(store);
    let held = File::open(archive.path("jobs", job))?;
    held.lock()?;
    archive.hold()?;
    let mut turn: Turn = archive.read("jobs", job).context("the job cannot be read")?;
    turn.hidden.extend(hidden_here(store, &turn.root)?);
    crate::fence::hide_temporary_files()?;
    fs::create_dir_all(tempfile::env::temp_dir())?;
    // Each check builds on what the one before it left unsettled, so those of one work tree take turns.
    let queue = archive.lock_file("locks", digest_of(&("checks", &turn.root)))?;
    queue.lock()?;
    let (store, mut verdicts) = (Store::open(store)?, Verdicts::new());
    for (name, suite) in store.suites()? {
        let verdict = Check::new(&turn, &name, &suite, &store, &archive).and_then(Check::run);
        verdicts.insert(name, verdict.unwrap_or_else(|error| Verdict::Unchecked { cause: explain(&error) }));
    }
    archive.write("verdicts", job, &verdicts)?;
    Ok(archive.sweep()?)
}
