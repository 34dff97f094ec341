//! One episode, held under its lock for the time of one event.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sprag_files::BlobSink;
use sprag_model::{
    Blobs, Block, Bytes, Call, CallResult, Digest, Heap, HostError, Message, Module, Packed, Packer,
    RecordedCall, Recording, Role, Time,
};
use sprag_store::{RunNotes, Store};

use crate::journal::{Journal, Phase, State};
use crate::secrets::{self, Secrets};
use crate::{InForce, Issued, Live, Mode, Result, Ticket};

/// Every other thread and process that joins the episode waits until this is dropped, so drop it
/// before the tool runs. What a method has recorded by the time that it returns is on disk.
pub struct Run<'a> {
    pub(crate) live: &'a Live,
    pub(crate) in_force: Arc<InForce>,
    pub(crate) mode: Mode,
    pub(crate) journal: Journal,
    /// Written with the next step.
    pub(crate) state: State,
    pub(crate) secrets: Secrets,
    is_new: bool,
    /// Kept once it is read, as a call asks for it several times.
    pub(crate) first_root: OnceLock<PathBuf>,
    /// Of the next call that is judged.
    pub(crate) issued: Option<Issued>,
    pub(crate) ticket: Option<Arc<Ticket>>,
    /// The call whose verdict was given last, as it is stored.
    pub(crate) judged: Option<Call>,
}

impl<'a> Run<'a> {
    pub(crate) fn join(
        live: &'a Live,
        in_force: Arc<InForce>,
        name: &str,
        mode: Mode,
        root: impl FnOnce() -> Option<PathBuf>,
    ) -> Result<Self> {
        let name = in_force.redacted(name.to_owned());
        // Taken before the wait for the lock, in which another call may be answered.
        let issued = Some(Issued::now());
        let journal = Journal::open(&live.store, &name)?;
        let state = State { name, ..journal.contents.state.clone() };
        let secrets = Secrets::of(in_force.redactor.as_deref(), &state)?;
        let mut run = Self {
            live,
            in_force,
            mode,
            journal,
            state,
            secrets,
            is_new: false,
            first_root: OnceLock::new(),
            issued,
            ticket: None,
            judged: None,
        };
        if run.journal.is_empty() {
            run.begin(root)?;
        }
        Ok(run)
    }

    fn begin(&mut self, root: impl FnOnce() -> Option<PathBuf>) -> Result<()> {
        let store = Store::open(&self.live.store)?;
        let stored = store.recorded_run(&self.state.name)?;
        self.is_new = stored.is_none();
        let (packed, RunNotes { shadowed, notes }) = match stored {
            Some(stored) => stored,
            None => {
                let mut packer = Packer::default();
                if let Some(root) = root() {
                    packer.root(&self.in_force.redacted(root.to_string_lossy().into_owned()))?;
                }
                (packer.added().clone(), RunNotes::default())
            }
        };
        self.state.notes = notes;
        self.secrets = Secrets::of(self.in_force.redactor.as_deref(), &self.state)?;
        if self.is_new {
            self.enrol()?;
        }
        self.journal.commit(&packed, &self.state, shadowed)
    }

    pub fn name(&self) -> &str {
        &self.state.name
    }

    /// Whether joining began the episode.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// The store's folder.
    pub fn store(&self) -> &Path {
        &self.live.store
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn in_force(&self) -> &Arc<InForce> {
        &self.in_force
    }

    /// Whether a turn is under way: the agent was given work or made a call, and has not stopped since.
    pub fn is_working(&self) -> bool {
        self.state.phase == Phase::Working
    }

    /// When anything was last recorded, before this run was joined.
    pub fn last_heard(&self) -> SystemTime {
        self.journal.written
    }

    /// Gives checkers the expected answer.
    pub fn reference(&mut self, mut reference: serde_json::Value) -> Result<()> {
        self.secrets.value(&mut reference);
        let mut packer = self.journal.packer()?;
        packer.reference(&reference)?;
        self.commit(packer.added())
    }

    /// A message that repeats the very last event is taken as a second report of it.
    pub fn message(&mut self, role: Role, text: String) -> Result<()> {
        let message = Message { text: self.secrets.text(text), hint: None, time: Some(Time::now()) };
        let mut packer = self.journal.packer()?;
        match self.journal.contents.outline.last_message {
            Some((last, prose))
                if last == role && self.journal.heaps()[1].read(prose)? == message.text.as_bytes() => {}
            _ => packer.message(role, &message)?,
        }
        if role == Role::User {
            self.work();
        }
        self.commit(packer.added())
    }

    /// Answers the oldest unanswered call with this id. False if there is none.
    pub fn result(&mut self, mut result: CallResult) -> Result<bool> {
        let Some(call) = self.unanswered(&result.id)? else { return Ok(false) };
        result.output = self.secrets.text(result.output);
        result.time.get_or_insert_with(Time::now);
        let mut packer = self.journal.packer()?;
        packer.result(call, &result)?;
        self.commit(packer.added()).map(|()| true)
    }

    fn unanswered(&self, id: &str) -> Result<Option<u32>> {
        let [text, _] = self.journal.heaps();
        for (&call, &span) in &self.journal.contents.outline.unanswered {
            if span.len as usize == id.len() && text.read(span)? == id.as_bytes() {
                return Ok(Some(call));
            }
        }
        Ok(None)
    }

    /// The ids of those of the last `among` calls that have no result. It takes no longer in a long episode.
    pub fn unanswered_among(&self, among: u32) -> Result<Vec<String>> {
        let outline = &self.journal.contents.outline;
        self.journal
            .strings(outline.unanswered.range(outline.calls.saturating_sub(among)..).map(|(_, &id)| id))
    }

    /// `call` as it would be recorded.
    pub fn redacted_call(&self, call: Call) -> Call {
        self.secrets.call(call)
    }

    /// For a host that reports one call twice: the verdict on the newest of the last `among` calls that
    /// `is_same`, if there is one. It is shown them redacted, and told whether each has been answered.
    pub fn verdict_on(
        &self,
        among: usize,
        is_same: impl Fn(&Call, bool) -> bool,
    ) -> Result<Option<Option<Block>>> {
        let recording = self.recording()?;
        for index in (0..recording.calls()).rev().take(among) {
            let recorded = recording.call(index);
            let call = unpacked(recorded)?;
            if is_same(&call, recorded.output()?.is_some()) {
                return Ok(Some(call.context.blocked));
            }
        }
        Ok(None)
    }

    /// The episode so far, as it is stored.
    pub fn recording(&self) -> Result<Recording> {
        self.journal.preview(&Packed::default())
    }

    /// What [`set_note`](Self::set_note) last put under `key`.
    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.state.note(key)?)
    }

    /// Keeps a little state with the episode, even when it is filed and resumed. It is written in one step
    /// with the next event, or by [`save`](Self::save). No guest sees it.
    pub fn set_note(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.state.notes.insert(key.to_owned(), serde_json::to_value(value).map_err(HostError::other)?);
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        self.commit(&Packed::default())
    }

    /// Keeps content that is too large for a note, until the run is filed.
    pub fn keep(&self, content: &[u8]) -> Result<Digest> {
        self.journal.blobs().put(content)?;
        Ok(Digest::of(content))
    }

    /// None if the run has been filed since.
    pub fn kept(&self, digest: Digest) -> Result<Option<Bytes>> {
        let blobs = self.journal.blobs();
        Ok(blobs.holds(digest).then(|| blobs.get(digest)).transpose()?)
    }

    pub(crate) fn commit(&mut self, added: &Packed) -> Result<()> {
        self.commit_shadowed(added, Vec::new())
    }

    pub(crate) fn commit_shadowed(&mut self, added: &Packed, shadowed: Vec<(u32, Block)>) -> Result<()> {
        self.secrets.save(&mut self.state)?;
        self.journal.commit(added, &self.state, shadowed)
    }

    /// Begins a turn, unless one is under way. Some hosts hand a checker's finding to the agent as a
    /// new prompt, which therefore must not restart the count of stops.
    pub(crate) fn work(&mut self) {
        if !self.is_working() {
            (self.state.phase, self.state.sent_back, self.state.workspace) = (Phase::Working, 0, None);
            self.state.unmet.clear();
            self.state.objected.clear();
            self.state.met_objection = false;
        }
        if self.in_force.roster.active.set.get(Module::ENVELOPE).is_some() {
            self.state.expect_steps();
        }
    }
}

pub(crate) fn unpacked(recorded: RecordedCall) -> Result<Call> {
    Ok(Call {
        id: recorded.id()?.to_owned(),
        tool: recorded.tool().to_owned(),
        input: serde_json::from_str(recorded.input()?).unwrap_or_default(),
        context: recorded.context()?,
        ..Call::default()
    })
}

impl InForce {
    /// `text` without the secrets that it shows by itself, whatever the episode.
    pub fn redacted(&self, text: String) -> String {
        secrets::redacted(self.redactor.as_deref(), text)
    }
}
