//! Installing hooks, and checking that they work.

mod doctor;
mod settings_file;
mod unjudged;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
pub use doctor::{Checkup, HostCheckup, checkup};
use serde::Serialize;
use settings_file::{SettingsFile, hooks_folder};
use similar::TextDiff;
use sprag_engine::Operator;
use sprag_hosts::{Host, Settings};
use sprag_live::real_path;

use crate::output::replace_file;

/// A change to a host's settings, which has not been made yet.
#[derive(Serialize)]
pub struct Change {
    pub host: Host,
    pub file: PathBuf,
    pub changed: bool,
    /// The hook's command line, or none where Sprag is taken out.
    pub command: Option<String>,
    pub diff: String,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    project: PathBuf,
}

impl Change {
    /// Has `host` call this program, with this store, for each event in `project`.
    pub fn installing(host: Host, project: &Path, store: &Path, shadow: bool) -> Result<Self> {
        let program = program()?;
        let paths = program.to_str().zip(store.to_str());
        let (program, store) = paths.context("the path of Sprag or of its store is not UTF-8")?;
        let words = [program, "hook", host.as_str(), "--store", store]
            .into_iter()
            .chain(shadow.then_some("--shadow"));
        Self::new(host, project, Some(&words.map(str::to_owned).collect::<Vec<_>>()), !shadow)
    }

    pub fn uninstalling(host: Host, project: &Path) -> Result<Self> {
        Self::new(host, project, None, false)
    }

    fn new(host: Host, project: &Path, words: Option<&[String]>, is_enforcing: bool) -> Result<Self> {
        let SettingsFile { path, settings } = SettingsFile::read(host, project)?;
        let text = settings
            .with(words, is_enforcing)
            .with_context(|| format!("cannot change `{}`", path.display()))?;
        let command = words.map(|words| shlex::try_join(words.iter().map(String::as_str))).transpose()?;
        let diff = TextDiff::from_lines(settings.text(), &text).unified_diff().context_radius(2).to_string();
        Ok(Self {
            host,
            file: path,
            changed: text != settings.text(),
            command,
            diff,
            text,
            project: project.to_owned(),
        })
    }

    /// What the file will hold.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the file lies in the main checkout of the work tree in which the change was asked for.
    pub fn is_in_main_checkout(&self) -> bool {
        hooks_folder(self.host, &self.project) != self.project
    }

    pub fn apply(&self, _: Operator) -> Result<()> {
        // Codex looks for hooks in the main checkout only if the work tree has a settings folder of its own.
        if self.command.is_some()
            && let Some(folder) = self.project.join(self.host.settings_file()).parent()
        {
            fs::create_dir_all(folder).with_context(|| format!("cannot make `{}`", folder.display()))?;
        }
        match self.text.as_str() {
            _ if !self.changed => Ok(()),
            "" => fs::remove_file(&self.file)
                .with_context(|| format!("cannot delete `{}`", self.file.display())),
            text => replace_file(&real_path(&self.file), text.as_bytes()),
        }
    }
}

/// The words of the command with which `host` calls Sprag in `project`, if it does.
pub fn installed_command(host: Host, project: &Path) -> Result<Option<Vec<String>>> {
    Ok(SettingsFile::read(host, project)?.settings.command())
}

/// This program, by its name on the `PATH` if it has one, which stays the same across upgrades.
fn program() -> Result<PathBuf> {
    let (this, path) = (std::env::current_exe()?, std::env::var_os("PATH").unwrap_or_default());
    let mut named = std::env::split_paths(&path).map(|folder| folder.join("sprag"));
    Ok(named.find(|named| named.is_absolute() && real_path(named) == this).unwrap_or(this))
}

/// The files by which an agent could switch off its hooks, and the programs that these call. Where a
/// host has Sprag's hooks, its missing settings files are made, blank, so that they can be guarded.
/// A host whose settings cannot be read counts as one without them.
pub fn guarded_files(workspace: &Path) -> Result<Vec<PathBuf>> {
    let mut guarded = Vec::new();
    for &host in Host::ALL {
        let (files, elsewhere) =
            (host.guarded_files(std::env::home_dir().as_deref()), hooks_folder(host, workspace));
        let files = files.iter().flat_map(|file| [workspace.join(file), elsewhere.join(file)]);
        let Some(command) = SettingsFile::read(host, workspace).ok().and_then(|file| file.settings.command())
        else {
            guarded.extend(files.filter(|file| file.exists()));
            continue;
        };
        for file in files {
            // One that cannot be made is guarded as it is, and the folders above it take no new entry.
            _ = fs::create_dir_all(file.parent().unwrap_or(workspace))
                .and_then(|()| File::create_new(&file)?.write_all(Settings::blank(host, &file).as_bytes()));
            guarded.push(file);
        }
        guarded.extend(Some(workspace.join(&command[0])).filter(|program| program.exists()));
    }
    guarded.sort();
    guarded.dedup();
    Ok(guarded)
}
