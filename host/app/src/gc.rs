//! Frees space in the store, and in the cache that all of a user's stores share.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use serde::Serialize;
use sprag_bundle::Interpreter;
use sprag_engine::{Engine, Operator};
use sprag_live::if_present;
use sprag_model::text::wildcard;

use crate::cache_folder;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// All that may be removed from the cache, by folder and name. Locks stay, and so does what Sprag did not make.
const BUILT: &[(&str, &[&str])] = &[
    ("native", &["*.cwasm", "*.checked", "*.bytecode", "python-*.zip", ".tmp*"]),
    ("rust", &["sdk-*", ".tmp*"]),
    ("rust/built", &["*"]),
];

#[derive(Default, Serialize)]
pub struct Freed {
    pub entries: u64,
    pub bytes: u64,
}

/// Returns what was freed in the store, and in the cache. The built code of the active set stays.
pub fn collect(engine: &Engine, operator: Operator, unused_for_days: u32) -> Result<[Freed; 2]> {
    let size = || Usage::of(engine.folder()).map(|usage| usage.bytes);
    let before = size()?;
    let store = Freed { entries: engine.collect_garbage(operator)?, bytes: before.saturating_sub(size()?) };

    let active = engine.active()?.set.modules;
    let active = active.iter().flat_map(|module| module.versions()).map(|module| module.digest);
    let kept: Vec<_> = active.chain([Interpreter::digest()]).map(|digest| digest.short()).collect();
    let folder = cache_folder()?;
    let cache = prune(&folder, &kept, DAY * unused_for_days)
        .with_context(|| format!("cannot prune `{}`", folder.display()))?;
    Ok([store, cache])
}

/// An entry stays if its name starts with one of the digests in `kept`.
fn prune(root: &Path, kept: &[String], unused_for: Duration) -> io::Result<Freed> {
    let mut freed = Freed::default();
    for (folder, patterns) in BUILT {
        for (path, metadata) in entries(&root.join(folder))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_kept = kept.iter().any(|digest| name.trim_start_matches("python-").starts_with(digest));
            if is_kept || !patterns.iter().any(|pattern| wildcard(pattern, &name)) {
                continue;
            }
            // Work that is under way must not lose its files.
            let is_work = metadata.is_dir() || name.starts_with(".tmp");
            let usage = Usage::with(&path, &metadata)?;
            if usage.last.elapsed().unwrap_or_default()
                >= if is_work { unused_for.max(DAY) } else { unused_for }
            {
                if_present(if metadata.is_dir() {
                    fs::remove_dir_all(&path)
                } else {
                    fs::remove_file(&path)
                })?;
                freed = Freed { entries: freed.entries + 1, bytes: freed.bytes + usage.bytes };
            }
        }
    }
    Ok(freed)
}

/// Of a file, or of all below a folder. Links are not followed.
struct Usage {
    bytes: u64,
    last: SystemTime,
}

impl Usage {
    fn of(path: &Path) -> io::Result<Self> {
        Self::with(path, &path.metadata()?)
    }

    fn with(path: &Path, metadata: &Metadata) -> io::Result<Self> {
        if !metadata.is_dir() {
            return Ok(Self { bytes: metadata.len(), last: metadata.modified()?.max(metadata.accessed()?) });
        }
        // Listing a folder counts as reading it, so only its files can say when it was used.
        entries(path)?.iter().try_fold(
            Self { bytes: 0, last: metadata.modified()? },
            |sum, (path, metadata)| {
                Self::with(path, metadata)
                    .map(|one| Self { bytes: sum.bytes + one.bytes, last: sum.last.max(one.last) })
            },
        )
    }
}

fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut found = Vec::new();
    // Other commands make and remove files meanwhile.
    for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        found.extend(if_present(entry.metadata())?.map(|metadata| (entry.path(), metadata)));
    }
    Ok(found)
}
