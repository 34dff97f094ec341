//! The threads on which guests run. A guest must never run on one of tokio's, where WASI would panic.

use std::io;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::Value;
use tokio::sync::oneshot;

use crate::local::unless_it_panics;
use crate::{Error, Result};

type Job = Box<dyn FnOnce() + Send>;

/// The threads end when this is dropped.
pub(crate) struct Workers(mpsc::Sender<Job>);

impl Workers {
    pub fn start(count: usize, stack_bytes: usize) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..count {
            let jobs = jobs.clone();
            std::thread::Builder::new().name("judge".into()).stack_size(stack_bytes).spawn(move || {
                while let Some(job) = jobs.lock().ok().and_then(|jobs| jobs.recv().ok()) {
                    job();
                }
            })?;
        }
        Ok(Self(sender))
    }

    pub async fn run(&self, work: impl FnOnce() -> Result<Value> + Send + 'static) -> Result<Value> {
        let (reply, answered) = oneshot::channel();
        // The client may have gone. What it asked is recorded all the same.
        _ = self.0.send(Box::new(move || _ = reply.send(unless_it_panics(work))));
        answered.await.unwrap_or_else(|_| Err(Error::Failed("the server is stopping".into())))
    }
}
