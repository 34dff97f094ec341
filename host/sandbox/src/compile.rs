//! Turns a component into native code, in a child process under limits. Compiling takes time and
//! memory that no fuel bounds.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use rustix::process::Signal;
use sprag_confine::{Ending, Finished, Grants, Job};
use sprag_model::text::clip;
use sprag_model::{Artifact, Bytes, HostError, LoadError};
use wasmtime::component::Component;
use wasmtime::{Engine, ensure};

use crate::CompileLimits;
use crate::engines::Layout;
use crate::limits::{MAX_MEMORIES, MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use crate::rewind::{GLOBALS, instrument};

/// The first argument of the compile child.
pub const COMPILE_COMMAND: &str = "__compile-wasm";

/// The child's exit code when the component is at fault.
const REFUSED: u8 = 3;

/// The whole of the compile child. `args` are those after [`COMPILE_COMMAND`].
pub fn compile_child(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let mut work = || {
        let (input, output) =
            args.next().zip(args.next()).ok_or_else(|| HostError::new("expected two paths"))?;
        let engine = Engine::new(&Layout::of_this_process().config()).map_err(HostError::other)?;
        let wasm = std::fs::read(input).map_err(HostError::other)?;
        let native = translate(&engine, &wasm).map_err(|error| {
            if crate::failure::is_of_the_machine(&error) {
                HostError::other(error).into()
            } else {
                LoadError::Refused(format!("{error:#}"))
            }
        })?;
        Ok(std::fs::write(output, native).map_err(HostError::other)?)
    };
    work().map_or_else(
        |error: LoadError| {
            eprintln!("{error}");
            if matches!(error, LoadError::Refused(_)) { REFUSED.into() } else { ExitCode::FAILURE }
        },
        |()| ExitCode::SUCCESS,
    )
}

fn translate(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let component = match instrument(wasm).and_then(|wasm| Component::from_binary(engine, &wasm).ok()) {
        Some(rewindable) => rewindable,
        None => {
            let plain = Component::from_binary(engine, wasm)?;
            let pretends = plain.get_export_index(None, GLOBALS).is_some();
            ensure!(!pretends, "it exports `{GLOBALS}`, a name that Sprag reserves");
            plain
        }
    };
    let Some(needs) = component.resources_required() else { wasmtime::bail!("it imports a core module") };
    let (pages, elements) = (needs.max_initial_memory_size, needs.max_initial_table_size);
    ensure!(needs.num_memories <= MAX_MEMORIES, "it has over {MAX_MEMORIES} memories");
    ensure!(needs.num_tables <= MAX_TABLES, "it has over {MAX_TABLES} tables");
    ensure!(pages <= Some(MAX_MEMORY_BYTES >> 16), "a memory starts at over {} GiB", MAX_MEMORY_BYTES >> 30);
    ensure!(
        elements <= Some(MAX_TABLE_ELEMENTS as u64),
        "a table starts at over {MAX_TABLE_ELEMENTS} elements"
    );
    component.serialize()
}

/// Has a child write the native code of `wasm` to `output`. It may write beside that file, and nowhere else.
pub(crate) fn compile(
    compiler: &Path,
    limits: CompileLimits,
    wasm: Bytes,
    output: &Path,
) -> Result<(), LoadError> {
    if wasm.len() as u64 > limits.component_bytes {
        let (size, limit) = (wasm.len(), limits.component_bytes);
        return Err(LoadError::Refused(format!("it has {size} bytes, and a component may have {limit}")));
    }
    let artifact = Artifact::parse(wasm).map_err(|error| LoadError::Refused(error.to_string()))?;
    let input = output.with_extension("wasm");
    std::fs::write(&input, artifact.bytes()).map_err(HostError::other)?;

    let run = |grants| {
        let mut command = Command::new(compiler);
        command.env_clear().arg(COMPILE_COMMAND).arg(&input).arg(output);
        let limits = sprag_confine::Limits {
            time: limits.time,
            memory_bytes: limits.memory_bytes,
            file_bytes: 1 << 30,
        };
        Job { command, grants, limits }.run()
    };
    let grants = Grants::system().read(compiler).write(output.with_file_name(""));
    let finished = match run(Some(grants)) {
        Err(sprag_confine::Error::NoLandlock(_)) => {
            tracing::warn!("this system has no Landlock, so wasm is compiled under limits alone");
            run(None)
        }
        finished => finished,
    };
    outcome(&finished.map_err(HostError::other)?, limits)
}

fn outcome(finished: &Finished, limits: CompileLimits) -> Result<(), LoadError> {
    let said = clip(finished.stderr.trim(), 1_000);
    let refusal = match finished.ending {
        Ending::Exited(status) if status.success() => return Ok(()),
        Ending::Exited(status) if status.code() == Some(REFUSED.into()) => said.into_owned(),
        Ending::TimedOut => format!("compiling it takes over {:?}", limits.time),
        Ending::Exited(status)
            if status.signal() == Some(Signal::ABORT.as_raw()) && said.contains("memory allocation") =>
        {
            format!("compiling it takes over {} MiB of memory", limits.memory_bytes >> 20)
        }
        Ending::Exited(status) => {
            return Err(HostError::new(format!("the wasm compiler failed ({status}): {said}")).into());
        }
    };
    Err(LoadError::Refused(refusal))
}
