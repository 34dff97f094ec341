//! One live call: redact it, find where its paths lead, judge it and record it, in one step.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use sprag_engine::{Scene, capture_policy};
use sprag_files::{Folder, NothingCaptured, Policy};
use sprag_gate::{Hit, strictest};
use sprag_model::{Block, Blocked, Call, CallResult, Context, HostError, Level, Recording, Time, Workspace};

use crate::{Mode, Result, Run, marks, place};

/// Whether a verdict of `ask` will really be put to a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Possible,
    /// `ask` becomes `deny`.
    Impossible,
}

impl Run<'_> {
    /// None is no hit. Of the call's context, give only `cwd`.
    ///
    /// A denied call is answered with its reason at once. Any other waits for its [`result`](Self::result),
    /// and for a call that was put to a person, a result means that they approved it.
    pub fn judge(&mut self, call: Call, asking: Asking) -> Result<Option<Block>> {
        let (mut call, unjudgeable) = self.prepared(call)?;
        let before = self.journal.packer()?;
        let mut packer = before.clone();
        let index = packer.call(&call)?;
        let mut block = match self.mode {
            Mode::Paused => None,
            _ => {
                unjudgeable.or(self.weigh(self.journal.preview(packer.added())?, index, &mut call.context)?)
            }
        };
        let shadowed = block.take_if(|_| self.mode == Mode::Shadow).map(|block| (index, block));
        if let Some(block) = block.as_mut().filter(|_| asking == Asking::Impossible) {
            block.verdict = Level::Deny;
        }
        call.context.blocked = block;
        if call.context.blocked.is_some() || call.context.files.is_some() {
            packer = before;
            packer.call(&call)?;
        }
        if let Some(denial) = call.context.blocked.as_ref().filter(|block| block.verdict == Level::Deny) {
            packer.result(
                index,
                &CallResult {
                    output: denial.message(),
                    failed: true,
                    time: call.time,
                    ..CallResult::default()
                },
            )?;
        }
        self.work();
        self.journal.commit(packer.added(), &self.state, shadowed.into_iter().collect())?;
        Ok(call.context.blocked)
    }

    /// The call as rules see it, live and in every replay, and a block if the envelope cannot judge that.
    fn prepared(&self, mut call: Call) -> Result<(Call, Option<Block>)> {
        let root = self.root()?;
        let root = root.as_deref().and_then(Path::to_str);
        let cwd = call.context.cwd.take().filter(|cwd| !cwd.is_empty() && Some(cwd.as_str()) != root);
        call.time.get_or_insert_with(Time::now);
        call.context = Context { cwd, ..Context::default() };
        call.context.resolved = place::links(&call, root, self.live.shield.home.as_deref());
        self.resolve_for_envelope(&mut call, root)?;
        let mut redacted = self.in_force.redacted_call(call.clone());
        let block = self.measure(&call, &mut redacted, root)?;
        Ok((redacted, block))
    }

    /// The rules are asked even where Sprag's own limits decide, so that what they read is captured.
    fn weigh(&mut self, recording: Recording, index: u32, context: &mut Context) -> Result<Option<Block>> {
        let policy = capture_policy(self.in_force.redactor.clone());
        let scene = LiveScene { recording: Arc::new(recording), policy, files: OnceCell::new() };
        let own = self.live.shield.check(&self.live.store, &scene.recording, index)?;
        let in_shadow = Arc::new(self.blocked_in_shadow());
        let mut spending = self.spending(&scene.recording, index, &in_shadow)?;
        let judged = self.panel()?.judge(&scene, index, &in_shadow, &mut spending);
        let hits = judged.inspect_err(|_| self.live.unload())?;
        self.ask_in_shadow(&scene, index)?;
        if let Some(Some(files)) = scene.files.get() {
            context.files = files.store(&mut self.journal.blobs())?;
        }
        for hit in &hits {
            let module = self.in_force.roster.active.set.get(&hit.rule);
            module.into_iter().for_each(|module| marks::note_objection(&self.live.store, module.digest));
        }
        let block = own.or_else(|| decide(&hits));
        Ok(block.map(|block| Block { reason: self.in_force.redacted(block.reason), ..block }))
    }

    /// The recording says which blocks were enforced. Replay would also hide those that rules gave in shadow.
    fn blocked_in_shadow(&self) -> Blocked {
        let by_rules = self.journal.contents.shadowed.iter().filter(|(_, block)| block.rule != crate::SPRAG);
        by_rules.map(|(call, block)| (*call, block.verdict)).collect()
    }
}

/// A rule that needs a file which cannot be captured has given no verdict, and unknown is no pass.
fn decide(hits: &[Hit]) -> Option<Block> {
    let unknown = hits.iter().find(|hit| hit.level().is_none()).and_then(|hit| {
        let reason = format!("the rule `{}` {}", hit.rule, hit.answer.as_ref().err()?);
        Some(Block { verdict: Level::Deny, rule: crate::SPRAG.to_owned(), reason })
    });
    match strictest(hits).and_then(Hit::block) {
        Some(block) if block.verdict == Level::Deny => Some(block),
        milder => unknown.or(milder),
    }
}

struct LiveScene {
    recording: Arc<Recording>,
    policy: Policy,
    /// Opened when the first rule wants it. None where there is no such folder.
    files: OnceCell<Option<Arc<sprag_files::Live>>>,
}

impl Scene for LiveScene {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        let root = self.recording.root()?;
        let open = || {
            let folder = Folder::open_ambient(Path::new(root?)).ok()?;
            Some(Arc::new(sprag_files::Live::new(folder, self.policy.clone())))
        };
        Ok(match self.files.get_or_init(open) {
            Some(files) => files.clone(),
            None => Arc::new(NothingCaptured),
        })
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        None
    }
}
