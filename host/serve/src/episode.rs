//! One agent run, as the code around the agent sees it.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde_json::Value;
use sprag_model::{Block, Role};

use crate::{About, Judged, Request, Result, Service, Stopped};

/// It holds only a name, so clones and other processes may work on one episode at once. Whatever a
/// method has recorded by the time that it returns is on disk.
#[derive(Clone)]
pub struct Episode {
    service: Arc<dyn Service>,
    name: String,
    batch: Option<String>,
    issued: Option<SystemTime>,
}

impl Episode {
    /// The episode begins with its first event. One that was closed grows.
    pub fn new(service: Arc<dyn Service>, name: impl Into<String>) -> Self {
        Self { service, name: name.into(), batch: None, issued: None }
    }

    /// The same episode, for judging the calls of one response of the model, which `batch` names. Of two
    /// identical calls in it, the second does not insist on an objection to the first.
    #[must_use]
    pub fn in_batch(&self, batch: impl Into<String>) -> Self {
        Self { batch: Some(batch.into()), ..self.clone() }
    }

    /// The same episode, for judging a call that has waited since `issued`.
    #[must_use]
    pub fn issued_at(&self, issued: SystemTime) -> Self {
        Self { issued: Some(issued), ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives checkers the expected answer.
    pub fn reference(&self, reference: Value) -> Result<()> {
        self.ask(|about| Request::Reference { about, reference })
    }

    pub fn message(&self, role: Role, text: &str) -> Result<()> {
        self.ask(|about| Request::Message { about, role, text: text.to_owned() })
    }

    /// Judges and records a call that is about to run. None lets it run, and an error must block it.
    /// Unless `can_ask`, a verdict of `ask` is given as `deny`.
    pub fn judge(&self, id: &str, tool: &str, input: Value, can_ask: bool) -> Result<Option<Block>> {
        Ok(self.judged(id, tool, input, can_ask, false)?.block)
    }

    /// As [`judge`](Self::judge). With `show`, the reply holds the call as it was judged.
    pub fn judged(&self, id: &str, tool: &str, input: Value, can_ask: bool, show: bool) -> Result<Judged> {
        let (id, tool) = (id.to_owned(), tool.to_owned());
        let since_1970 = self.issued.unwrap_or_else(SystemTime::now).duration_since(UNIX_EPOCH);
        let (batch, issued) = (self.batch.clone(), since_1970.ok().map(|since| since.as_secs_f64()));
        self.ask(|about| Request::Judge { about, id, tool, input, cwd: None, can_ask, show, batch, issued })
    }

    /// Records what a call gave. Give none for a call that was denied, or that a person declined.
    pub fn result(&self, id: &str, output: String, failed: bool) -> Result<()> {
        self.ask(|about| Request::Result { about, id: id.to_owned(), output, failed })
    }

    /// The agent wants to stop: runs the checkers.
    pub fn stop(&self) -> Result<Stopped> {
        self.ask(|about| Request::Stop { about })
    }

    /// The run is over, and joins the corpus.
    pub fn close(&self) -> Result<()> {
        self.ask(|about| Request::Close { about })
    }

    fn ask<T: DeserializeOwned>(&self, request: impl FnOnce(About) -> Request) -> Result<T> {
        let about = About { episode: self.name.clone(), ..About::default() };
        Ok(serde_json::from_value(self.service.answer(request(about))?)?)
    }
}
