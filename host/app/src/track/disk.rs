//! A tracked module's files, as they lie on disk and as the store keeps them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use sprag_live::real_path;
use sprag_model::{Artifact, Bytes, Module, Package, Runtime};
use sprag_serve::as_agent;
use sprag_store::Store;
use sprag_toolchain::Source;

use crate::output::replace_file;
use crate::refusal;

/// Contents by their names in the module's package.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Files(pub BTreeMap<String, Bytes>);

impl Files {
    pub fn encode(&self) -> Result<Bytes> {
        let package = Package { runtime: Runtime::Text, entry: String::new(), files: self.0.clone() };
        Ok(Artifact::assemble(None, &package)?.bytes().clone())
    }

    pub fn decode(bytes: Bytes) -> Result<Self> {
        Ok(Self(Artifact::parse(bytes)?.package().files.clone()))
    }
}

/// Where a tracked module lies.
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

    /// What is there now, and the module that it makes. If it makes none, the files are those of `known`
    /// that are left, and the others at the top of its folder.
    pub fn read(&self, known: &Files) -> (Files, Result<Source>) {
        // A server must not read for a confined agent what a link of its own leads to.
        as_agent(|| self.read_here(known)).unwrap_or_else(|error| (Files::default(), Err(error.into())))
    }

    fn read_here(&self, known: &Files) -> (Files, Result<Source>) {
        let source = Source::read(&self.path).map_err(anyhow::Error::from);
        if let Ok(source) = &source {
            return (Files(source.package.files.clone()), Ok(source.clone()));
        }
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let beside = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let is_code = |name: &String| [".rs", ".py", ".sh"].iter().any(|ending| name.ends_with(ending));
        let names = known.0.keys().cloned().chain(beside.filter(is_code));
        let content = |name: String| {
            let file = Some(self.file(&name)).filter(|file| file.is_file())?;
            Some((name, fs::read(file).ok()?.into()))
        };
        (Files(names.filter_map(content).collect()), source)
    }

    /// The files of the active `module`.
    pub fn admitted(&self, store: &Store, module: &Module) -> Result<Files> {
        let artifact = store.artifact(module.digest)?;
        let is_built =
            !self.is_folder && self.path.extension().is_some_and(|found| found.eq_ignore_ascii_case("wasm"));
        let own_name = self.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if is_built {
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

    /// Turns what is there, `now`, into `wanted`. It never writes or deletes through a link, and keeps
    /// the neighbours that a single file has merely begun to use.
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
                fs::remove_file(&file).with_context(|| format!("cannot remove `{}`", file.display()))?;
            }
        }
        for (name, content) in &wanted.0 {
            let file = self.file(name);
            let within: Vec<_> = file.ancestors().take_while(|path| *path != parent).collect();
            if let Some(link) = within.into_iter().rfind(|path| path.is_symlink()) {
                fs::remove_file(link)
                    .with_context(|| format!("cannot remove the link `{}`", link.display()))?;
            }
            if !fs::read(&file).is_ok_and(|there| there == *content) {
                replace_file(&file, content)?;
            }
        }
        Ok(())
    }
}
