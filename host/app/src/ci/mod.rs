//! Gates a git branch. All that the gate rests on comes from the base, and only candidates from the branch.

mod changes;
mod finding;
mod git;
mod layout;
mod reports;
mod scratch;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Serialize;
use sprag_bundle::PrivateKey;
use sprag_engine::Operator;
use sprag_gate::Decision;
use tempfile::TempDir;

pub use self::finding::Finding;
use self::finding::overall;
use self::git::Repository;
use self::layout::{Layout, is_proposers};
pub use self::reports::{junit, markdown};
use self::scratch::Scratch;
use crate::refusal;
use crate::ship::{self, Exported};
use crate::{App, Options, Project, explain, project};

pub enum Head<'a> {
    CheckedOut,
    Staged,
    Named(&'a str),
}

/// A branch of the repository around the working directory, and how to gate it.
pub struct Branch<'a> {
    /// What it is to be merged into.
    pub base: &'a str,
    pub head: Head<'a>,
    /// The gate's folder, from the top of the repository.
    pub folder: &'a str,
    /// More transcripts, from a place that the branch cannot change.
    pub corpus: &'a [PathBuf],
    pub runner: Option<&'a str>,
    /// Where to sign the branch's modules into if all is admitted, and with which keys.
    pub signing: Option<(&'a Path, Vec<PrivateKey>)>,
}

#[derive(Serialize)]
pub struct Gated {
    pub decision: Decision,
    pub base: String,
    pub head: String,
    pub episodes: u64,
    pub changes: Vec<Finding>,
    pub bundle: Option<Exported>,
    /// On the store that was built from the base.
    #[serde(skip)]
    pub app: App,
    #[serde(skip)]
    _folder: TempDir,
}

pub fn gate(operator: Operator, branch: &Branch, options: Options) -> Result<Gated> {
    let work = tempfile::Builder::new().prefix("sprag-ci-").tempdir()?;
    let sides = ["base", "branch"].map(|side| Layout::new(work.path().join(side), branch.folder));
    gate_in(work, &sides, operator, branch, options)
        .map_err(|error| anyhow!(sides[1].localised(&sides[0].localised(&explain(&error)))))
}

fn gate_in(
    work: TempDir,
    [base, merged]: &[Layout; 2],
    operator: Operator,
    branch: &Branch,
    options: Options,
) -> Result<Gated> {
    let (git, folder) = (Repository::around(&std::env::current_dir()?)?, Path::new(branch.folder));
    let (base_commit, head) = (git.commit(branch.base)?, head(&git, branch)?);
    let number = branch.signing.as_ref().map(|_| {
        ensure!(
            git.descends(&head, &base_commit)?,
            refusal!("only a commit that has all of `{}` is signed", branch.base; "merge that first")
        );
        // Generation 1 is the empty set of a new store.
        Ok(git.depth(&head)? + 1)
    });
    let number = number.transpose()?;

    let project_file = folder.with_file_name(project::FILE_NAME);
    let list = |tree: &str| git.list(tree, &[branch.folder, &project_file.to_string_lossy()]);
    let merge = git.merged(&base_commit, &head, branch.folder)?;
    let (before, after) = (list(&base_commit)?, list(&merge)?);
    let has_gate = before.keys().chain(after.keys()).any(|path| path.starts_with(folder));
    ensure!(
        has_gate,
        refusal!("neither revision has a folder `{}`", branch.folder; "commit `modules` and `corpus` there, or name another with `--dir`")
    );
    git.extract(&before, &base.root)?;
    git.extract(
        after.iter().filter(|(path, _)| path.strip_prefix(folder).is_ok_and(is_proposers)),
        &merged.root,
    )?;

    let project = Project::at(&base.folder.with_file_name(""))?.map(|project| project.id);
    ensure!(
        project.is_some() || number.is_none(),
        refusal!("the base has no `{}` to name the project", project_file.display(); "run `sprag init` and commit it")
    );
    let set_up = || {
        let scratch = Scratch::new(
            operator,
            &work.path().join("store"),
            &project.unwrap_or_default(),
            base,
            branch,
            options,
        )?;
        let sources = base.modules()?;
        scratch.establish(&sources)?;
        anyhow::Ok((scratch, sources))
    };
    let (scratch, sources) = set_up().with_context(|| {
        format!("the gate of `{}` is broken, and only the operator can mend it", branch.base)
    })?;
    let mut changes = changes::modules(&scratch.app, &sources, &merged.modules()?, merged)?;
    changes.extend(suites::check(&git, base, [&base_commit, &merge], work.path())?);
    changes.extend(changes::operators_files(folder, &before, &after));

    let (store, decision) = (scratch.app.engine.store(operator), overall(&changes));
    let signing = branch.signing.as_ref().filter(|_| decision == Decision::Admitted);
    let bundle = signing.map(|(file, keys)| ship::export(store, keys, number, file)).transpose()?;
    let episodes = store.episode_count()?;
    Ok(Gated {
        decision,
        base: base_commit,
        head,
        episodes,
        changes,
        bundle,
        app: scratch.app,
        _folder: work,
    })
}

fn head(git: &Repository, branch: &Branch) -> Result<String> {
    match branch.head {
        Head::Named(name) => git.commit(name),
        Head::Staged => git.staged(&git.commit("HEAD")?),
        Head::CheckedOut => {
            let commit = git.commit("HEAD")?;
            ensure!(
                !git.has_uncommitted(branch.folder)?,
                refusal!("`{}` has changes that are not committed, and they would not be gated", branch.folder; "commit them, or stage them and give `--staged`")
            );
            Ok(commit)
        }
    }
}
