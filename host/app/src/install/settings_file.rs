//! A host's settings file on disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use sprag_hosts::{Host, Settings};
use sprag_live::if_present;
use sprag_model::text::decoded;

pub struct SettingsFile {
    pub path: PathBuf,
    pub settings: Settings,
}

impl SettingsFile {
    /// The file from which `host` reads the hooks of an agent that works in `project`. It need not be there.
    pub fn read(host: Host, project: &Path) -> Result<Self> {
        let path = hooks_folder(host, project).join(host.settings_file());
        let read = || anyhow::Ok(Settings::parse(host, read_text(&path)?.unwrap_or_default())?);
        let settings = read().with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(Self { path, settings })
    }
}

/// In a linked git work tree, Codex reads a project's hooks from the main checkout alone.
pub fn hooks_folder(host: Host, project: &Path) -> PathBuf {
    (host == Host::Codex)
        .then(|| sprag_live::main_checkout(project))
        .flatten()
        .unwrap_or_else(|| project.to_owned())
}

pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    if_present(File::open(path))?.map(|file| io::read_to_string(decoded(file))).transpose()
}
