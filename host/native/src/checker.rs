//! One native checker, and one run of it.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sprag_confine::{Finished, Job, Limits, Root, ScratchTree};
use sprag_files::{Folder, InMemory, Policy, Recorder};
use sprag_model::text::clip;
use sprag_model::{
    Artifact, Fault, FaultKind, Fraction, Guest, HostError, Kind, Lookup, Manifest, Package, Ran, Score,
    Stop, Verdict, View, Workspace,
};
use sprag_python::paths::{self, CHECKOUT, MODULE, TESTS, WORKSPACE};
use sprag_python::{Header, reward};

use crate::checkout::link_the_rest;
use crate::copy::{Gaps, copy};
use crate::probes;
use crate::system::System;
use crate::verdict::{self, Left};

/// Holds the runner of `test_*` functions, its result and the episode's reference.
const OWN: &str = "/sprag";
const TEST_RESULT: &str = "/sprag/result.json";
const REFERENCE: &str = "/sprag/reference.json";
const LOG_CHARS: usize = 16_000;

pub(crate) struct Checker {
    package: Package,
    header: Header,
    /// The folder of the project in which the script lies, if it uses the files around it.
    place: Option<String>,
    /// None for a shell script.
    python: Option<PathBuf>,
    /// The absolute paths that a shell script looks for. Python's runner sees those as the script runs.
    probes: Vec<String>,
    system: Arc<System>,
    limits: Limits,
}

impl Checker {
    pub fn new(artifact: &Artifact, system: Arc<System>, limits: Limits) -> Result<Self, String> {
        let package = artifact.package().clone();
        let header =
            Header::parse(package.entry_source()).map_err(|cause| format!("`{}`: {cause}", package.entry))?;
        let is_python = package.entry.to_lowercase().ends_with(".py");
        let python = is_python
            .then(|| system.python.clone().ok_or("it needs `python3`, which is not on the path"))
            .transpose()?;
        if system.takes(header.workspace_path()) {
            let path = header.workspace_path();
            return Err(format!("its workspace cannot be at `{path}`, where the system's own files are"));
        }
        let source = String::from_utf8_lossy(package.entry_source());
        let names_a_path = header.workspace.is_some()
            || [WORKSPACE, MODULE, "/logs/", "/tmp", "\"/app", "'/app", "\"/tests", "'/tests"]
                .iter()
                .any(|path| source.contains(path));
        if names_a_path && !system.isolates {
            return Err("it names absolute paths, which need user namespaces, and this system has them off; turn them on, or use paths relative to the working directory and `$TMPDIR`".to_owned());
        }
        let place = artifact.carried().place().map(str::to_owned);
        let probes = if is_python { Vec::new() } else { probes::paths_in(&source) };
        Ok(Self { package, header, place, python, probes, system, limits })
    }

    /// Where the script finds what lies at `path` in `root`.
    fn seen(&self, root: &Root, path: &str) -> PathBuf {
        if self.system.isolates { PathBuf::from(path) } else { root.outside(path) }
    }

    /// The folders that hold the module's files. The script takes the last for its own.
    fn own_folders(&self) -> Vec<String> {
        [MODULE.into()]
            .into_iter()
            .chain(self.place.iter().map(|place| format!("{CHECKOUT}/{place}")))
            .collect()
    }

    /// Gives the workspace and the module their other paths. `agents_root` is where the agent had the workspace.
    fn link_aliases(&self, root: &Root, agents_root: Option<&str>) -> io::Result<()> {
        let workspace = self.header.workspace_path();
        let others = paths::of_workspace(vec![workspace.into()], agents_root, true);
        let others = others.iter().map(String::as_str).chain([WORKSPACE]).map(|path| (path, workspace));
        for (path, target) in others.chain([(TESTS, MODULE)]) {
            let link = root.outside(path);
            if !(paths::overlap(path, workspace) || paths::overlap(path, OWN) || self.system.takes(path))
                && fs::symlink_metadata(&link).is_err()
            {
                fs::create_dir_all(link.parent().unwrap_or(&root.folder))?;
                symlink(target, link)?;
            }
        }
        Ok(())
    }

    /// Puts all but the workspace's content in place.
    fn lay_out(&self, root: &Root, reference: &str) -> io::Result<()> {
        root.lay_out()?;
        for folder in [self.header.workspace_path(), reward::FOLDER, "/tmp", "/dev/shm", OWN] {
            fs::create_dir_all(root.outside(folder))?;
        }
        let module = self.own_folders().into_iter().flat_map(|folder| {
            self.package.files.iter().map(move |(path, content)| (format!("{folder}/{path}"), &content[..]))
        });
        let runner = sprag_python::runner_files()
            .filter(|_| self.python.is_some())
            .map(|(path, content)| (format!("{OWN}/{path}"), content));
        for (path, content) in module.chain(runner).chain([(REFERENCE.to_owned(), reference.as_bytes())]) {
            let file = root.outside(&path);
            fs::create_dir_all(file.parent().unwrap_or(&root.folder))?;
            match str::from_utf8(content) {
                // A shell takes neither a byte-order mark nor carriage returns.
                Ok(text) if self.python.is_none() && path.ends_with("sh") => {
                    fs::write(&file, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
                }
                _ => fs::write(&file, content),
            }?;
            fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// A view of a real folder, which costs the same whatever its size. None for a snapshot, and where the
    /// system cannot mount one.
    fn view_of(&self, workspace: &dyn Workspace) -> Option<ScratchTree> {
        let folder = workspace.folder().filter(|_| self.system.isolates)?;
        ScratchTree::of(folder, &[]).ok().filter(|view| view.open().is_ok())
    }

    fn run(&self, root: &Root, view: Option<ScratchTree>) -> Result<Finished, sprag_confine::Error> {
        let seen = |path: &str| self.seen(root, path);
        let entry = seen(MODULE).join(&self.package.entry);
        let mut command = Command::new(self.python.as_deref().unwrap_or(Path::new("bash")));
        command.env_clear();
        match self.python {
            // Not `-m`, which would let a file in the workspace stand in for the runner.
            Some(_) => command
                .args(["-c", "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('sprag_runner', run_name='__main__')"])
                .args([seen(OWN), seen(MODULE), entry, seen(TEST_RESULT)]),
            None => command.arg(seen(&self.own_folders().pop().unwrap_or_default()).join(&self.package.entry)),
        };
        command.args(&self.header.args);
        if let Some(place) = self.place.as_ref().filter(|_| self.python.is_some()) {
            command.env("SPRAG_CHECKOUT", seen(CHECKOUT)).env("SPRAG_PLACE", place);
        }
        let fixed = [
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PYTHONHASHSEED", "0"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("OPENBLAS_NUM_THREADS", "1"),
        ];
        let places = [("HOME", "/tmp"), ("TMPDIR", "/tmp"), ("SPRAG_REFERENCE", REFERENCE)];
        command
            .envs(fixed)
            .envs(places.map(|(name, path)| (name, seen(path))))
            .env("PATH", self.system.search_path());
        command.envs(&self.header.env).current_dir(root.outside(self.header.workspace_path()));
        let grants = self.system.grants.clone().write(&root.folder);
        let job = Job { command, grants: Some(grants), limits: self.limits };
        match view {
            Some(mut view) => view.run_in_root(job, root),
            None => job.run_offline(self.system.isolates.then_some(root)),
        }
    }

    /// One run, and the first path that the script looks for and did not have.
    fn score(&self, view: &View, workspace: &dyn Workspace) -> Result<(Ran<Score>, Option<&str>), HostError> {
        let failed = |cause: io::Error| HostError::caused("cannot set up a native checker", cause);
        let ran = |answer, logs| Ran { answer, logs, fuel: 0, read_workspace: true };
        let uncaptured =
            |path: &str| Err(Stop::Uncaptured(format!("{}/{path}", self.header.workspace_path())));

        let scratch = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .map_err(failed)?;
        let root = self.system.root(&scratch.path().join("root"), self.header.workspace_path());
        self.lay_out(&root, view.reference()?).map_err(failed)?;
        // Scripts in a virtual environment name the project by its real path.
        let real_path = workspace.folder().and_then(|folder| folder.to_str()).map(str::to_owned);
        self.link_aliases(&root, real_path.or(view.root()?).as_deref()).map_err(failed)?;
        if let Some(place) = &self.place {
            let seen = self.seen(&root, self.header.workspace_path());
            link_the_rest(&root.outside(CHECKOUT), place, workspace, &seen)?;
        }
        let real_tree = self.view_of(workspace);
        let place = root.outside(self.header.workspace_path());
        let copied =
            if real_tree.is_some() { Ok(Gaps::default()) } else { copy(workspace, &place, scratch.path())? };
        let gaps = match copied {
            Ok(gaps) => gaps,
            Err(path) => return Ok((ran(uncaptured(&path), String::new()), None)),
        };
        let finished = self.run(&root, real_tree).map_err(HostError::other)?;

        // The script may have left links and pipes, so its answer is read as any agent's files are.
        let after = Recorder::new(Folder::open_ambient(&root.folder).map_err(failed)?, Policy::default());
        let read = |path: &str| {
            Ok::<_, HostError>(if let Lookup::Found(content) = after.read(&path[1..])? {
                Some(content)
            } else {
                None
            })
        };
        let mut reward = None;
        for name in reward::named_in(&self.package).into_iter().rev() {
            reward = read(&format!("{}/{name}", reward::FOLDER))?.map(|content| (name, content)).or(reward);
        }
        let test_result = read(TEST_RESULT)?;
        let left = Left {
            entry: self.package.entry.rsplit('/').next().unwrap_or_default(),
            test_result: test_result.as_deref(),
            reward: reward.as_ref().map(|(name, content)| (*name, &content[..])),
        };
        let answer =
            gaps.followed().map_or_else(|| verdict::score(&finished, &left).map_err(Stop::from), uncaptured);
        let logs = clip(&format!("{}{}", finished.stdout, finished.stderr), LOG_CHARS).into_owned();
        let is_unmounted = |path: &&str| {
            let top = format!("/{}", path[1..].split(['/', '*', '$']).next().unwrap_or_default());
            !self.system.takes(&top) && fs::symlink_metadata(root.outside(&top)).is_err()
        };
        Ok((ran(answer, logs), self.probes.iter().map(String::as_str).find(is_unmounted)))
    }
}

impl Guest for Checker {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        Ok(Ok(Manifest { workspace: true, ..Manifest::of(Kind::Checker) }).into())
    }

    fn judge(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        Err(HostError::new("only a checker can be native"))
    }

    fn check(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        let Some(workspace) = workspace else { return Ok(Ok(Score::default()).into()) };
        let (mut ran, unmounted) = self.score(&view, &*workspace)?;
        let passes = |ran: &Ran<Score>| matches!(ran.answer, Ok(Score { value: Some(Fraction::ONE), .. }));
        if let Some(path) = unmounted.filter(|_| passes(&ran))
            && passes(&self.score(&view, &InMemory(Default::default()))?.0)
        {
            let message = format!(
                "It looks for `{path}`, which is not mounted, and it passes an empty workspace too. If that is in \
                 the workspace, say where under `[tool.sprag]` in the header, as in `workspace = \"/testbed\"`."
            );
            ran.answer = Err(Fault { kind: FaultKind::Trap, message }.into());
        }
        Ok(ran)
    }
}
