//! Starts the user's `python3` and its pip.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sprag_model::text::clip;

/// It starts in the user's folder, where a version manager looks for its settings, but imports nothing from it.
pub(crate) fn python() -> Command {
    let mut command = Command::new("python3");
    command.arg("-I");
    command
}

/// `pip VERB`, for wheels only, since building any other kind of package would run its code. Where
/// `python3` lacks pip, an environment that has it is made in `work`.
pub(crate) fn pip(verb: &str, work: &Path) -> Result<Command> {
    let has_pip = run(python().args(["-c", "import importlib.util as u; print(bool(u.find_spec('pip')))"]))
        .context("it needs `python3`, 3.9 or later, on PATH; install it and try again")?;
    let mut pip = python();
    if has_pip.trim() != "True" {
        run(python().args(["-m", "venv"]).arg(work.join("venv")))
            .context("`python3` has neither pip nor venv; install one (Debian: `apt install python3-pip`)")?;
        pip = Command::new(work.join("venv/bin/python"));
        pip.arg("-I");
    }
    pip.args(["-m", "pip", verb, "--quiet", "--disable-pip-version-check", "--no-input", "--retries=2"]);
    pip.arg("--only-binary=:all:").env("PIP_REQUIRE_VIRTUALENV", "0");
    Ok(pip)
}

/// What the command prints.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let telling: Vec<_> = said.lines().filter(|line| !line.starts_with("WARNING")).collect();
    ensure!(output.status.success(), "{}", clip(telling.join("\n").trim(), 3_000));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
