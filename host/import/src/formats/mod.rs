//! The transcript formats, and how each is recognised.

pub(crate) mod api;
mod atif;
pub(crate) mod chat;
mod claude;
mod codex;
pub(crate) mod content;
mod copilot;
pub(crate) mod cursor;
mod gemini;
mod gemini_stream;
pub(crate) mod inspect;
mod mini_swe;
mod opencode;
pub(crate) mod opencode_database;
pub(crate) mod outcome;
pub(crate) mod parts;
pub(crate) mod responses;
mod sprag;
mod tau2;
mod tau_bench;
pub(crate) mod unread;

use sprag_model::keywords;

use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::sink::Sink;
use crate::traces::{langfuse, langsmith, otlp};

keywords! {
    pub enum Format {
        Sprag = "sprag",
        ClaudeCode = "claude-code",
        ClaudeStreamJson = "claude-stream-json",
        Codex = "codex",
        GeminiCli = "gemini-cli",
        GeminiStreamJson = "gemini-stream-json",
        CopilotCli = "copilot-cli",
        Cursor = "cursor",
        Opencode = "opencode",
        MiniSweAgent = "mini-swe-agent",
        Atif = "atif",
        TauBench = "tau-bench",
        Tau2 = "tau2",
        Inspect = "inspect",
        OpenaiChat = "openai-chat",
        OpenaiResponses = "openai-responses",
        AnthropicMessages = "anthropic-messages",
        AiSdk = "ai-sdk",
        Otlp = "otlp",
        Langfuse = "langfuse",
        Langsmith = "langsmith",
    }
}

/// Turns the records of one file into episodes.
pub(crate) trait Reader {
    /// Takes a record that is not parsed yet.
    fn record(&mut self, record: &Record, sink: &mut Sink) -> Result<(), Refusal> {
        self.parsed(record, &record.json()?, sink)
    }

    fn parsed(&mut self, record: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal>;

    /// Hands over what is still open at the end of the file.
    fn finish(&mut self, _sink: &mut Sink) -> Result<(), ImportError> {
        Ok(())
    }
}

/// Whether a document ends in a list of episodes, which its reader also takes one at a time.
pub(crate) fn is_divisible(document: &Json) -> bool {
    match document.fields().next_back() {
        Some(("samples", _)) => inspect::fits(document),
        Some(("simulations", _)) => tau2::fits(document),
        _ => false,
    }
}

impl Format {
    /// The format that `record` belongs to, if it shows. Those with the most telling marks come first.
    pub(crate) fn of(record: &Json) -> Option<Self> {
        let marks = [
            (Self::TauBench, tau_bench::fits as fn(&Json) -> bool),
            (Self::Atif, atif::fits),
            (Self::Tau2, tau2::fits),
            (Self::Inspect, inspect::fits),
            (Self::GeminiCli, gemini::fits),
            (Self::Codex, codex::fits),
            (Self::GeminiStreamJson, gemini_stream::fits),
            (Self::CopilotCli, copilot::fits),
            (Self::Opencode, opencode::fits),
            (Self::Otlp, otlp::fits),
            (Self::Langfuse, langfuse::fits),
            (Self::Langsmith, langsmith::fits),
            (Self::Sprag, sprag::fits),
        ];
        let marked = marks.into_iter().find(|(_, fits)| fits(record)).map(|(format, _)| format);
        let of_cursor = || cursor::fits(record).then_some(Self::Cursor);
        marked.or_else(|| claude::format_of(record)).or_else(of_cursor).or_else(|| api::format_of(record))
    }

    pub(crate) fn reader(self) -> Box<dyn Reader> {
        match self {
            Self::Sprag => Box::new(sprag::Sprag),
            Self::ClaudeCode | Self::ClaudeStreamJson => Box::<claude::Claude>::default(),
            Self::Codex => Box::<codex::Codex>::default(),
            Self::GeminiCli => Box::<gemini::Gemini>::default(),
            Self::Atif => Box::new(atif::Atif),
            Self::TauBench => Box::new(tau_bench::TauBench),
            Self::Tau2 => Box::<tau2::Tau2>::default(),
            Self::Inspect => Box::<inspect::Inspect>::default(),
            Self::GeminiStreamJson => Box::<gemini_stream::GeminiStream>::default(),
            Self::CopilotCli => Box::<copilot::Copilot>::default(),
            Self::Cursor => Box::<cursor::Cursor>::default(),
            Self::Opencode => Box::<opencode::Opencode>::default(),
            Self::Otlp => Box::<otlp::Otlp>::default(),
            Self::Langfuse => Box::<langfuse::Langfuse>::default(),
            Self::Langsmith => Box::<langsmith::Langsmith>::default(),
            Self::OpenaiChat
            | Self::OpenaiResponses
            | Self::AnthropicMessages
            | Self::AiSdk
            | Self::MiniSweAgent => Box::new(api::Api::new(self)),
        }
    }

    /// Whether asking for one of the two formats means the other as well.
    pub(crate) fn is_like(self, other: Self) -> bool {
        let chats = [
            Self::OpenaiChat,
            Self::OpenaiResponses,
            Self::AnthropicMessages,
            Self::AiSdk,
            Self::MiniSweAgent,
        ];
        self == other || (chats.contains(&self) && chats.contains(&other))
    }

    /// Whether its episodes are named after ids that no other run has.
    pub(crate) fn has_own_ids(self) -> bool {
        let by_file = [Self::Sprag, Self::Atif, Self::TauBench, Self::Tau2, Self::Inspect];
        !by_file.contains(&self) && !self.is_like(Self::OpenaiChat)
    }

    /// Whether a malformed record refuses the whole file.
    pub(crate) fn is_strict(self) -> bool {
        matches!(self, Self::Sprag | Self::TauBench)
    }
}
