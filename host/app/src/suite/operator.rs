//! The operator's side: tracking a suite, accepting its files as they are, and ending that.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use sprag_engine::Operator;
use sprag_live::real_path;
use sprag_model::Digest;
use sprag_store::Actor;
use sprag_store::suites::{Change, Definition, Suite};

use super::files::{has_tracked_test, is_test, tests_of};
use super::report::{COVERAGE, Outcome, is_setup_failure};
use super::runner::{FIRST_RUN_SECONDS, Runner, hidden_here, variables_here};
use super::tree::{Archive, Tree};
use crate::{App, refusal};

/// A later run is stopped once it has taken this many times as long as the first, but no sooner than this.
const TIME_FACTOR: u64 = 10;
const LEAST_SECONDS: u64 = 600;

pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    pub command: &'a str,
    /// The first path's stem by default.
    pub name: Option<&'a str>,
    pub network: bool,
    /// Where the paths and the command start.
    pub folder: &'a Path,
}

/// What the command showed when the suite was tracked.
#[derive(Serialize)]
pub struct FirstRun {
    pub name: String,
    /// How many files are tests or the runner's settings.
    pub files: usize,
    /// Whether the runner names its tests. Otherwise its exit status stands for them all.
    pub named: bool,
    pub passed: usize,
    pub skipped: usize,
    pub failing: Vec<String>,
    pub seconds: f64,
    /// Whether a hook has ever reported to the store. Without one, no turn is checked.
    pub hooked: bool,
}

#[derive(Serialize)]
pub struct TrackedSuite {
    pub name: String,
    pub paths: Vec<String>,
    pub run: String,
    pub network: bool,
    /// The test files as a person last accepted them.
    pub accepted: Digest,
    /// How many edits to it wait for the operator.
    pub waiting: usize,
}

impl App {
    pub fn suites(&self) -> Result<Vec<TrackedSuite>> {
        let store = self.records()?;
        let held = store.held_suite_edits()?;
        let tracked = |(name, suite): (String, Suite)| {
            let Definition { paths, run, network, .. } = suite.definition;
            let waiting = held.iter().filter(|edit| edit.name == name).count();
            TrackedSuite { name, paths, run, network, accepted: suite.accepted, waiting }
        };
        Ok(store.suites()?.into_iter().map(tracked).collect())
    }

    /// The suite that has this name, or this path among its own.
    pub fn suite_at(&self, path: &Path) -> Result<Option<String>> {
        let inside = std::path::absolute(path).ok().and_then(|path| self.inside(&path).ok());
        let is_meant = |(name, suite): &(String, Suite)| {
            Path::new(name) == path
                || inside.as_ref().is_some_and(|path| suite.definition.paths.contains(path))
        };
        Ok(self.records()?.suites()?.into_iter().find(is_meant).map(|(name, _)| name))
    }

    /// Runs the command once, so that a broken set-up shows now and not in an agent's turn.
    pub fn track_suite(&self, operator: Operator, request: &Request) -> Result<FirstRun> {
        ensure!(
            !request.command.trim().is_empty(),
            refusal!("`--run` is empty"; "give the command that runs the tests")
        );
        let paths = request.paths.iter().map(|path| {
            let whole = request.folder.join(path);
            ensure!(
                whole.exists(),
                refusal!("there is no `{}`", path.display(); "give the folder or file that holds the tests")
            );
            self.inside(&whole)
        });
        let mut definition = Definition {
            paths: paths.collect::<Result<_>>()?,
            run: request.command.trim().to_owned(),
            folder: self.inside(request.folder)?,
            network: request.network,
            variables: variables_here(),
            seconds: FIRST_RUN_SECONDS,
        };
        let name = self.name_for(&definition, request.name)?;
        let (archive, root) = (Archive::of(self.engine.folder()), real_path(&self.workspace));
        let (tree, hidden) = (archive.capture(&root)?, hidden_here(archive.store(), &root)?);
        ensure!(
            has_tracked_test(&definition, &tests_of(&archive, &definition, &tree)?),
            refusal!("no file there is a test, or git ignores them all"; "give the folder that holds the tests, or the test files themselves")
        );
        let mut runner = Runner::new(&archive, &definition, &root, &hidden);
        let (report, took) = (runner.report(&tree)?, runner.spent);
        let named = report.tests.keys().any(|test| !is_setup_failure(test));
        let failing: Vec<_> = report.with(Outcome::Failed).cloned().collect();
        ensure!(
            !report.timed_out && (named || failing.iter().all(|test| test == COVERAGE)),
            refusal!(
                "`{}` fails:\n{}\nNo test is seen to run", definition.run, report.tail;
                "the command has no network and few of your variables: activate the project's environment, set variables \
                 within the command, or give `--network`"
            )
        );
        definition.seconds = LEAST_SECONDS.max(TIME_FACTOR * took.as_secs());
        let files = self.accept_tests(operator, &archive, &name, definition, &tree)?;
        let [passed, skipped] =
            [Outcome::Passed, Outcome::Skipped].map(|outcome| report.with(outcome).count());
        let hooked = sprag_live::LastEvent::any(archive.store());
        Ok(FirstRun { name, files, named, passed, skipped, failing, seconds: took.as_secs_f64(), hooked })
    }

    /// Accepts the test files as they are on disk, and with them the edits that wait in this work tree.
    pub fn accept_suite(&self, operator: Operator, name: &str) -> Result<()> {
        let suite = self.engine.store(operator).suites()?.remove(name).with_context(|| unknown(name))?;
        let archive = Archive::of(self.engine.folder());
        let tree = archive.capture(&real_path(&self.workspace))?;
        self.accept_tests(operator, &archive, name, suite.definition, &tree).map(drop)
    }

    pub fn stop_suite(&self, operator: Operator, name: &str) -> Result<()> {
        let writing = self.engine.store(operator).write()?;
        let (mut suites, mut held) = (writing.suites()?, writing.held_suite_edits()?);
        suites.remove(name).with_context(|| unknown(name))?;
        held.retain(|edit| edit.name != name);
        writing.change_suites(
            Actor::Operator,
            &suites,
            &held,
            Change::UntrackSuite { name: name.to_owned() },
        )?;
        Ok(())
    }

    /// Returns how many files the suite has.
    fn accept_tests(
        &self,
        operator: Operator,
        archive: &Archive,
        name: &str,
        definition: Definition,
        tree: &Tree,
    ) -> Result<usize> {
        let (tests, writing) = (tests_of(archive, &definition, tree)?, self.engine.store(operator).write()?);
        let accepted = archive.pin(&writing, &tests)?;
        let (mut suites, mut held, root) =
            (writing.suites()?, writing.held_suite_edits()?, real_path(&self.workspace));
        held.retain(|edit| edit.name != name || edit.root != root);
        let Definition { run, paths, .. } = definition.clone();
        suites.insert(name.to_owned(), Suite { definition, accepted, since: writing.seq()? });
        let change = Change::TrackSuite { name: name.to_owned(), run, paths, files: accepted };
        writing.change_suites(Actor::Operator, &suites, &held, change)?;
        Ok(tests.len())
    }

    fn name_for(&self, definition: &Definition, given: Option<&str>) -> Result<String> {
        let first = definition.paths.first().with_context(
            || refusal!("`--run` needs the path of the tests"; "try `sprag track tests --run COMMAND`"),
        )?;
        let stem = Path::new(first).file_stem().and_then(|stem| stem.to_str()).unwrap_or("tests");
        let name = given.unwrap_or(stem);
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        ensure!(
            !name.is_empty() && name.chars().all(is_plain),
            refusal!("`{name}` cannot name a suite"; "give `--name` one of letters, digits, `-`, `_` and `.`")
        );
        let store = self.records()?;
        let is_other = |suite: &Suite| given.is_none() && suite.definition.paths.first() != Some(first);
        ensure!(
            self.engine.active()?.set.get(name).is_none() && !store.suites()?.get(name).is_some_and(is_other),
            refusal!("a module or another suite is named `{name}`"; "give another name with `--name`")
        );
        // A module's files are put back when the gate does not admit an edit, and a suite's never are.
        let overlaps = |path: &PathBuf| {
            definition.paths.iter().any(|own| Path::new(own).starts_with(path))
                || path.to_str().is_some_and(|path| is_test(definition, path))
        };
        if let Some(path) = store.tracked()?.into_values().find(overlaps) {
            let path = path.display();
            return Err(
                refusal!("`{path}` is tracked as a module"; "end that with `sprag track --stop {path}`")
                    .into(),
            );
        }
        Ok(name.to_owned())
    }

    /// An absolute path, from the top of the project.
    fn inside(&self, path: &Path) -> Result<String> {
        let real = real_path(path);
        let inside = real.strip_prefix(real_path(&self.workspace)).ok().and_then(Path::to_str);
        let inside = inside.with_context(|| refusal!("`{}` is not in the project", path.display(); "a suite lies below the folder that has `sprag.toml`"))?;
        Ok(inside.to_owned())
    }
}

pub(super) fn unknown(name: &str) -> crate::Refusal {
    refusal!("no suite is named `{name}`"; "`sprag track` lists them")
}
