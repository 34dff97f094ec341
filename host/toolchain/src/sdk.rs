//! The Rust SDK, which the binary carries as source and builds once for each compiler.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use include_dir::{Dir, DirEntry, include_dir};
use serde::Deserialize;
use sprag_model::{Digest, Hasher};
use sprag_python::cache::make_private;

use crate::error::{At, Error};
use crate::{Toolchain, scratch_in};

pub(crate) const TARGET: &str = "wasm32-wasip2";
static CARRIED: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk");
/// Cargo would not package a folder with a manifest in it, so these are carried under other names.
const RENAMED: [(&str, &str); 3] =
    [("sdk.toml", "Cargo.toml"), ("sdk.lock", "Cargo.lock"), ("macros.toml", "macros/Cargo.toml")];

pub(crate) struct Sdk {
    /// The compiler's own folder, behind any rustup proxy.
    pub sysroot: PathBuf,
    /// The compiled SDK and its dependencies.
    pub libraries: PathBuf,
    /// Identifies the compiler and the SDK's source.
    pub key: Digest,
}

impl Sdk {
    pub fn ready(Toolchain { cache, may_install, .. }: &Toolchain) -> Result<Self, Error> {
        // The SDK's macros are native code, which rustc runs.
        make_private(cache)?;
        let asked = run(tool("rustc").args(["--print", "sysroot"]), Error::BrokenRust)?;
        let sysroot = PathBuf::from(asked.trim());
        let key = key(&sysroot)?;
        let sdk = Self { libraries: cache.join(format!("sdk-{}", key.short())), sysroot, key };
        let has_target = sdk.sysroot.join("lib/rustlib").join(TARGET).exists();
        if !(*may_install || (has_target && sdk.libraries.exists())) {
            return Err(Error::NoSdk);
        }
        if !has_target {
            tracing::info!("adding the {TARGET} target to Rust");
            run(tool("rustup").args(["target", "add", TARGET]), Error::NoTarget)?;
        }
        if !sdk.libraries.exists() {
            let scratch = scratch_in(cache)?;
            let lock = File::create(cache.join("sdk.lock")).at(cache)?;
            lock.lock().at(cache)?;
            if !sdk.libraries.exists() {
                tracing::info!("building the Rust SDK, once; this takes up to a minute");
                sdk.build(scratch.path())?;
            }
        }
        Ok(sdk)
    }

    pub fn rustc(&self) -> PathBuf {
        self.sysroot.join("bin/rustc")
    }

    fn build(&self, folder: &Path) -> Result<(), Error> {
        CARRIED.extract(folder).at(folder)?;
        for (carried, name) in RENAMED {
            fs::rename(folder.join(carried), folder.join(name)).at(folder)?;
        }
        // No path of the machine may reach a module, or its digest would differ between machines.
        let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());
        let mut flags = vec![remap(folder, "/sdk"), remap(&self.sysroot, "/rust")];
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
        flags.extend(
            cargo_home
                .or_else(|| Some(std::env::home_dir()?.join(".cargo")))
                .map(|home| remap(&home, "/cargo")),
        );
        let mut cargo = tool("cargo");
        cargo.args([
            "build",
            "--release",
            "--locked",
            "--message-format=json-render-diagnostics",
            "--target",
            TARGET,
        ]);
        cargo
            .arg("--manifest-path")
            .arg(folder.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(folder.join("target"));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("RUSTC", self.rustc());
        // The user's settings may name another folder for dependencies, where they would not be found below.
        cargo.env("CARGO_BUILD_BUILD_DIR", folder.join("target"));
        let messages = run(&mut cargo, Error::Sdk)?;

        let libraries = folder.join("libraries");
        fs::create_dir(&libraries).at(&libraries)?;
        for built in messages.lines().filter_map(|line| serde_json::from_str::<Built>(line).ok()) {
            let for_guests = |file: &&PathBuf| file.starts_with(folder.join("target").join(TARGET));
            let is_macro = built.target.kind.iter().any(|kind| kind == "proc-macro");
            for file in built.filenames.iter().filter(|file| is_macro || for_guests(file)) {
                fs::copy(file, libraries.join(file.file_name().unwrap_or_default())).at(file)?;
            }
        }
        fs::rename(&libraries, &self.libraries).at(&self.libraries)
    }
}

/// Cargo's message about one compiled crate.
#[derive(Deserialize)]
struct Built {
    target: BuiltTarget,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct BuiltTarget {
    kind: Vec<String>,
}

/// Names the SDK's source. It is the same on every machine.
pub(crate) fn source_digest() -> Digest {
    fn add(hasher: &mut Hasher, folder: &Dir) {
        for entry in folder.entries() {
            match entry {
                DirEntry::Dir(inner) => add(hasher, inner),
                DirEntry::File(file) => {
                    _ = hasher.part(file.path().as_os_str().as_encoded_bytes()).part(file.contents())
                }
            }
        }
    }
    let mut hasher = Hasher::new("sprag sdk source");
    add(&mut hasher, &CARRIED);
    hasher.finish()
}

/// A compiled library fits one exact compiler, so an update of the toolchain changes the key.
fn key(sysroot: &Path) -> Result<Digest, Error> {
    let rustc = sysroot.join("bin/rustc");
    let installed = fs::metadata(&rustc).and_then(|metadata| metadata.modified()).at(&rustc)?;
    let mut hasher = Hasher::new("sprag sdk");
    hasher.part(sysroot.as_os_str().as_encoded_bytes());
    hasher.part(installed.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_le_bytes());
    Ok(hasher.part(source_digest().0).finish())
}

/// Runs from the root folder, where no project's `rust-toolchain.toml` or `.cargo` can redirect it.
fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir("/").stdin(Stdio::null());
    command
}

/// What the command prints. `failed` is given what went wrong with one that is installed.
fn run(command: &mut Command, failed: fn(String) -> Error) -> Result<String, Error> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(text(&output.stdout)),
        Ok(output) => Err(failed(text(output.stderr.trim_ascii()))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::NoRust),
        Err(error) => Err(failed(error.to_string())),
    }
}
