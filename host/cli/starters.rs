//! The starter rules and checkers, which the binary carries as source.

use std::path::Path;

use anyhow::{Context as _, Result};
use include_dir::{Dir, include_dir};
use sprag_model::Bytes;
use sprag_model::text::nearest;
use sprag_toolchain::Source;

static RULES: Dir = include_dir!("$OUT_DIR/templates/starters");

pub fn all() -> Result<Vec<Source>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let source = |folder: &Dir<'static>| {
        let files = folder.files().map(|file| (name(file.path()), Bytes::from_static(file.contents())));
        Ok(Source::of_folder(folder.path(), name(folder.path()), files.collect())?)
    };
    RULES.dirs().map(source).collect()
}

pub fn named(name: &str) -> Result<Source> {
    let all = all()?;
    let names = || all.iter().map(|starter| starter.name.as_str());
    all.iter().find(|starter| starter.name == name).cloned().with_context(|| match nearest(name, names()) {
        Some(nearest) => format!("no starter is named `{name}`; did you mean `{nearest}`?"),
        None => format!("no starter is named `{name}`; they are {}", names().collect::<Vec<_>>().join(", ")),
    })
}

#[derive(clap::Args)]
pub struct StarterArgs {
    /// Leave out the starters that are not active
    #[arg(long)]
    no_starters: bool,
}

impl StarterArgs {
    pub fn sources(&self) -> Result<Vec<Source>> {
        if self.no_starters { Ok(Vec::new()) } else { all() }
    }
}
