//! The list of hosts, and where each keeps the user's files.

use std::path::{Path, PathBuf};

use sprag_model::keywords;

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

impl Host {
    /// The environment variable that moves the host's transcripts.
    pub fn variable(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("CLAUDE_CONFIG_DIR"),
            Self::Codex => Some("CODEX_HOME"),
            Self::Gemini => Some("GEMINI_CLI_HOME"),
            Self::Copilot => Some("COPILOT_HOME"),
            Self::Opencode => Some("XDG_DATA_HOME"),
            Self::Cursor => None,
        }
    }

    /// Where the host keeps transcripts, given the value of its [variable](Self::variable). Not all need exist.
    pub fn folders(self, home: &Path, moved: Option<&Path>) -> Vec<PathBuf> {
        let moved = moved.filter(|path| !path.as_os_str().is_empty());
        let own = |name| moved.map_or_else(|| home.join(name), Path::to_owned);
        match self {
            Self::ClaudeCode => vec![own(".claude").join("projects")],
            Self::Codex => ["sessions", "archived_sessions"].map(|folder| own(".codex").join(folder)).into(),
            // Gemini's variable stands for the home folder, not for its own folder in it.
            Self::Gemini => vec![moved.unwrap_or(home).join(".gemini/tmp")],
            Self::Cursor => vec![home.join(".cursor/projects")],
            Self::Copilot => vec![own(".copilot").join("session-state")],
            Self::Opencode => vec![own(".local/share").join("opencode")],
        }
    }

    /// The name of a run, or of one of its subagents, whether it is imported or recorded by a hook.
    pub fn episode_name(self, session: &str, agent: Option<&str>) -> String {
        match agent {
            Some(agent) => format!("{self}/{session}/{agent}"),
            None => format!("{self}/{session}"),
        }
    }
}
