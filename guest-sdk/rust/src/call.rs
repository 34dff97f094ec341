//! One tool call.

use std::cell::OnceCell;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::source::CallSource;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Unanswered,
    Succeeded,
    Failed,
    Denied,
}

/// A tool call. Each part is fetched and parsed when it is first used.
#[derive(Clone)]
pub struct Call {
    pub(crate) source: CallSource,
    pub(crate) status: Status,
    input: OnceCell<Value>,
}

impl Call {
    pub(crate) fn from_source(source: CallSource, status: Status) -> Self {
        Self { source, status, input: OnceCell::new() }
    }

    pub fn tool(&self) -> &str {
        self.source.tool()
    }

    /// The arguments. A key that is missing reads as `null`.
    pub fn input(&self) -> &Value {
        self.input.get_or_init(|| self.input_as().expect("the host sends JSON"))
    }

    /// The arguments as a type of your own, which is several times faster than [`input`](Self::input).
    pub fn input_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.source.input())
    }

    /// The text of the result. None if the call was denied or has no result yet.
    pub fn output(&self) -> Option<&str> {
        self.source.output()
    }

    /// It has a result that is not an error or a non-zero exit.
    pub fn succeeded(&self) -> bool {
        self.status == Status::Succeeded
    }

    /// Its result is an error or a non-zero exit.
    pub fn failed(&self) -> bool {
        self.status == Status::Failed
    }

    /// A rule blocked it, so it never ran.
    pub fn denied(&self) -> bool {
        self.status == Status::Denied
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}): {:?}", self.tool(), self.source.input(), self.status)
    }
}
