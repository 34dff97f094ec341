//! The coding agents that run hooks: what each calls its events, and where it keeps its settings.

use std::path::{Path, PathBuf};

use sprag_model::keywords;

keywords! {
    pub enum Host { ClaudeCode = "claude-code", Codex = "codex", Gemini = "gemini", Cursor = "cursor" }
}

/// The moments of a run at which Sprag is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Start,
    Prompt,
    Call,
    Result,
    Failure,
    Stop,
    End,
}

impl Host {
    /// The events that `install` asks for.
    pub fn events(self) -> &'static [(&'static str, Stage)] {
        const CLAUDE_CODE: &[(&str, Stage)] = &[
            ("PostToolUseFailure", Stage::Failure),
            ("SessionStart", Stage::Start),
            ("UserPromptSubmit", Stage::Prompt),
            ("PreToolUse", Stage::Call),
            ("PostToolUse", Stage::Result),
            ("Stop", Stage::Stop),
            ("SessionEnd", Stage::End),
        ];
        match self {
            Self::ClaudeCode => CLAUDE_CODE,
            Self::Codex => &CLAUDE_CODE[1..],
            Self::Gemini => &[
                ("SessionStart", Stage::Start),
                ("BeforeAgent", Stage::Prompt),
                ("BeforeTool", Stage::Call),
                ("AfterTool", Stage::Result),
                ("AfterAgent", Stage::Stop),
                ("SessionEnd", Stage::End),
            ],
            Self::Cursor => &[
                ("sessionStart", Stage::Start),
                ("beforeSubmitPrompt", Stage::Prompt),
                ("preToolUse", Stage::Call),
                ("postToolUse", Stage::Result),
                ("postToolUseFailure", Stage::Failure),
                ("stop", Stage::Stop),
                ("sessionEnd", Stage::End),
            ],
        }
    }

    /// The file that `install` changes, within the project.
    pub fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".claude/settings.local.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
        }
    }

    /// Every file in which this host's hooks can be changed or switched off. A relative one lies in the project.
    pub fn guarded_files(self, home: Option<&Path>) -> Vec<PathBuf> {
        let (folder, names): (_, &[_]) = match self {
            Self::ClaudeCode => (".claude", &["settings.json", "settings.local.json"]),
            Self::Codex => (".codex", &["hooks.json", "config.toml"]),
            Self::Gemini => (".gemini", &["settings.json"]),
            Self::Cursor => (".cursor", &["hooks.json"]),
        };
        let moved = self.moved().map(|moved| if self == Self::Gemini { moved.join(folder) } else { moved });
        let folders = [Some(folder.into()), moved.or_else(|| Some(home?.join(folder)))];
        folders.iter().flatten().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
    }

    /// The same host, if `import` reads its transcripts.
    pub fn importer(self) -> Option<sprag_import::Host> {
        match self {
            Self::ClaudeCode => Some(sprag_import::Host::ClaudeCode),
            Self::Codex => Some(sprag_import::Host::Codex),
            Self::Gemini => Some(sprag_import::Host::Gemini),
            Self::Cursor => None,
        }
    }

    /// Where the environment says that the user's own files for this host are.
    pub fn moved(self) -> Option<PathBuf> {
        std::env::var_os(self.importer()?.variable()).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    /// A subagent's calls are recorded in its session's episode.
    pub fn episode_name(self, session: &str) -> String {
        self.importer().map_or_else(|| format!("{self}/{session}"), |host| host.episode_name(session, None))
    }
}

impl Stage {
    /// How long Sprag allows itself, in seconds. A stop may build a module and put it to the gate.
    pub fn deadline(self) -> u64 {
        if self == Self::Stop { 280 } else { 40 }
    }

    /// How long the host is told to wait. It lets the call through once this has passed.
    pub fn timeout(self) -> u64 {
        self.deadline() + 20
    }
}
