//! The coding agents that keep transcripts on the user's machine.

use std::path::{Path, PathBuf};

use sprag_model::keywords;

keywords! {
    pub enum Host { ClaudeCode = "claude-code", Codex = "codex", Gemini = "gemini" }
}

impl Host {
    /// The environment variable that moves the host's files.
    pub fn variable(self) -> &'static str {
        match self {
            Self::ClaudeCode => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
            Self::Gemini => "GEMINI_CLI_HOME",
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
