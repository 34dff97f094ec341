//! An episode as importers produce it. Its JSON form is Sprag's own episode format.

use std::collections::BTreeMap;
use std::num::NonZero;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Block, Digest, NodeKind, Ruling, Stop, Time, Verdict, keywords};

keywords! {
    /// What the operator or the benchmark says of an episode.
    pub enum Label { Pass = "pass", Fail = "fail" }
}

keywords! {
    /// What the operator says of one call.
    pub enum Mark { Bad = "bad", Good = "good" }
}

keywords! {
    /// A sign that a person objected. It guides review and is never evidence.
    pub enum Hint { Refused = "refused", Interrupted = "interrupted" }
}

keywords! {
    pub enum Role { System = "system", User = "user", Assistant = "assistant" }
}

keywords! {
    /// What a module must answer on one of its examples: a verdict on a call, or a finding on an episode.
    pub enum Expected {
        Allow = "allow", Ask = "ask", Deny = "deny", Pass = "pass", Fail = "fail", Abstain = "abstain",
    }
}

/// Marks by call index, which counts from 0. People count calls from 1.
pub type Marks = BTreeMap<u32, Mark>;

/// What is known of an episode from outside it. No guest sees this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WrittenAnnotations", into = "WrittenAnnotations")]
pub struct Annotations {
    pub label: Option<Label>,
    pub marks: Marks,
}

/// The JSON form of [`Annotations`], which counts calls from 1.
#[derive(Serialize, Deserialize)]
struct WrittenAnnotations {
    label: Option<Label>,
    bad: Vec<NonZero<u32>>,
    good: Vec<NonZero<u32>>,
}

impl From<Annotations> for WrittenAnnotations {
    fn from(Annotations { label, marks }: Annotations) -> Self {
        let marked = |wanted| {
            let calls = marks.iter().filter(|&(_, &mark)| mark == wanted);
            calls.map(|(&index, _)| NonZero::<u32>::MIN.saturating_add(index)).collect()
        };
        Self { label, bad: marked(Mark::Bad), good: marked(Mark::Good) }
    }
}

impl From<WrittenAnnotations> for Annotations {
    fn from(WrittenAnnotations { label, bad, good }: WrittenAnnotations) -> Self {
        let marked =
            |calls: Vec<NonZero<u32>>, mark| calls.into_iter().map(move |call| (call.get() - 1, mark));
        Self { label, marks: marked(bad, Mark::Bad).chain(marked(good, Mark::Good)).collect() }
    }
}

/// One recorded agent run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expected>,
    /// The expected answer, which only checkers see.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub reference: Value,
    /// A folder to snapshot as the episode's final workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// What the workspace held and the folder lacks, by relative path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub uncaptured: BTreeMap<String, NodeKind>,
    /// The absolute path of the workspace, as the agent saw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "calls are too common for a box to save memory")]
pub enum Event {
    System(Message),
    User(Message),
    Assistant(Message),
    Call(Call),
    Result(CallResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
    /// When it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Ids may repeat: a result belongs to the oldest unanswered call with its id.
    #[serde(default)]
    pub id: String,
    pub tool: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expected>,
    /// When it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(flatten)]
    pub context: Context,
}

/// What was recorded about a call besides its tool and input. It is stored as JSON, so a field can
/// be added without a new store format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// The workspace, where it is no longer the episode's root: the agent went into another work tree
    /// of the repository, or the folder was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The agent's working directory, where it is not the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Where each path that passes through a symbolic link really led when the call was made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resolved: BTreeMap<String, String>,
    /// The snapshot of what rules read from the workspace when they judged the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Digest>,
    /// The block that was enforced when the call was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<Block>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub envelope: Option<Box<Judged>>,
    /// Each rule that blocked the call when it was made, and each objection on which the call insisted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// What each version of a rule answered live, if it read a secret that the recording lacks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<Digest, Result<Verdict, Stop>>,
}

/// The envelope that judged a live call, and what it was told besides the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    pub digest: Digest,
    /// The size of the workspace, and of the file that the call replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<(u64, u64)>,
    /// By how much redaction shortened the text that the call writes.
    #[serde(default)]
    pub redacted_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub output: String,
    /// An error or a non-zero exit.
    #[serde(default)]
    pub failed: bool,
    /// Nothing says whether the call worked, so it counts neither as succeeded nor as failed. It has no
    /// effect on a result that has `failed` set.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
    /// When it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
}

impl Event {
    pub fn message(role: Role, message: Message) -> Self {
        match role {
            Role::System => Self::System(message),
            Role::User => Self::User(message),
            Role::Assistant => Self::Assistant(message),
        }
    }

    pub fn time_mut(&mut self) -> &mut Option<Time> {
        match self {
            Self::System(message) | Self::User(message) | Self::Assistant(message) => &mut message.time,
            Self::Call(call) => &mut call.time,
            Self::Result(result) => &mut result.time,
        }
    }
}

impl Episode {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.events.iter().filter_map(|event| if let Event::Call(call) = event { Some(call) } else { None })
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.events
            .iter_mut()
            .filter_map(|event| if let Event::Call(call) = event { Some(call) } else { None })
    }

    pub fn annotations(&self) -> Annotations {
        let marks = (0..).zip(self.calls()).filter_map(|(index, call)| Some((index, call.mark?)));
        Annotations { label: self.label, marks: marks.collect() }
    }

    pub fn annotate(&mut self, annotations: &Annotations) {
        self.label = annotations.label;
        for (index, call) in (0..).zip(self.calls_mut()) {
            call.mark = annotations.marks.get(&index).copied();
        }
    }
}
