//! Where a repository keeps what its gate needs. The names are fixed, so a branch has none to change.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::refusal;
use anyhow::{Context as _, Result, bail};
use serde::Deserialize;
use sprag_model::text::decoded;
use sprag_toolchain::Source;

const MODULES: &str = "modules";
pub const CORPUS: &str = "corpus";
pub const LABELS: &str = "labels.csv";
pub const SETTINGS: &str = "settings.toml";
const ENVELOPE: &str = "envelope.toml";

/// The gate's folder of one revision, written out.
pub struct Layout {
    /// What stands for the top of the repository.
    pub root: PathBuf,
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
pub struct Choices {
    /// The modules that only the operator may change.
    #[serde(default)]
    pub locked: Vec<String>,
    #[serde(flatten)]
    pub settings: BTreeMap<String, toml::Value>,
}

impl Layout {
    pub fn new(root: PathBuf, folder: &str) -> Self {
        Self { folder: root.join(folder), root }
    }

    pub fn existing(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|path| path.exists())
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let read = |path| io::read_to_string(decoded(File::open(path)?));
        self.existing(name).map(read).transpose().with_context(|| format!("cannot read `{name}`"))
    }

    pub fn choices(&self) -> Result<Choices> {
        toml::from_str(&self.text(SETTINGS)?.unwrap_or_default())
            .with_context(|| format!("cannot read `{SETTINGS}`"))
    }

    /// Each file or folder in `modules` is one module, but for examples, a README, hidden files and helpers.
    /// The envelope is one too.
    pub fn modules(&self) -> Result<BTreeMap<String, Source>> {
        let mut modules = BTreeMap::new();
        let mut paths = Vec::from_iter(self.existing(ENVELOPE));
        for entry in self.existing(MODULES).map(fs::read_dir).transpose()?.into_iter().flatten() {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_lowercase();
            if !file.starts_with('.') && !file.ends_with(".examples.jsonl") && file != "readme.md" {
                paths.push(entry.path());
            }
        }
        let sources = paths.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>, _>>()?;
        for source in sources.iter().filter(|source| !is_helper(source, &sources)).cloned() {
            let path = source.path.clone();
            if let Some(other) = modules.insert(source.name.clone(), source) {
                bail!(
                    refusal!("`{}` and `{}` have one name", path.display(), other.path.display(); "remove or rename one")
                );
            }
        }
        Ok(modules)
    }

    /// Says `text` with paths as the repository has them.
    pub fn localised(&self, text: &str) -> String {
        text.replace(&*self.root.join("").to_string_lossy(), "")
    }
}

/// Whether a module beside it carries it, as an import or as data, and it declares no rule or checker itself.
/// An edit to a helper is then an edit to each module that carries it.
fn is_helper(source: &Source, all: &[Source]) -> bool {
    let file = source.path.file_name().unwrap_or_default();
    let is_carried_by = |other: &Source| {
        other.path != source.path
            && other.path.is_file()
            && other.package.files.keys().any(|carried| Path::new(carried).starts_with(file))
    };
    let text = String::from_utf8_lossy(source.package.entry_source());
    let declares = |line: &str| {
        ["@rule", "@checker", "@sprag.", "#[rule", "#[checker"].iter().any(|it| line.starts_with(it))
    };
    all.iter().any(is_carried_by) && !text.lines().any(declares)
}

/// Whether a branch may change the file at `path` within the gate's folder, if the gate agrees.
pub fn is_proposers(path: &Path) -> bool {
    path.starts_with(MODULES) || path == Path::new(ENVELOPE) || path == Path::new("README.md")
}
