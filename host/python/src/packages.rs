//! Fetches the packages that a script's header names. None of their code runs outside the sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::pip::{pip, run};

/// Some packages that work without their native code, as PyYAML does, have wheels only for real platforms.
/// One platform is fixed here, so that every machine takes the same files.
const TARGET: [&str; 4] = [
    "--python-version=3.14",
    "--implementation=cp",
    "--platform=manylinux2014_x86_64",
    "--platform=manylinux_2_28_x86_64",
];

/// Unpacks the `requirements`, and all that they need, into a new folder within `work`.
pub fn fetch(requirements: &[String], work: &Path) -> Result<PathBuf> {
    let folder = work.join("packages");
    let mut pip = pip("install", work)?;
    pip.args(TARGET).args(["--no-user", "--no-compile", "--target"]).arg(&folder);
    run(pip.arg("--").args(requirements)).context("pip failed")?;
    Ok(folder)
}

/// Whether a file that pip unpacked at the relative `path` is of use in wasm, and the same on every machine.
pub fn is_carried(path: &str) -> bool {
    let (top, name) = (path.split('/').next().unwrap_or(path), path.rsplit('/').next().unwrap_or(path));
    let is_note_of_pip = top.ends_with(".dist-info") && ["RECORD", "INSTALLER", "REQUESTED"].contains(&name);
    let is_native = name.ends_with(".so") || name.contains(".so.");
    !(top == "bin" || is_note_of_pip || is_native || name.ends_with(".pyi"))
}
