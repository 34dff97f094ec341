//! Streams. Each is always ready, so the blocking and non-blocking forms are the same.

use sprag_files::overlay::NodeId;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::IoError;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::sync::io::streams::StreamError;

use super::clocks::Pollable;
use super::files::{self, CHUNK_BYTES, with_files};
use crate::context::Context;
use crate::link::Import;

pub(super) enum Input {
    Ended,
    File { file: NodeId, offset: u64 },
}

pub(super) enum Output {
    Logs,
    /// With no offset, it appends.
    File {
        file: NodeId,
        offset: Option<u64>,
    },
}

type Streamed<T> = Result<Result<T, StreamError>>;

pub(super) fn define(import: Import) -> Result<()> {
    let method =
        import.name.trim_start_matches("[method]").replace("blocking-", "").replace("-and-flush", "");
    match (import.interface, method.as_str()) {
        ("wasi:io/error", "error") => import.resource::<IoError>(),
        (_, "error.to-debug-string") => {
            import.func(|context, (this,): (Resource<IoError>,)| Ok(context.handles.get(&this)?.to_string()))
        }
        (_, "input-stream") => import.resource::<Input>(),
        (_, "input-stream.subscribe") => import.func(subscribe::<Input>),
        (_, "input-stream.read") => import.func(read),
        (_, "input-stream.skip") => {
            import.func(|context, params| Ok(read(context, params)?.map(|bytes| bytes.len() as u64)))
        }
        (_, "output-stream") => import.resource::<Output>(),
        (_, "output-stream.subscribe") => import.func(subscribe::<Output>),
        (_, "output-stream.check-write") => {
            import.func(|_, _: (Resource<Output>,)| Streamed::Ok(Ok(CHUNK_BYTES)))
        }
        (_, "output-stream.flush") => import.func(|_, _: (Resource<Output>,)| Streamed::Ok(Ok(()))),
        (_, "output-stream.write") => import.func(write),
        (_, "output-stream.write-zeroes") => import.func(|context, (this, length): (_, u64)| {
            context.meter.charge_for_new(length)?;
            write(context, (this, vec![0; length as usize]))
        }),
        (_, "output-stream.splice") => {
            import.func(|context, (this, source, length)| match read(context, (source, length))? {
                Ok(bytes) => {
                    let length = bytes.len() as u64;
                    Ok(write(context, (this, bytes))?.map(|()| length))
                }
                Err(error) => Ok(Err(error)),
            })
        }
        _ => import.unknown(),
    }
}

fn subscribe<T>(context: &mut Context, _: (Resource<T>,)) -> Result<Resource<Pollable>> {
    Ok(context.handles.push(Pollable(0))?)
}

fn read(context: &mut Context, (this, length): (Resource<Input>, u64)) -> Streamed<Vec<u8>> {
    let Input::File { file, offset } = *context.handles.get(&this)? else {
        return Ok(Err(StreamError::Closed));
    };
    match files::read(context, file, offset, length)? {
        Ok(bytes) if bytes.is_empty() && length > 0 => {
            *context.handles.get_mut(&this)? = Input::Ended;
            Ok(Err(StreamError::Closed))
        }
        Ok(bytes) => {
            *context.handles.get_mut(&this)? = Input::File { file, offset: offset + bytes.len() as u64 };
            Ok(Ok(bytes))
        }
        Err(code) => failed(context, code),
    }
}

fn write(context: &mut Context, (this, bytes): (Resource<Output>, Vec<u8>)) -> Streamed<()> {
    context.meter.charge(bytes.len())?;
    let Output::File { file, offset } = *context.handles.get(&this)? else {
        context.logs.write(&bytes, context.meter.limits.log_bytes);
        return Ok(Ok(()));
    };
    let written = with_files(context, |files| {
        let start = offset.map_or_else(|| files.size(file), Ok)?;
        files.write(file, start, &bytes)
    })?;
    *context.handles.get_mut(&this)? =
        Output::File { file, offset: offset.map(|at| at.saturating_add(bytes.len() as u64)) };
    written.map_or_else(|code| failed(context, code), |()| Ok(Ok(())))
}

fn failed<T>(context: &mut Context, code: ErrorCode) -> Streamed<T> {
    Ok(Err(StreamError::LastOperationFailed(context.handles.push(IoError::new(code))?)))
}
