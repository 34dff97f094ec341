//! Runs a suite's command, confined, on any remembered state of a work tree.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use sprag_confine::{Access, Ending, Error, Finished, Job, Limits, OnCopy, ScratchTree};
use sprag_model::Digest;
use sprag_model::text::wildcard;
use sprag_store::suites::Definition;

use super::report::{Outcome, Report, WHOLE};
use super::tree::{Archive, Tree, differing, digest_of, open_plain};

/// How long a run may take where the suite's usual time is not known.
pub const FIRST_RUN_SECONDS: u64 = 3600;
/// The folder for a copy of the work tree, among a run's results.
const COPY: &str = "work";
const MAX_REPORT_BYTES: u64 = 64 << 20;
const MAX_FILE_BYTES: u64 = 8 << 30;
/// How many files are held in memory while they are laid over a view.
const FILES_AT_ONCE: usize = 512;

/// The variables that lead a command to its tools. Any other could hold a secret, and the command runs code
/// that an agent wrote.
const VARIABLES: &str = "PATH HOME USER LOGNAME LANG LC_* TZ CI LD_LIBRARY_PATH XDG_CACHE_HOME VIRTUAL_ENV \
    CONDA_PREFIX PYENV_* PYTHONPATH PYTHONHOME DJANGO_SETTINGS_MODULE NODE_PATH NODE_OPTIONS CARGO_HOME \
    CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS GOPATH GOROOT GOCACHE GOMODCACHE GOFLAGS JAVA_HOME \
    GEM_HOME GEM_PATH";
/// Those of them that name a folder in which tools write.
const CACHES: [&str; 7] =
    ["HOME", "XDG_CACHE_HOME", "CARGO_HOME", "CARGO_TARGET_DIR", "GOPATH", "GOCACHE", "GOMODCACHE"];

pub fn variables_here() -> BTreeMap<String, String> {
    let all =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| VARIABLES.split(' ').any(|pattern| wildcard(pattern, name))).collect()
}

/// What no suite may read: the stores, Sprag's built code and the operator's private keys.
pub fn hidden_here(store: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let own = [store.to_owned(), crate::cache_folder()?].into_iter().chain(crate::folders::data());
    Ok(own.chain(crate::keys::find(root).private).collect())
}

pub struct Runner<'a> {
    pub archive: &'a Archive,
    pub suite: &'a Definition,
    root: &'a Path,
    hidden: &'a [PathBuf],
    reports: HashMap<Digest, Vec<Report>>,
    /// On all runs so far.
    pub spent: Duration,
}

impl<'a> Runner<'a> {
    /// The work tree at `root` supplies all that a tree does not list, such as a virtual environment.
    pub fn new(archive: &'a Archive, suite: &'a Definition, root: &'a Path, hidden: &'a [PathBuf]) -> Self {
        Self { archive, suite, root, hidden, reports: HashMap::new(), spent: Duration::ZERO }
    }

    fn key(&self, tree: &Tree) -> Digest {
        digest_of(&(&self.suite.run, &self.suite.variables, self.root.to_string_lossy(), tree))
    }

    /// Lets an earlier check's run on `tree` count as the first of this one. A turn usually starts where
    /// the last one ended, so its start needs no run.
    pub fn recall(&mut self, tree: &Tree) {
        let key = self.key(tree);
        self.reports.entry(key).or_insert_with(|| Vec::from_iter(self.archive.read("reports", key)));
    }

    /// At least `count` reports on `tree`, but none after one that ran out of time.
    pub fn reports(&mut self, tree: &Tree, count: usize) -> Result<Vec<Report>> {
        let key = self.key(tree);
        let mut reports = self.reports.remove(&key).unwrap_or_default();
        while reports.len() < count && !reports.iter().any(|report| report.timed_out) {
            let began = Instant::now();
            let report = self.run(tree)?;
            self.spent += began.elapsed();
            self.archive.write("reports", key, &report)?;
            reports.push(report);
        }
        self.reports.insert(key, reports.clone());
        Ok(reports)
    }

    pub fn report(&mut self, tree: &Tree) -> Result<Report> {
        Ok(self.reports(tree, 1)?.pop().unwrap_or_default())
    }

    /// A view shows the real files wherever nothing is laid over them, and the agent may be at work again.
    /// If they changed during the run, it is repeated with every file laid.
    fn run(&self, tree: &Tree) -> Result<Report> {
        let before = self.archive.capture(self.root)?;
        let view =
            match sprag_confine::check_namespaces().and_then(|()| ScratchTree::of(self.root, self.hidden)) {
                Err(Error::NoNamespaces { .. } | Error::MountInTree { .. }) => {
                    return self.run_on_copy(tree, &before);
                }
                view => view?,
            };
        let report = self.run_on_view(view, tree, differing(&before, tree).collect())?;
        let after = self.archive.capture(self.root)?;
        if after == before {
            return Ok(report);
        }
        let all = tree.keys().chain(after.keys().filter(|path| !tree.contains_key(*path)));
        self.run_on_view(ScratchTree::of(self.root, self.hidden)?, tree, all.collect())
    }

    fn run_on_view(&self, mut view: ScratchTree, tree: &Tree, mut laid: Vec<&String>) -> Result<Report> {
        // A file that goes may have been where a folder now comes.
        laid.sort_by_key(|path| tree.contains_key(*path));
        for paths in laid.chunks(FILES_AT_ONCE) {
            let entries =
                paths.iter().map(|path| Ok(self.archive.entry(tree.get(*path))?.map(|entry| (path, entry))));
            view.put(entries.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?)?;
        }
        let scratch =
            CACHES.iter().filter_map(|name| self.suite.variables.get(*name)).map(PathBuf::from).collect();
        self.report_of(|job, results| {
            let access = Access {
                network: self.suite.network,
                writable: vec![results.to_owned()],
                scratch,
                input: Vec::new(),
            };
            Ok(view.run(job, &access)?)
        })
    }

    fn run_on_copy(&self, tree: &Tree, disk: &Tree) -> Result<Report> {
        self.report_of(|mut job, results| {
            let linked = super::copy::lay_out(self.archive, tree, disk, self.root, &results.join(COPY))?;
            // The home folder cannot be written here.
            for name in ["TMPDIR", "XDG_CACHE_HOME", "CARGO_TARGET_DIR", "GOCACHE", "npm_config_cache"] {
                std::fs::create_dir(results.join(name))?;
                job.command.env(name, results.join(name));
            }
            job.command.current_dir(results.join(COPY));
            let reach = OnCopy {
                real: self.root,
                linked: &linked,
                hidden: self.hidden,
                writable: results,
                network: self.suite.network,
            };
            Ok(reach.run(job)?)
        })
    }

    /// `run` is given the job, and a new folder that the job must be able to write.
    fn report_of(&self, run: impl FnOnce(Job, &Path) -> Result<Finished>) -> Result<Report> {
        let results = sprag_store::private_folder(&tempfile::env::temp_dir(), "sprag-results-")?;
        let real = results.path().canonicalize()?;
        let (junit, output) = (real.join("junit.xml"), real.join("output"));
        let limits = Limits {
            time: Duration::from_secs(self.suite.seconds),
            memory_bytes: u64::MAX,
            file_bytes: MAX_FILE_BYTES,
        };
        let finished = run(Job { command: self.command(&junit, &output)?, grants: None, limits }, &real)?;
        // Each copy has a path of its own, and a test's name must be the same in every run.
        let read = |file: &Path| {
            text(file).replace(&*real.join(COPY).to_string_lossy(), &self.root.to_string_lossy())
        };
        let mut report =
            Report::read(&read(&junit), &(read(&output) + &finished.stderr), finished.succeeded());
        if finished.ending == Ending::TimedOut {
            report.timed_out = true;
            report.tests.insert(WHOLE.to_owned(), Outcome::Failed);
            report.tail += &format!("\n(stopped after {} s)", self.suite.seconds);
        }
        Ok(report)
    }

    fn command(&self, junit: &Path, output: &Path) -> Result<Command> {
        // Both runners stop at the first file that fails, and the tests after it would seem to have gone.
        let run = match self.suite.run.strip_prefix("cargo test") {
            Some(rest) if !rest.contains("--no-fail-fast") => format!("cargo test --no-fail-fast{rest}"),
            _ => self.suite.run.clone(),
        };
        let report = format!("--junitxml={}", junit.display());
        let pytest =
            shlex::try_join([&report, "-o", "junit_family=xunit1", "--continue-on-collection-errors"])?;
        let mut command = Command::new("/bin/sh");
        // The folder is entered by the shell, so that its absence is the suite's failure and not Sprag's.
        command.args(["-c", r#"exec >"$1" 2>&1; cd "./$2" && exec /bin/sh -c "$3""#, "sh"]);
        command.arg(output).args([&self.suite.folder, &run]).env_clear().envs(&self.suite.variables);
        command.env("SPRAG_JUNIT", junit).env("PYTEST_ADDOPTS", pytest).env("NO_COLOR", "1");
        Ok(command)
    }
}

/// Empty if the command left no such file.
fn text(path: &Path) -> String {
    let mut bytes = Vec::new();
    _ = open_plain(path).and_then(|(file, _)| file.take(MAX_REPORT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
