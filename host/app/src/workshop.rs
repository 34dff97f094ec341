//! Puts together what builds and runs modules.

mod runtime;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use sprag_engine::{Candidate, Settings};
use sprag_live::{Live, SelfProtection};
use sprag_model::{Artifact, Blobs, Carried, HostError, Loader};
use sprag_native::WithNative;
use sprag_sandbox::{Limits, Options, Purpose, Sandbox, Spares, THREAD_STACK_BYTES};
use sprag_store::{BlobReader, Roster};
use sprag_toolchain::{Source, Toolchain};

use self::runtime::RUNTIME;

/// What builds and runs modules. It needs no store.
pub struct Workshop {
    pub settings: Settings,
    pub loader: Arc<dyn Loader>,
    pub toolchain: Toolchain,
    /// The `sprag` command.
    compiler: PathBuf,
    /// The store whose active modules hand their pinned packages on to their next versions.
    store: Option<PathBuf>,
}

impl Workshop {
    /// For replay, which may use an instance again. `threads` sizes the pool of instances.
    pub fn new(settings: Settings, threads: NonZero<usize>) -> Result<Self> {
        Self::for_purpose(settings, threads, std::env::current_exe()?, Purpose::Replay)
    }

    /// For proposals to `store`. `compiler` is the `sprag` command.
    pub fn for_store(
        settings: Settings,
        threads: NonZero<usize>,
        compiler: PathBuf,
        store: &Path,
    ) -> Result<Self> {
        Ok(Self {
            store: Some(store.into()),
            ..Self::for_purpose(settings, threads, compiler, Purpose::Replay)?
        })
    }

    /// Gives every run an instance of its own, so its results are a check on those of [`new`](Self::new).
    pub fn fresh(settings: Settings, threads: NonZero<usize>) -> Result<Self> {
        Self::for_purpose(settings, threads, std::env::current_exe()?, Purpose::Fresh)
    }

    /// For a proposal that a hook makes to `store`. An agent is waiting, so no toolchain is installed or built.
    pub fn in_hook(
        settings: Settings,
        threads: NonZero<usize>,
        compiler: PathBuf,
        store: &Path,
    ) -> Result<Self> {
        let purpose = Purpose::Live { kept: store.join(RUNTIME), may_build: false };
        let mut workshop = Self::for_purpose(settings, threads, compiler, purpose)?;
        workshop.toolchain.may_install = false;
        Ok(Self { store: Some(store.into()), ..workshop })
    }

    fn for_purpose(
        settings: Settings,
        threads: NonZero<usize>,
        compiler: PathBuf,
        purpose: Purpose,
    ) -> Result<Self> {
        let cache = cache_folder()?;
        let toolchain =
            Toolchain { allow_unconfined: settings.unconfined_builds, ..Toolchain::new(&cache.join("rust")) };
        let loader = loader(&settings, options(&cache, Some(threads), compiler.clone()), purpose)?;
        Ok(Self { settings, loader, toolchain, compiler, store: None })
    }

    /// Builds and loads the module at `path`.
    pub fn candidate(&self, path: &Path, name: Option<&str>) -> Result<Candidate> {
        self.build(&Source::read(path)?, name)
    }

    pub fn build(&self, source: &Source, name: Option<&str>) -> Result<Candidate> {
        let name = name.unwrap_or(&source.name);
        let artifact = self.toolchain.build_after(source, || self.carried_by(name).unwrap_or_default())?;
        Ok(Candidate::load(&self.loader, name, artifact, source.built.is_none())?)
    }

    fn carried_by(&self, name: &str) -> Option<Carried> {
        let store = self.store.as_ref()?;
        let digest = Roster::read(store).ok()?.active.set.get(name)?.digest;
        Some(Artifact::parse(BlobReader::new(store.clone()).get(digest).ok()?).ok()?.carried().clone())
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

fn options(cache: &Path, threads: Option<NonZero<usize>>, compiler: PathBuf) -> Options {
    Options {
        cache: cache.join("native"),
        compiler,
        pool: threads.map(NonZero::get),
        limits: Limits::default(),
    }
}

fn loader(settings: &Settings, options: Options, purpose: Purpose) -> Result<Arc<dyn Loader>, HostError> {
    Ok(Arc::new(WithNative::new(Arc::new(Sandbox::for_purpose(options, purpose)?), settings.native_checkers)))
}

/// Judges live calls against the store at the absolute path `store`. The `sprag` command, its cache and
/// `sprag.toml` are guarded, and so are the files `also_guarded`.
///
/// With no `threads` the process is a hook. It keeps a deadline of its own, so no thread keeps one for it,
/// and it never builds the Python interpreter.
pub fn live(
    store: PathBuf,
    command: PathBuf,
    threads: Option<NonZero<usize>>,
    also_guarded: impl IntoIterator<Item = PathBuf>,
) -> Result<Live> {
    let purpose = Purpose::Live { kept: store.join(RUNTIME), may_build: threads.is_some() };
    live_with(store, command, threads, purpose, also_guarded)
}

/// As [`live`], for the process that judges hooks' calls one at a time.
pub(crate) fn resident_live(
    store: PathBuf,
    command: PathBuf,
    spares: Spares,
    also_guarded: Vec<PathBuf>,
) -> Result<Live> {
    let purpose = Purpose::Resident { kept: store.join(RUNTIME), spares };
    live_with(store, command, Some(NonZero::<usize>::MIN), purpose, also_guarded)
}

fn live_with(
    store: PathBuf,
    command: PathBuf,
    threads: Option<NonZero<usize>>,
    purpose: Purpose,
    also_guarded: impl IntoIterator<Item = PathBuf>,
) -> Result<Live> {
    let cache = cache_folder()?;
    let read_only = ["sprag.toml".into(), cache.clone(), command.clone()].into_iter().chain(also_guarded);
    let shield = SelfProtection {
        home: std::env::home_dir(),
        read_only: read_only.collect(),
        command: command.clone(),
    };
    let mut options = options(&cache, threads, command);
    if threads.is_none() {
        options.limits.backstop = Duration::MAX;
    }
    Ok(Live::new(store, shield, move |settings| loader(settings, options.clone(), purpose.clone())))
}

/// Holds what can be made again: the built SDK, the interpreter and native code. All stores share it.
pub fn cache_folder() -> Result<PathBuf> {
    let named = std::env::var_os("SPRAG_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = named.or_else(crate::folders::cache);
    Ok(std::path::absolute(
        folder.context("there is no home folder; set `SPRAG_CACHE` to a folder for built code")?,
    )?)
}
