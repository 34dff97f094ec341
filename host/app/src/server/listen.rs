//! `sprag serve` on a socket, over HTTP or both, with its metrics and its log.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Operator, Relabel};
use sprag_live::Mode;
use sprag_serve::http::{Administration, Http, Labelling, Tokens};
use sprag_serve::{Error, Monitor};
use sprag_store::{Actor, Roster};

use super::{Follow, Parse, local_service, start};
use crate::{App, Failure, FailureKind, Options, explain, open_store};

const FILE_EVERY: Duration = Duration::from_secs(60);

pub struct Listen {
    pub store: PathBuf,
    pub workspace: PathBuf,
    pub mode: Mode,
    /// Without this and without `web`, the store's own socket is opened.
    pub socket: Option<PathBuf>,
    pub web: Option<Web>,
    pub follow: Option<Follow>,
}

pub struct Web {
    pub address: String,
    /// The names, besides `localhost`, by which a server on loopback may be reached.
    pub hosts: Vec<String>,
    pub offers_commands: bool,
}

#[derive(Serialize)]
pub struct Listening {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub socket: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Serves until this process is asked to end. It must not have started a thread yet. `announce` is told where
/// the server listens.
pub fn listen(
    operator: Operator,
    Listen { store, workspace, mode, socket, web, follow }: Listen,
    parse: Parse,
    announce: impl FnOnce(&Listening) -> Result<()>,
) -> Result<()> {
    let web = web.map(|web| Tokens::take().map(|tokens| (web, tokens))).transpose()?;
    let (monitor, served) = (Arc::new(Monitor::start()?), Served { operator, store, workspace });
    if let Some(follow) = follow {
        follow.start(served.clone(), monitor.clone())?;
    }
    let (mut service, observer) =
        (local_service(served.store.clone(), served.workspace.clone(), mode)?, monitor.clone());
    service.live.observer = Some(Box::new(move |decided| observer.decided(decided)));
    let mut server = start(service, None, parse)?;
    keep_filing(served.store.clone())?;
    let socket = socket.or_else(|| web.is_none().then(|| served.store.join("serve.sock")));
    let mut listening = Listening { socket: socket.map(std::path::absolute).transpose()?, url: None };
    if let Some(socket) = &listening.socket {
        server.listen(socket)?;
    }
    if let Some((Web { address, hosts, offers_commands }, tokens)) = web {
        let offer = Http {
            tokens,
            hosts,
            offers_commands,
            administration: Arc::new(served),
            monitor: monitor.clone(),
        };
        listening.url = Some(format!("http://{}", server.listen_http(&address, offer)?));
    }
    server.serve_until_stopped(|| announce(&listening))?;
    monitor.flush();
    Ok(())
}

/// Finished runs are filed when a run closes or a command opens the store. A service may do neither for weeks,
/// and its journals would pile up beyond the reach of `retention`.
fn keep_filing(store: PathBuf) -> Result<()> {
    std::thread::Builder::new().name("filing".into()).spawn(move || {
        loop {
            std::thread::sleep(FILE_EVERY);
            // A store that cannot be opened shows in every answer already.
            _ = open_store(&store);
        }
    })?;
    Ok(())
}

/// The store, for what a server does to it in the name of the operator who started it.
#[derive(Clone)]
pub(super) struct Served {
    pub operator: Operator,
    pub store: PathBuf,
    workspace: PathBuf,
}

impl Served {
    pub fn open(&self) -> Result<App> {
        App::open(
            &self.store,
            Options { workspace: Some(self.workspace.clone()), ..Options::new(Actor::Operator) },
        )
    }

    fn relabel(&self, Labelling { episode, label, bad, good, clear }: Labelling) -> Result<Value> {
        let app = self.open()?;
        let episode = app.episode_named(&episode)?;
        app.label(self.operator, &[Relabel { episode: episode.clone(), clear, label, bad, good }])?;
        Ok(json!(app.engine.store(self.operator).episode(&episode)?.annotations))
    }
}

impl Administration for Served {
    fn generation(&self) -> sprag_serve::Result<u64> {
        Ok(Roster::read(&self.store).map_err(sprag_live::Error::from)?.active.number)
    }

    fn label(&self, change: Labelling) -> sprag_serve::Result<Value> {
        self.relabel(change).map_err(|error| match (error.downcast_ref(), Failure::of(&error).kind) {
            (Some(sprag_engine::Error::Store(sprag_store::Error::UnknownEpisode { .. })), _) => {
                Error::NotFound(explain(&error))
            }
            (_, FailureKind::Request) => Error::Refused(explain(&error)),
            _ => Error::Failed(explain(&error)),
        })
    }
}
