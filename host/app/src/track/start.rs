//! How a session's workspace began: the commit, and the files that differed from it.
//!
//! A ref keeps the commit through rebases and `git gc`. The files stay in the store's folder and never enter
//! the repository, from which a mirror would publish them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use sprag_confine::Entry;
use sprag_live::{InForce, Mode, Run, if_present};
use sprag_model::{Digest, Hasher};

use super::disk::Files;
use crate::git;
use crate::output::replace_file;

const FOLDER: &str = "starts";
/// The run's note that its first prompt has been seen.
const NOTE: &str = "start";
/// In a start's file, the entry that describes it. No path in a work tree begins with `.git/`.
const HEAD: &str = ".git/start.json";
/// How many sessions' starts are kept, and how much of one.
const KEPT: usize = 200;
const MAX_FILES: usize = 5_000;
const MAX_BYTES: u64 = 8 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    pub commit: String,
    /// The workspace within the repository. Every other path starts from the repository's top.
    pub prefix: String,
    deleted: Vec<String>,
    programs: BTreeSet<String>,
    /// Files that differed and were not kept: links, large files and those that hold a secret.
    pub unkept: BTreeSet<String>,
    #[serde(skip)]
    files: Files,
}

/// Call before a user's message is recorded. Outside a git repository it keeps nothing.
pub fn record(run: &mut Run) -> Result<()> {
    if run.note::<bool>(NOTE)?.is_some() {
        return Ok(());
    }
    run.set_note(NOTE, &true)?;
    let is_fresh_run = sprag_hosts::environment::get("SPRAG_ARM").is_some();
    if run.mode() == Mode::Paused || is_fresh_run || run.recording()?.calls() > 0 {
        return Ok(());
    }
    let Some(root) = run.root()? else { return Ok(()) };
    let in_force = run.in_force();
    let Some(start) = sprag_confine::as_agent(|| Start::of(&root, in_force))? else { return Ok(()) };
    let (folder, refs) = (run.store().join(FOLDER), refs(&in_force.roster.secret));
    let mut earlier = listed(&folder);
    if earlier.iter().all(|kept| kept.commit != start.commit) {
        git::output(&root, &["update-ref", &format!("{refs}/{}", start.commit), &start.commit]);
    }
    let mut files = start.files.clone();
    files.0.insert(HEAD.to_owned(), serde_json::to_vec(&start)?.into());
    replace_file(&folder.join(format!("{}-{}", key(run.name()), start.commit)), &files.encode()?)?;
    if earlier.len() >= KEPT + KEPT / 10 {
        earlier.sort_by_cached_key(|kept| kept.path.metadata().and_then(|found| found.modified()).ok());
        earlier.truncate(earlier.len() - KEPT);
        remove(&folder, &earlier, &root, &refs)?;
    }
    Ok(())
}

/// Removes what is kept of how these episodes began.
pub fn forget(store: &sprag_store::Store, workspace: &Path, episodes: &[String]) -> Result<()> {
    let (folder, keys) = (store.folder().join(FOLDER), Vec::from_iter(episodes.iter().map(|name| key(name))));
    let mut forgotten = listed(&folder);
    forgotten.retain(|kept| keys.contains(&kept.key));
    remove(&folder, &forgotten, workspace, &refs(&store.secret()?))
}

fn remove(folder: &Path, old: &[Kept], root: &Path, refs: &str) -> Result<()> {
    old.iter().try_for_each(|kept| if_present(fs::remove_file(&kept.path)).map(drop))?;
    let needed: BTreeSet<_> = listed(folder).into_iter().map(|kept| kept.commit).collect();
    for commit in &BTreeSet::from_iter(old.iter().map(|kept| kept.commit.clone())) - &needed {
        git::output(root, &["update-ref", "-d", &format!("{refs}/{commit}")]);
    }
    Ok(())
}

/// Each store has refs of its own, so that none lets go of a commit that another needs.
fn refs(secret: &[u8]) -> String {
    format!("refs/sprag/{}", Hasher::new("sprag starts").part(secret).finish().short())
}

pub fn key(episode: &str) -> String {
    Digest::of(episode).hex()
}

struct Kept {
    key: String,
    commit: String,
    path: PathBuf,
}

fn listed(folder: &Path) -> Vec<Kept> {
    let kept = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let (key, commit) = name.to_str()?.split_once('-')?;
        Some(Kept { key: key.to_owned(), commit: commit.to_owned(), path: entry.path() })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(kept).collect()
}

/// The file of each start in the store, by the [`key`] of its episode.
pub fn all(store: &Path) -> BTreeMap<String, PathBuf> {
    listed(&store.join(FOLDER)).into_iter().map(|kept| (kept.key, kept.path)).collect()
}

/// The paths in a list that git has ended with zero bytes.
pub fn paths(listed: &[u8]) -> impl Iterator<Item = &str> {
    listed
        .split(|&byte| byte == 0)
        .filter_map(|path| str::from_utf8(path).ok())
        .filter(|path| !path.is_empty())
}

impl Start {
    fn of(root: &Path, in_force: &InForce) -> Option<Self> {
        let said = git::line(root, &["rev-parse", "--show-toplevel", "--show-prefix", "HEAD"])?;
        let [top, prefix, commit]: [&str; 3] = said.split('\n').collect::<Vec<_>>().try_into().ok()?;
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"];
        let status = git::output(root, &status)?;
        let changed: BTreeSet<_> = paths(&status).filter_map(|entry| entry.get(3..)).collect();
        let (mut start, mut room) =
            (Self { commit: commit.into(), prefix: prefix.into(), ..Self::default() }, MAX_BYTES);
        for name in Some(changed).filter(|changed| changed.len() <= MAX_FILES)? {
            let path = Path::new(top).join(name);
            let Ok(found) = path.symlink_metadata() else {
                start.deleted.push(name.to_owned());
                continue;
            };
            let content = (found.is_file() && found.len() <= room).then(|| fs::read(&path).ok()).flatten();
            let has_no_secret = |content: &Vec<u8>| {
                let text = String::from_utf8_lossy(content);
                in_force.redacted(text.clone().into_owned()) == text
            };
            // A file of settings may hold a secret in no known shape, and is of more use as it is today anyway.
            let is_private =
                Path::new(name).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
            match content.filter(|content| !is_private && has_no_secret(content)) {
                Some(content) => {
                    room = room.saturating_sub(content.len() as u64);
                    start.programs.extend((found.permissions().mode() & 0o100 != 0).then(|| name.to_owned()));
                    start.files.0.insert(name.to_owned(), content.into());
                }
                None => _ = start.unkept.insert(name.to_owned()),
            }
        }
        Some(start)
    }

    pub fn read(file: &Path) -> Result<Self> {
        let mut files = Files::decode(fs::read(file)?.into())?;
        let head = files.0.remove(HEAD).with_context(|| format!("`{}` is damaged", file.display()))?;
        Ok(Self { files, ..serde_json::from_slice(&head)? })
    }

    /// What turns a checkout of the commit into the workspace as it began.
    pub fn differences(&self) -> impl Iterator<Item = (&String, Entry)> {
        let file = |(name, content): (&String, &sprag_model::Bytes)| Entry::File {
            content: content.to_vec(),
            executable: self.programs.contains(name),
        };
        let files = self.files.0.iter().map(move |entry| (entry.0, file(entry)));
        self.deleted.iter().map(|name| (name, Entry::Absent)).chain(files)
    }
}
