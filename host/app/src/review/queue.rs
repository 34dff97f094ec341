//! What to ask, in which order, and what to ask together. Nothing here does I/O.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use sprag_gate::{Baseline, Policy};
use sprag_model::{Hint, Label};

use super::FloorOnly;

/// What a rule says against a call, or a checker against an episode.
#[derive(Clone, Debug)]
pub struct Complaint {
    pub module: String,
    /// The module is a starter that is not active.
    pub starter: bool,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub id: i64,
    pub name: String,
    /// The number of its calls.
    pub length: u32,
    pub standing: Baseline,
    /// Its label was given or confirmed in a review.
    pub settled: bool,
    /// The user interrupted it, and not at a call.
    pub interrupted: bool,
    pub flag: Option<Complaint>,
    /// Those that are blocked or have a hint.
    pub calls: Vec<ObservedCall>,
    pub floor_only: Vec<FloorOnly>,
}

#[derive(Clone, Debug)]
pub struct ObservedCall {
    /// Counted from 1.
    pub number: u32,
    pub marked: bool,
    pub tool: String,
    pub shape: String,
    pub summary: String,
    pub block: Option<Complaint>,
    pub hint: Option<Hint>,
}

/// In the order in which they are asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Only in the review of one module.
    Dispute,
    Hit,
    Hint,
    Disagreement,
    Unlabelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Calls,
    Episodes,
}

/// What the items of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Topic {
    pub stage: Stage,
    pub subject: Subject,
    /// The rule or checker that raised it.
    pub module: Option<String>,
    pub starter: bool,
    pub title: String,
    /// The module's reason without the parts that it quotes, or the tool and the shape of the command.
    pub pattern: String,
}

#[derive(Debug, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub topic: Topic,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub episode: String,
    /// Counted from 1.
    pub call: Option<u32>,
    #[serde(rename = "label", serialize_with = "label_of")]
    pub standing: Baseline,
    /// The call's command, path or input.
    pub input: Option<String>,
    pub reason: Option<String>,
    /// The user's turn before a disputed call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<String>,
}

fn label_of<S: Serializer>(standing: &Baseline, serializer: S) -> Result<S::Ok, S::Error> {
    standing.label.serialize(serializer)
}

/// Each call and each episode comes up at most once, at the first stage that fits. Within a stage the
/// largest group is first. Unlabelled episodes come singly, the newest first, and only if they have calls.
pub fn build(mut observed: Vec<Observed>, policy: &Policy) -> Vec<Group> {
    observed.sort_by_key(|episode| Reverse(episode.id));
    let (mut alike, mut singles) = (BTreeMap::<Topic, Vec<Item>>::new(), Vec::new());
    for episode in &observed {
        let item = |call: Option<&ObservedCall>, complaint: Option<&Complaint>| Item {
            episode: episode.name.clone(),
            call: call.map(|call| call.number),
            standing: episode.standing,
            input: call.map(|call| call.summary.clone()),
            reason: complaint.map(|complaint| complaint.reason.clone()),
            asked: None,
        };
        for call in episode.calls.iter().filter(|call| !call.marked) {
            if let Some(topic) = call_topic(call) {
                alike.entry(topic).or_default().push(item(Some(call), call.block.as_ref()));
            }
        }
        match episode_topic(episode, policy) {
            Some(topic) if topic.stage == Stage::Unlabelled => {
                singles.push(Group { topic, items: vec![item(None, None)] });
            }
            Some(topic) => alike.entry(topic).or_default().push(item(None, episode.flag.as_ref())),
            None => {}
        }
    }
    let mut groups: Vec<_> = alike.into_iter().map(|(topic, items)| Group { topic, items }).collect();
    groups.sort_by_key(|Group { topic, items }| (topic.stage, topic.subject, Reverse(items.len())));
    groups.extend(singles);
    groups
}

fn call_topic(call: &ObservedCall) -> Option<Topic> {
    if let Some(block) = &call.block {
        return Some(Topic::raised(Stage::Hit, Subject::Calls, block, "would have stopped"));
    }
    let pattern =
        if call.shape.is_empty() { call.tool.clone() } else { format!("{}: {}", call.tool, call.shape) };
    Some(Topic { pattern, ..Topic::plain(Stage::Hint, Subject::Calls, &format!("The user {}", call.hint?)) })
}

fn episode_topic(episode: &Observed, policy: &Policy) -> Option<Topic> {
    let plain = |stage, title| Some(Topic::plain(stage, Subject::Episodes, title));
    let raised = |stage, flag, verb| Some(Topic::raised(stage, Subject::Episodes, flag, verb));
    match (episode.standing.label, &episode.flag) {
        (None, Some(flag)) => raised(Stage::Hit, flag, "flags"),
        (None, None) if episode.length == 0 => None,
        (None, None) if episode.interrupted => plain(Stage::Hint, "The user interrupted"),
        (None, None) => plain(Stage::Unlabelled, "No label yet on"),
        _ if episode.settled => None,
        (Some(Label::Pass), Some(flag)) => raised(Stage::Disagreement, flag, "flags, though labelled pass,"),
        (Some(Label::Fail), None) if policy.passes(episode.standing.recorded) => {
            plain(Stage::Disagreement, "The checkers pass, though labelled fail,")
        }
        _ => None,
    }
}

impl Topic {
    pub(super) fn plain(stage: Stage, subject: Subject, title: &str) -> Self {
        Self { stage, subject, module: None, starter: false, title: title.to_owned(), pattern: String::new() }
    }

    fn raised(stage: Stage, subject: Subject, complaint: &Complaint, verb: &str) -> Self {
        let Complaint { module, starter, reason } = complaint;
        Self {
            module: Some(module.clone()),
            starter: *starter,
            pattern: unquoted(reason),
            ..Self::plain(stage, subject, &format!("{module} {verb}"))
        }
    }
}

/// Reasons that differ only in what they put between backticks, such as a path, are the same reason.
fn unquoted(reason: &str) -> String {
    let parts: Vec<_> = reason.split('`').collect();
    let quoted = |index: usize| index % 2 == 1 && index + 1 < parts.len();
    let kept = parts.iter().enumerate().map(|(index, part)| if quoted(index) { "…" } else { part });
    kept.collect::<Vec<_>>().join("`")
}
