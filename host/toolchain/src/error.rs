use std::io;
use std::path::{Path, PathBuf};

use sprag_model::{ArtifactError, HostError};

use crate::source::{MAX_BYTES, MAX_FILES};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use `{path}`: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot build in `{path}`: {cause}; set `SPRAG_CACHE` to a folder that you can write")]
    Cache { path: PathBuf, cause: io::Error },
    #[error("cannot load `{path}`: {cause}")]
    Artifact { path: PathBuf, cause: ArtifactError },
    #[error("`{0}` is not a plain file or folder with a UTF-8 name; a module holds no links or devices")]
    NotPlain(PathBuf),
    #[error("`{0}` is over the limit for a module, {MAX_FILES} files and {max} MiB; give it a folder of its own", max = MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error(
        "`{0}` is not a module; give a `.rs`, `.py`, `.sh` or `.wasm` file, a UTF-8 text file or a folder"
    )]
    NotAModule(PathBuf),
    #[error("cannot tell which of {} in `{folder}` is the module; name it `rule` or `checker`, with its extension", found.join(", "))]
    Ambiguous { folder: PathBuf, found: Vec<String> },
    #[error(
        "building a Rust module needs rustc, cargo and the `wasm32-wasip2` target; install them with rustup, or write it in Python"
    )]
    NoRust,
    #[error("rustc does not start; see that `rustc --version` works here, and under any `ulimit`\n{0}")]
    BrokenRust(String),
    #[error(
        "the `wasm32-wasip2` target is missing and could not be added; run `rustup target add wasm32-wasip2`\n{0}"
    )]
    NoTarget(String),
    #[error(
        "the Rust SDK is missing, and is not built during a session; run `sprag build` on the module once"
    )]
    NoSdk,
    #[error(
        "it names {0}, and no package is fetched during a session; ask the user to run `sprag propose` on it"
    )]
    NotFetched(String),
    #[error("{0} would pass the limit for a module, {MAX_FILES} files and {max} MiB; use the installed packages, with `native = true` in the header", max = MAX_BYTES >> 20)]
    PackagesTooLarge(String),
    #[error("the Rust SDK did not build; its first build needs to reach the crate registry\n{0}")]
    Sdk(String),
    #[error("`{path}` does not compile\n\n{diagnostics}")]
    Compile { path: PathBuf, diagnostics: String },
    #[error("`{0}` has no `#[rule]` or `#[checker]` function; `sprag new rule NAME` writes an example")]
    NoEntry(PathBuf),
    #[error(
        "`{path}` reads {what} when it is compiled; a module may use only its own files, so put them in one folder and build that"
    )]
    Outside { path: PathBuf, what: String },
    #[error(
        "compiling `{0}` passed the limit of time or memory; look for a macro or constant that never ends"
    )]
    Limit(PathBuf),
    #[error(
        "this system has no Landlock to confine the compiler; propose a `.wasm` built elsewhere, or accept the risk with `sprag config set unconfined_builds true`"
    )]
    NoLandlock,
    #[error(transparent)]
    Confine(sprag_confine::Error),
    #[error(transparent)]
    Host(#[from] HostError),
}

pub(crate) trait At<T> {
    /// Names the path that an I/O error concerns.
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}
