//! What a confined agent may not reach, and the server that it is given instead.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Once, OnceLock};
use std::{fs, io};

use anyhow::{Context as _, Result, anyhow, ensure};
use sprag_confine::Fenced;
use sprag_engine::Operator;
use sprag_hosts::environment;
use sprag_kernel::Allow;
use sprag_live::{Mode, Pause, real_path};
use sprag_model::Digest;
use sprag_serve::{Area, Fence, KeptModes, LocalService, Server, work_for};
use tempfile::TempDir;

use crate::keys::{self, KEY_VARIABLE};
use crate::refusal;
use crate::server::{self, Parse};
use crate::{App, cache_folder, install, project};

/// Tells a command that a server runs which agent it works for.
pub const FENCE: &str = "SPRAG_FENCE";
/// The folder for the files of re-runs, which show held-out tasks. The runner may use it, and the agent not.
const RUNS: &str = "runs";
/// The variables that hold what only the operator may have.
const SECRETS: [&str; 2] = [KEY_VARIABLE, sprag_serve::http::OPERATOR_TOKEN];

/// What the operator adds to a fence.
#[derive(Default)]
pub struct Options {
    pub hide: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    /// Calls are judged and recorded, and none is blocked.
    pub shadow: bool,
    pub landlock_only: bool,
}

/// The server stops when this is dropped.
pub struct Confinement {
    pub server: Server,
    fence: Fence,
    socket: PathBuf,
    /// Only where Landlock alone guards the paths.
    modes: OnceLock<io::Result<KeptModes>>,
    /// Holds the socket's folder, and one for the agent's temporary files.
    folder: TempDir,
}

impl Confinement {
    /// From here on, this process [works for](work_for) the agent.
    pub fn start(_: Operator, app: App, options: &Options, parse: Parse) -> Result<Self> {
        sprag_confine::check_fences()?;
        let mode = if options.shadow { Mode::Shadow } else { Mode::Enforce };
        let service = server::local_service(app.engine.folder().to_owned(), app.workspace, mode)?;
        let folder = tempfile::Builder::new().prefix("sprag-").tempdir()?;
        let (door, mut fence) = (folder.path().join("server"), fence(&service, options)?);
        [&door, &folder.path().join("tmp")].into_iter().try_for_each(fs::create_dir)?;
        let socket = door.join("socket");
        fence.read_only.push(door);
        if let Some(envelope) = app.engine.active_envelope()? {
            limit(&mut fence, &real_path(&service.workspace), envelope.allow());
        }
        let (mut of_runner, runs) = (fence.clone(), beside_the_cache(RUNS)?);
        of_runner.variables.push(("TMPDIR".into(), runs.clone()));
        fence.hidden.push(runs);
        // This process then captures no file that the agent could not read, and confines the runner like it.
        work_for(of_runner.clone(), &service.workspace);
        let mut server = server::start(service, Some(&of_runner), parse)?;
        server.listen(&socket)?;
        Ok(Self { server, fence, socket, modes: OnceLock::new(), folder })
    }

    /// Makes `command` start confined, as the proposer. Set its working directory first.
    pub fn apply(&self, command: &mut Command) -> Result<()> {
        static NOTED: Once = Once::new();
        let Fenced { by_mounts, may_mount } = self.fence.confine(command)?;
        if by_mounts && !may_mount {
            NOTED.call_once(|| {
                tracing::warn!(
                    "sprag: Landlock guards the envelope's paths or a missing file, so a sandbox of the agent's \
                     own cannot start. If the agent has one, turn it off."
                );
            });
        }
        if !by_mounts && !self.fence.landlock_only {
            NOTED.call_once(|| {
                tracing::warn!(
                    "sprag: there are no user namespaces here, so the agent cannot add, replace or delete \
                     entries at the top of the workspace or the home folder. All below them is as usual."
                );
            });
        }
        if !by_mounts {
            self.modes
                .get_or_init(|| self.fence.keep_modes())
                .as_ref()
                .map_err(|cause| anyhow!("cannot watch the guarded files: {cause}"))?;
        }
        // The usual folder may lie above a guarded path, and then takes no new file.
        if !by_mounts || self.fence.area.is_some() {
            command.env("TMPDIR", self.folder.path().join("tmp"));
        }
        environment::set(command, server::SOCKET, &self.socket);
        environment::set(command, "SPRAG_ROLE", "proposer");
        Ok(())
    }
}

/// In a command that a confined agent's server runs, takes on that agent's fence.
pub fn inherit() -> Result<()> {
    if let Ok(text) = std::env::var(FENCE) {
        let (fence, workspace): (Fence, PathBuf) = serde_json::from_str(&text).context(FENCE)?;
        work_for(fence, &workspace);
        hide_temporary_files()?;
    }
    Ok(())
}

/// From here on, the temporary files of this process are out of a confined agent's reach.
pub fn hide_temporary_files() -> Result<()> {
    _ = tempfile::env::override_temp_dir(&beside_the_cache(RUNS)?);
    Ok(())
}

fn beside_the_cache(extension: &str) -> Result<PathBuf> {
    Ok(cache_folder()?.components().as_path().with_added_extension(extension))
}

/// The envelope's paths bound the workspace. Outside it the agent's own program needs its files.
fn limit(fence: &mut Fence, workspace: &Path, allow: &Allow) {
    let inside = |paths: &[String]| -> Vec<PathBuf> {
        let relative = paths.iter().filter(|path| Path::new(path).is_relative());
        relative.map(|path| workspace.join(path).components().collect()).collect()
    };
    let mut area = Area {
        folder: workspace.to_owned(),
        read: inside(&allow.read),
        write: inside(&allow.write),
        delete: inside(&allow.delete),
    };
    fence.read_only.extend(inside(&allow.unchanged));
    if [&area.read, &area.write, &area.delete].iter().any(|paths| !paths.contains(&area.folder)) {
        // An agent that could not read its hooks' settings would run without them.
        let settings = install::guarded_files(workspace).unwrap_or_default();
        area.read
            .extend(settings.iter().chain([&workspace.join(project::FILE_NAME)]).map(|file| real_path(file)));
        fence.area = Some(area);
    }
}

fn fence(service: &LocalService, options: &Options) -> Result<Fence> {
    let (store, workspace) = (service.live.store(), &service.workspace);
    let (cache, apart) = (cache_folder()?, beside_the_cache("confined")?);
    for folder in [&cache, &apart, &beside_the_cache(RUNS)?] {
        fs::create_dir_all(folder).with_context(|| {
            refusal!("cannot make `{}`", folder.display(); "set `SPRAG_CACHE` to a path in a folder of yours")
        })?;
    }
    // Every project's store is out of reach, and not only this one's. A read-only home may hold none.
    let stores = crate::folders::data().filter(|all| fs::create_dir_all(all).is_ok());
    let own = [cache].into_iter().chain(stores).collect();
    let mut fence = Fence { hidden: own, landlock_only: options.landlock_only, ..Fence::default() };
    // Code that was built inside the fence never runs outside it.
    fence.variables.push(("SPRAG_CACHE".into(), apart));
    fence.read_only.extend(pause_switch(store, &fence.hidden)?);
    fence.hidden.push(store.to_owned());
    fence.secrets.extend(SECRETS.map(String::from));
    let keys = keys::find(workspace);
    fence.hidden.extend(keys.private);
    let own_files = [workspace.join(project::FILE_NAME), std::env::current_exe()?];
    fence.read_only.extend(own_files.into_iter().filter(|path| path.exists()).chain(keys.public));
    fence.read_only.extend(install::guarded_files(workspace)?);
    for (given, list) in [(&options.hide, &mut fence.hidden), (&options.read_only, &mut fence.read_only)] {
        for path in given {
            ensure!(path.exists(), "there is no `{}` to guard", path.display());
            list.push(std::path::absolute(path)?);
        }
    }
    Ok(fence)
}

/// The file whose presence stops all judging lies beside the store, where the agent could make it. Unless
/// that place is hidden, a link that leads nowhere holds it. `sprag pause` writes through the link.
fn pause_switch(store: &Path, hidden: &[PathBuf]) -> Result<Option<PathBuf>> {
    let switch = Pause::of(store).path().to_owned();
    let holder = real_path(switch.parent().unwrap_or(store));
    if hidden.iter().any(|folder| holder.starts_with(real_path(folder))) {
        return Ok(None);
    }
    if let Some(folder) = hidden.last().filter(|_| switch.symlink_metadata().is_err()) {
        let fresh = Digest::of(format!("{}{}", switch.display(), jiff::Timestamp::now())).short();
        std::os::unix::fs::symlink(folder.join(format!("paused-{fresh}")), &switch)
            .with_context(|| format!("cannot make `{}`", switch.display()))?;
    }
    Ok(Some(switch))
}
