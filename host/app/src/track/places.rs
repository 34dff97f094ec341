//! Which places are watched: those of the tracked modules in force, and every skill in a tracked skills folder.

use std::fs;
use std::path::{Path, PathBuf};

use sprag_model::{Digest, Kind, Module, check_name};
use sprag_store::{ActiveSet, Tracked};

use super::disk::Place;

#[derive(Clone)]
pub struct Watch {
    pub name: String,
    /// The path as the store has it.
    pub form: String,
    pub place: Place,
    /// None for a skill that is not in force.
    pub active: Option<Module>,
}

impl Watch {
    pub fn is_text(&self) -> bool {
        self.active.as_ref().is_none_or(|module| module.kind() == Kind::Text)
    }

    /// The path for a message.
    pub fn shown(&self) -> &str {
        self.form.trim_end_matches('/')
    }
}

/// A skills folder is tracked under its own path, which ends in `/` and so is no module's name.
pub fn is_skills_folder(name: &str) -> bool {
    name.ends_with('/')
}

pub fn skills_folders(tracked: &Tracked) -> impl Iterator<Item = &String> {
    tracked.keys().filter(|name| is_skills_folder(name))
}

/// The folders directly in `folder` that could hold a skill, by name.
pub fn subfolders(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

/// `expected` are absolute paths at which a new skill may be about to appear, or may just have gone.
pub fn watched(tracked: &Tracked, active: &ActiveSet, root: &Path, expected: &[PathBuf]) -> Vec<Watch> {
    let watch = |name: &str, form: String| Watch {
        place: Place::new(root, form.as_ref()),
        active: active.get(name).cloned(),
        name: name.to_owned(),
        form,
    };
    let in_force = tracked.iter().filter(|(name, _)| active.get(name).is_some());
    let mut all: Vec<_> = in_force.map(|(name, path)| watch(name, path.to_string_lossy().into())).collect();
    for folder in skills_folders(tracked) {
        let path = Place::new(root, folder.as_ref()).path;
        let first_step =
            |file: &PathBuf| Some(file.strip_prefix(&path).ok()?.iter().next()?.to_str()?.to_owned());
        let expected = expected.iter().filter(|file| file.parent() != Some(&path)).filter_map(first_step);
        for skill in subfolders(&path).into_iter().chain(expected) {
            let form = format!("{folder}{skill}/");
            if !all.iter().any(|known| known.place.path.starts_with(path.join(&skill))) {
                all.push(watch(&skill_name(tracked, active, &skill, &form), form));
            }
        }
    }
    all
}

/// A skill is named after its folder. An agent chooses that name, so it never gets one that is another module's.
pub fn skill_name(tracked: &Tracked, active: &ActiveSet, folder: &str, form: &str) -> String {
    if let Some((name, _)) = tracked.iter().find(|(_, path)| path.as_os_str() == form) {
        return name.clone();
    }
    let is_taken = tracked.contains_key(folder) || active.get(folder).is_some() || folder == Module::ENVELOPE;
    if !is_taken && check_name(folder).is_ok() {
        return folder.to_owned();
    }
    let letters: String = folder.chars().filter(|c| c.is_alphanumeric()).take(40).collect();
    format!("{}-{}", if letters.is_empty() { "skill" } else { &letters }, &Digest::of(form).hex()[..6])
}
