//! The episode in which an MCP server's calls are judged, whether here or by a server of Sprag's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use sprag_live::Mode;
use sprag_serve::mcp::Judging;
use sprag_serve::{Episode, Service};

use super::{connect, local_service};
use crate::{Project, project};

pub struct McpEpisode<'a> {
    /// A new one is begun without it.
    pub name: Option<String>,
    /// What rules see before each tool's name.
    pub prefix: String,
    pub named_store: Option<&'a Path>,
    /// That one, or the store of the project around the working directory.
    pub store: Result<PathBuf>,
}

impl McpEpisode<'_> {
    /// Does `work` in the episode, and closes it. The workspace is `root`, or else the project.
    pub fn around<T>(
        self,
        root: Option<&Path>,
        mode: Mode,
        work: impl FnOnce(Judging) -> Result<T>,
    ) -> Result<T> {
        let service: Arc<dyn Service> = match connect(self.named_store)? {
            Some((client, greeting)) => {
                let served = greeting.workspace;
                ensure!(
                    mode == Mode::Enforce,
                    "`--shadow` is for the server to say: give it to `sprag run` or `sprag serve`"
                );
                ensure!(
                    root.is_none_or(|root| root == served),
                    "only `{}` can be served here",
                    served.display()
                );
                Arc::new(client)
            }
            None => {
                let store = match (self.store, root) {
                    // An MCP client may start its servers anywhere.
                    (Err(unknown), Some(root)) => Project::find(root)?.ok_or(unknown)?.store_folder()?,
                    (found, _) => found?,
                };
                Arc::new(local_service(store, root.map_or(project::workspace_here()?, Path::to_owned), mode)?)
            }
        };
        let fresh =
            || format!("mcp/{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), std::process::id());
        let episode = Episode::new(service, self.name.filter(|name| !name.is_empty()).unwrap_or_else(fresh));
        let outcome = work(Judging { episode: episode.clone(), prefix: self.prefix });
        if let Err(error) = episode.close() {
            tracing::warn!("`{}` is kept, but not yet in the corpus: {error}", episode.name());
        }
        outcome
    }
}
