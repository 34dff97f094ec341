//! Which neighbours belong to a module that is given as one file.
//!
//! A script may sit in a folder full of unrelated or private files, so only these come along: its
//! examples, the modules that it imports, and the files that it names where it looks beside itself.

use std::collections::BTreeSet;
use std::fs;

use sprag_model::Package;

use crate::error::Error;
use crate::source::{Files, has_extension};

/// The ways in which a script finds its own folder.
const OWN_FOLDER: &[&str] = &["__file__", "/module/", "dirname"];

pub(crate) fn add(files: &mut Files, stem: &str, entry: &str) -> Result<(), Error> {
    let examples = files.base.join(format!("{stem}.examples.jsonl"));
    if examples.exists() {
        files.add(&examples, Package::EXAMPLES.to_owned())?;
    }
    let mut read = BTreeSet::new();
    let mut tried = BTreeSet::from([entry.to_owned()]);
    let mut wanted = BTreeSet::new();
    if has_extension(entry, "py") && String::from_utf8_lossy(&files.contents[entry]).contains("def test") {
        wanted.insert("conftest.py".to_owned());
    }
    loop {
        for (file, content) in &files.contents {
            if (file == entry || has_extension(file, "py")) && read.insert(file.clone()) {
                wanted.extend(named_by(&String::from_utf8_lossy(content), has_extension(file, "py")));
            }
        }
        let Some(name) = wanted.difference(&tried).next().cloned() else { break };
        add_neighbour(files, &name)?;
        tried.insert(name);
    }
    add_neighbour(files, &format!("{stem}.examples"))
}

/// A link is left out, since it may lead anywhere.
fn add_neighbour(files: &mut Files, name: &str) -> Result<(), Error> {
    let path = files.base.join(name.trim_end_matches('/'));
    let is_package = |entries: fs::ReadDir| {
        entries.flatten().any(|entry| has_extension(&entry.file_name().to_string_lossy(), "py"))
    };
    match fs::symlink_metadata(&path) {
        Ok(found) if found.is_file() && !name.ends_with('/') => files.add(&path, name.to_owned()).map(drop),
        Ok(found)
            if found.is_dir() && (!name.ends_with('/') || fs::read_dir(&path).is_ok_and(is_package)) =>
        {
            files.add_folder(&path)
        }
        _ => Ok(()),
    }
}

/// Names that may be neighbours. One that ends in `/` counts only if it is a Python package.
fn named_by(source: &str, python: bool) -> Vec<String> {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let mut names = Vec::new();
    for line in source.lines().filter(|_| python).map(|line| line.trim_start_matches([' ', '\t', '\u{feff}']))
    {
        let modules = match line.split_once(' ') {
            Some(("import", list)) => list.split(',').collect(),
            Some(("from", rest)) => vec![rest],
            _ => continue,
        };
        for module in
            modules.into_iter().filter_map(|module| module.trim().split(|c| c == '.' || !in_name(c)).next())
        {
            names.extend([format!("{module}.py"), format!("{module}/")]);
        }
    }
    if OWN_FOLDER.iter().any(|way| source.contains(way)) {
        // A name that follows a quote, or the end of an expression such as `$(dirname "$0")/`.
        let starts = ["\"", "'", ")/", "}/", "\"/", "/module/"]
            .into_iter()
            .flat_map(|lead| source.split(lead).skip(1));
        names.extend(starts.filter_map(|text| text.split(|c| !in_name(c)).next()).map(str::to_owned));
    }
    names.retain(|name| !name.is_empty() && !name.starts_with(['.', '/']));
    names
}
