//! Streams. Each is always ready, so the blocking and non-blocking forms are the same.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::IoError;
use wasmtime_wasi::p2::bindings::sync::io::streams::StreamError;

use super::clocks::Pollable;
use crate::context::Context;
use crate::link::Import;

/// The most that one read gives, and that one write is asked to keep to.
pub(super) const CHUNK_BYTES: u64 = 1 << 20;

pub(super) enum Input {
    Empty,
}

pub(super) enum Output {
    Logs,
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

fn read(context: &mut Context, (this, _length): (Resource<Input>, u64)) -> Streamed<Vec<u8>> {
    match context.handles.get(&this)? {
        Input::Empty => Ok(Err(StreamError::Closed)),
    }
}

fn write(context: &mut Context, (this, bytes): (Resource<Output>, Vec<u8>)) -> Streamed<()> {
    context.meter.charge(bytes.len())?;
    match context.handles.get(&this)? {
        Output::Logs => context.logs.write(&bytes, context.meter.limits.log_bytes),
    }
    Ok(Ok(()))
}
