//! Objections: what the agent is told of them, and when a repeated call insists on one.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sprag_gate::{Hit, strictest};
use sprag_model::text::clip;
use sprag_model::{Block, HostError, Level, MAX_REASON_CHARS, Module, Recording};

use crate::{Asking, Run, SPRAG};

const HOW_TO_INSIST: &str = "(This is an objection from a provisional rule. If you are sure that the call is right, insist: repeat it unchanged.)";
/// How many objections of a turn keep their moment. A call cannot be parallel to one that lies further back.
const MOMENTS_KEPT: usize = 64;

/// When the agent issued a call, which tells a parallel call from a repeated one.
#[derive(Clone, Debug)]
pub struct Issued {
    /// The earliest moment at which the call is known to have existed.
    pub arrived: SystemTime,
    /// Names the model's response that holds the call, if the host says.
    pub batch: Option<String>,
}

impl Issued {
    pub fn now() -> Self {
        Self { arrived: SystemTime::now(), batch: None }
    }
}

/// The moment at which a call was answered with an objection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Objected {
    pub call: u32,
    pub answered: SystemTime,
    pub batch: Option<String>,
}

impl Run<'_> {
    /// Says when the call that is judged next was issued. Otherwise that is when the run was joined.
    pub fn issued(&mut self, issued: Issued) {
        self.issued = Some(issued);
    }

    pub(crate) fn keep_objected(&mut self, objected: Objected) {
        let recent = &mut self.state.objected;
        recent.push(objected);
        recent.drain(..recent.len().saturating_sub(MOMENTS_KEPT));
    }
}

/// All that says whether the agent had seen an earlier objection when it issued a call.
pub(crate) struct Repeats<'a> {
    pub issued: Issued,
    pub recent: Vec<Objected>,
    /// The host's own knowledge, asked with the earlier call's id.
    pub is_parallel: &'a dyn Fn(&str) -> bool,
}

impl Repeats<'_> {
    /// Whether `call` repeats one to which `rule` objected, and was issued after the agent was told so.
    pub fn insists(&self, recording: &Recording, call: u32, rule: &Module) -> Result<bool, HostError> {
        let (this, identity) = (recording.call(call), recording.call(call).identity()?);
        for index in 0..call {
            let earlier = recording.call(index);
            if earlier.blocked() == Some(Level::Deny)
                && earlier.tool() == this.tool()
                && earlier.context()?.objections().any(|objection| objection.is_by(rule))
                && earlier.identity()? == identity
                && self.had_seen(index, earlier.id()?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn had_seen(&self, call: u32, id: &str) -> bool {
        let Issued { arrived, batch } = &self.issued;
        self.recent.iter().find(|objected| objected.call == call).is_none_or(|objected| {
            let same_batch = batch.is_some() && *batch == objected.batch;
            *arrived >= objected.answered && !same_batch && !(self.is_parallel)(id)
        })
    }
}

/// The block that the rules give, in their own words. A rule that needs a file which cannot be read has
/// given no verdict, and unknown is no pass.
pub(crate) fn strictest_block(hits: &[Hit]) -> Option<Block> {
    let unknown = hits.iter().find(|hit| hit.is_unknown()).and_then(|hit| {
        let reason = format!("the rule `{}` {}", hit.rule, hit.answer.as_ref().err()?);
        Some(Block { verdict: Level::Deny, rule: SPRAG.to_owned(), reason })
    });
    match strictest(hits) {
        Some(hit) if hit.is_firm_denial() => hit.block(),
        milder => unknown.or_else(|| milder?.block()),
    }
}

/// The block that is enforced. The agent is invited to insist only where insisting would get it further.
pub(crate) fn answer(hits: &[Hit], asking: Asking) -> Option<Block> {
    let (objections, others): (Vec<_>, Vec<_>) =
        hits.iter().filter(|hit| !hit.insisted).cloned().partition(Hit::is_objection);
    match (strictest_block(&others), asking) {
        (Some(block), Asking::Impossible) => Some(Block { verdict: Level::Deny, ..block }),
        (Some(block), _) if block.verdict == Level::Deny => Some(block),
        (question, _) => together(objections.iter().filter_map(Hit::block).collect()).or(question),
    }
}

/// One block that tells of all `objections`. Each gets an equal share of the room that a reason has, so that
/// cutting the message to length loses neither an objection nor the way to insist.
fn together(objections: Vec<Block>) -> Option<Block> {
    let (first, others) = objections.split_first()?;
    let room = MAX_REASON_CHARS.saturating_sub(first.rule.chars().count() + ": ".len() + HOW_TO_INSIST.len());
    let share = (room / objections.len()).saturating_sub(1).max(1);
    let later = others.iter().map(|other| format!("Also {}: {}", other.rule, other.reason));
    let parts = std::iter::once(first.reason.clone()).chain(later);
    let reason = parts.map(|part| format!("{} ", clip(&part, share))).collect::<String>() + HOW_TO_INSIST;
    Some(Block { reason, ..first.clone() })
}
