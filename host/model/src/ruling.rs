//! What the rules did to a live call, and what became of their objections.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Authority, Context, Digest, Hasher, HostError, Level, Module, RecordedCall, Recording};

/// The fields that hosts add to their shell and file tools, which change neither what runs nor what is written.
const INCIDENTAL: [&str; 9] = [
    "description",
    "explanation",
    "instruction",
    "justification",
    "max_output_tokens",
    "prefix_rule",
    "timeout",
    "timeout_ms",
    "yield_time_ms",
];

/// One rule's part in the verdict on a live call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub rule: String,
    /// The version that answered: the active one, or one that still judges beneath it.
    pub version: Digest,
    pub verdict: Level,
    /// That version's authority. A fault is firm, whatever the version's is.
    pub authority: Authority,
    /// The answer is the floor's, and the version on top of it is milder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub floor_only: bool,
    /// The answer is an objection on which the call insisted, so it did not stop the call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub insisted: bool,
}

impl Ruling {
    /// Whether it is a provisional rule's `deny`, insisted on or not.
    pub fn is_objection(&self) -> bool {
        self.verdict == Level::Deny && !self.authority.is_firm()
    }

    pub fn stops(&self) -> bool {
        !self.insisted
    }

    /// Whether it came from `rule`, or from a version that still judges beneath it.
    pub fn is_by(&self, rule: &Module) -> bool {
        self.rule == rule.name && rule.versions().any(|version| version.digest == self.version)
    }
}

/// An objection of which the agent was told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub call: u32,
    pub rule: String,
    pub version: Digest,
    /// The first call that insisted on it. None if the agent heeded it.
    pub insisted_at: Option<u32>,
}

impl Context {
    /// Whether nothing but objections denied the call, so that the agent was told that it may insist.
    pub fn was_objected_to(&self) -> bool {
        self.objections().next().is_some()
    }

    /// The objections of which the agent was told. Where something firm decided, it was told of none.
    pub fn objections(&self) -> impl Iterator<Item = &Ruling> {
        let all = self.rulings.iter().filter(|ruling| ruling.is_objection() && ruling.stops());
        let told = self.blocked.as_ref().is_some_and(|block| all.clone().any(|one| one.rule == block.rule));
        all.filter(move |_| told)
    }
}

impl RecordedCall<'_> {
    /// Equal for two calls of which one repeats the other: the same tool, input and working directory.
    pub fn identity(self) -> Result<Digest, HostError> {
        let (input, context) = (self.input()?, self.context()?);
        let mut hasher = Hasher::new("sprag call");
        hasher.part(self.tool()).part(context.root.unwrap_or_default()).part(context.cwd.unwrap_or_default());
        match serde_json::from_str(input) {
            Ok(Value::Object(mut fields)) if sprag_shell::is_known(self.tool()) => {
                fields.retain(|name, _| !INCIDENTAL.contains(&name.as_str()));
                hasher.part(Value::Object(fields).to_string())
            }
            _ => hasher.part(input),
        };
        Ok(hasher.finish())
    }
}

impl Recording {
    /// Every objection of which the agent was told, in order.
    pub fn objections(&self) -> Result<Vec<Objection>, HostError> {
        let mut all = Vec::<Objection>::new();
        // The places in `all` of those on which nothing has insisted yet, by the call's identity and the rule.
        let mut open = HashMap::<(Digest, String), Vec<usize>>::new();
        for index in 0..self.calls() {
            let call = self.call(index);
            if open.is_empty() && call.blocked().is_none() {
                continue;
            }
            let context = call.context()?;
            for Ruling { rule, .. } in context.rulings.iter().filter(|ruling| ruling.insisted) {
                for place in open.remove(&(call.identity()?, rule.clone())).unwrap_or_default() {
                    all[place].insisted_at = Some(index);
                }
            }
            for Ruling { rule, version, .. } in context.objections() {
                open.entry((call.identity()?, rule.clone())).or_default().push(all.len());
                all.push(Objection { call: index, rule: rule.clone(), version: *version, insisted_at: None });
            }
        }
        Ok(all)
    }
}
