//! Answers the requests about episodes, in this process.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use sprag_live::{Asking, Issued, LastEvent, Live, Mode, Past, Run, Stopping};
use sprag_model::{Block, Call, CallResult, Context, Digest, Hasher, HostError};

use crate::{About, Error, Greeting, Judged, Request, Result, Seen, Service, Stopped, VERSION};

/// Far more than the requests that can wait in a server at once.
const RETRIES_KEPT: usize = 4_096;

pub struct LocalService {
    pub live: Live,
    /// The root of every episode. No request can name another.
    pub workspace: PathBuf,
    pub mode: Mode,
    /// The latest calls whose retry came before their first request, which may still be queued.
    overtaking: Mutex<VecDeque<Digest>>,
}

impl Service for LocalService {
    fn answer(&self, request: Request) -> Result<Value> {
        unless_it_panics(|| self.attend(request))
    }
}

/// A panic is an error like any other, and ends no server.
pub(crate) fn unless_it_panics(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Failed("Sprag itself crashed".into())))
}

impl LocalService {
    pub fn new(live: Live, workspace: PathBuf, mode: Mode) -> Self {
        Self { live, workspace, mode, overtaking: Mutex::default() }
    }

    /// Refuses an episode that was begun in another workspace, whose files its rules would read.
    pub fn join(&self, episode: &str, mode: Mode) -> Result<Run<'_>> {
        if episode.is_empty() {
            return Err(Error::Refused("an episode needs a name".into()));
        }
        let mut run = self.live.join(episode, mode, || Some(self.workspace.clone()))?;
        run.follow_renaming(&self.workspace)?;
        let own = run.in_force().redacted(self.workspace.to_string_lossy().into_owned());
        if run.project()?.is_some_and(|root| root != *own) {
            return Err(Error::Refused(format!("`{episode}` began in another workspace; use a new name")));
        }
        Ok(run)
    }

    /// Lets `status` and `doctor` tell that the store is in use, and in which mode.
    fn note_beginning(&self, run: &Run) {
        if run.is_new() {
            let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            let event = if self.mode == Mode::Shadow { "shadow" } else { "enforce" }.to_owned();
            LastEvent { time, event, episode: run.name().to_owned(), microseconds: 0 }
                .note(self.live.store(), "serve");
        }
    }

    /// The run, brought up to the client's history.
    fn resume(&self, about: &About) -> Result<Run<'_>> {
        let mut run = self.join(&about.episode, self.mode)?;
        self.note_beginning(&run);
        if let Some(history) = &about.history {
            run.catch_up(history)?;
        }
        Ok(run)
    }

    fn attend(&self, request: Request) -> Result<Value> {
        match request {
            Request::Hello { version: VERSION } => {
                let (store, workspace) = (self.live.store().to_owned(), self.workspace.clone());
                return Ok(serde_json::to_value(Greeting { version: VERSION, store, workspace })?);
            }
            Request::Hello { version } => {
                return Err(Error::Refused(format!("this server speaks version {VERSION}, not {version}")));
            }
            Request::Reference { about, reference } => self.resume(&about)?.reference(reference)?,
            Request::Message { about, role, text } => self.resume(&about)?.message(role, text)?,
            Request::Judge { about, id, tool, input, cwd, can_ask, show, batch, issued } => {
                let issued = Issued { arrived: arrival(issued), batch };
                let context = Context { cwd, ..Context::default() };
                let call = Call { id, tool, input, context, ..Call::default() };
                let asking = if can_ask { Asking::Possible } else { Asking::Impossible };
                return Ok(json!(self.judge(&about, call, issued, asking, show)?));
            }
            Request::Result { about, id, output, failed } => {
                let mut run = self.resume(&about)?;
                let is_recorded =
                    run.result(CallResult { id: id.clone(), output, failed, ..CallResult::default() })?
                        || (about.retry && run.verdict_on(usize::MAX, |call, _| call.id == id)?.is_some());
                if !is_recorded {
                    let episode = about.episode;
                    return Err(Error::Refused(format!("no call `{id}` of `{episode}` waits for a result")));
                }
            }
            Request::Stop { about } => return self.stop(&about),
            Request::Close { about } => self.resume(&about)?.close()?,
            Request::Hook { .. } | Request::Command { .. } => {
                return Err(Error::Refused("only `sprag serve` offers this operation".into()));
            }
        }
        Ok(Value::Null)
    }

    fn judge(&self, about: &About, call: Call, issued: Issued, asking: Asking, show: bool) -> Result<Judged> {
        let mut run = self.resume(about)?;
        let as_sent = about.history.is_some().then(|| call.clone());
        let recorded = if about.retry { run.find_call(&call)? } else { None };
        let block = match recorded {
            Some(index) => run.recording()?.call(index).context().map_err(sprag_live::Error::from)?.blocked,
            None => {
                self.judge_once(about, &call, &issued)?;
                run.works_in(&self.workspace.join(call.context.cwd.as_deref().unwrap_or_default()), None)?;
                run.issued(issued);
                run.judge(call, asking)?
            }
        };
        let index = recorded.unwrap_or(run.calls() - 1);
        Ok(Judged {
            message: block.as_ref().map(Block::message),
            block,
            seen: show.then(|| seen(&run, index)).transpose()?,
            event: as_sent.map(|call| run.past_call(call, index)).transpose()?,
        })
    }

    /// Refuses a first request that its retry has overtaken. Its client waits for it no longer.
    fn judge_once(&self, about: &About, call: &Call, issued: &Issued) -> Result<()> {
        let mut overtaking = self.overtaking.lock().unwrap_or_else(PoisonError::into_inner);
        let time = issued.arrived.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
        let key = || Hasher::new("sprag retry").part(&about.episode).part(&call.id).number(time).finish();
        if about.retry {
            overtaking.truncate(RETRIES_KEPT);
            overtaking.push_front(key());
        } else if !overtaking.is_empty() && overtaking.contains(&key()) {
            return Err(Error::Refused(format!("the call `{}` was judged already, as a retry", call.id)));
        }
        Ok(())
    }

    fn stop(&self, about: &About) -> Result<Value> {
        let mut run = self.resume(about)?;
        // A history that lists stops has already set their count to what the client saw.
        if about.retry && !about.history.iter().flatten().any(|event| matches!(event, Past::Stop { .. })) {
            run.repeat_stop();
        }
        let Stopping { send_back, complaints, for_user } = run.stop(Vec::new())?;
        let complaints = complaints.iter().map(ToString::to_string).collect();
        let mut stopped = json!(Stopped { send_back, complaints, for_user });
        if about.history.is_some() {
            stopped["event"] = json!(Past::Stop { send_back });
        }
        Ok(stopped)
    }
}

/// A client's clock may run ahead, so a call counts as issued no later than now.
fn arrival(issued: Option<f64>) -> SystemTime {
    let stated =
        issued.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?));
    let now = SystemTime::now();
    stated.map_or(now, |stated| stated.min(now))
}

fn seen(run: &Run, index: u32) -> sprag_live::Result<Seen> {
    let recording = run.recording()?;
    let call = recording.call(index);
    Ok(Seen {
        input: serde_json::from_str(call.input()?).map_err(HostError::other)?,
        root: run.root()?.map(|root| root.to_string_lossy().into_owned()),
        resolved: call.context()?.resolved,
    })
}
