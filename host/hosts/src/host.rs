//! The list of hosts, and what each host's file has to say about it.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sprag_model::{HostError, keywords};

use crate::{Answer, Event, claude_code, codex, copilot, cursor, environment, gemini, opencode};

keywords! {
    pub enum Host {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Gemini = "gemini",
        Cursor = "cursor",
        /// GitHub Copilot, in its CLI and in VS Code. Both read the same hook files.
        Copilot = "copilot",
        Opencode = "opencode",
    }
}

/// The moments of a run at which Sprag is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Start,
    Prompt,
    Call,
    Result,
    Failure,
    /// The agent has written a message to the user.
    Message,
    Stop,
    End,
}

/// A setting that turns a host's hooks off.
pub struct Switch {
    /// The path to the setting within a file.
    pub key: &'static [&'static str],
    pub is_off: fn(&Value) -> bool,
    /// Where it can be set, for [`Host::locate`]. The first file that has it decides.
    pub files: &'static [&'static str],
}

/// All that differs from host to host.
pub(crate) struct Profile {
    /// The host's folder within the home folder.
    pub folder: &'static str,
    /// The variable that moves that folder, and the folder's path below the variable's value.
    pub moved_by: Option<(&'static str, &'static str)>,
    /// The folders of transcripts, within the host's own.
    pub transcripts: &'static [&'static str],
    /// Variables that the host sets for its agent's commands, and not in a person's terminal.
    pub shell_variables: &'static [&'static str],
    pub events: &'static [(&'static str, Stage)],
    /// Reads a payload, given the name and stage of its event.
    pub event: fn(&str, Stage, &mut Value) -> Result<Event, HostError>,
    pub reply: fn(Stage, Answer) -> Value,
    /// The stages at which a reply can add text to the agent's context.
    pub briefed_at: &'static [Stage],
    pub headless: &'static str,
    /// The folder of a project in which the host looks for skills.
    pub skills: &'static str,
    /// The tool that starts a subagent, on a host that gives the subagent a session id of its own.
    pub subagent_tool: Option<&'static str>,
    pub settings_file: &'static str,
    pub layout: Layout,
    /// Every file in which hooks can be changed or switched off, for [`Host::locate`].
    pub guarded: &'static [&'static str],
    pub switches: &'static [Switch],
    pub after_install: Option<&'static str>,
    pub unhooked: Option<&'static str>,
}

/// How Sprag is entered in a host's settings file.
pub(crate) enum Layout {
    /// A JSON object whose `hooks` has a list for each event.
    Hooks {
        /// The list item that runs a command at a stage. The flag says whether a call must be blocked
        /// when that command cannot run.
        entry: fn(&str, Stage, bool) -> Value,
        /// Whether the file must have `version` and `hooks`.
        is_versioned: bool,
        allows_comments: bool,
    },
    /// A script that is all Sprag's, with the command in it.
    Plugin,
}

impl Host {
    pub(crate) fn profile(self) -> &'static Profile {
        match self {
            Self::ClaudeCode => &claude_code::PROFILE,
            Self::Codex => &codex::PROFILE,
            Self::Gemini => &gemini::PROFILE,
            Self::Cursor => &cursor::PROFILE,
            Self::Copilot => &copilot::PROFILE,
            Self::Opencode => &opencode::PROFILE,
        }
    }

    /// The environment variable that moves the host's own folder.
    pub fn variable(self) -> Option<&'static str> {
        self.profile().moved_by.map(|(variable, _)| variable)
    }

    /// The value of that variable in this process.
    pub fn moved(self) -> Option<PathBuf> {
        std::env::var_os(self.variable()?).map(PathBuf::from)
    }

    /// The host's folder for the user's own settings and data, given the value of its [variable](Self::variable).
    pub fn own_folder(self, home: Option<&Path>, moved: Option<&Path>) -> Option<PathBuf> {
        match moved.filter(|path| !path.as_os_str().is_empty()).zip(self.profile().moved_by) {
            Some((moved, (_, below))) => Some(moved.join(below)),
            None => Some(home?.join(self.profile().folder)),
        }
    }

    /// Where the host keeps transcripts, given the value of its [variable](Self::variable). Not all need exist.
    pub fn folders(self, home: &Path, moved: Option<&Path>) -> Vec<PathBuf> {
        let own = self.own_folder(Some(home), moved).unwrap_or_default();
        self.profile().transcripts.iter().map(|folder| own.join(folder).components().collect()).collect()
    }

    /// The paths of settings files. A name that begins with `~/` lies in the host's own folder, and any
    /// other stays relative to the project.
    pub fn locate(self, files: &[&str], home: Option<&Path>) -> Vec<PathBuf> {
        let own = self.own_folder(home, self.moved().as_deref());
        let path = |file: &&str| match file.strip_prefix("~/") {
            Some(name) => Some(own.as_ref()?.join(name)),
            None => Some(file.into()),
        };
        files.iter().filter_map(path).collect()
    }

    /// Every file in which this host's hooks can be changed or switched off. A relative one lies in the project.
    pub fn guarded_files(self, home: Option<&Path>) -> Vec<PathBuf> {
        self.locate(self.profile().guarded, home)
    }

    /// The file that `install` changes, within the project.
    pub fn settings_file(self) -> &'static str {
        self.profile().settings_file
    }

    pub fn switches(self) -> &'static [Switch] {
        self.profile().switches
    }

    /// The events that `install` asks for.
    pub fn events(self) -> &'static [(&'static str, Stage)] {
        self.profile().events
    }

    /// What the user has to do before the host runs a new hook.
    pub fn after_install(self) -> Option<&'static str> {
        self.profile().after_install
    }

    /// What the host does without calling a hook, as a sentence.
    pub fn unhooked(self) -> Option<&'static str> {
        self.profile().unhooked
    }

    /// Whether a reply at this stage can add text to the agent's context.
    pub fn takes_brief(self, stage: Stage) -> bool {
        self.profile().briefed_at.contains(&stage)
    }

    /// The shell command that runs the agent to its end on a prompt from standard input. It asks nobody
    /// and runs the hooks of a folder that was never trusted, so it is only fit for a confined copy.
    /// Where the host can, its last line of output is JSON that says what the run used.
    pub fn headless_command(self) -> &'static str {
        self.profile().headless
    }

    /// The folder of a project in which the host looks for skills.
    pub fn skills_folder(self) -> &'static str {
        self.profile().skills
    }

    /// The tool that starts a subagent, if this host gives the subagent a session id that names no parent.
    pub fn subagent_tool(self) -> Option<&'static str> {
        self.profile().subagent_tool
    }

    /// Whether this process was started by a command of this host's agent.
    pub fn started_this_process(self) -> bool {
        self.profile().shell_variables.iter().any(|variable| environment::get(variable).is_some())
    }

    /// The name of a run, or of one of its subagents, whether it is imported or recorded by a hook.
    pub fn episode_name(self, session: &str, agent: Option<&str>) -> String {
        match agent {
            Some(agent) => format!("{self}/{session}/{agent}"),
            None => format!("{self}/{session}"),
        }
    }
}

impl Stage {
    /// How long Sprag allows itself, in seconds. A stop may build a module and put it to the gate.
    pub fn deadline(self) -> u64 {
        if self == Self::Stop { 280 } else { 40 }
    }

    /// How long the host is told to wait, in seconds. It lets the call through once this has passed.
    pub fn timeout(self) -> u64 {
        self.deadline() + 20
    }
}
