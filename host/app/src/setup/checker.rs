//! Tries a script that looks like a checker on the project as it is.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use sprag_engine::RunningEpisode;
use sprag_files::{Folder, Policy, Recorder};
use sprag_model::Packed;

use crate::Workshop;

/// A checker judges every stop, so one that fails already would send each agent back for nothing.
pub fn ensure_passing(workshop: &Workshop, script: &Path, root: &Path) -> Result<()> {
    let panel = workshop.candidate(script, None)?.working()?.alone();
    let files = Arc::new(Recorder::new(Folder::open_ambient(root)?, Policy::default()));
    let no_events = RunningEpisode { recording: Arc::new(Packed::default().into()), files: Some(files) };
    let finding = panel.check(&no_events)?.pop();
    match finding.context("it is no checker")?.recorded {
        Ok(score) if workshop.settings.policy.flags(score.value) => {
            bail!("it fails on the project as it is: {}", score.reason)
        }
        Ok(_) => Ok(()),
        Err(stop) => bail!("the checker {stop}"),
    }
}
