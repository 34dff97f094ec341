//! One native checker, and one run of it.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use sprag_confine::{Finished, Job, Limits, Root, ScratchTree};
use sprag_files::{Folder, Policy, Recorder};
use sprag_model::text::clip;
use sprag_model::{
    Guest, HostError, Kind, Lookup, Manifest, Package, Ran, Score, Stop, Verdict, View, Workspace,
};
use sprag_python::{Header, reward};

use crate::copy::{Gaps, copy};
use crate::system::System;
use crate::verdict::{self, Left};

const MODULE: &str = "/module";
const WORKSPACE: &str = "/workspace";
/// Holds the runner of `test_*` functions, its result and the episode's reference.
const OWN: &str = "/sprag";
const TEST_RESULT: &str = "/sprag/result.json";
const REFERENCE: &str = "/sprag/reference.json";
const LOG_CHARS: usize = 16_000;

pub(crate) struct Checker {
    package: Package,
    header: Header,
    /// None for a shell script.
    python: Option<PathBuf>,
    system: Arc<System>,
    limits: Limits,
}

impl Checker {
    pub fn new(package: Package, system: Arc<System>, limits: Limits) -> Result<Self, String> {
        let header =
            Header::parse(package.entry_source()).map_err(|cause| format!("`{}`: {cause}", package.entry))?;
        let is_python = package.entry.to_lowercase().ends_with(".py");
        let python = is_python
            .then(|| system.python.clone().ok_or("it needs `python3`, which is not on the path"))
            .transpose()?;
        let place = Path::new(header.workspace_path());
        if system.grants.read.iter().any(|taken| place.starts_with(taken) || taken.starts_with(place)) {
            return Err(format!(
                "its workspace cannot be at `{}`, where the system's own files are",
                place.display()
            ));
        }
        let source = String::from_utf8_lossy(package.entry_source());
        let names_a_path = header.workspace.is_some()
            || [WORKSPACE, MODULE, "/logs/", "/tmp"].iter().any(|path| source.contains(path));
        if names_a_path && !system.isolates {
            return Err("it names absolute paths, which need user namespaces, and this system has them off; turn them on, or use paths relative to the working directory and `$TMPDIR`".to_owned());
        }
        Ok(Self { package, header, python, system, limits })
    }

    /// Puts all but the workspace's content in place.
    fn lay_out(&self, root: &Root, reference: &str) -> io::Result<()> {
        root.lay_out()?;
        for folder in [self.header.workspace_path(), reward::FOLDER, "/tmp", "/dev/shm", OWN] {
            fs::create_dir_all(root.outside(folder))?;
        }
        if !root.outside(WORKSPACE).exists() {
            symlink(self.header.workspace_path(), root.outside(WORKSPACE))?;
        }
        let module =
            self.package.files.iter().map(|(path, content)| (format!("{MODULE}/{path}"), &content[..]));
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
    fn view_of(&self, workspace: &dyn Workspace, root: &Root) -> Option<ScratchTree> {
        let folder = workspace.folder().filter(|_| self.system.isolates)?;
        let view = ScratchTree::of(folder, &[]).ok().filter(|view| view.open().is_ok())?;
        // Scripts in a virtual environment name the project by its real path. One that is taken stays as it is.
        let alias = root.outside(folder);
        _ = fs::create_dir_all(alias.parent()?).and_then(|()| symlink(self.header.workspace_path(), &alias));
        Some(view)
    }

    fn run(&self, root: &Root, view: Option<ScratchTree>) -> Result<Finished, sprag_confine::Error> {
        let seen = |path: &str| if self.system.isolates { PathBuf::from(path) } else { root.outside(path) };
        let entry = seen(MODULE).join(&self.package.entry);
        let mut command = Command::new(self.python.as_deref().unwrap_or(Path::new("bash")));
        command.env_clear();
        match self.python {
            // Not `-m`, which would let a file in the workspace stand in for the runner.
            Some(_) => command
                .args(["-c", "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('sprag_runner', run_name='__main__')"])
                .args([seen(OWN), seen(MODULE), entry, seen(TEST_RESULT)]),
            None => command.arg(entry),
        };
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
        let real_tree = self.view_of(&*workspace, &root);
        let place = root.outside(self.header.workspace_path());
        let copied = if real_tree.is_some() {
            Ok(Gaps::default())
        } else {
            copy(&*workspace, &place, scratch.path())?
        };
        let gaps = match copied {
            Ok(gaps) => gaps,
            Err(path) => return Ok(ran(uncaptured(&path), String::new())),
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
        for name in reward::FILES.iter().rev() {
            reward = read(&format!("{}/{name}", reward::FOLDER))?.map(|content| (name, content)).or(reward);
        }
        let test_result = read(TEST_RESULT)?;
        let left = Left {
            test_result: test_result.as_deref(),
            reward: reward.as_ref().map(|(name, content)| (**name, &content[..])),
        };
        let answer =
            gaps.followed().map_or_else(|| verdict::score(&finished, &left).map_err(Stop::from), uncaptured);
        Ok(ran(answer, clip(&format!("{}{}", finished.stdout, finished.stderr), LOG_CHARS).into_owned()))
    }
}
