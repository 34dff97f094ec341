//! What a project has that Sprag can look after. Nothing here changes a file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use sprag_files::Checkout;
use sprag_hosts::Host;
use sprag_live::real_path;
use sprag_model::text::wildcard;

use super::test_command;
use crate::{Project, refusal};

const INSTRUCTIONS: [&str; 6] = [
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
];
const SKILLS_FOLDERS: [&str; 8] = [
    ".claude/skills",
    ".agents/skills",
    ".codex/skills",
    ".gemini/skills",
    ".cursor/skills",
    ".github/skills",
    ".opencode/skills",
    "skills",
];
const CHECKER_FOLDERS: [&str; 4] = ["", "scripts", "checks", "evals"];
const CHECKERS: [&str; 7] =
    ["check.py", "check_*.py", "checker.py", "grade.py", "grade_*.py", "grader.py", "check*.sh"];

/// What the user chose. Whatever is left out is found.
#[derive(Default)]
pub struct Choices {
    pub hosts: Vec<Host>,
    pub test_command: Option<String>,
    pub without_tests: bool,
    pub shadow: bool,
}

/// All paths but the root are relative to it.
#[derive(Serialize)]
pub struct Plan {
    pub root: PathBuf,
    pub hosts: Vec<Host>,
    pub shadow: bool,
    pub instructions: Vec<PathBuf>,
    /// Where Sprag's own skill goes, for the hosts that lack it.
    pub own_skills: Vec<PathBuf>,
    pub skills_folders: Vec<PathBuf>,
    pub checkers: Vec<PathBuf>,
    pub test_command: Option<String>,
}

/// The top of the project in which `folder` lies: where its `sprag.toml` is, or else the top of its
/// repository, or else the folder itself.
pub fn root_of(folder: &Path) -> Result<PathBuf> {
    let is_home =
        |folder: &Path| std::env::home_dir().is_some_and(|home| real_path(&home) == real_path(folder));
    // A home folder may be a repository of settings files, which is no project.
    let checkout =
        || Checkout::around(folder).next().map(|checkout| checkout.top).filter(|top| !is_home(top));
    let root = Project::find(folder)?
        .map(|project| project.root)
        .or_else(checkout)
        .unwrap_or_else(|| folder.to_owned());
    ensure!(
        !is_home(&root) && root.parent().is_some(),
        refusal!("`{}` is no project", root.display(); "run `sprag setup` in a project's folder")
    );
    Ok(root)
}

impl Plan {
    pub fn for_folder(folder: &Path, choices: Choices) -> Result<Self> {
        let root = root_of(folder)?;
        let is_wanted = |host: &Host| {
            if choices.hosts.is_empty() { is_used(*host, &root) } else { choices.hosts.contains(host) }
        };
        let hosts: Vec<_> = Host::ALL.iter().copied().filter(is_wanted).collect();
        let own_folders = || hosts.iter().map(|host| PathBuf::from(host.skills_folder()));
        let mut own_skills = distinct(&root, own_folders().map(|folder| folder.join("sprag/SKILL.md")));
        own_skills.retain(|file| !root.join(file).exists());
        let has_skill = |folder: &PathBuf| {
            names_in(&root.join(folder))
                .iter()
                .any(|skill| root.join(folder).join(skill).join("SKILL.md").is_file())
        };
        let scripts = CHECKER_FOLDERS.iter().flat_map(|folder| {
            let names = names_in(&root.join(folder)).into_iter();
            names
                .filter(|name| CHECKERS.iter().any(|pattern| wildcard(pattern, name)))
                .map(move |name| Path::new(folder).join(name))
        });
        Ok(Self {
            instructions: distinct(
                &root,
                INSTRUCTIONS.iter().map(PathBuf::from).filter(|file| root.join(file).is_file()),
            ),
            skills_folders: distinct(
                &root,
                SKILLS_FOLDERS.iter().map(PathBuf::from).filter(has_skill).chain(own_folders()),
            ),
            checkers: distinct(&root, scripts),
            test_command: choices
                .test_command
                .or_else(|| test_command::find(&root))
                .filter(|_| !choices.without_tests),
            shadow: choices.shadow,
            own_skills,
            hosts,
            root,
        })
    }
}

/// Whether a path that an agent wrote is one of its own instructions or skills.
pub(super) fn is_instruction(path: &str) -> bool {
    let is_at = |known: &&str| Path::new(path).ends_with(known);
    let is_within = |folder: &&str| folder.starts_with('.') && path.contains(&format!("{folder}/"));
    INSTRUCTIONS.iter().chain(&["SKILL.md"]).any(is_at)
        || SKILLS_FOLDERS.iter().chain(&[".cursor/rules"]).any(is_within)
}

/// Whether the host has run on this machine, or the project has settings for it.
fn is_used(host: Host, root: &Path) -> bool {
    let in_project = match host {
        Host::Copilot => Path::new(".github/copilot-instructions.md"),
        _ => Path::new(host.settings_file()).iter().next().unwrap_or_default().as_ref(),
    };
    let own = host.own_folder(std::env::home_dir().as_deref(), host.moved().as_deref());
    own.is_some_and(|folder| folder.is_dir())
        || [in_project, host.settings_file().as_ref()].iter().any(|path| root.join(path).exists())
}

/// Where each path leads, once. `CLAUDE.md` is often a link to `AGENTS.md`. What leads out of the project is left out.
fn distinct(root: &Path, paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let (root, mut seen) = (real_path(root), HashSet::new());
    let inside =
        paths.filter_map(|path| Some(real_path(&root.join(path)).strip_prefix(&root).ok()?.to_owned()));
    inside.filter(|path| seen.insert(path.clone())).collect()
}

pub(super) fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}
