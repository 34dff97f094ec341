//! Runs checker scripts that cannot work in wasm, as confined processes.
//!
//! Each run gets a throwaway view or copy of the workspace, the system's programs and nothing else. It has
//! no network. It does see the machine's clock and installed packages, so its evidence is not hermetic.

mod checker;
mod checkout;
mod copy;
mod probes;
mod system;
mod verdict;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use sprag_confine::Limits;
use sprag_model::{Artifact, Blobs, Digest, Guest, Hasher, HostError, LoadError, Loader, Runtime};

use crate::checker::Checker;
use crate::system::System;

/// Loads native modules itself, and all others through `sandbox`.
pub struct WithNative {
    sandbox: Arc<dyn Loader>,
    allowed: bool,
    /// For one run: 120 seconds, 2 GiB of memory a process, and files of 1 GiB.
    pub limits: Limits,
    system: OnceLock<Arc<System>>,
}

impl WithNative {
    /// Only the operator may set `allowed`.
    pub fn new(sandbox: Arc<dyn Loader>, allowed: bool) -> Self {
        let limits = Limits { time: Duration::from_secs(120), memory_bytes: 2 << 30, file_bytes: 1 << 30 };
        Self { sandbox, allowed, limits, system: OnceLock::new() }
    }
}

impl Loader for WithNative {
    fn load(
        &self,
        digest: Digest,
        runtime: Runtime,
        blobs: Arc<dyn Blobs>,
    ) -> Result<Arc<dyn Guest>, LoadError> {
        if runtime != Runtime::Native {
            return self.sandbox.load(digest, runtime, blobs);
        }
        if !self.allowed {
            let cause = "it runs as a native process, outside wasm; the operator can allow that with `sprag config set native_checkers true`";
            return Err(LoadError::Refused(cause.to_owned()));
        }
        let artifact = Artifact::parse(blobs.get(digest)?).map_err(HostError::other)?;
        let system = self.system.get_or_init(|| Arc::new(System::survey())).clone();
        Ok(Arc::new(Checker::new(&artifact, system, self.limits).map_err(LoadError::Refused)?))
    }

    fn fingerprint(&self) -> Digest {
        Hasher::new("sprag native 1").part(self.sandbox.fingerprint().0).finish()
    }
}
