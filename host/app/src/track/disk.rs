//! A tracked module's files, as they lie on disk and as the store keeps them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, ensure};
use sprag_confine::as_agent;
use sprag_live::{if_present, real_path};
use sprag_model::{Artifact, Bytes, Digest, Hasher, Module, Package, Runtime};
use sprag_store::Store;
use sprag_toolchain::Source;

use crate::output::replace_file;
use crate::refusal;

/// File times are coarse, so a file that changed this recently can change again and keep its metadata.
const TIME_GRAIN: Duration = Duration::from_secs(2);

/// Contents by their names in the module's package.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Files(pub BTreeMap<String, Bytes>);

impl Files {
    pub const SKILL: &str = "SKILL.md";

    pub fn is_skill(&self) -> bool {
        self.0.keys().any(|name| name.eq_ignore_ascii_case(Self::SKILL))
    }

    /// Whether they are the same but for the blanks at the end of a file, which tools add and drop.
    pub fn is_like(&self, other: &Self) -> bool {
        let same = |(own, other): (&Bytes, &Bytes)| own.trim_ascii_end() == other.trim_ascii_end();
        self.0.keys().eq(other.0.keys()) && self.0.values().zip(other.0.values()).all(same)
    }

    pub fn encode(&self) -> Result<Bytes> {
        let package = Package { runtime: Runtime::Text, entry: String::new(), files: self.0.clone() };
        Ok(Artifact::assemble(None, &package)?.bytes().clone())
    }

    pub fn decode(bytes: Bytes) -> Result<Self> {
        Ok(Self(Artifact::parse(bytes)?.package().files.clone()))
    }
}

/// Where a tracked module lies.
#[derive(Clone)]
pub struct Place {
    /// A file or a folder, with no link in its path when it was tracked.
    pub path: PathBuf,
    is_folder: bool,
}

impl Place {
    /// `tracked` is the path as the store has it, which ends in `/` for a folder.
    pub fn new(project: &Path, tracked: &Path) -> Self {
        let is_folder = tracked.to_string_lossy().ends_with('/');
        Self { path: real_path(project).join(tracked).components().collect(), is_folder }
    }

    /// The path for the store to keep of the file or folder at `real`.
    pub fn tracked_form(project: &Path, real: &Path) -> Result<String> {
        let within = real.strip_prefix(real_path(project)).ok();
        let path = within.filter(|_| project.join(crate::project::FILE_NAME).is_file()).unwrap_or(real);
        ensure!(
            path != Path::new(""),
            refusal!("the whole project cannot be one module"; "name files or folders in it")
        );
        let path = path.to_str().with_context(|| format!("`{}` is not UTF-8", path.display()))?;
        Ok(format!("{path}{}", if real.is_dir() { "/" } else { "" }))
    }

    /// Where the file with this name in the package lies.
    pub fn file(&self, name: &str) -> PathBuf {
        match self.is_folder {
            true => self.path.join(name),
            false if name == Package::EXAMPLES => self.path.with_extension(Package::EXAMPLES),
            false => self.path.with_file_name(name),
        }
    }

    /// A place of the same name and shape in `folder`.
    pub fn moved_to(&self, folder: &Path) -> Self {
        Self { path: folder.join(self.own_name()), is_folder: self.is_folder }
    }

    /// The name in the package of the file at `path`.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let folder = if self.is_folder { &self.path } else { self.path.parent()? };
        Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned())
    }

    /// The files and folders through which it can be changed, given the files that it is `known` to have.
    pub fn paths(&self, known: &[String]) -> Vec<PathBuf> {
        let neighbours =
            known.iter().map(String::as_str).chain([Package::EXAMPLES]).filter(|_| !self.is_folder);
        [self.path.clone()].into_iter().chain(neighbours.map(|name| self.file(name))).collect()
    }

    /// A digest of the files' metadata, which spares reading them. None if a change might not alter it.
    pub fn stamp(&self, known: &[String]) -> Option<Digest> {
        let (mut hasher, mut pending) = (Hasher::new("sprag stamp"), self.paths(known));
        let settled = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.checked_sub(TIME_GRAIN)?.as_secs();
        while let Some(path) = pending.pop() {
            let Ok(found) = path.metadata() else { continue };
            let changed = Some(found.ctime().cast_unsigned()).filter(|&changed| changed < settled)?;
            hasher
                .number(found.ino())
                .number(found.len())
                .number(changed)
                .number(found.ctime_nsec().cast_unsigned());
            if found.is_dir() && !path.is_symlink() {
                let entries = fs::read_dir(&path).ok()?.flatten().map(|entry| entry.path());
                pending.extend(entries.filter(|path| !path.ends_with("target") && !path.ends_with(".git")));
            }
        }
        Some(hasher.finish())
    }

    /// What is there now. If that makes no module, the files are those of `known` that are left, and the
    /// others at the top of its folder.
    pub fn read(&self, known: &Files) -> Files {
        // A server must not read for a confined agent what a link of its own leads to.
        as_agent(|| self.read_here(known)).unwrap_or_default()
    }

    fn read_here(&self, known: &Files) -> Files {
        if let Ok(source) = Source::read(&self.path) {
            return Files(source.package.files);
        }
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let beside = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let is_main =
            |name: &String| [".rs", ".py", ".sh", Files::SKILL].iter().any(|end| name.ends_with(end));
        let names = known.0.keys().cloned().chain(beside.filter(is_main));
        let content = |name: String| {
            let file = Some(self.file(&name)).filter(|file| file.is_file())?;
            Some((name, fs::read(file).ok()?.into()))
        };
        Files(names.filter_map(content).collect())
    }

    /// The module that `files` would make if they lay here.
    pub fn source(&self, files: Files) -> Result<Source> {
        ensure!(!files.0.is_empty(), "it deletes `{}`", self.path.display());
        let name = if self.is_folder { self.path.file_name() } else { self.path.file_stem() };
        let name = name.unwrap_or_default().to_string_lossy().into_owned();
        let built = self.is_built().then(|| files.0.get(&self.own_name()).cloned()).flatten();
        ensure!(
            self.is_folder || files.0.contains_key(&self.own_name()),
            "it deletes `{}`",
            self.path.display()
        );
        let source = Source::of_folder(&self.path, name, files.0)?;
        let base = if self.is_folder { source.base.clone() } else { self.path.with_file_name("") };
        Ok(Source { base, built, ..source })
    }

    /// How the script that lies here now uses the project around it: its [`Source::place`].
    pub fn script_place(&self) -> Option<String> {
        as_agent(|| Source::read(&self.path).ok()?.place).ok()?
    }

    fn is_built(&self) -> bool {
        !self.is_folder && self.path.extension().is_some_and(|found| found.eq_ignore_ascii_case("wasm"))
    }

    fn own_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The files of a version of the module.
    pub fn admitted(&self, store: &Store, module: &Module) -> Result<Files> {
        let artifact = store.artifact(module.digest)?;
        let own_name = self.own_name();
        if self.is_built() {
            return Ok(Files([(own_name, artifact.bytes().clone())].into()));
        }
        // The active version may have been proposed from a copy with another name.
        let Package { entry, mut files, .. } = artifact.package().clone();
        if let Some(content) = (!self.is_folder).then(|| files.remove(&entry)).flatten() {
            files.insert(own_name, content);
        }
        Ok(Files(files))
    }

    pub fn last_changed(&self, files: &Files) -> Option<SystemTime> {
        let paths = files.0.keys().map(|name| self.file(name)).chain([self.path.clone()]);
        paths.filter_map(|path| path.metadata().ok()?.modified().ok()).max()
    }

    /// Turns what is there, `now`, into `wanted`. It never writes or deletes through a link, and leaves
    /// alone the neighbours that a single file has merely begun or ceased to use.
    pub fn restore(&self, now: &Files, wanted: &Files) -> Result<()> {
        as_agent(|| self.restore_here(now, wanted))?
    }

    fn restore_here(&self, now: &Files, wanted: &Files) -> Result<()> {
        let parent = self.path.parent().unwrap_or(&self.path);
        ensure!(real_path(parent) == parent, "`{}` now passes through a link", parent.display());
        let is_direct = |file: &Path| file.parent().is_some_and(|folder| real_path(folder) == folder);
        for name in now.0.keys().filter(|name| !wanted.0.contains_key(*name)) {
            let file = self.file(name);
            if (self.is_folder || name == Package::EXAMPLES || file == self.path) && is_direct(&file) {
                if_present(fs::remove_file(&file))
                    .with_context(|| format!("cannot remove `{}`", file.display()))?;
                // This stops at the first folder that still holds anything.
                let mut folders =
                    file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.path));
                _ = folders.try_for_each(fs::remove_dir);
            }
        }
        for (name, content) in &wanted.0 {
            let file = self.file(name);
            let within: Vec<_> = file.ancestors().take_while(|path| *path != parent).collect();
            if let Some(link) = within.into_iter().rfind(|path| path.is_symlink()) {
                fs::remove_file(link)
                    .with_context(|| format!("cannot remove the link `{}`", link.display()))?;
            }
            let there = fs::read(&file).ok();
            let is_unwatched = !self.is_folder && file != self.path && !now.0.contains_key(name);
            if there.as_ref().is_none_or(|there| there != content && !is_unwatched) {
                replace_file(&file, content)?;
            }
            // A package keeps no permissions, and a skill runs its scripts by their paths.
            if there.is_none() && content.starts_with(b"#!") {
                fs::set_permissions(&file, PermissionsExt::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}
