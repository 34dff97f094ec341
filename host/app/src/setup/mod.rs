//! The whole start in a project: import its sessions, track what judges and guides its agents, and
//! install the hooks. It can be repeated, and what is in place already stays as it is.

mod checker;
mod history;
mod plan;
mod test_command;
mod undo;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use history::{Correction, Edits, History};
pub use plan::{Choices, Plan, root_of};
use serde::Serialize;
use sprag_engine::{Imported, Operator};
use sprag_hosts::{Host, Settings};
use sprag_model::Digest;
pub use undo::Added;

use crate::heal::SKILL;
use crate::install::{Change, installed_command};
use crate::output::replace_file;
use crate::suite::{self, FirstRun};
use crate::track::{State, TrackedModule};
use crate::words::quoted;
use crate::{App, explain, import};

const REASON: &str = "adopted by `sprag setup`";
const SUITE: &str = "tests";

#[derive(Default, Serialize)]
pub struct Done {
    pub imported: Imported,
    /// The paths of the plan that are tracked now, whether or not they were before.
    pub tracked: Vec<PathBuf>,
    /// The command of the tracked suite.
    pub test_command: Option<String>,
    /// None unless the suite is new.
    pub first_run: Option<FirstRun>,
    pub hooks: Vec<Hook>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
pub struct Hook {
    pub host: Host,
    pub file: PathBuf,
    pub shadow: bool,
    /// Whether the file was written just now.
    pub changed: bool,
    /// Whether the file was the user's before, and so may be under version control.
    pub is_shared: bool,
}

/// A step that failed. The others are taken all the same.
#[derive(Serialize)]
pub struct LeftOut {
    pub what: String,
    pub why: String,
    /// The command that takes the step by itself.
    pub command: String,
}

impl Done {
    fn attempt<T>(&mut self, what: impl ToString, command: String, step: Result<T>) -> Option<T> {
        step.map_err(|error| {
            self.left_out.push(LeftOut { what: what.to_string(), why: explain(&error), command })
        })
        .ok()
    }
}

impl App {
    /// The workspace has to be the plan's root. Each step is recorded before it is taken, so that it can be
    /// finished or undone after a kill.
    pub fn set_up(&self, operator: Operator, plan: &Plan) -> Result<Done> {
        let _turn = Added::lock(self)?;
        let (mut done, mut added) = (Done::default(), Added::read(self)?);
        if let Some(home) = std::env::home_dir() {
            done.imported = import::this_project(&self.engine, operator, &home, &plan.root)?;
        }
        for file in &plan.own_skills {
            added.files.insert(plan.root.join(file), Digest::of(SKILL));
            added.write(self)?;
            let written = replace_file(&plan.root.join(file), SKILL.as_bytes());
            done.attempt(file.display(), "sprag mcp gate --skill".into(), written);
        }
        for path in plan.instructions.iter().chain(&plan.skills_folders).chain(&plan.checkers) {
            let tracking = self.track_unless_known(operator, path, plan.checkers.contains(path), &mut added);
            let tracking =
                done.attempt(path.display(), format!("sprag track {}", quoted(path.display())), tracking);
            done.tracked.extend(tracking.map(|()| path.clone()));
        }
        for &host in &plan.hosts {
            let installing = self.install_hook(operator, host, plan, &mut added);
            let hook =
                done.attempt(format!("the hooks of {host}"), format!("sprag install {host}"), installing);
            done.hooks.extend(hook);
        }
        added.write(self)?;
        done.test_command = self.suites()?.into_iter().next().map(|suite| suite.run);
        if let Some(command) = plan.test_command.as_deref().filter(|_| done.test_command.is_none()) {
            let request = suite::Request {
                paths: &[".".into()],
                command,
                name: Some(SUITE),
                network: false,
                folder: &plan.root,
            };
            let by_itself = format!("sprag track . --run {}", quoted(command));
            added.suite = Some(SUITE.to_owned());
            added.write(self)?;
            done.first_run = done.attempt("the tests", by_itself, self.track_suite(operator, &request));
            done.test_command = done.first_run.as_ref().map(|_| command.to_owned());
            added.suite = done.first_run.as_ref().map(|run| run.name.clone());
            added.write(self)?;
        }
        self.keep_runtime();
        Ok(done)
    }

    /// To track a path again would accept whatever has changed there since.
    fn track_unless_known(
        &self,
        operator: Operator,
        path: &Path,
        is_checker: bool,
        added: &mut Added,
    ) -> Result<()> {
        let (tracked, was_begun) = (self.tracked()?, added.tracked.contains(path));
        // A kill can leave a skills folder with only some of its skills, or a file tracked and never put in force.
        let is_done = |module: &TrackedModule| {
            let was_proposed = || anyhow::Ok(!self.records()?.proposals(&module.name)?.is_empty());
            module.path == path && (module.state == State::Folder || was_proposed().unwrap_or(true))
        };
        if tracked
            .iter()
            .any(|module| if was_begun { is_done(module) } else { module.path.starts_with(path) })
        {
            return Ok(());
        }
        let whole = self.workspace.join(path);
        if is_checker {
            checker::ensure_passing(&self.workshop, &whole, &self.workspace)?;
        }
        // A module is named after its file. But `.cursorrules` is no name, and `.claude/CLAUDE.md` may find its taken.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let needs_name = stem.starts_with('.') || self.engine.active()?.set.get(&stem).is_some();
        let longer = path.with_file_name(&stem).to_string_lossy().replace('.', "").replace('/', "-");
        let name = (whole.is_file() && needs_name && longer != stem).then_some(longer);
        added.tracked.insert(path.to_owned());
        added.write(self)?;
        let tracking = self.track(operator, &whole, name.as_deref(), Some(REASON));
        // A failure that has tracked nothing leaves nothing to finish or undo.
        if tracking.is_err() && !was_begun && self.tracked()?.len() == tracked.len() {
            added.tracked.remove(path);
        }
        tracking.map(drop)
    }

    /// Hooks that are in shadow stay so.
    fn install_hook(&self, operator: Operator, host: Host, plan: &Plan, added: &mut Added) -> Result<Hook> {
        let before = installed_command(host, &plan.root)?;
        let shadow = plan.shadow || before.iter().flatten().any(|word| word == "--shadow");
        let change = Change::installing(host, &plan.root, self.engine.folder(), shadow)?;
        if before.is_none() && !added.hosts.contains(&host) {
            added.hosts.push(host);
        }
        if !change.file.exists() {
            let without_hooks = Settings::parse(host, change.text().to_owned())?.with(None, false)?;
            added.files.insert(change.file.clone(), Digest::of(without_hooks));
            added.exclude(self, &change.file)?;
        }
        added.write(self)?;
        change.apply(operator)?;
        let is_shared = !added.files.contains_key(&change.file) && !host.settings_file().contains(".local.");
        let file = change.file.strip_prefix(&plan.root).unwrap_or(&change.file).to_owned();
        Ok(Hook { host, file, shadow, changed: change.changed, is_shared })
    }
}
