//! The same check where no session is at hand: on a branch, and on the workspace of a re-run.
//!
//! Neither has the files that git ignores, such as a virtual environment. So their files are laid over a view
//! of the project's own work tree, which has.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use sprag_gate::Decision;
use sprag_model::Digest;
use sprag_store::Roster;
use sprag_store::suites::Definition;

use super::compare::Owed;
use super::files::{has_tracked_test, tests_of, with_tests};
use super::listed;
use super::report::{COVERAGE, Outcome, is_setup_failure};
use super::runner::{FIRST_RUN_SECONDS, Runner, hidden_here, variables_here};
use super::tree::{Archive, Tree};
use crate::refusal;

/// One table of a repository's `suites.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stated {
    run: String,
    /// The table's name by default.
    paths: Option<Vec<String>>,
    #[serde(default)]
    folder: String,
    #[serde(default)]
    network: bool,
}

pub struct BranchCheck {
    pub name: String,
    pub decision: Decision,
    pub reason: String,
}

/// Checks the files in the folder `merged` against those in `base`, for each suite that the text `stated`
/// has. `root` is the checkout, and `store` a folder for the work.
pub fn check_branch(
    store: &Path,
    root: &Path,
    stated: &str,
    base: &Path,
    merged: &Path,
) -> Result<Vec<BranchCheck>> {
    let suites: BTreeMap<String, Stated> = toml::from_str(stated).context("cannot read `suites.toml`")?;
    let archive = Archive::of(store);
    let (base, merged, hidden) =
        (archive.capture_all(base)?, archive.capture_all(merged)?, hidden_here(store, root)?);
    let check = |(name, Stated { run, paths, folder, network }): (String, Stated)| {
        let plain = |path: &String| {
            path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
        };
        let paths = paths.unwrap_or_else(|| vec![name.clone()]).iter().map(plain).collect();
        let suite = Definition {
            paths,
            run,
            folder: plain(&folder),
            network,
            variables: variables_here(),
            seconds: FIRST_RUN_SECONDS,
        };
        ensure!(
            has_tracked_test(&suite, &tests_of(&archive, &suite, &base)?),
            refusal!("the base has no test file for the suite `{name}`"; "mend its `paths` in `suites.toml`")
        );
        let (decision, reason) = weigh(&mut Runner::new(&archive, &suite, root, &hidden), &base, &merged)?;
        Ok(BranchCheck { name, decision, reason })
    };
    suites.into_iter().filter(|_| base != merged).map(check).collect()
}

fn weigh(runner: &mut Runner, base: &Tree, merged: &Tree) -> Result<(Decision, String)> {
    let (broken, report) = (runner.broken(base, merged)?, runner.report(merged)?);
    if !broken.is_empty() {
        return Ok((
            Decision::Rejected,
            format!("these tests fail, and do not on the base: {}", listed(&broken)),
        ));
    }
    // A command that fails on both sides says nothing about the branch.
    ensure!(
        report.tests.is_empty() || report.tests.keys().any(|test| !is_setup_failure(test)),
        refusal!("`{}` fails on the base too:\n{}\nNo test is seen to run", runner.suite.run, report.tail; "install what the tests need before `sprag ci`")
    );
    Ok(match runner.lost(&tests_of(runner.archive, runner.suite, base)?, base, merged, Owed::All)? {
        lost if lost.is_empty() => (Decision::Admitted, "no test of the base's is broken or lost".to_owned()),
        lost => (
            Decision::Pending,
            format!("the base's tests fail or no longer run on the branch's code: {}", listed(&lost)),
        ),
    })
}

pub fn names(store: &Path) -> Result<Vec<String>> {
    Ok(Roster::read(store)?.suites.into_keys().collect())
}

/// A workspace before an agent works in it. Its files are kept for as long as this is.
pub struct Snapshot {
    archive: Archive,
    tree: Digest,
}

/// None if no suite is tracked.
pub fn snapshot(store: &Path, workspace: &Path) -> Result<Option<Snapshot>> {
    let archive = Archive::of(store);
    let tree = (!names(store)?.is_empty()).then(|| archive.keep(workspace)).transpose()?;
    Ok(tree.map(|tree| Snapshot { archive, tree }))
}

#[derive(Debug, Serialize)]
pub struct Scored {
    pub name: String,
    pub passed: bool,
    pub reason: String,
}

/// A suite passes if neither the tests in `workspace` nor those of its [`snapshot`] fail on its code. `root` is
/// the project's work tree.
pub fn score(root: &Path, workspace: &Path, Snapshot { archive, tree }: &Snapshot) -> Result<Vec<Scored>> {
    let hidden = hidden_here(archive.store(), root)?;
    let (start, now, mut scores) = (archive.tree(*tree)?, archive.capture(workspace)?, Vec::new());
    for (name, suite) in Roster::read(archive.store())?.suites {
        let (suite, mut failing) = (&suite.definition, Vec::new());
        let (mut runner, old) =
            (Runner::new(archive, suite, root, &hidden), tests_of(archive, suite, &start)?);
        for tree in [&now, &with_tests(archive, suite, &now, &old)?] {
            if failing.is_empty() {
                failing.extend(
                    runner.report(tree)?.with(Outcome::Failed).filter(|test| *test != COVERAGE).cloned(),
                );
            }
        }
        if failing.is_empty() {
            failing = runner.lost(&old, &start, &now, Owed::All)?;
        }
        let reason = if failing.is_empty() {
            "the old and the new tests pass".into()
        } else {
            format!("these tests do not pass: {}", listed(&failing))
        };
        scores.push(Scored { name, passed: failing.is_empty(), reason });
    }
    Ok(scores)
}
