//! Tries a script that looks like a checker on the project as it is.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use sprag_engine::Scene;
use sprag_files::{Folder, NothingCaptured, Policy, Recorder};
use sprag_model::{HostError, Packed, Recording, Workspace};

use crate::Workshop;

/// A session with no events that ends in the project's folder.
struct AsItIs {
    recording: Arc<Recording>,
    files: Arc<Recorder>,
}

impl Scene for AsItIs {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(Arc::new(NothingCaptured))
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        Some(self.files.clone())
    }
}

/// A checker judges every stop, so one that fails already would send each agent back for nothing.
pub fn ensure_passing(workshop: &Workshop, script: &Path, root: &Path) -> Result<()> {
    let panel = workshop.candidate(script, None)?.working()?.alone();
    let files = Arc::new(Recorder::new(Folder::open_ambient(root)?, Policy::default()));
    let finding = panel.check(&AsItIs { recording: Arc::new(Packed::default().into()), files })?.pop();
    match finding.context("it is no checker")?.recorded {
        Ok(score) if workshop.settings.policy.flags(score.value) => {
            bail!("it fails on the project as it is: {}", score.reason)
        }
        Ok(_) => Ok(()),
        Err(stop) => bail!("the checker {stop}"),
    }
}
