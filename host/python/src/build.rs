//! Builds the interpreter with componentize-py, which is only ever given Sprag's own files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::link::link;
use crate::pip::{pip, python, run};
use crate::{handles, sources};

pub(crate) const TOOL: &str = "componentize-py==0.25.1";

/// The component's name in the archive. No file of the library can have it.
pub(crate) const COMPONENT: &str = "/interpreter.wasm";

/// Where the interpreter lists the addresses of its objects, as it is frozen.
const OBJECTS: &str = "app/objects";

/// Works in the empty folder `work`. Returns a zip archive of the standard library's bytecode
/// and the component.
pub(crate) fn build(work: &Path) -> Result<PathBuf> {
    for (path, content) in sources::files() {
        // componentize-py links every file that is named like a native extension.
        let (path, content) = match path.strip_suffix(".wat") {
            Some(stem) => {
                (work.join(format!("{stem}.cpython-314-wasm32-wasi.so")), wat::parse_bytes(content)?)
            }
            None => (work.join(path), content.into()),
        };
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, content)?;
    }
    install_tool(work)?;
    componentize(work, "sprag_library")?;
    componentize(work, "sprag_wasm.app")?;
    let (component, objects) = (fs::read(work.join("component.wasm"))?, fs::read(work.join(OBJECTS))?);
    let objects: Vec<_> =
        objects.as_chunks::<4>().0.iter().map(|&address| u32::from_le_bytes(address)).collect();
    let component =
        link(&component, &objects).and_then(handles::append).context("cannot link the interpreter")?;

    let path = work.join("app/library.zip");
    let mut archive = ZipWriter::new_append(File::options().read(true).write(true).open(&path)?)?;
    archive
        .start_file(COMPONENT, SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored))?;
    archive.write_all(&component)?;
    archive.finish()?.sync_all()?;
    Ok(path)
}

fn install_tool(work: &Path) -> Result<()> {
    let requirements = work.join("requirements.txt");
    fs::write(&requirements, include_str!("tool-requirements.txt"))?;
    let mut pip = pip("install", work)?;
    pip.args(["--no-deps", "--no-user", "--require-hashes", "--requirement"]).arg(requirements);
    run(pip.arg("--target").arg(work.join("tool"))).with_context(|| {
        format!("pip could not fetch {TOOL}; this one step needs the network, or a mirror in pip's settings")
    })?;
    Ok(())
}

fn componentize(work: &Path, app: &str) -> Result<()> {
    const START: &str = "import os, sys; os.chdir(sys.argv.pop(1)); sys.path.insert(0, 'tool'); \
                         from componentize_py import script; script()";
    // Given no environment of its own, the tool would run pipenv and mount the user's packages.
    let no_packages = work.join("empty");
    fs::create_dir_all(no_packages.join("lib/site-packages"))?;
    let mut command = python();
    command.args(["-c", START]).arg(work).args(["--quiet", "--wit-path=wit", "--world=interpreter"]);
    command.args(["componentize", "--python-path=app", "--output=component.wasm", app]);
    run(command.env("VIRTUAL_ENV", no_packages).env("RUST_BACKTRACE", "0"))
        .context("componentize-py failed")?;
    Ok(())
}
