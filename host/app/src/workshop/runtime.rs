//! Keeps with a store all that its active set needs in order to run, so that live calls do without the cache.

use std::fs;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use sprag_live::if_present;
use sprag_model::{Loader, Module, Runtime};
use sprag_sandbox::{Interpreter, Purpose, Sandbox};
use sprag_store::{BlobReader, Roster};

use super::{cache_folder, options};
use crate::App;

/// The folder, within a store, of the native code and the interpreter that its active set runs on.
pub(super) const RUNTIME: &str = "runtime";

impl App {
    /// For whatever may have changed the active set. The change stands whatever happens here.
    pub fn keep_runtime(&self) {
        // In a hook, each module was put with the store as it was loaded.
        if self.workshop.toolchain.may_install
            && let Err(error) = self.fill_runtime()
        {
            tracing::warn!("cannot keep the active modules' code with the store: {error:#}");
        }
    }

    /// Also removes what is needed no more.
    fn fill_runtime(&self) -> Result<()> {
        let store = self.engine.folder();
        let (kept, active) = (store.join(RUNTIME), Roster::read(store)?.active.set.modules);
        let options = options(&cache_folder()?, None, self.workshop.compiler.clone());
        let mut modules: Vec<_> = active.iter().flat_map(Module::versions).collect();
        modules.retain(|module| matches!(module.runtime, Runtime::Wasm | Runtime::Python));

        let mut needed: Vec<_> = modules.iter().map(|module| module.digest.short()).collect();
        if modules.iter().any(|module| module.runtime == Runtime::Python) {
            // If this fails nothing is removed, so an earlier release's interpreter goes on serving.
            Interpreter::keep_with(&options.cache, &kept)?;
            needed.push(Interpreter::digest().short());
        }
        let sandbox = Sandbox::for_purpose(options, Purpose::Live { kept: kept.clone(), may_build: true })?;
        let blobs = Arc::new(BlobReader::new(store.to_owned()));
        for module in modules {
            let loaded = sandbox.load(module.digest, module.runtime, blobs.clone());
            loaded.with_context(|| format!("cannot load `{}`", module.name))?;
        }
        for entry in if_present(fs::read_dir(&kept))?.into_iter().flatten() {
            let entry = entry?;
            // An entry's name starts with the digest of its module or interpreter, or of the archive.
            let name = entry.file_name().to_string_lossy().replace("python-", "");
            if !needed.iter().any(|digest| name.starts_with(digest)) {
                if_present(fs::remove_file(entry.path()))?;
            }
        }
        Ok(())
    }
}
