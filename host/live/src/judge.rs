//! One live call: find where its paths lead, judge it as it is, and record it redacted, in one step.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use sprag_engine::{Redaction, Scene, Unredacted};
use sprag_files::{NothingCaptured, Policy, Recorder};
use sprag_gate::Hit;
use sprag_model::{
    Block, Blocked, Call, CallResult, Context, Effects, HostError, Level, Module, Packer, Recording, Ruling,
    Time, Workspace, shell,
};

use crate::objection::{self, Objected, Repeats};
use crate::workspace::recorder;
use crate::{Issued, Mode, Result, Run, place, status};

/// Whether a verdict of `ask` will really be put to a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Possible,
    /// `ask` becomes `deny`.
    Impossible,
}

/// A call that has just been judged, as it is stored.
pub struct Decided<'a> {
    pub run: &'a Run<'a>,
    pub index: u32,
    pub call: &'a Call,
    /// The block that it would have met, but for shadow mode.
    pub shadowed: Option<&'a Block>,
}

impl Run<'_> {
    /// None lets the call go ahead. Of the call's context, give only `cwd`.
    ///
    /// A denied call is answered with its reason at once. Any other waits for its [`result`](Self::result),
    /// and for a call that was put to a person, a result means that they approved it.
    pub fn judge(&mut self, call: Call, asking: Asking) -> Result<Option<Block>> {
        self.judge_unless(call, asking, &|_| false)
    }

    /// As [`judge`](Self::judge), for a host that may hand over parallel calls one after the other. Where
    /// the call repeats one that met an objection, it insists unless `is_parallel` says, given that one's
    /// id, that the agent issued this call before it saw the answer.
    pub fn judge_unless(
        &mut self,
        call: Call,
        asking: Asking,
        is_parallel: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Block>> {
        let (real, mut call, unjudgeable) = self.prepared(call)?;
        let (mut packer, index) = (self.journal.packer()?, self.journal.contents.outline.calls);
        let (mut shadowed, issued) = (None, self.issued.take().unwrap_or_else(Issued::now));
        if self.mode != Mode::Paused {
            let root = self.first_root()?.map(|root| root.to_string_lossy().into_owned());
            let effects = shell::analyse(&real.tool, &real.input, real.context.place(root.as_deref()));
            let own = self.live.protection.check(&self.live.store, &self.roots()?, &effects);
            let own = unjudgeable.or(own.map(|own| Block { reason: self.secrets.text(own.reason), ..own }));
            let repeats =
                Repeats { issued: issued.clone(), recent: self.state.objected.clone(), is_parallel };
            let hits = self.hits(&real, &mut call, &packer, repeats)?;
            if self.mode == Mode::Shadow {
                shadowed = own.or_else(|| objection::strictest_block(&hits)).map(|block| (index, block));
            } else {
                call.context.blocked = own.or_else(|| objection::answer(&hits, asking));
                call.context.rulings = hits.iter().filter_map(Hit::ruling).collect();
            }
        }
        packer.call(&call)?;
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
        self.state.met_objection |= call.context.rulings.iter().any(Ruling::is_objection);
        if call.context.was_objected_to() {
            self.keep_objected(Objected { call: index, answered: SystemTime::now(), batch: issued.batch });
        }
        if let Some(ticket) = self.ticket.take() {
            ticket.stamp(index, call.time)?;
        }
        self.commit_shadowed(packer.added(), shadowed.iter().cloned().collect())?;
        if let Some(observer) = &self.live.observer {
            observer(Decided { run: self, index, call: &call, shadowed: shadowed.as_ref().map(|it| &it.1) });
        }
        Ok(self.judged.insert(call).context.blocked.clone())
    }

    /// What the call that has just been judged runs, reads and writes, with its links followed.
    pub fn judged_effects(&self) -> Result<Effects> {
        let root = self.first_root()?;
        let root = root.as_deref().and_then(Path::to_str);
        let effects = |call: &Call| shell::analyse(&call.tool, &call.input, call.context.place(root));
        Ok(self.judged.as_ref().map(effects).unwrap_or_default())
    }

    /// The call as it is, the call as it is stored, and a block if the envelope cannot judge the latter.
    pub(crate) fn prepared(&self, mut call: Call) -> Result<(Call, Call, Option<Block>)> {
        let root = self.root()?;
        let has_moved = root != self.first_root()?;
        let root = root.as_deref().and_then(Path::to_str);
        let cwd = call.context.cwd.take().filter(|cwd| !cwd.is_empty() && Some(cwd.as_str()) != root);
        call.time.get_or_insert_with(Time::now);
        call.context =
            Context { root: root.filter(|_| has_moved).map(str::to_owned), cwd, ..Context::default() };
        call.context.resolved = place::links(&call, root, self.live.protection.home.as_deref());
        self.resolve_for_envelope(&mut call, root)?;
        let mut redacted = self.secrets.call(call.clone());
        let block = self.measure(&call, &mut redacted, root)?;
        call.context.envelope.clone_from(&redacted.context.envelope);
        Ok((call, redacted, block))
    }

    /// The rules are asked even where Sprag's own limits decide, so that what they read is captured. All that
    /// replay needs to answer alike is added to the `stored` call.
    fn hits(
        &mut self,
        real: &Call,
        stored: &mut Call,
        packer: &Packer,
        repeats: Repeats,
    ) -> Result<Vec<Hit>> {
        // In a hook, opening the recording takes time in proportion to its length.
        if self.in_force.on_trial.is_none() && !self.in_force.panel.may_judge(&real.tool) {
            return Ok(Vec::new());
        }
        let packed = |call: &Call| {
            let mut packer = packer.clone();
            packer.call(call).map(|_| packer)
        };
        let recording = Arc::new(self.live.parsed.take(&self.journal, packed(stored)?.added())?);
        let (index, was_redacted) = (recording.calls() - 1, real != stored);
        let as_it_is = if was_redacted {
            Arc::new(self.journal.preview(packed(real)?.added())?)
        } else {
            recording.clone()
        };
        let scene = LiveScene {
            unredacted: self.secrets.unredacted(as_it_is, Some(recording.call(index).input()?))?,
            recording,
            root: self.root()?,
            policy: self.policy(),
            files: OnceCell::new(),
            repeats,
        };
        let in_shadow = Arc::new(self.blocked_in_shadow());
        let mut spending = self.spending(&scene.recording, index, &in_shadow)?;
        let judged = self.panel()?.judge(&scene, index, &in_shadow, &mut spending);
        let mut hits = judged.inspect_err(|_| self.live.unload())?;
        self.ask_in_shadow(&scene, index)?;
        if let Some(Some(files)) = scene.files.get() {
            stored.context.files = files.store(&mut self.journal.blobs())?;
        }
        let saw_secrets =
            |seen: &&Unredacted| was_redacted || self.secrets.were_met() || seen.read_placeholder();
        stored.context.answers =
            scene.unredacted.as_ref().filter(saw_secrets).map(Unredacted::take_answers).unwrap_or_default();
        drop(scene.unredacted);
        self.live.parsed.put_back(&self.journal, scene.recording);
        for answer in stored.context.answers.values_mut() {
            match answer {
                Ok(verdict) => verdict.reason_mut().into_iter().for_each(|it| self.secrets.reason(it)),
                Err(stop) => self.secrets.stop(stop),
            }
        }
        for hit in &mut hits {
            let module = self.in_force.roster.active.set.get(&hit.rule);
            module.into_iter().for_each(|module| status::note_fired(&self.live.store, module.digest));
            match &mut hit.answer {
                Ok((_, reason)) => self.secrets.reason(reason),
                Err(stop) => self.secrets.stop(stop),
            }
        }
        Ok(hits)
    }

    /// The recording says which blocks were enforced. Replay would also hide those that rules gave in shadow.
    fn blocked_in_shadow(&self) -> Blocked {
        let by_rules = self.journal.contents.shadowed.iter().filter(|(_, block)| block.rule != crate::SPRAG);
        by_rules.map(|(call, block)| (*call, block.verdict)).collect()
    }
}

struct LiveScene<'a> {
    repeats: Repeats<'a>,
    /// As it is stored.
    recording: Arc<Recording>,
    /// None where the store does not redact.
    unredacted: Option<Unredacted>,
    root: Option<PathBuf>,
    policy: Policy,
    /// Opened when the first rule wants it. None where there is no such folder.
    files: OnceCell<Option<Arc<Recorder>>>,
}

impl Scene for LiveScene<'_> {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        let open = || recorder(self.root.as_ref()?, self.policy.clone()).ok();
        Ok(match self.files.get_or_init(open) {
            Some(files) => files.clone(),
            None => Arc::new(NothingCaptured),
        })
    }

    fn insists(&self, call: u32, rule: &Module) -> Result<bool, HostError> {
        self.repeats.insists(&self.recording, call, rule)
    }

    fn redaction(&self) -> Redaction<'_> {
        self.unredacted.as_ref().map_or(Redaction::None, Redaction::Live)
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        None
    }
}
