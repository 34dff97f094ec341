//! Gets back what was put back.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
use sprag_engine::Operator;

use super::disk::Files;
use super::ledger::Ledger;
use crate::output::replace_file;
use crate::{App, refusal};

#[derive(Serialize)]
pub struct Recovered {
    pub name: String,
    #[serde(flatten)]
    pub newest: RecoveredEdit,
    /// Oldest first, with the newest.
    pub edits: Vec<RecoveredEdit>,
}

#[derive(Clone, Serialize)]
pub struct RecoveredEdit {
    pub folder: PathBuf,
    pub files: Vec<String>,
}

impl App {
    /// Writes each edit to `NAME` that was put back, or the one `NAME@VERSION`, into a folder of its own below the
    /// working directory. A folder that is there already is left as it is.
    pub fn recover(&self, operator: Operator, given: &str) -> Result<Recovered> {
        let (store, mut found) = (self.engine.store(operator), Vec::new());
        let name = given.split('@').next().unwrap_or(given);
        if let Some((_, version)) = given.split_once('@') {
            let candidate = self.engine.proposed_version(name, version)?;
            found.push((candidate.module.digest.short(), Files(candidate.artifact.package().files.clone())));
        } else {
            let logged = store.edits_put_back(name)?;
            for (seq, files) in &logged {
                found.push((seq.to_string(), Files::decode(store.blob(*files)?)?));
            }
            let ledger = Ledger::open(store.folder())?;
            for waiting in ledger.state.submissions.iter().filter(|it| it.name == name) {
                if logged.iter().all(|(_, files)| *files != waiting.overwritten) {
                    found.push((waiting.id.clone(), ledger.versions.get(waiting.overwritten)?));
                }
            }
        }
        let mut edits = Vec::new();
        for (number, files) in found.into_iter().filter(|(_, files)| !files.0.is_empty()) {
            let folder = PathBuf::from(format!("{name}.edit-{number}"));
            if !folder.exists() {
                files.0.iter().try_for_each(|(file, content)| replace_file(&folder.join(file), content))?;
            }
            edits.push(RecoveredEdit { folder, files: files.0.into_keys().collect() });
        }
        let Some(newest) = edits.last().cloned() else {
            bail!(refusal!("no edit to `{name}` was put back"; "`sprag track` lists the names"))
        };
        Ok(Recovered { name: name.to_owned(), newest, edits })
    }
}
