//! The way from a host call to the overlay: it meters the work, and sorts what goes wrong.

use sprag_files::overlay::{self, Code, Error, Overlay};
use sprag_model::{FaultKind, Stop};
use wasmtime::Result;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::ErrorCode;

use crate::context::Context;
use crate::failure::fault;

/// What looking at one name costs, in units of host work.
const STEP_PRICE: u64 = 32;
/// How many bytes of input a file or folder counts as, besides its content.
const NODE_BYTES: u64 = 64;

/// The outer error ends the guest. The inner one is its to handle.
pub(super) type Answered<T> = Result<Result<T, ErrorCode>>;

pub(super) fn with_files<T>(
    context: &mut Context,
    act: impl FnOnce(&mut Overlay) -> overlay::Result<T>,
) -> Answered<T> {
    let files = context.files.overlay(context.meter.limits.files);
    let (before, outcome, after) = (files.usage(), act(files), files.usage());
    let nodes = after.fetched_nodes - before.fetched_nodes;
    context.meter.input += after.fetched_bytes - before.fetched_bytes + nodes * NODE_BYTES;
    context.meter.charge(((after.steps - before.steps) * STEP_PRICE) as usize)?;
    match outcome {
        Ok(answer) => Ok(Ok(answer)),
        Err(Error::Code(code)) => Ok(Err(error_code(code))),
        Err(Error::Quota(excess)) => Err(fault(FaultKind::Quota, format!("it wrote too much: {excess}"))),
        // The guest ends here, so it cannot mistake the file for a missing one.
        Err(Error::Uncaptured(path)) => Err(Stop::Uncaptured(path).into()),
        Err(Error::Host(error)) => Err(error.into()),
    }
}

fn error_code(code: Code) -> ErrorCode {
    match code {
        Code::Busy => ErrorCode::Busy,
        Code::CrossDevice => ErrorCode::CrossDevice,
        Code::Exist => ErrorCode::Exist,
        Code::Invalid => ErrorCode::Invalid,
        Code::IsDirectory => ErrorCode::IsDirectory,
        Code::Loop => ErrorCode::Loop,
        Code::NameTooLong => ErrorCode::NameTooLong,
        Code::NoEntry => ErrorCode::NoEntry,
        Code::NotDirectory => ErrorCode::NotDirectory,
        Code::NotEmpty => ErrorCode::NotEmpty,
        Code::NotPermitted => ErrorCode::NotPermitted,
    }
}

/// The most that one read gives, and that one write is asked to keep to.
pub(super) const CHUNK_BYTES: u64 = 1 << 20;

pub(super) fn read(
    context: &mut Context,
    file: overlay::NodeId,
    offset: u64,
    length: u64,
) -> Answered<Vec<u8>> {
    let bytes = with_files(context, |files| Ok(files.read(file, offset, length.min(CHUNK_BYTES))?.to_vec()))?;
    context.meter.charge(bytes.as_ref().map_or(0, Vec::len))?;
    Ok(bytes)
}
