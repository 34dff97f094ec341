//! A process with no arguments, variables, input or terminal.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::I32Exit;

use super::streams::{Input, Output};
use crate::link::Import;

enum TerminalInput {}
enum TerminalOutput {}

fn exit(code: u8) -> Result<()> {
    Err(I32Exit(code.into()).into())
}

pub(super) fn define(import: Import) -> Result<()> {
    match (import.interface, import.name) {
        (_, "get-environment") => import.func(|_, ()| Ok(Vec::<(String, String)>::new())),
        (_, "get-arguments") => import.func(|_, ()| Ok(Vec::<String>::new())),
        (_, "initial-cwd") => import.func(|_, ()| Ok(None::<String>)),
        (_, "exit") => import.metered(|_, (status,): (Result<(), ()>,)| exit(status.is_err().into())),
        (_, "exit-with-code") => import.metered(|_, (code,)| exit(code)),
        (_, "get-stdin") => import.func(|context, ()| Ok(context.handles.push(Input::Ended)?)),
        (_, "get-stdout" | "get-stderr") => {
            import.func(|context, ()| Ok(context.handles.push(Output::Logs)?))
        }
        ("wasi:cli/terminal-input", "terminal-input") => import.resource::<TerminalInput>(),
        ("wasi:cli/terminal-output", "terminal-output") => import.resource::<TerminalOutput>(),
        (_, "get-terminal-stdin") => import.func(|_, ()| Ok(None::<Resource<TerminalInput>>)),
        (_, "get-terminal-stdout" | "get-terminal-stderr") => {
            import.func(|_, ()| Ok(None::<Resource<TerminalOutput>>))
        }
        _ => import.unknown(),
    }
}
