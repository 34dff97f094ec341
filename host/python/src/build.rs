//! Builds the interpreter with componentize-py, which is only ever given Sprag's own files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sprag_model::text::clip;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::link::link;
use crate::sources;

pub(crate) const TOOL: &str = "componentize-py==0.25.1";

/// The component's name in the archive. No file of the library can have it.
pub(crate) const COMPONENT: &str = "/interpreter.wasm";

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
    let component = link(&fs::read(work.join("component.wasm"))?).context("cannot link the interpreter")?;

    let path = work.join("app/library.zip");
    let mut archive = ZipWriter::new_append(File::options().read(true).write(true).open(&path)?)?;
    archive
        .start_file(COMPONENT, SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored))?;
    archive.write_all(&component)?;
    archive.finish()?.sync_all()?;
    Ok(path)
}

/// It starts in the user's folder, where a version manager looks for its settings, but imports nothing from it.
fn python() -> Command {
    let mut command = Command::new("python3");
    command.arg("-I");
    command
}

fn install_tool(work: &Path) -> Result<()> {
    let has_pip = run(python().args(["-c", "import importlib.util as u; print(bool(u.find_spec('pip')))"]))
        .context("it needs `python3`, 3.9 or later, on PATH; install it and try again")?;
    let mut pip = python();
    if has_pip.trim() != "True" {
        run(python().args(["-m", "venv"]).arg(work.join("venv")))
            .context("`python3` has neither pip nor venv; install one (Debian: `apt install python3-pip`)")?;
        pip = Command::new(work.join("venv/bin/python"));
        pip.arg("-I");
    }
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input", "--retries=2"]);
    pip.args(["--no-deps", "--no-user", "--only-binary=:all:", TOOL, "--target"]).arg(work.join("tool"));
    run(pip.env("PIP_REQUIRE_VIRTUALENV", "0")).with_context(|| {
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

fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let telling: Vec<_> = said.lines().filter(|line| !line.starts_with("WARNING")).collect();
    ensure!(output.status.success(), "{}", clip(telling.join("\n").trim(), 3_000));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
