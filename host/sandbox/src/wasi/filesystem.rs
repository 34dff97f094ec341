//! `wasi:filesystem`, over the overlay. The guest gets one folder, the virtual root.
//!
//! Every time is the same, every link count is 1, and no link can be made.

use sprag_files::overlay::{self, NodeId, Open, Overlay};
use sprag_model::{FaultKind, NodeKind};
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::IoError;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode, MetadataHashValue,
    NewTimestamp, OpenFlags, PathFlags,
};

use super::clocks::{FIXED_DATE, datetime};
use super::files::{Answered, read, with_files};
use super::streams::{Input, Output};
use crate::context::Context;
use crate::failure::fault;
use crate::link::Import;

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    node: NodeId,
    kind: NodeKind,
    flags: DescriptorFlags,
}

pub(super) struct Listing {
    folder: NodeId,
    /// The name that was given last.
    after: String,
}

type Handle = Resource<Descriptor>;

fn dir_flags() -> DescriptorFlags {
    DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
}

pub(super) fn define(import: Import) -> Result<()> {
    match (import.interface, import.name) {
        ("wasi:filesystem/types", "descriptor") => import.resource::<Descriptor>(),
        (_, "get-directories") => import.func(|context, ()| {
            let node = context.files.overlay(context.meter.limits.files).root();
            Ok(vec![(
                context.handles.push(Descriptor { node, kind: NodeKind::Dir, flags: dir_flags() })?,
                "/",
            )])
        }),
        (_, "filesystem-error-code") => import.func(|context, (error,): (Resource<IoError>,)| {
            Ok(context.handles.get(&error)?.downcast_ref::<ErrorCode>().copied())
        }),
        (_, "directory-entry-stream") => import.resource::<Listing>(),
        (_, "[method]directory-entry-stream.read-directory-entry") => import.func(next_entry),
        (_, name) if name.ends_with("-at") => define_by_path(import),
        _ => define_by_handle(import),
    }
}

fn define_by_handle(import: Import) -> Result<()> {
    match import.name.trim_start_matches("[method]descriptor.") {
        "get-flags" => {
            import.func(|context, (this,): (Handle,)| Answered::Ok(Ok(context.handles.get(&this)?.flags)))
        }
        "get-type" => import
            .func(|context, (this,): (Handle,)| Answered::Ok(Ok(type_of(context.handles.get(&this)?.kind)))),
        "stat" => import.func(|context, (this,)| on(context, &this, stat)),
        "metadata-hash" => import.func(|context, (this,)| on(context, &this, |_, node| Ok(identity(node)))),
        "is-same-object" => import.func(|context, (this, other): (Handle, Handle)| {
            Ok(context.handles.get(&this)?.node == context.handles.get(&other)?.node)
        }),
        "sync" | "sync-data" => import.func(|_, _: (Handle,)| Answered::Ok(Ok(()))),
        "advise" => import.func(|_, _: (Handle, u64, u64, Advice)| Answered::Ok(Ok(()))),
        "set-times" => import.func(|context, (this, _, _): (_, NewTimestamp, NewTimestamp)| {
            on(context, &this, |files, node| files.check_writable(node))
        }),
        "read-directory" => import.func(|context, (this,)| {
            let listing = on(context, &this, |files, folder| {
                files.check_dir(folder).map(|()| Listing { folder, after: String::new() })
            })?;
            opened(context, listing)
        }),
        "read" => import.func(|context, (this, length, offset)| {
            to_file(context, &this, DescriptorFlags::READ, |context, file| {
                Ok(read(context, file, offset, length)?.map(|bytes| {
                    let is_end = bytes.is_empty() && length > 0;
                    (bytes, is_end)
                }))
            })
        }),
        "write" => import.func(|context, (this, bytes, offset): (_, Vec<u8>, _)| {
            context.meter.charge(bytes.len())?;
            to_file(context, &this, DescriptorFlags::WRITE, |context, file| {
                with_files(context, |files| files.write(file, offset, &bytes).map(|()| bytes.len() as u64))
            })
        }),
        "set-size" => import.func(|context, (this, size): (Handle, _)| {
            if !context.handles.get(&this)?.flags.contains(DescriptorFlags::WRITE) {
                return Ok(Err(ErrorCode::Invalid));
            }
            on(context, &this, |files, file| files.set_size(file, size))
        }),
        "read-via-stream" => import.func(|context, (this, offset)| {
            to_file(context, &this, DescriptorFlags::READ, |context, file| {
                opened(context, Ok(Input::File { file, offset }))
            })
        }),
        "write-via-stream" => import.func(|context, (this, offset)| writer(context, &this, Some(offset))),
        "append-via-stream" => import.func(|context, (this,)| writer(context, &this, None)),
        _ => import.unknown(),
    }
}

fn define_by_path(import: Import) -> Result<()> {
    let change = |import: Import, act: fn(&mut Overlay, NodeId, &str) -> overlay::Result<()>| {
        import.func(move |context, (this, path): (_, String)| {
            on(context, &this, |files, base| act(files, base, &path))
        })
    };
    let unsupported = |context: &mut Context, paths: [String; 2]| -> Answered<()> {
        context.meter.charge(paths.iter().map(String::len).sum())?;
        Ok(Err(ErrorCode::Unsupported))
    };
    match import.name.trim_start_matches("[method]descriptor.") {
        "open-at" => import.func(open),
        "stat-at" => import.func(|context, place| at(context, place, stat)),
        "metadata-hash-at" => import.func(|context, place| at(context, place, |_, node| Ok(identity(node)))),
        "readlink-at" => import.func(|context, (this, path)| {
            at(context, (this, PathFlags::empty(), path), Overlay::link_target)
        }),
        "set-times-at" => {
            import.func(|context, (this, flags, path, _, _): (_, _, _, NewTimestamp, NewTimestamp)| {
                at(context, (this, flags, path), |files, node| files.check_writable(node))
            })
        }
        "create-directory-at" => change(import, Overlay::make_dir),
        "remove-directory-at" => change(import, Overlay::remove_dir),
        "unlink-file-at" => change(import, Overlay::remove_file),
        "rename-at" => import.func(|context, (this, from, other, to): (_, String, Handle, String)| {
            context.meter.charge(to.len())?;
            let other = context.handles.get(&other)?.node;
            on(context, &this, |files, base| files.rename((base, &from), (other, &to)))
        }),
        "link-at" => import.func(move |context, (_, _, from, _, to): (Handle, PathFlags, _, Handle, _)| {
            unsupported(context, [from, to])
        }),
        "symlink-at" => {
            import.func(move |context, (_, from, to): (Handle, _, _)| unsupported(context, [from, to]))
        }
        _ => import.unknown(),
    }
}

/// Acts on the node behind a handle.
fn on<T>(
    context: &mut Context,
    this: &Handle,
    act: impl FnOnce(&mut Overlay, NodeId) -> overlay::Result<T>,
) -> Answered<T> {
    let node = context.handles.get(this)?.node;
    with_files(context, |files| act(files, node))
}

/// Acts on the node at a path.
fn at<T>(
    context: &mut Context,
    (this, flags, path): (Handle, PathFlags, String),
    act: fn(&mut Overlay, NodeId) -> overlay::Result<T>,
) -> Answered<T> {
    on(context, &this, |files, base| {
        let node = files.find(base, &path, flags.contains(PathFlags::SYMLINK_FOLLOW))?;
        act(files, node)
    })
}

/// Acts on a file, if it was opened with the `needed` flag.
fn to_file<T>(
    context: &mut Context,
    this: &Handle,
    needed: DescriptorFlags,
    act: impl FnOnce(&mut Context, NodeId) -> Answered<T>,
) -> Answered<T> {
    match *context.handles.get(this)? {
        Descriptor { flags, .. } if !flags.contains(needed) => Ok(Err(ErrorCode::BadDescriptor)),
        Descriptor { kind: NodeKind::Dir, .. } => Ok(Err(ErrorCode::IsDirectory)),
        Descriptor { node, .. } => act(context, node),
    }
}

fn opened<T: Send + 'static>(context: &mut Context, value: Result<T, ErrorCode>) -> Answered<Resource<T>> {
    match value {
        Ok(value) => Ok(Ok(context.handles.push(value)?)),
        Err(code) => Ok(Err(code)),
    }
}

fn open(
    context: &mut Context,
    (this, path_flags, path, how, wanted): (Handle, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Answered<Handle> {
    let how = Open {
        follow: path_flags.contains(PathFlags::SYMLINK_FOLLOW),
        write: wanted.contains(DescriptorFlags::WRITE),
        create: how.contains(OpenFlags::CREATE),
        exclusive: how.contains(OpenFlags::EXCLUSIVE),
        truncate: how.contains(OpenFlags::TRUNCATE),
        directory: how.contains(OpenFlags::DIRECTORY),
    };
    let descriptor = on(context, &this, |files, base| {
        let node = files.open(base, &path, how)?;
        let flags = match files.kind(node) {
            NodeKind::Dir => dir_flags(),
            _ if how.write => wanted & (DescriptorFlags::READ | DescriptorFlags::WRITE),
            _ => DescriptorFlags::READ,
        };
        Ok(Descriptor { node, kind: files.kind(node), flags })
    })?;
    // Python's `glob` takes a missing folder for an empty one, so a loop over the cases would check nothing.
    if how.directory && matches!(descriptor, Err(ErrorCode::NoEntry)) && context.files.is_of_script(&path) {
        let cause =
            format!("it lists `/{path}`, which is not among its own files; put that beside the script");
        return Err(fault(FaultKind::Trap, cause));
    }
    opened(context, descriptor)
}

fn writer(context: &mut Context, this: &Handle, offset: Option<u64>) -> Answered<Resource<Output>> {
    to_file(context, this, DescriptorFlags::WRITE, |context, file| {
        opened(context, Ok(Output::File { file, offset }))
    })
}

fn next_entry(context: &mut Context, (this,): (Resource<Listing>,)) -> Answered<Option<DirectoryEntry>> {
    let Listing { folder, after } = context.handles.get(&this)?;
    let (folder, after) = (*folder, after.clone());
    let next = with_files(context, |files| files.next_entry(folder, &after))?;
    if let Ok(Some((name, _))) = &next {
        context.handles.get_mut(&this)?.after.clone_from(name);
    }
    Ok(next.map(|next| next.map(|(name, kind)| DirectoryEntry { type_: type_of(kind), name })))
}

fn stat(files: &mut Overlay, node: NodeId) -> overlay::Result<DescriptorStat> {
    let time = Some(datetime(FIXED_DATE));
    Ok(DescriptorStat {
        size: files.size(node)?,
        type_: type_of(files.kind(node)),
        link_count: 1,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    })
}

/// C libraries ask this of every entry in a listing, so it works for an uncaptured file too.
fn identity(node: NodeId) -> MetadataHashValue {
    MetadataHashValue { lower: node.number(), upper: 0 }
}

fn type_of(kind: NodeKind) -> DescriptorType {
    match kind {
        NodeKind::File => DescriptorType::RegularFile,
        NodeKind::Dir => DescriptorType::Directory,
        NodeKind::Link => DescriptorType::SymbolicLink,
        NodeKind::Special => DescriptorType::Unknown,
    }
}
