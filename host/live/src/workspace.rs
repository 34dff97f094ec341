//! Which folder is a run's workspace. It begins as the project's folder, and follows the agent into
//! another work tree of the same repository, or the folder to its new name.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sprag_files::{Checkout, Folder, Limits, Policy, Recorder};

use crate::{Result, Run};

/// The file that marks a project's folder.
const PROJECT_FILE: &str = "sprag.toml";
/// How much of what modules read in one step is stored. They are shown the rest all the same.
const STORED_BYTES: u64 = 128 << 20;

/// How the workspace has moved since the episode began.
#[derive(Default, Serialize, Deserialize)]
struct Moves {
    renamed_to: Option<PathBuf>,
    work_tree: Option<PathBuf>,
}

impl Moves {
    const NOTE: &str = "workspace";
}

impl Run<'_> {
    /// The absolute path of the workspace.
    pub fn root(&self) -> Result<Option<PathBuf>> {
        self.moves()?.work_tree.map_or_else(|| self.project(), |work_tree| Ok(Some(work_tree)))
    }

    /// The folder in which the episode began, under its present name.
    pub fn project(&self) -> Result<Option<PathBuf>> {
        self.moves()?.renamed_to.map_or_else(|| self.first_root(), |renamed| Ok(Some(renamed)))
    }

    /// Says where the agent is: in `cwd`, and in a session whose project the host takes to be `project`.
    /// A move is written with the next step. A folder outside the repository leaves the workspace as it is.
    pub fn works_in(&mut self, cwd: &Path, project: Option<&Path>) -> Result<()> {
        project.map_or(Ok(()), |project| self.follow_renaming(project))?;
        let (Some(project), mut moves) = (self.project()?, self.moves()?) else { return Ok(()) };
        if cwd == moves.work_tree.as_ref().unwrap_or(&project) {
            return Ok(());
        }
        let still_there = || moves.work_tree.clone().filter(|work_tree| work_tree.is_dir());
        let work_tree = counterpart(&project, cwd).or_else(still_there).filter(|folder| *folder != project);
        let work_tree = work_tree.map(|folder| self.redacted_path(&folder));
        if work_tree != moves.work_tree {
            moves.work_tree = work_tree;
            self.set_note(Moves::NOTE, &moves)?;
        }
        Ok(())
    }

    /// Takes `project` for the new name of the episode's folder, if that is no longer where it was. An editor
    /// may have made a folder of the old name again, which then lacks the project's file.
    pub fn follow_renaming(&mut self, project: &Path) -> Result<()> {
        let Some(known) = self.project()?.filter(|known| known != project) else { return Ok(()) };
        let is_project = |folder: &Path| folder.join(PROJECT_FILE).exists();
        let was_left =
            !known.is_dir() || (is_project(project) && !is_project(&known) && !project.starts_with(&known));
        if was_left && project.is_dir() {
            self.set_note(
                Moves::NOTE,
                &Moves { renamed_to: Some(self.redacted_path(project)), work_tree: None },
            )?;
        }
        Ok(())
    }

    /// The workspace as the episode's first entry has it.
    pub(crate) fn first_root(&self) -> Result<Option<PathBuf>> {
        let read = || self.journal.strings(self.journal.contents.outline.root).map(|mut it| it.pop());
        match self.first_root.get() {
            Some(root) => Ok(Some(root.clone())),
            None => Ok(read()?.map(|root| self.first_root.get_or_init(|| root.into()).clone())),
        }
    }

    /// The project's folder and, if the agent is in another work tree, its counterpart there.
    pub(crate) fn roots(&self) -> Result<Vec<PathBuf>> {
        Ok(self.project()?.into_iter().chain(self.moves()?.work_tree).collect())
    }

    pub(crate) fn policy(&self) -> Policy {
        let limits = Limits { total_bytes: STORED_BYTES, ..Limits::default() };
        Policy { limits, ..self.secrets.policy() }
    }

    fn moves(&self) -> Result<Moves> {
        Ok(self.note(Moves::NOTE)?.unwrap_or_default())
    }

    fn redacted_path(&self, path: &Path) -> PathBuf {
        self.in_force.redacted(path.to_string_lossy().into_owned()).into()
    }
}

pub(crate) fn recorder(root: &Path, policy: Policy) -> io::Result<Arc<Recorder>> {
    Ok(Arc::new(Recorder::new(Folder::open_ambient(root)?, policy)))
}

/// The project's folder in whichever work tree of its repository holds `cwd`.
fn counterpart(project: &Path, cwd: &Path) -> Option<PathBuf> {
    let own = Checkout::around(project).next()?;
    let here = Checkout::around(cwd).find(|checkout| checkout.repository == own.repository)?;
    let is_own = here.top == own.top || crate::real_path(&here.top) == crate::real_path(&own.top);
    own.counterpart(project, if is_own { &own.top } else { &here.top }).filter(|folder| folder.is_dir())
}
