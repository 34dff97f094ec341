//! Puts together what builds and runs modules.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use sprag_engine::{Candidate, Settings};
use sprag_live::{Live, Shield};
use sprag_model::{HostError, Loader};
use sprag_native::WithNative;
use sprag_sandbox::{Limits, Options, Sandbox, THREAD_STACK_BYTES};
use sprag_toolchain::{Source, Toolchain};

/// What builds and runs modules. It needs no store.
pub struct Workshop {
    pub settings: Settings,
    pub loader: Arc<dyn Loader>,
    toolchain: Toolchain,
}

impl Workshop {
    /// `threads` sizes the pool of instances.
    pub fn new(settings: Settings, threads: NonZero<usize>) -> Result<Self> {
        Self::with_compiler(settings, threads, std::env::current_exe()?)
    }

    /// For a process other than the `sprag` command, which `compiler` names.
    pub fn with_compiler(settings: Settings, threads: NonZero<usize>, compiler: PathBuf) -> Result<Self> {
        let cache = cache_folder()?;
        let toolchain =
            Toolchain { allow_unconfined: settings.unconfined_builds, ..Toolchain::new(&cache.join("rust")) };
        let loader = loader(&settings, &cache, Some(threads), compiler, Limits::default())?;
        Ok(Self { settings, loader, toolchain })
    }

    /// Builds and loads the module at `path`.
    pub fn candidate(&self, path: &Path, name: Option<&str>) -> Result<Candidate> {
        self.build(&Source::read(path)?, name)
    }

    pub fn build(&self, source: &Source, name: Option<&str>) -> Result<Candidate> {
        let artifact = self.toolchain.build(source)?;
        Ok(Candidate::load(&self.loader, name.unwrap_or(&source.name), artifact, source.built.is_none())?)
    }

    /// Builds a few modules side by side.
    pub fn build_all(&self, sources: &[Source]) -> Result<Vec<Candidate>> {
        std::thread::scope(|scope| {
            let builder = || std::thread::Builder::new().stack_size(THREAD_STACK_BYTES);
            let builds: Vec<_> = sources
                .iter()
                .map(|source| {
                    builder().spawn_scoped(scope, || self.build(source, None)?.working().map_err(Into::into))
                })
                .collect();
            builds
                .into_iter()
                .map(|build| build?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }
}

fn loader(
    settings: &Settings,
    cache: &Path,
    threads: Option<NonZero<usize>>,
    compiler: PathBuf,
    limits: Limits,
) -> Result<Arc<dyn Loader>, HostError> {
    let options = Options { cache: cache.join("native"), compiler, pool: threads.map(NonZero::get), limits };
    let sandbox = Sandbox::new(options).map_err(HostError::other)?;
    Ok(Arc::new(WithNative::new(Arc::new(sandbox), settings.native_checkers)))
}

/// Judges live calls against the store at the absolute path `store`. The `sprag` command, its cache and
/// `sprag.toml` are guarded, and so are the files `also_guarded`.
///
/// With no `threads` the process is taken to keep a deadline of its own, so no thread keeps one for it.
pub fn live(
    store: PathBuf,
    command: PathBuf,
    threads: Option<NonZero<usize>>,
    also_guarded: impl IntoIterator<Item = PathBuf>,
) -> Result<Live> {
    let cache = cache_folder()?;
    let read_only = ["sprag.toml".into(), cache.clone(), command.clone()].into_iter().chain(also_guarded);
    let shield =
        Shield { home: std::env::home_dir(), read_only: read_only.collect(), command: command.clone() };
    Ok(Live::new(store, shield, move |settings| {
        let usual = Limits::default();
        let backstop = if threads.is_some() { usual.backstop } else { Duration::MAX };
        loader(settings, &cache, threads, command.clone(), Limits { backstop, ..usual })
    }))
}

/// Holds what can be made again: the built SDK, the interpreter and native code. All stores share it.
pub fn cache_folder() -> Result<PathBuf> {
    let named = std::env::var_os("SPRAG_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| Some(dirs::cache_dir()?.join("sprag")));
    Ok(std::path::absolute(
        folder.context("there is no home folder; set `SPRAG_CACHE` to a folder for built code")?,
    )?)
}
