//! One confined call of rustc, on a copy of a module's files.

use std::fs;
use std::path::{Component, Path};
use std::process::Command;

use sprag_confine::{Ending, Finished, Grants, Job};
use sprag_model::{Digest, Hasher, Package};

use crate::error::{At, Error};
use crate::sdk::{Sdk, TARGET};
use crate::{Source, Toolchain, scratch_in};

const FLAGS: &[&str] = &[
    "--edition=2024",
    "--crate-type=cdylib",
    "--crate-name=module",
    "--emit=link,dep-info",
    "--color=never",
    "--allow=warnings",
    "-Copt-level=3",
    "-Coverflow-checks=on",
    "-Cpanic=abort",
    "-Cstrip=symbols",
    "-Ccodegen-units=1",
    // Growing a memory costs system calls, so a guest starts with enough for most judgements.
    "-Clink-arg=-zstack-size=262144",
    "-Clink-arg=--initial-heap=1048576",
];
/// The crates that a module may name, and the libraries behind them.
const CRATES: [(&str, &str); 4] =
    [("sprag_sdk", "sprag_sdk"), ("serde", "serde"), ("serde_json", "serde_json"), ("regex", "regex_lite")];
/// The symbol that `#[rule]` and `#[checker]` define.
const ENTRY_SYMBOL: &str = "ONE_RULE_OR_CHECKER_PER_MODULE";
const FIRST_EXPORT: &[u8] = b"describe";

pub(crate) fn component(toolchain: &Toolchain, source: &Source) -> Result<Vec<u8>, Error> {
    let sdk = Sdk::ready(toolchain)?;
    let built = toolchain.cache.join("built");
    let cached = built.join(key(sdk.key, source).hex());
    if let Ok(component) = fs::read(&cached) {
        return Ok(component);
    }

    let scratch = scratch_in(&built)?;
    let (copy, out) = (scratch.path().join("source"), scratch.path().join("out"));
    for (path, content) in code_and_data(source) {
        let path = copy.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&copy))
            .and_then(|()| fs::write(&path, content))
            .at(&path)?;
    }
    fs::create_dir(&out).at(&out)?;
    let (finished, confined) = run_rustc(toolchain, &sdk, &copy, &source.package.entry, &out)?;
    let inputs = fs::read_to_string(out.join("module.d")).ok();
    if let Some(what) = inputs.as_deref().and_then(outside_input) {
        return Err(Error::Outside { path: source.path.clone(), what });
    }
    if !finished.succeeded() {
        return Err(failure(source, &finished, confined || inputs.is_some()));
    }
    let output = out.join("module.wasm");
    let component = fs::read(&output).at(&output)?;
    // A source that never names the SDK links without it, and so exports nothing.
    if !component.windows(FIRST_EXPORT.len()).any(|window| window == FIRST_EXPORT) {
        return Err(Error::NoEntry(source.path.clone()));
    }
    fs::File::open(&output)
        .and_then(|file| file.sync_all())
        .and_then(|()| fs::rename(&output, &cached))
        .at(&cached)?;
    Ok(component)
}

/// Names all that goes into a component, given a name for the SDK.
pub(crate) fn key(sdk: Digest, source: &Source) -> Digest {
    let mut key = Hasher::new("sprag component");
    key.part(sdk.0).part(FLAGS.join(" ")).part(&source.package.entry);
    for (path, content) in code_and_data(source) {
        key.part(path).part(content);
    }
    key.finish()
}

fn code_and_data(source: &Source) -> impl Iterator<Item = (&String, &sprag_model::Bytes)> {
    source.package.files.iter().filter(|(path, _)| *path != Package::EXAMPLES)
}

/// Also says whether Landlock confined it.
fn run_rustc(
    toolchain: &Toolchain,
    sdk: &Sdk,
    copy: &Path,
    entry: &str,
    out: &Path,
) -> Result<(Finished, bool), Error> {
    let libraries: Vec<_> =
        fs::read_dir(&sdk.libraries).at(&sdk.libraries)?.flatten().map(|file| file.path()).collect();
    let job = |grants| {
        let mut command = Command::new(sdk.rustc());
        command.env_clear().env("TMPDIR", out).current_dir(copy);
        command
            .args(FLAGS)
            .args(["--target", TARGET])
            .arg("--out-dir")
            .arg(out)
            .arg("-L")
            .arg(&sdk.libraries);
        command.arg(format!("--remap-path-prefix={}=/rust", sdk.sysroot.display()));
        for (name, library) in CRATES {
            let is_it = |path: &&std::path::PathBuf| {
                let stem =
                    path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib")?.split('-').next());
                stem == Some(library) && path.extension().is_some_and(|extension| extension == "rlib")
            };
            command
                .args(libraries.iter().find(is_it).map(|path| format!("--extern={name}={}", path.display())));
        }
        command.arg("--").arg(if entry.starts_with('@') { format!("./{entry}") } else { entry.to_owned() });
        Job { command, grants, limits: toolchain.limits }.run()
    };
    let sysroot = |part| sdk.sysroot.join(part);
    let grants =
        Grants::system().read(sysroot("bin")).read(sysroot("lib")).read(&sdk.libraries).read(copy).write(out);
    match job(Some(grants)) {
        Err(sprag_confine::Error::NoLandlock(_)) if toolchain.allow_unconfined => {
            Ok((job(None).map_err(Error::Confine)?, false))
        }
        Err(sprag_confine::Error::NoLandlock(_)) => Err(Error::NoLandlock),
        finished => Ok((finished.map_err(Error::Confine)?, true)),
    }
}

/// The first thing that rustc's list of inputs names outside the copy.
fn outside_input(dep_info: &str) -> Option<String> {
    dep_info.lines().find_map(|line| {
        if let Some(variable) = line.strip_prefix("# env-dep:") {
            return Some(format!("the variable `{}`", variable.split('=').next().unwrap_or_default()));
        }
        let file = line.strip_suffix(':')?.replace("\\ ", " ");
        let depth = Path::new(&file).components().try_fold(0_u32, |depth, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::RootDir | Component::Prefix(_) => None,
        });
        depth.is_none().then(|| format!("the file `{file}`"))
    })
}

/// Diagnostics quote source, so they are shown only where no outside file can be among it.
fn failure(source: &Source, finished: &Finished, safe_to_quote: bool) -> Error {
    let path = source.path.clone();
    match finished.ending {
        Ending::Exited(status) if status.code().is_some() => {}
        _ => return Error::Limit(path),
    }
    if finished.stderr.contains(&format!("undefined symbol: {ENTRY_SYMBOL}")) {
        return Error::NoEntry(path);
    }
    if !safe_to_quote {
        return Error::Compile {
            path,
            diagnostics: "The compiler ran unconfined, so its messages are withheld.".into(),
        };
    }
    let at_users_file = |line: &str| match line.split_once("--> ") {
        Some((indent, place)) if indent.trim().is_empty() => {
            format!("{indent}--> {}", source.base.join(place).display())
        }
        _ => line.to_owned(),
    };
    let lines = finished.stderr.lines().take_while(|line| !line.starts_with("error: aborting due to"));
    Error::Compile {
        path,
        diagnostics: lines.map(at_users_file).collect::<Vec<_>>().join("\n").trim_end().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_outside_the_copy_are_found() {
        assert_eq!(outside_input("/o/module.d: rule.rs a/../b.txt\n\nrule.rs:\na/../b.txt:\n"), None);
        assert_eq!(outside_input("rule.rs:\na/../../my\\ key:\n").unwrap(), "the file `a/../../my key`");
        assert_eq!(outside_input("/etc/x:\n").unwrap(), "the file `/etc/x`");
        assert_eq!(outside_input("rule.rs:\n\n# env-dep:TOKEN=abc\n").unwrap(), "the variable `TOKEN`");
    }
}
