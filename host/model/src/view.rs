//! What one judgement may see of an episode. Every limit on a guest's knowledge is applied here.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::recording::{Answer, Said, Slot};
use crate::text::wildcard;
use crate::{Digest, Hasher, HostError, Level, RecordedCall, Recording, Role, Time};

/// The calls that the rules have blocked so far, by rising index.
pub type Blocked = Vec<(u32, Level)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has no result, or one that does not say whether it worked. Only the latter has an output.
    Unanswered,
    Succeeded,
    Failed,
    Denied,
}

#[derive(Clone)]
enum Scope {
    /// A rule's: one call and what came before it.
    Call { index: u32, blocked: Arc<Blocked> },
    /// A checker's: the calls that are kept, renumbered, so that a removal leaves no trace.
    Episode { kept: Arc<[u32]> },
}

#[derive(Clone)]
pub struct View {
    recording: Arc<Recording>,
    scope: Scope,
    watch: Option<Arc<Watch>>,
    fuel_limit: Option<u64>,
}

/// Notes whether a guest was handed any text of which `is_sought` holds.
pub struct Watch {
    is_sought: fn(&[u8]) -> bool,
    seen: AtomicBool,
}

impl Watch {
    pub fn new(is_sought: fn(&[u8]) -> bool) -> Self {
        Self { is_sought, seen: AtomicBool::new(false) }
    }

    pub fn pass(&self, text: &[u8]) {
        if !self.has_seen() && (self.is_sought)(text) {
            self.seen.store(true, Ordering::Relaxed);
        }
    }

    pub fn has_seen(&self) -> bool {
        self.seen.load(Ordering::Relaxed)
    }
}

/// A call as a guest sees it.
#[derive(Clone, Copy)]
pub struct SeenCall<'a> {
    call: RecordedCall<'a>,
    view: &'a View,
    has_output: bool,
    pub status: Status,
}

pub struct SeenMessage<'a> {
    pub role: Role,
    pub text: &'a str,
    pub calls_before: u32,
    pub time: Option<Time>,
}

impl<'a> SeenCall<'a> {
    pub fn tool(self) -> &'a str {
        self.call.tool()
    }

    /// JSON.
    pub fn input(self) -> Result<&'a str, HostError> {
        self.call.input().map(|text| self.view.hand(text))
    }

    pub fn time(self) -> Option<Time> {
        self.call.time()
    }

    /// The shell commands that the call runs, as JSON.
    pub fn commands_json(self) -> Result<&'a str, HostError> {
        self.call.commands_json().map(|text| self.view.hand(text))
    }

    /// The program of each of those commands.
    pub fn programs(self) -> Result<impl Iterator<Item = &'a str>, HostError> {
        Ok(self.call.effects()?.commands.iter().map(move |command| self.view.hand(&command.program)))
    }

    /// One of those commands, as JSON.
    pub fn command_json(self, index: usize) -> Result<Option<String>, HostError> {
        let text = self.call.effects()?.commands.get(index).map(serde_json::to_string).transpose();
        Ok(text.map_err(HostError::other)?.inspect(|text| _ = self.view.hand(text)))
    }

    /// The paths that the call reads and writes, as JSON.
    pub fn paths_json(self) -> Result<&'a str, HostError> {
        self.call.paths_json().map(|text| self.view.hand(text))
    }

    /// Whether the call's shell text hides which programs run.
    pub fn opaque(self) -> Result<bool, HostError> {
        Ok(self.call.effects()?.opaque())
    }

    pub fn output(self) -> Result<Option<&'a str>, HostError> {
        let output = if self.has_output { self.call.output()? } else { None };
        Ok(output.map(|text| self.view.hand(text)))
    }
}

impl View {
    /// What a rule sees when it judges call `index`.
    pub fn of_call(recording: Arc<Recording>, index: u32, blocked: Arc<Blocked>) -> Self {
        assert!(index < recording.calls(), "the judged call is in the recording");
        Self { recording, scope: Scope::Call { index, blocked }, watch: None, fuel_limit: None }
    }

    /// What a checker sees: the episode without the calls that are `blocked` or that never ran.
    pub fn of_episode(recording: Arc<Recording>, blocked: &Blocked) -> Self {
        let stays = |&index: &u32| {
            let slot = &recording.slots[index as usize];
            !is_denied(slot, slot.result, level_at(blocked, index))
        };
        let kept = (0..recording.calls()).filter(stays).collect();
        Self { recording, scope: Scope::Episode { kept }, watch: None, fuel_limit: None }
    }

    /// The same view, in which all text that the guest is handed passes `watch`.
    #[must_use]
    pub fn watched(self, watch: Arc<Watch>) -> Self {
        Self { watch: Some(watch), ..self }
    }

    /// The same view, for a guest that is to burn no more than `fuel`, however much its limits allow.
    #[must_use]
    pub fn with_fuel_limit(self, fuel: u64) -> Self {
        Self { fuel_limit: Some(fuel), ..self }
    }

    pub fn fuel_limit(&self) -> Option<u64> {
        self.fuel_limit
    }

    fn hand<'t>(&self, text: &'t str) -> &'t str {
        self.watch.iter().for_each(|watch| watch.pass(text.as_bytes()));
        text
    }

    /// What the guest's clock reads: the time of the judged call, or of the episode's end. None where
    /// it was not recorded.
    pub fn time(&self) -> Option<Time> {
        match &self.scope {
            Scope::Call { index, .. } => self.slot(*index).time,
            Scope::Episode { .. } => self.recording.end,
        }
    }

    /// The absolute path at which the agent had the workspace: at the judged call, or at its last one.
    pub fn root(&self) -> Result<Option<String>, HostError> {
        let call = match &self.scope {
            Scope::Call { index, .. } => Some(*index),
            Scope::Episode { .. } => self.recording.calls().checked_sub(1),
        };
        let moved = call.map(|call| self.recording.call(call).context()).transpose()?.and_then(|at| at.root);
        Ok(moved.or(self.recording.root()?.map(str::to_owned)))
    }

    /// The number of calls in the history. For a rule this is also the number of the judged call.
    pub fn calls(&self) -> u32 {
        match &self.scope {
            Scope::Call { index, .. } => *index,
            Scope::Episode { kept } => kept.len() as u32,
        }
    }

    /// None for a call that the guest may not see.
    pub fn call(&self, number: u32) -> Option<SeenCall<'_>> {
        let (index, result, denied) = match &self.scope {
            Scope::Call { index, .. } if number > *index => return None,
            Scope::Call { index, .. } if number == *index => (number, None, false),
            Scope::Call { index, blocked } => {
                let slot = self.slot(number);
                // The result of a parallel call may lie in the future.
                let result = slot.result.filter(|result| result.at < self.slot(*index).at);
                (number, result, is_denied(slot, result, level_at(blocked, number)))
            }
            Scope::Episode { kept } => {
                let index = *kept.get(number as usize)?;
                (index, self.slot(index).result, false)
            }
        };
        let status =
            if denied { Status::Denied } else { result.map_or(Status::Unanswered, |result| result.status) };
        Some(SeenCall {
            call: self.recording.call(index),
            view: self,
            has_output: result.is_some() && !denied,
            status,
        })
    }

    /// The numbers of up to `limit` calls of the history, within `range`, whose tool matches `pattern`.
    pub fn find(&self, pattern: &str, range: Range<u32>, newest_first: bool, limit: usize) -> Vec<u32> {
        let range = range.start..range.end.min(self.calls());
        let mut found = Vec::new();
        let mut gather = |numbers: &mut dyn DoubleEndedIterator<Item = u32>| {
            if newest_first {
                found.extend(numbers.rev().take(limit))
            } else {
                found.extend(numbers.take(limit))
            }
        };
        if pattern == "*" || range.is_empty() {
            gather(&mut { range });
            return found;
        }
        let (first, last) = (self.index_of(range.start), self.index_of(range.end - 1));
        let pairs = self.recording.by_tool();
        for tool in 0..self.recording.tools.len() as u32 {
            if wildcard(pattern, self.recording.tool_name(tool)) {
                let start = pairs.partition_point(|&pair| pair < (tool, first));
                let end = pairs.partition_point(|&pair| pair <= (tool, last));
                gather(&mut pairs[start..end].iter().filter_map(|&(_, index)| self.number_of(index)));
            }
        }
        found.sort_unstable_by(|a, b| if newest_first { b.cmp(a) } else { a.cmp(b) });
        found.truncate(limit);
        found
    }

    pub fn messages(&self) -> u32 {
        match &self.scope {
            Scope::Call { index, .. } => self.slot(*index).messages_before,
            Scope::Episode { .. } => self.recording.messages.len() as u32,
        }
    }

    /// None for a message that the guest may not see.
    pub fn message(&self, number: u32) -> Result<Option<SeenMessage<'_>>, HostError> {
        if number >= self.messages() {
            return Ok(None);
        }
        let Said { role, prose, calls_before: before, time } = self.recording.messages[number as usize];
        let calls_before = match &self.scope {
            Scope::Call { .. } => before,
            Scope::Episode { kept } => kept.partition_point(|&index| index < before) as u32,
        };
        Ok(Some(SeenMessage { role, text: self.hand(self.recording.prose(prose)?), calls_before, time }))
    }

    /// The expected answer, as JSON. A rule never sees it.
    pub fn reference(&self) -> Result<&str, HostError> {
        match (&self.scope, self.recording.reference) {
            (Scope::Episode { .. }, Some(span)) => self.recording.json(span).map(|text| self.hand(text)),
            _ => Ok("null"),
        }
    }

    /// How many bytes lie within the view, to which its limits are proportioned.
    pub fn size(&self) -> u64 {
        match &self.scope {
            Scope::Call { index, .. } => self.slot(*index).size,
            Scope::Episode { .. } => {
                self.recording.size + self.recording.reference.map_or(0, |span| u64::from(span.len))
            }
        }
    }

    /// The source of the guest's randomness. It derives from the newest call in view and
    /// the number of events before it, so it tells the guest nothing that it could not read.
    pub fn seed(&self) -> Result<Digest, HostError> {
        let mut hasher = Hasher::new("sprag seed 1");
        hasher.number(self.calls().into()).number(self.messages().into());
        if let Some(newest) = self.call(self.calls()).or_else(|| self.call(self.calls().checked_sub(1)?)) {
            hasher.part(newest.tool()).part(newest.call.input()?);
        }
        Ok(hasher.finish())
    }

    fn slot(&self, index: u32) -> &Slot {
        &self.recording.slots[index as usize]
    }

    fn index_of(&self, number: u32) -> u32 {
        match &self.scope {
            Scope::Call { .. } => number,
            Scope::Episode { kept } => kept[number as usize],
        }
    }

    fn number_of(&self, index: u32) -> Option<u32> {
        match &self.scope {
            Scope::Call { .. } => Some(index),
            Scope::Episode { kept } => kept.binary_search(&index).ok().map(|number| number as u32),
        }
    }
}

fn level_at(blocked: &Blocked, index: u32) -> Option<Level> {
    blocked.binary_search_by_key(&index, |&(index, _)| index).ok().map(|found| blocked[found].1)
}

/// A call that was really put to a person, and then ran, was approved: asking again does not hide it.
fn is_denied(slot: &Slot, result: Option<Answer>, verdict: Option<Level>) -> bool {
    match (slot.blocked, verdict) {
        (Some(Level::Deny), _) | (_, Some(Level::Deny)) | (None, Some(Level::Ask)) => true,
        (Some(Level::Ask), _) => result.is_none(),
        (None, None) => false,
    }
}

#[cfg(test)]
mod tests;
