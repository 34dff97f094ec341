//! Builds Sprag modules from source.
//!
//! The source may have been written by an agent, so cargo never runs on it: that would run its build
//! scripts and obey its configuration. Its files are copied out and handed to a confined rustc.

mod beside;
mod compile;
mod error;
mod packages;
mod prebuilt;
mod sdk;
mod source;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use error::Error;
pub use prebuilt::Prebuilt;
pub use source::Source;
use sprag_confine::Limits;
use sprag_model::{Artifact, Carried, Runtime};

pub struct Toolchain {
    /// Holds the built SDK and the modules compiled so far.
    pub cache: PathBuf,
    /// Whether rustc may run unconfined on a system that has no Landlock.
    pub allow_unconfined: bool,
    /// Whether a missing SDK, target or package may be fetched and built.
    pub may_install: bool,
    /// For rustc: 120 seconds, 4 GiB of memory and files of 256 MiB.
    pub limits: Limits,
}

impl Toolchain {
    pub fn new(cache: &Path) -> Self {
        let limits = Limits { time: Duration::from_secs(120), memory_bytes: 4 << 30, file_bytes: 256 << 20 };
        Self { cache: cache.to_owned(), allow_unconfined: false, may_install: true, limits }
    }

    /// The same source gives the same artifact on any machine, if it names no package with a choice of versions.
    pub fn build(&self, source: &Source) -> Result<Artifact, Error> {
        self.build_after(source, Carried::default)
    }

    /// Builds the next version of a module that carries `earlier`, whose packages it keeps if it names the same.
    pub fn build_after(&self, source: &Source, earlier: impl FnOnce() -> Carried) -> Result<Artifact, Error> {
        let invalid = |cause| Error::Artifact { path: source.path.clone(), cause };
        match &source.built {
            Some(bytes) => Artifact::parse(bytes.clone()).map_err(invalid),
            None if source.package.runtime == Runtime::Wasm => {
                let component =
                    prebuilt::component(source).map_or_else(|| compile::component(self, source), Ok)?;
                Artifact::assemble(Some(&component), &source.package).map_err(invalid)
            }
            None if source.package.runtime == Runtime::Text => {
                Artifact::assemble(None, &source.package).map_err(invalid)
            }
            None => {
                let earlier = earlier();
                let mut carried = packages::of(self, source, &earlier)?;
                // A copy that was edited elsewhere, or sent to a server, is meant for the original's place.
                let inherited =
                    earlier.0.get(Carried::PLACE).filter(|_| !beside::is_in_project(&source.base));
                let place = source.place.clone().map(Into::into).or(inherited.cloned());
                carried.0.extend(place.map(|place| (Carried::PLACE.to_owned(), place)));
                Artifact::carrying(None, &source.package, &carried).map_err(invalid)
            }
        }
    }
}

/// A folder in `cache` that goes when it is dropped.
fn scratch_in(cache: &Path) -> Result<tempfile::TempDir, Error> {
    let made = std::fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache));
    made.map_err(|cause| Error::Cache { path: cache.to_owned(), cause })
}
