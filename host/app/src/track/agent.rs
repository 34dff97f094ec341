//! Fresh runs with no harness: the operator's `agent` command repeats a recorded session in a throw-away view
//! of the repository, restored to how that session began.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use sprag_confine::{Access, Entry, Job, Limits, ScratchTree};
use sprag_engine::{Agent, AgentRun, Performed, Session, Suites};
use sprag_hosts::{Host, environment};
use sprag_model::{Episode, HostError, Kind};
use sprag_store::{Store, StoredEpisode};

use super::disk::{Files, Place};
use super::places::is_skills_folder;
use super::start::{self, Start};
use crate::git;
use crate::words::{excerpt, quoted};
use crate::{explain, project, suite};

/// Variables by which the session that started the runs would pass for the session in them.
const OF_THE_SESSION: [&str; 6] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PROJECT_DIR",
    "GEMINI_PROJECT_DIR",
];

pub struct ProjectAgent {
    pub store: PathBuf,
    pub workspace: PathBuf,
}

fn sessions(store: &Store) -> Result<Vec<Session>> {
    let (starts, mut episodes) = (start::all(store.folder()), Vec::new());
    store.each_episode(|episode| {
        episodes.extend(starts.contains_key(&start::key(&episode.name)).then_some(episode));
        anyhow::Ok(())
    })?;
    let has_suites = !suite::names(store.folder())?.is_empty();
    let session = |episode: StoredEpisode| {
        let suites = match store.run_notes(&episode)?.and_then(|notes| suite::passed(&notes)) {
            _ if !has_suites => Suites::None,
            Some(true) => Suites::Passed,
            Some(false) => Suites::Failed,
            None => Suites::Unknown,
        };
        Ok(Session { episode: episode.name, suites })
    };
    episodes.into_iter().map(session).collect()
}

/// What keeps the `agent` command from being run, each as a sentence.
pub fn obstacles(store: &Store, workspace: &Path) -> Result<Vec<String>> {
    let has_checker = store.active()?.set.modules.iter().any(|module| module.kind() == Kind::Checker);
    let is_scored = has_checker || !suite::names(store.folder())?.is_empty();
    let source = match git::line(workspace, &["rev-parse", "--verify", "HEAD"]) {
        None => Some("the project is not in a git repository with a commit, so no workspace can be restored"),
        Some(_) => start::all(store.folder()).is_empty().then_some(
            "no session has been recorded live yet, and an imported one does not say how its workspace began",
        ),
    };
    let score =
        "nothing would score them; track a checker, or the tests with `sprag track tests --run COMMAND`";
    let causes = source.into_iter().chain((!is_scored).then_some(score)).map(str::to_owned);
    let confinement = sprag_confine::check_namespaces().err().map(|error| explain(&error.into()));
    Ok(causes.chain(confinement).map(|cause| format!("No fresh run can start: {cause}.")).collect())
}

impl Agent for ProjectAgent {
    fn sessions(&self, store: &Store) -> Result<Vec<Session>, HostError> {
        sessions(store).map_err(|error| HostError::new(explain(&error)))
    }

    fn perform(&self, run: AgentRun) -> Result<Performed, String> {
        self.repeat(run).map_err(|error| explain(&error))
    }
}

impl ProjectAgent {
    fn repeat(
        &self,
        AgentRun { episode, prompt, script, folder, arm, mut job }: AgentRun,
    ) -> Result<Performed> {
        let file = start::all(&self.store).remove(&start::key(&episode));
        let start = Start::read(&file.context("how its workspace began is no longer kept")?)?;
        let said = git::line(&self.workspace, &["rev-parse", "--show-toplevel", "--git-common-dir"]);
        let (top, shared) =
            said.as_ref().and_then(|said| said.split_once('\n')).context("git finds no repository")?;
        // A linked work tree keeps its index and refs outside its folder.
        let access = Access { scratch: vec![self.workspace.join(shared)], ..Access::default() };
        let root = Path::new(top).join(&start.prefix);
        let mut view = ScratchTree::of(top.as_ref(), &self.hidden(&root))?;
        restore(&mut view, &start, &access, job.limits)?;
        let in_view = |opened: &fs::File| sprag_confine::path_through(opened).join(&start.prefix).join(".");
        let opened = view.open()?;
        let tests = suite::snapshot(&self.store, &in_view(&opened))?;
        drop(opened);

        let texts = text_commands(&Store::open(&arm)?, &root, &folder.join("tracked"))?;
        let prepared = format!("git reset --quiet {} && {texts} exec /bin/sh -c \"$1\"", start.commit);
        job.command.args(["-c", &prepared, "sh", &script]).current_dir(&root);
        OF_THE_SESSION.iter().for_each(|name| _ = job.command.env_remove(name));
        environment::remove(&mut job.command, "SPRAG_SOCKET");
        environment::set(&mut job.command, "SPRAG_ARM", &arm);
        environment::set(&mut job.command, "SPRAG_ROLE", "proposer");
        let access = Access { network: true, writable: vec![folder], input: prompt.into_bytes(), ..access };
        let finished = view.run(job, &access)?;

        let opened = view.open()?;
        let (workspace, mut performed) = (in_view(&opened), (None, None));
        if finished.succeeded() {
            let scores = tests.map(|tests| suite::score(&root, &workspace, &tests)).transpose()?;
            performed = (recorded(&arm)?, scores.map(|scores| scores.iter().all(|score| score.passed)));
        }
        let (episode, suites_pass) = performed;
        Ok(Performed { finished, episode, workspace, suites_pass, view: Box::new((opened, view)) })
    }

    /// The agent in a run follows a text that nobody has admitted, so it gets neither the corpus nor a signing key.
    fn hidden(&self, root: &Path) -> Vec<PathBuf> {
        [self.store.clone()].into_iter().chain(crate::keys::find(root).private).collect()
    }
}

/// Ignored files, such as a virtual environment, stay as they are today. So does what connects an agent to Sprag.
fn restore(view: &mut ScratchTree, start: &Start, access: &Access, limits: Limits) -> Result<()> {
    let top = view.path().to_owned();
    let untracked =
        git::output(&top, &["ls-files", "-z", "--others", "--exclude-standard"]).unwrap_or_default();
    let later = start::paths(&untracked).filter(|path| !start.unkept.contains(*path));
    view.put(later.map(|path| (path, Entry::Absent)))?;
    // Every file is written anew, so that the user's further work in the real tree does not show through.
    let mut command = Command::new("/bin/sh");
    let script = "git read-tree --reset -u \"$1\" && git checkout-index --force --all";
    command.args(["-c", script, "sh", &start.commit]);
    let checkout = view.run(Job { command, grants: None, limits }, access)?;
    ensure!(
        checkout.succeeded(),
        "git cannot restore commit {}: {}",
        start.commit,
        excerpt(&checkout.stderr, 300)
    );
    view.put(start.differences())?;
    let settings = Host::ALL.iter().map(|host| host.settings_file()).chain([project::FILE_NAME]);
    let present = settings.map(|file| Path::new(&start.prefix).join(file)).filter_map(|file| {
        let content = sprag_confine::as_agent(|| fs::read(top.join(&file))).ok()?.ok()?;
        Some((file, Entry::File { content, executable: false }))
    });
    Ok(view.put(present)?)
}

/// Shell commands, each ending in `&&`, that give every tracked text the arm's version or remove it. A place
/// may lie in the home folder, whose view exists only while the command runs.
fn text_commands(arm: &Store, root: &Path, staging: &Path) -> Result<String> {
    let (active, mut commands) = (arm.active()?.set, String::new());
    fs::create_dir(staging)?;
    let staging = staging.canonicalize()?;
    for (name, form) in arm.tracked()?.iter().filter(|(name, _)| !is_skills_folder(name)) {
        let place = Place::new(root, form);
        let (path, parent) = (quoted(place.path.display()), quoted(place.path.with_file_name("").display()));
        commands += &format!("rm -rf {path} && ");
        if let Some(module) = active.get(name) {
            let staged = place.moved_to(&staging.join(name));
            staged.restore(&Files::default(), &place.admitted(arm, module)?)?;
            commands += &format!("mkdir -p {parent} && cp -R {} {path} && ", quoted(staged.path.display()));
        }
    }
    Ok(commands)
}

/// The session that the hooks recorded in the arm's store, with those of any further agents that it started.
fn recorded(arm: &Path) -> Result<Option<Episode>> {
    let store = crate::open_store(arm)?;
    for running in sprag_live::running(arm)? {
        sprag_live::file_running(&store, &running.name)?;
    }
    let mut whole: Option<Episode> = None;
    for stored in store.episodes_in(store.episode_ids()?)? {
        // The agent could write to this store, so no label in it counts.
        let episode = Episode { label: None, ..store.unpack(&stored)? };
        match &mut whole {
            Some(first) => first.events.extend(episode.events),
            None => whole = Some(episode),
        }
    }
    Ok(whole)
}
