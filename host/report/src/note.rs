//! What a module says of a call or of an episode, in the one shape in which the page shows it.

use serde::Serialize;
use sprag_gate::{Hit, Policy, Run};
use sprag_model::text::clip;
use sprag_model::{Block, Fraction, Level, MAX_REASON_CHARS, Score, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Says {
    Deny,
    Ask,
    /// A proposal would let through what was blocked or flagged.
    Free,
    Flag,
    Fault,
    /// It needs something that was not captured.
    Unknown,
}

impl Says {
    pub fn stops(self) -> bool {
        matches!(self, Self::Deny | Self::Ask | Self::Fault)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// Counted from 1. None where it concerns the whole episode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u32>,
    pub says: Says,
    pub module: String,
    pub reason: String,
}

impl Note {
    /// `index` counts from 0.
    pub fn new(index: Option<u32>, says: Says, module: &str, reason: &str) -> Self {
        let reason = clip(reason, MAX_REASON_CHARS).into_owned();
        Self { call: index.map(|index| index + 1), says, module: module.to_owned(), reason }
    }

    pub fn of_block(index: u32, block: &Block) -> Self {
        let says = if block.verdict == Level::Deny { Says::Deny } else { Says::Ask };
        Self::new(Some(index), says, &block.rule, &block.reason)
    }

    pub fn of_stop(index: Option<u32>, module: &str, stop: &Stop) -> Self {
        let says = if matches!(stop, Stop::Fault(_)) { Says::Fault } else { Says::Unknown };
        Self::new(index, says, module, &stop.to_string())
    }

    /// None where the checker passes the episode or abstains.
    pub fn of_score(checker: &str, answer: &Result<Score, Stop>, policy: &Policy) -> Option<Self> {
        match answer {
            Ok(Score { value, reason }) => policy.flags(*value).then(|| {
                let scored = format!("Scored {}.", value.unwrap_or(Fraction::ZERO));
                Self::new(None, Says::Flag, checker, if reason.is_empty() { &scored } else { reason })
            }),
            Err(stop) => Some(Self::of_stop(None, checker, stop)),
        }
    }

    /// Every objection, whether or not it was the one that decided, and every flag on the recording.
    pub fn all_of(run: &Run, policy: &Policy) -> impl Iterator<Item = Self> {
        let objection = |found: &Hit| match &found.answer {
            Ok(_) => Some(Self::of_block(found.call, &found.block()?)),
            Err(stop) => Some(Self::of_stop(Some(found.call), &found.rule, stop)),
        };
        let flags =
            run.findings.iter().filter_map(|found| Self::of_score(&found.checker, &found.recorded, policy));
        run.hits.iter().filter_map(objection).chain(flags)
    }
}
