//! Reads a module's files, once. All later steps work on that copy, so an edit made meanwhile
//! cannot be admitted unseen.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use sprag_model::{Bytes, Package, Runtime};
use sprag_python::Header;

use crate::beside;
use crate::error::{At, Error};

pub(crate) const MAX_FILES: usize = 2_000;
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// What editors and build tools keep in a module's folder. It is no part of the module.
const TOOLING: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "rust-toolchain",
    "rust-toolchain.toml",
    "pyrightconfig.json",
    "target",
];
/// Stems that mark the entry of a folder, after the folder's own name.
const ENTRY_STEMS: &[&str] = &["rule", "checker", "check", "verify", "main", "lib", "src/lib", "test"];

#[derive(Clone, Debug)]
pub struct Source {
    /// As the user gave it, for messages.
    pub path: PathBuf,
    /// The stem of the file, or the name of the folder. A `SKILL.md` goes by its folder's.
    pub name: String,
    /// The folder that the package's paths start from, for messages.
    pub base: PathBuf,
    pub package: Package,
    /// A component that was built elsewhere.
    pub built: Option<Bytes>,
    /// The content of [`Carried::PLACE`](sprag_model::Carried::PLACE), for a script that uses the project's files.
    pub place: Option<String>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        if fs::metadata(path).at(path)?.is_dir() {
            let name = plain_name(&path.canonicalize().at(path)?, Path::file_name)?;
            let mut files = Files::new(path);
            files.add_folder(path)?;
            let source = Self::of_folder(path, name, files.contents)?;
            return source.without_ignored();
        }
        let (name, entry) = (plain_name(path, Path::file_stem)?, plain_name(path, Path::file_name)?);
        // Every skill's file has this one name.
        let name = match entry.eq_ignore_ascii_case("SKILL.md") {
            true => plain_name(&path.canonicalize().at(path)?.with_file_name(""), Path::file_name)?,
            false => name,
        };
        let base = path.parent().unwrap_or(Path::new("")).to_owned();
        let mut files = Files::new(&base);
        let content = files.add(path, entry.clone())?;
        let runtime = runtime_of(&entry);
        let built = has_extension(&entry, "wasm").then(|| content.clone());
        let mut place = None;
        if runtime != Runtime::Text {
            place = beside::add(&mut files, &name, &entry)?;
        } else if built.is_none() && str::from_utf8(&content).is_err() {
            return Err(Error::NotAModule(path.to_owned()));
        }
        let package = package(entry, files.contents);
        Ok(Self { path: path.to_owned(), name, base, package, built, place })
    }

    /// A folder whose files are in memory already.
    pub fn of_folder(path: &Path, name: String, files: BTreeMap<String, Bytes>) -> Result<Self, Error> {
        let entry = entry_of(path, &name, &files)?;
        let package = package(entry, files);
        Ok(Self { path: path.to_owned(), name, base: path.to_owned(), package, built: None, place: None })
    }

    /// Drops from a folder of code what the repository around it ignores, unless that is the code itself.
    fn without_ignored(mut self) -> Result<Self, Error> {
        if self.package.runtime != Runtime::Text {
            let mut kept = Files { heeds_repository: true, ..Files::new(&self.base) };
            kept.add_folder(&self.base)?;
            if kept.contents.contains_key(&self.package.entry) {
                self.package.files.retain(|name, _| kept.contents.contains_key(name));
            }
        }
        Ok(self)
    }
}

/// A header that cannot be read is reported when the module is loaded.
fn package(entry: String, files: BTreeMap<String, Bytes>) -> Package {
    let package = Package { runtime: runtime_of(&entry), entry, files };
    let asks_for_native = package.runtime == Runtime::Python
        && Header::parse(package.entry_source()).is_ok_and(|header| header.native);
    if asks_for_native { Package { runtime: Runtime::Native, ..package } } else { package }
}

fn plain_name(path: &Path, part: impl Fn(&Path) -> Option<&std::ffi::OsStr>) -> Result<String, Error> {
    part(path)
        .and_then(|name| name.to_str())
        .map(str::to_owned)
        .ok_or_else(|| Error::NotPlain(path.to_owned()))
}

pub(crate) fn has_extension(file: &str, extension: &str) -> bool {
    Path::new(file).extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn runtime_of(file: &str) -> Runtime {
    let runtimes =
        [("rs", Runtime::Wasm), ("py", Runtime::Python), ("sh", Runtime::Native), ("bash", Runtime::Native)];
    runtimes
        .into_iter()
        .find(|(extension, _)| has_extension(file, extension))
        .map_or(Runtime::Text, |found| found.1)
}

/// A skill is text even where it ships scripts. Any other folder with code at its top is that code.
fn entry_of(folder: &Path, name: &str, files: &BTreeMap<String, Bytes>) -> Result<String, Error> {
    if let Some(skill) = files.keys().find(|file| file.eq_ignore_ascii_case("SKILL.md")) {
        return Ok(skill.clone());
    }
    let at_top = |file: &&String| !file.contains('/') || *file == "src/lib.rs";
    let code: Vec<_> = files.keys().filter(at_top).filter(|file| runtime_of(file) != Runtime::Text).collect();
    let with_stem = |stem: &str| -> Vec<_> {
        code.iter()
            .copied()
            .filter(|file| file.rsplit_once('.').is_some_and(|(found, _)| found == stem))
            .collect()
    };
    let stems = [name].into_iter().chain(ENTRY_STEMS.iter().copied());
    let tests = code.iter().copied().filter(|file| file.starts_with("test_")).collect();
    let found = stems.map(with_stem).chain([tests, code.clone()]).find(|found| !found.is_empty());
    match found.as_deref() {
        Some([entry]) => Ok((*entry).clone()),
        Some(found) => {
            let found = found.iter().map(|file| format!("`{file}`")).collect();
            Err(Error::Ambiguous { folder: folder.to_owned(), found })
        }
        None => files.keys().next().cloned().ok_or_else(|| Error::NotAModule(folder.to_owned())),
    }
}

/// The user's own ignore files never count, so that a module is the same on every machine.
pub(crate) fn walk(folder: &Path, heeds_repository: bool) -> ignore::WalkBuilder {
    let is_in_repository = |real: PathBuf| real.ancestors().any(|above| above.join(".git").exists());
    let above = heeds_repository && folder.canonicalize().is_ok_and(is_in_repository);
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.parents(above).require_git(above).git_global(false).git_exclude(false);
    walk
}

/// A package's files, as they are gathered.
pub(crate) struct Files {
    pub base: PathBuf,
    pub contents: BTreeMap<String, Bytes>,
    /// Whether the ignore files of the repository around a folder count, besides those within it.
    pub heeds_repository: bool,
    bytes: u64,
}

impl Files {
    pub fn new(base: &Path) -> Self {
        let base = if base.as_os_str().is_empty() { Path::new(".") } else { base };
        Self { base: base.to_owned(), contents: BTreeMap::new(), heeds_repository: false, bytes: 0 }
    }

    pub fn add(&mut self, path: &Path, name: String) -> Result<Bytes, Error> {
        let metadata = fs::metadata(path).at(path)?;
        if !metadata.is_file() {
            return Err(Error::NotPlain(path.to_owned()));
        }
        self.bytes += metadata.len();
        if self.bytes > MAX_BYTES || self.contents.len() >= MAX_FILES {
            return Err(Error::TooLarge(self.base.clone()));
        }
        let content = Bytes::from(fs::read(path).at(path)?);
        self.contents.insert(name, content.clone());
        Ok(content)
    }

    /// Adds all below `folder` but hidden files and tooling.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let wanted = |entry: &ignore::DirEntry| {
            let name = entry.file_name();
            name != "__pycache__" && !(entry.depth() == 1 && TOOLING.iter().any(|tool| name == *tool))
        };
        for entry in walk(folder, self.heeds_repository).filter_entry(wanted).build() {
            let entry = entry.map_err(io::Error::other).at(folder)?;
            let name = entry.path().strip_prefix(&self.base).ok().and_then(Path::to_str);
            match (entry.file_type(), name) {
                _ if entry.depth() == 0 => {}
                (Some(kind), _) if kind.is_dir() => {}
                (Some(kind), Some(name)) if kind.is_file() => _ = self.add(entry.path(), name.to_owned())?,
                _ => return Err(Error::NotPlain(entry.into_path())),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
