//! The threads on which guests run. A guest must never run on one of tokio's, where WASI would panic.

use std::io;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::Value;
use tokio::sync::oneshot;

use crate::local::unless_it_panics;
use crate::{Error, Request, Result, Service};

type Job = (Request, oneshot::Sender<Result<Value>>);

/// The threads end when this is dropped.
pub(crate) struct Workers(mpsc::Sender<Job>);

impl Workers {
    pub fn start(service: &Arc<dyn Service>, count: usize, stack_bytes: usize) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..count {
            let (service, jobs) = (service.clone(), jobs.clone());
            std::thread::Builder::new().name("judge".into()).stack_size(stack_bytes).spawn(move || {
                while let Some((request, reply)) = jobs.lock().ok().and_then(|jobs| jobs.recv().ok()) {
                    // The client may have gone. What it asked is recorded all the same.
                    _ = reply.send(unless_it_panics(|| service.answer(request)));
                }
            })?;
        }
        Ok(Self(sender))
    }

    pub async fn answer(&self, request: Request) -> Result<Value> {
        let (reply, answered) = oneshot::channel();
        _ = self.0.send((request, reply));
        answered.await.unwrap_or_else(|_| Err(Error::Refused("the server is stopping".into())))
    }
}
