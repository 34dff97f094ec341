//! Answers the requests about episodes, in this process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use sprag_live::{Asking, Issued, LastEvent, Live, Mode, Run};
use sprag_model::{Block, Call, CallResult, Context, HostError};

use crate::{Error, Greeting, Judged, Request, Result, Seen, Service, Stopped, VERSION};

pub struct LocalService {
    pub live: Live,
    /// The root of every episode. No request can name another.
    pub workspace: PathBuf,
    pub mode: Mode,
}

impl Service for LocalService {
    fn answer(&self, request: Request) -> Result<Value> {
        unless_it_panics(|| self.attend(request))
    }
}

/// A panic is an error like any other, and ends no server.
pub(crate) fn unless_it_panics(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Refused("Sprag itself crashed".into())))
}

impl LocalService {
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

    fn attend(&self, request: Request) -> Result<Value> {
        let join = |episode: &str| self.join(episode, self.mode).inspect(|run| self.note_beginning(run));
        match request {
            Request::Hello { version: VERSION } => {
                let (store, workspace) = (self.live.store().to_owned(), self.workspace.clone());
                return Ok(serde_json::to_value(Greeting { version: VERSION, store, workspace })?);
            }
            Request::Hello { version } => {
                return Err(Error::Refused(format!("this server speaks version {VERSION}, not {version}")));
            }
            Request::Reference { episode, reference } => join(&episode)?.reference(reference)?,
            Request::Message { episode, role, text } => join(&episode)?.message(role, text)?,
            Request::Judge { episode, id, tool, input, cwd, can_ask, show, batch, issued } => {
                let arrived = arrival(issued);
                let call = Call {
                    id,
                    tool,
                    input,
                    context: Context { cwd, ..Context::default() },
                    ..Call::default()
                };
                let mut run = join(&episode)?;
                run.works_in(&self.workspace.join(call.context.cwd.as_deref().unwrap_or_default()), None)?;
                run.issued(Issued { arrived, batch });
                let block = run.judge(call, if can_ask { Asking::Possible } else { Asking::Impossible })?;
                let seen = show.then(|| last_call(&run)).transpose()?;
                return Ok(json!(Judged { message: block.as_ref().map(Block::message), block, seen }));
            }
            Request::Result { episode, id, output, failed } => {
                if !join(&episode)?.result(CallResult {
                    id: id.clone(),
                    output,
                    failed,
                    ..CallResult::default()
                })? {
                    return Err(Error::Refused(format!("no call `{id}` of `{episode}` waits for a result")));
                }
            }
            Request::Stop { episode } => {
                let stopping = join(&episode)?.stop(Vec::new())?;
                let complaints = stopping.complaints.iter().map(ToString::to_string).collect();
                return Ok(json!(Stopped {
                    send_back: stopping.send_back,
                    complaints,
                    for_user: stopping.for_user
                }));
            }
            Request::Close { episode } => join(&episode)?.close()?,
            Request::Hook { .. } | Request::Command { .. } => {
                return Err(Error::Refused("only `sprag serve` offers this operation".into()));
            }
        }
        Ok(Value::Null)
    }
}

/// A client's clock may run ahead, so a call counts as issued no later than now.
fn arrival(issued: Option<f64>) -> SystemTime {
    let stated =
        issued.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?));
    let now = SystemTime::now();
    stated.map_or(now, |stated| stated.min(now))
}

fn last_call(run: &Run) -> sprag_live::Result<Seen> {
    let recording = run.recording()?;
    let call = recording.call(recording.calls() - 1);
    Ok(Seen {
        input: serde_json::from_str(call.input()?).map_err(HostError::other)?,
        root: run.root()?.map(|root| root.to_string_lossy().into_owned()),
        resolved: call.context()?.resolved,
    })
}
