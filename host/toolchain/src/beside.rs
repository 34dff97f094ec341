//! Which neighbours belong to a module that is given as one file.
//!
//! A script may sit in a folder full of unrelated or private files, so only these come along: its
//! examples, the modules that it imports, and the files that it names where it looks beside itself.
//! An ignored file never does. Nor does what a checker checks: a copy of that would be judged in place of
//! the agent's work.

mod names;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sprag_model::Package;
use sprag_model::text::wildcard;

use self::names::{Named, imports, is_for_checks, is_support, looks_beside_itself, named_by};
use crate::error::{At, Error};
use crate::source::{Files, has_extension, walk};

/// The file that marks the top of a project.
const PROJECT_FILE: &str = "sprag.toml";

/// Where a checker of the workspace lies in the project that it checks.
struct Place {
    project: PathBuf,
    folder: String,
}

impl Place {
    fn of(folder: &Path) -> Option<Self> {
        let project = folder.ancestors().find(|above| above.join(PROJECT_FILE).is_file())?;
        Some(Self {
            project: project.to_owned(),
            folder: folder.strip_prefix(project).ok()?.to_str()?.into(),
        })
    }
}

pub(crate) fn is_in_project(folder: &Path) -> bool {
    Path::new(".").join(folder).canonicalize().is_ok_and(|folder| Place::of(&folder).is_some())
}

/// Returns the content of [`Carried::PLACE`](sprag_model::Carried::PLACE), if the module needs one.
pub(crate) fn add(files: &mut Files, stem: &str, entry: &str) -> Result<Option<String>, Error> {
    let examples = files.base.join(format!("{stem}.examples.jsonl"));
    if examples.exists() {
        files.add(&examples, Package::EXAMPLES.to_owned())?;
    }
    let (folder, source) = (files.base.canonicalize().at(&files.base)?, files.contents[entry].clone());
    let source = String::from_utf8_lossy(&source);
    let is_script = !has_extension(entry, "rs") && !imports(&source).any(|module| module == "sprag");
    let place = is_script.then(|| Place::of(&folder)).flatten();
    let among_work = place.as_ref().is_some_and(|place| !place.folder.split('/').any(is_for_checks));
    let is_checks_folder = folder.file_name().is_some_and(|name| is_for_checks(&name.to_string_lossy()));

    let mut wanted = BTreeSet::new();
    if has_extension(entry, "py") && source.contains("def test") {
        wanted.insert(Named::Own("conftest.py".into()));
    }
    let mut neighbours = None;
    let (mut read, mut tried) = (BTreeSet::new(), BTreeSet::new());
    let (mut imported, mut looks_around) = (BTreeSet::new(), false);
    loop {
        for (file, content) in &files.contents {
            let is_python = has_extension(file, "py");
            if (file == entry || is_python) && read.insert(file.clone()) {
                let source = String::from_utf8_lossy(content);
                wanted.extend(named_by(&source, is_python));
                imported.extend(imports(&source).filter(|_| is_python).map(str::to_owned));
                looks_around |= looks_beside_itself(&source);
            }
        }
        let Some(named) = wanted.difference(&tried).next().cloned() else { break };
        let neighbours = neighbours.get_or_insert_with(|| unignored(files, entry));
        let is_own = |name: &str| !among_work || is_support(name, stem);
        let taken: Vec<_> = match &named {
            Named::Own(name) => vec![name],
            Named::Beside(name) => is_own(name).then_some(name).into_iter().collect(),
            Named::Package(name) => {
                (is_own(name) && is_package(&folder.join(name))).then_some(name).into_iter().collect()
            }
            Named::Pattern(pattern) => {
                neighbours.iter().filter(|name| is_checks_folder && wildcard(pattern, name)).collect()
            }
        };
        for name in taken.into_iter().filter(|name| neighbours.contains(*name) && *name != entry) {
            add_neighbour(files, name)?;
        }
        tried.insert(named);
    }
    add_neighbour(files, &format!("{stem}.examples"))?;

    let Some(Place { project, folder: within }) = place else { return Ok(None) };
    imported.retain(|module| {
        let (file, package) = (format!("{module}.py"), format!("{module}/"));
        let is_own = files.contents.keys().any(|own| *own == file || own.starts_with(&package));
        let has_it = |top: &PathBuf| top.join(&file).is_file() || is_package(&top.join(module));
        !is_own && (has_it(&folder) || has_it(&project))
    });
    let needs_place = looks_around || !imported.is_empty();
    Ok(needs_place.then(|| [within].into_iter().chain(imported).collect::<Vec<_>>().join("\n")))
}

/// The names in the script's folder. Where the script itself is ignored, that says nothing about the rest.
fn unignored(files: &mut Files, entry: &str) -> BTreeSet<String> {
    let names = |walk: &mut ignore::WalkBuilder| -> BTreeSet<_> {
        let entries = walk.max_depth(Some(1)).build().flatten().filter(|found| found.depth() == 1);
        entries.filter_map(|found| found.file_name().to_str().map(str::to_owned)).collect()
    };
    let kept = names(walk(&files.base, true).hidden(false));
    files.heeds_repository = kept.contains(entry);
    if files.heeds_repository { kept } else { names(walk(&files.base, false).standard_filters(false)) }
}

fn is_package(path: &Path) -> bool {
    let is_python = |entry: fs::DirEntry| has_extension(&entry.file_name().to_string_lossy(), "py");
    fs::read_dir(path).is_ok_and(|entries| entries.flatten().any(is_python))
}

/// A link is left out, since it may lead anywhere.
fn add_neighbour(files: &mut Files, name: &str) -> Result<(), Error> {
    let path = files.base.join(name);
    match fs::symlink_metadata(&path) {
        Ok(found) if found.is_file() => files.add(&path, name.to_owned()).map(drop),
        Ok(found) if found.is_dir() => files.add_folder(&path),
        _ => Ok(()),
    }
}
