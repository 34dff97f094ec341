//! Decides whose failure an error is: the guest's or the host's.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sprag_model::text::clip;
use sprag_model::{Fault, FaultKind, HostError, Stop};
use wasmtime::component::ResourceTableError;
use wasmtime::{Error, OutOfMemory, PoolConcurrencyLimitError, Trap};
use wasmtime_wasi::I32Exit;

const MAX_FAULT_CHARS: usize = 4_000;

pub(crate) fn stop(kind: FaultKind, message: impl AsRef<str>) -> Stop {
    Fault { kind, message: clip(message.as_ref(), MAX_FAULT_CHARS).into_owned() }.into()
}

/// Ends the guest from within a host call.
pub(crate) fn fault(kind: FaultKind, message: impl AsRef<str>) -> Error {
    stop(kind, message).into()
}

/// Turns a panic of the host into an error.
pub(crate) fn contained<T, E: From<HostError>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(HostError::new(format!("the sandbox panicked: {}", text.unwrap_or("no message"))).into())
    })
}

pub(crate) fn is_of_the_machine(error: &Error) -> bool {
    error.is::<OutOfMemory>()
        || error.chain().any(|cause| {
            cause.is::<std::io::Error>()
                || cause.is::<rustix::io::Errno>()
                || cause.is::<PoolConcurrencyLimitError>()
        })
}

/// Why a run ended in `error`.
pub(crate) fn explain(error: &Error, logs: &str) -> Result<Stop, HostError> {
    if let Some(stop) = error.downcast_ref::<Stop>() {
        return Ok(stop.clone());
    }
    if let Some(error) = error.downcast_ref::<HostError>() {
        return Err(error.clone());
    }
    if is_of_the_machine(error) {
        return Err(HostError::caused("cannot run a module", format!("{error:#}")));
    }
    if let Some(I32Exit(code)) = error.downcast_ref() {
        return Ok(stop(FaultKind::Trap, format!("it exited with code {code} and gave no answer")));
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return Ok(stop(FaultKind::Handles, "it holds too many files, streams or timers open"));
    }
    Ok(match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => {
            return Err(HostError::new(
                "a module ran past the wall-clock limit; is this machine overloaded?",
            ));
        }
        Some(Trap::OutOfFuel) => stop(FaultKind::Fuel, "it ran out of fuel; look for an endless loop"),
        Some(Trap::StackOverflow) => {
            stop(FaultKind::Stack, "it ran out of stack; look for endless recursion")
        }
        Some(Trap::MemoryOutOfBounds) => stop(
            FaultKind::Trap,
            "it reached outside its memory; look for deep recursion or a huge local value",
        ),
        Some(trap) => stop(FaultKind::Trap, panic_in(logs).unwrap_or_else(|| trap.to_string())),
        // Wasmtime gives these no type of their own.
        None => match error.root_cause().to_string() {
            cause if cause.contains("instance count") => stop(FaultKind::Memory, cause),
            cause if cause.contains("handle") && cause.contains("limit") => stop(FaultKind::Handles, cause),
            cause => stop(FaultKind::BadResult, format!("it gave the host a bad value: {cause}")),
        },
    })
}

/// The place and message of a Rust panic, from what the standard library printed.
fn panic_in(logs: &str) -> Option<String> {
    let (_, report) = logs.rsplit_once("\nthread '")?;
    let (place, message) = report.split_once(" panicked at ")?.1.split_once(":\n")?;
    let message = message.rsplit_once("\nnote: run with").map_or(message, |(message, _)| message);
    Some(format!("it panicked at {place}: {}", message.trim_end()))
}
