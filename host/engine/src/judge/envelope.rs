//! The envelope in front of the rules.
//!
//! In the active set it is a module like any other, under a reserved name, so the gate, rollback and
//! bundles need to know nothing of it. Its state is a function of the recording: a call is recorded
//! before it has its effect, and so its spending is too.

use serde::{Deserialize, Serialize};
use sprag_gate::Hit;
use sprag_kernel::{Action, Decision, Envelope, Measured, State};
use sprag_model::{Artifact, Context, Entry, HostError, Level, Module, Recording, Role, Runtime, Stop};

use crate::{Engine, Result};

/// The envelope that a module's file holds.
pub fn envelope_in(artifact: &Artifact) -> Result<Envelope, String> {
    let package = artifact.package();
    let text = str::from_utf8(package.entry_source()).ok().filter(|_| package.runtime == Runtime::Text);
    Envelope::parse(text.ok_or("the name is kept for the envelope's file")?)
        .map_err(|cause| cause.to_string())
}

impl Engine {
    pub fn active_envelope(&self) -> Result<Option<Envelope>> {
        let Some(digest) = self.store.active()?.set.get(Module::ENVELOPE).map(|module| module.digest) else {
            return Ok(None);
        };
        Ok(Some(envelope_in(&self.store.artifact(digest)?).map_err(HostError::other)?))
    }
}

/// What an episode has spent, and which facts hold in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spending {
    /// How many of the episode's calls have been taken into account.
    calls: u32,
    state: State,
}

impl Spending {
    pub fn calls(&self) -> u32 {
        self.calls
    }

    /// Takes in the next call, whose verdict is settled. `envelope` is the one that judged it.
    pub fn recall(
        &mut self,
        envelope: &Envelope,
        recording: &Recording,
        denied: bool,
    ) -> Result<(), HostError> {
        self.judge(envelope, recording, || Ok(denied)).map(drop)
    }

    /// Judges the next call. Only if the kernel permits it are the rules asked, through `denies`, and
    /// it spends unless they do. Returns the envelope's own hit.
    pub(crate) fn judge(
        &mut self,
        envelope: &Envelope,
        recording: &Recording,
        denies: impl FnOnce() -> Result<bool, HostError>,
    ) -> Result<Option<Hit>, HostError> {
        let index = self.calls;
        self.calls += 1;
        for entry in recording.since_call_before(index) {
            match entry {
                Entry::Result { call, failed, .. } => self.state.finish(call, !failed),
                Entry::UnknownResult { call, .. } => self.state.finish(call, false),
                Entry::Message { role: Role::User, .. } => self.state.end_turn(),
                _ => {}
            }
        }
        let (call, context) = (recording.call(index), recording.call(index).context()?);
        // An input that is nested too deeply to parse has no arguments, so a tool that needs one is refused.
        let input = serde_json::from_str(call.input()?).unwrap_or_default();
        let action = action(envelope, call.tool(), &input, &context, recording.root()?);
        let measured = context
            .envelope
            .as_ref()
            .and_then(|judged| judged.sizes)
            .map(|(tree, file)| Measured { tree, file });
        let answer = match action.decide(&mut self.state, measured) {
            Decision::Permit(permit) => {
                let question = permit.approval();
                if !denies()? && context.blocked.as_ref().is_none_or(|block| block.verdict != Level::Deny) {
                    permit.commit(index);
                }
                question.map(|question| Ok((Level::Ask, question)))
            }
            Decision::Refuse(refusal) => Some(Ok((Level::Deny, refusal.block().reason))),
            Decision::Unmeasured(_) => {
                denies()?;
                Some(Err(Stop::Uncaptured("the size of the workspace".to_owned())))
            }
        };
        let rule = Module::ENVELOPE.to_owned();
        Ok(answer.map(|answer| Hit {
            call: index,
            rule,
            answer,
            ran: call.ran(),
            succeeded: call.succeeded(),
            ..Hit::default()
        }))
    }
}

fn action<'e>(
    envelope: &'e Envelope,
    tool: &str,
    input: &serde_json::Value,
    context: &Context,
    root: Option<&str>,
) -> Action<'e> {
    let mut action = envelope.action(tool, input, context.place(root));
    action.add_bytes(context.envelope.as_ref().map_or(0, |judged| judged.redacted_bytes));
    action
}
