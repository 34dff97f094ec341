//! The seam between the engine and whatever runs modules.
//!
//! Three results stay apart: an answer; a [`Fault`], which counts against the module; and a
//! [`HostError`], which is never evidence.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Digest, HostError, Manifest, Runtime, Score, Verdict, View, Workspace, keywords};

keywords! {
    pub enum FaultKind {
        /// A panic, an uncaught exception, an exit or any other trap.
        Trap = "trap",
        Fuel = "fuel",
        Memory = "memory",
        Stack = "stack",
        /// Virtual time.
        Time = "time",
        /// The number of host calls, or the bytes that they moved.
        HostCalls = "host-calls",
        Handles = "handles",
        /// The limits on what it writes to its files.
        Quota = "quota",
        BadResult = "bad-result",
    }
}

/// The module broke, or passed a limit, in a way that will repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

/// Why a guest gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Stop {
    #[error("faulted: {0}")]
    Fault(#[from] Fault),
    /// It asked for a file or folder that the recording does not hold.
    #[error("needs `{0}`, which was not captured")]
    Uncaptured(String),
    #[error("reads the clock, and no time was recorded")]
    Untimed,
    /// The recording has a placeholder for a secret, and the answer may turn on the secret itself.
    #[error("may depend on a secret that was redacted")]
    Redacted,
}

impl Stop {
    /// Any other stop is a gap in the recording, and says nothing about the module.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Fault(_))
    }
}

/// One run of a guest, in a fresh instance.
#[derive(Clone, Debug)]
pub struct Ran<T> {
    pub answer: Result<T, Stop>,
    /// Standard output and error, in the order written.
    pub logs: String,
    pub fuel: u64,
    pub read_workspace: bool,
}

impl<T> From<Result<T, Stop>> for Ran<T> {
    fn from(answer: Result<T, Stop>) -> Self {
        Self { answer, logs: String::new(), fuel: 0, read_workspace: false }
    }
}

/// Content by digest. An implementation verifies what it returns; a missing blob is an error.
pub trait Blobs: Send + Sync {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError>;
}

/// A loaded module: a pure function of the view that it is given.
pub trait Guest: Send + Sync {
    fn describe(&self) -> Result<Ran<Manifest>, HostError>;
    /// `workspace` is given only to a module that declares it.
    fn judge(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError>;
    fn check(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError>;
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The module itself is at fault: an unknown import, a disabled feature, a limit on compiling it.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Host(#[from] HostError),
}

pub trait Loader: Send + Sync {
    /// Loads the module whose artifact `blobs` holds under `digest`. Where native code is cached, the
    /// artifact is fetched only if the guest opens its own files.
    fn load(
        &self,
        digest: Digest,
        runtime: Runtime,
        blobs: Arc<dyn Blobs>,
    ) -> Result<Arc<dyn Guest>, LoadError>;

    /// Names all that can change an answer besides the module and the view: the engine's version,
    /// the limits and the host interface. It is the same on every machine.
    fn fingerprint(&self) -> Digest;
}
