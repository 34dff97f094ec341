//! Where an edit was made.

use std::sync::Arc;

use sprag_files::NothingCaptured;
use sprag_model::{HostError, Recording, Workspace};

use crate::Scene;

#[derive(Clone, Default)]
pub struct Origin {
    /// The name of the episode.
    pub episode: Option<String>,
    /// That episode as it stands, if it is still under way.
    pub running: Option<RunningEpisode>,
}

#[derive(Clone)]
pub struct RunningEpisode {
    pub recording: Arc<Recording>,
    /// Its workspace as it is now.
    pub files: Option<Arc<dyn Workspace>>,
}

impl Scene for RunningEpisode {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(self.files.clone().unwrap_or_else(|| Arc::new(NothingCaptured)))
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        self.files.clone()
    }
}
