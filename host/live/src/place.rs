//! Where a call's paths really lead, which only the disk can say.

use std::collections::{BTreeMap, VecDeque};
use std::fs::DirEntry;
use std::path::{Component, Path, PathBuf};

use sprag_model::shell::{self, HOME};
use sprag_model::{Call, Context};

/// Linux follows no longer chain of links.
const MOST_LINKS: u32 = 40;
/// How many folders Gemini searches for a file, breadth first, and those that it does not enter.
const FOLDERS_SEARCHED: usize = 50;
const UNSEARCHED: [&str; 2] = [".git", "node_modules"];

/// The home folder, and each path of the call that passes through a symbolic link.
pub(crate) fn links(call: &Call, root: Option<&str>, home: Option<&Path>) -> BTreeMap<String, String> {
    if !shell::is_known(&call.tool) {
        return BTreeMap::new();
    }
    let home = home.map(|home| (HOME.to_owned(), home.to_string_lossy().into_owned()));
    let context = Context { resolved: home.into_iter().collect(), ..call.context.clone() };
    let effects = shell::analyse(&call.tool, &call.input, context.place(root));
    let corrected = context.cwd.as_deref().or(root).and_then(|cwd| corrected(call, Path::new(cwd)));
    links_among(effects.to_resolve()).into_iter().chain(corrected).chain(context.resolved).collect()
}

/// Gemini's file tools guess where a path does not exist: they drop a leading `@`, and `replace` searches
/// the workspace for a file whose path ends alike. Gives the path as written, and the file that is meant.
fn corrected(call: &Call, cwd: &Path) -> Option<(String, String)> {
    let guesses = matches!(call.tool.as_str(), "replace" | "write_file" | "read_file");
    let given = call.input["file_path"].as_str().filter(|given| guesses && !cwd.join(given).exists())?;
    let bare = given.strip_prefix('@').map_or(given, |rest| rest.trim_start_matches('/'));
    let searches = call.tool == "replace" && call.input["old_string"] != "" && !cwd.join(bare).exists();
    let meant = searches.then(|| only_file_ending_in(bare, cwd)).flatten().unwrap_or_else(|| cwd.join(bare));
    let written: PathBuf = cwd.join(given).components().collect();
    (meant != written).then(|| (written.to_string_lossy().into(), real_path(&meant).to_string_lossy().into()))
}

fn only_file_ending_in(ending: &str, top: &Path) -> Option<PathBuf> {
    let name = Path::new(ending).file_name().filter(|_| Path::new(ending).is_relative())?;
    let (mut folders, mut found) = (VecDeque::from([top.to_owned()]), Vec::new());
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let fits = entry.file_name() == name && entry.path().to_string_lossy().ends_with(ending);
                found.extend(fits.then(|| entry.path()));
            } else if !UNSEARCHED.iter().any(|skipped| entry.file_name() == *skipped) {
                folders.push_back(entry.path());
            }
        }
    }
    found.pop().filter(|_| found.is_empty())
}

/// Where each of these absolute paths leads, if that is elsewhere.
pub(crate) fn links_among<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<(String, String)> {
    let leads = paths.into_iter().map(|written| (written, real_path(Path::new(written))));
    leads
        .filter(|(written, real)| real != Path::new(written))
        .map(|(written, real)| (written.to_owned(), real.to_string_lossy().into_owned()))
        .collect()
}

/// An absolute path with every link followed, and each name spelled as it is stored. Neither it nor a link's target need exist.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut { MOST_LINKS });
    real
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if *links_left > 0
                    && let Ok(target) = real.read_link()
                {
                    *links_left -= 1;
                    real.pop();
                    follow(real, &target, links_left);
                } else if let Some(stored) = sprag_confine::stored_spelling(real) {
                    *real = stored;
                }
            }
        }
    }
}
