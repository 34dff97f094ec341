//! WASI 0.2, served synchronously. Nothing here blocks, or shows the guest anything of the machine.
//!
//! The data types are wasmtime-wasi's. Its functions are not used, because they wait on an async
//! runtime and are not metered.

mod cli;
mod clocks;
mod files;
mod filesystem;
mod random;
mod sockets;
mod streams;

use std::any::Any;

use wasmtime::Result;

pub(crate) use self::clocks::FIXED_DATE;
pub(crate) use self::random::Random;
use crate::link::Import;

/// WASI's name for the resource of which this is a value, if it is a file, a listing, a stream or a timer.
pub(crate) fn resource_name(value: &dyn Any) -> Option<&'static str> {
    let kinds = [
        (value.is::<filesystem::Descriptor>(), "descriptor"),
        (value.is::<filesystem::Listing>(), "directory-entry-stream"),
        (value.is::<streams::Input>(), "input-stream"),
        (value.is::<streams::Output>(), "output-stream"),
        (value.is::<clocks::Pollable>(), "pollable"),
    ];
    kinds.into_iter().find_map(|(is, name)| is.then_some(name))
}

pub(crate) fn define(import: Import) -> Result<()> {
    match import.interface.split_once('/').unwrap_or_default() {
        ("wasi:cli", _) => cli::define(import),
        ("wasi:clocks", _) | ("wasi:io", "poll") => clocks::define(import),
        ("wasi:filesystem", _) => filesystem::define(import),
        ("wasi:io", _) => streams::define(import),
        ("wasi:random", _) => random::define(import),
        ("wasi:sockets", _) => sockets::define(import),
        _ => import.unknown(),
    }
}
