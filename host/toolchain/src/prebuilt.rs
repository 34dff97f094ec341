//! What a package brings ready built, so that its user needs neither Rust nor a network: the Python
//! interpreter, and the components of the starters and the demo. All of it is wasm, and none native code.
//!
//! Each file is named by what it was built from, so a file from another release is never taken.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sprag_python::Interpreter;

use crate::error::{At, Error};
use crate::{Source, Toolchain, compile, sdk};

pub struct Prebuilt {
    folder: PathBuf,
}

impl Prebuilt {
    /// For a program that is installed in `prefix/bin`.
    pub fn under(prefix: &Path) -> Self {
        Self { folder: prefix.join("share/sprag-gate") }
    }

    /// It is trusted as the program is, so it must have the same owner.
    pub(crate) fn installed() -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let prebuilt = Self::under(program.parent()?.parent()?);
        let owner = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.uid());
        (owner(&prebuilt.folder)? == owner(&program)?).then_some(prebuilt)
    }

    /// Builds the Rust `sources` and the interpreter, and writes them here.
    pub fn fill(&self, toolchain: &Toolchain, sources: &[Source], sandbox_cache: &Path) -> Result<(), Error> {
        fs::create_dir_all(&self.folder).at(&self.folder)?;
        for source in sources {
            let path = self.component_path(source);
            fs::write(&path, compile::component(toolchain, source)?).at(&path)?;
        }
        let path = self.folder.join(interpreter_file("zip"));
        fs::write(&path, Interpreter::new(sandbox_cache).archive()?).at(&path)
    }

    pub(crate) fn component(&self, source: &Source) -> Option<Vec<u8>> {
        fs::read(self.component_path(source)).ok()
    }

    /// Hooks come this way, so a stamp in the cache spares them a look inside the archive.
    pub(crate) fn provide_interpreter(&self, sandbox_cache: &Path) -> Result<(), Error> {
        let stamp = sandbox_cache.join(interpreter_file("installed"));
        if stamp.exists() {
            return Ok(());
        }
        let path = self.folder.join(interpreter_file("zip"));
        Interpreter::new(sandbox_cache).install(&fs::read(&path).at(&path)?)?;
        fs::write(&stamp, "").at(&stamp)
    }

    fn component_path(&self, source: &Source) -> PathBuf {
        self.folder.join(format!("{}.wasm", compile::key(sdk::source_digest(), source).hex()))
    }
}

fn interpreter_file(extension: &str) -> String {
    format!("python-{}.{extension}", Interpreter::digest().short())
}
