//! What tracking remembers between events. It is shared by all sessions and outlives their journals.
//!
//! It lies beside the database, like the journals, so that a hook never waits for an import or a proposal.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use sprag_live::if_present;
use sprag_model::Digest;

use super::accept::Approval;
use super::disk::Files;
use super::fingerprint::Fingerprint;
use super::submit::Submission;
use super::tree::Tree;
use crate::output::{USUAL, replace, replace_file};

const FOLDER: &str = "tracking";
const STATE: &str = "ledger.json";
const NEWS: &str = "news.jsonl";

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// By the path of the workspace.
    pub trees: BTreeMap<PathBuf, Tree>,
    /// The latest edits of agents, oldest first. A commit may hold one long after it was put back.
    pub edits: Vec<Fingerprint>,
    /// The edits that were put back, and that the gate or fresh runs have yet to decide.
    pub submissions: Vec<Submission>,
    #[serde(default)]
    pub approvals: Vec<Approval>,
}

/// Every other process that opens it waits until this is dropped. Never wait for the store's lock meanwhile.
pub struct Ledger {
    pub state: State,
    pub versions: Versions,
    folder: PathBuf,
    saved: Vec<u8>,
    _lock: File,
}

impl Ledger {
    pub fn open(store: &Path) -> Result<Self> {
        let (folder, lock) = (store.join(FOLDER), lock_file(store, "ledger")?);
        lock.lock()?;
        let saved = if_present(fs::read(folder.join(STATE)))?.unwrap_or_default();
        // Only a power cut tears the file. Tracking then starts again from what is on disk.
        let state = serde_json::from_slice(&saved).unwrap_or_default();
        Ok(Self { state, versions: Versions(folder.join("versions")), folder, saved, _lock: lock })
    }

    /// None if nothing was ever tracked.
    pub fn open_if_used(store: &Path) -> Result<Option<Self>> {
        store.join(FOLDER).join(STATE).exists().then(|| Self::open(store)).transpose()
    }

    pub fn save(&mut self) -> Result<()> {
        let json = serde_json::to_vec(&self.state)?;
        if json != self.saved {
            replace_file(&self.folder.join(STATE), &json)?;
            self.saved = json;
        }
        Ok(())
    }

    /// Saves it so that it outlasts a power cut. Call this before overwriting what only the ledger still holds.
    pub fn save_durably(&mut self) -> Result<()> {
        self.saved = serde_json::to_vec(&self.state)?;
        replace(&self.folder.join(STATE), USUAL, |out| Ok(out.write_all(&self.saved)?))
    }

    /// Saves it, and forgets the workspaces that are gone and the versions to which nothing refers.
    pub fn save_and_tidy(&mut self) -> Result<()> {
        self.state.trees.retain(|root, _| root.is_dir());
        self.save()?;
        let State { trees, submissions, approvals, .. } = &self.state;
        let used =
            trees.values().flat_map(Tree::versions).chain(submissions.iter().flat_map(Submission::versions));
        let used = used.chain(approvals.iter().map(|approval| approval.files));
        let used: HashSet<_> = used.map(|digest| self.versions.path(digest)).collect();
        let all = fs::read_dir(&self.versions.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let unused: Vec<_> = all.filter(|path| !used.contains(path)).collect();
        if !unused.is_empty() {
            self.save_durably()?;
        }
        Ok(unused.iter().try_for_each(fs::remove_file)?)
    }

    /// Leaves a message for the user, which the next event of any session delivers.
    pub fn announce(&self, message: &str) -> Result<()> {
        let mut file = File::options().append(true).create(true).open(self.folder.join(NEWS))?;
        Ok(writeln!(file, "{}", serde_json::json!(message))?)
    }
}

/// What was decided in the background since this was last called.
pub fn news(store: &Path) -> Result<Vec<String>> {
    let path = store.join(FOLDER).join(NEWS);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let _ledger = Ledger::open(store)?;
    let text = if_present(fs::read_to_string(&path))?.unwrap_or_default();
    if_present(fs::remove_file(&path))?;
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// A file to lock. The system lifts the lock when its process ends, however that happens.
pub fn lock_file(store: &Path, name: &str) -> Result<File> {
    let path = lock_path(store, name);
    let open = || File::options().append(true).create(true).open(&path);
    let opened = open().or_else(|_| fs::create_dir_all(store.join(FOLDER)).and_then(|()| open()));
    opened.with_context(|| format!("cannot open `{}`", path.display()))
}

pub fn lock_path(store: &Path, name: &str) -> PathBuf {
    store.join(FOLDER).join(format!("{name}.lock"))
}

/// The contents that tracked places have had, by digest.
pub struct Versions(PathBuf);

impl Versions {
    fn path(&self, digest: Digest) -> PathBuf {
        self.0.join(digest.hex())
    }

    pub fn put(&self, files: &Files) -> Result<Digest> {
        let encoded = files.encode()?;
        let digest = Digest::of(&encoded);
        if !self.path(digest).exists() {
            fs::create_dir_all(&self.0)?;
            replace(&self.path(digest), USUAL, |out| Ok(out.write_all(&encoded)?))?;
        }
        Ok(digest)
    }

    pub fn get(&self, digest: Digest) -> Result<Files> {
        let path = self.path(digest);
        Files::decode(fs::read(&path).with_context(|| format!("cannot read `{}`", path.display()))?.into())
    }
}
