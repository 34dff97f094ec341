//! No network. Sockets link, because C libraries import them, and every way to get one is refused.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily};

use crate::link::Import;

struct Network;
enum TcpSocket {}
enum UdpSocket {}
enum IncomingDatagrams {}
enum OutgoingDatagrams {}
enum Addresses {}

fn denied<T>() -> Result<Result<Resource<T>, ErrorCode>> {
    Ok(Err(ErrorCode::AccessDenied))
}

pub(super) fn define(import: Import) -> Result<()> {
    match (import.interface.trim_start_matches("wasi:sockets/"), import.name) {
        ("network", "network") => import.resource::<Network>(),
        ("tcp", "tcp-socket") => import.resource::<TcpSocket>(),
        ("udp", "udp-socket") => import.resource::<UdpSocket>(),
        ("udp", "incoming-datagram-stream") => import.resource::<IncomingDatagrams>(),
        ("udp", "outgoing-datagram-stream") => import.resource::<OutgoingDatagrams>(),
        ("ip-name-lookup", "resolve-address-stream") => import.resource::<Addresses>(),
        (_, "instance-network") => import.func(|context, ()| Ok(context.handles.push(Network)?)),
        (_, "create-tcp-socket") => import.func(|_, _: (IpAddressFamily,)| denied::<TcpSocket>()),
        (_, "create-udp-socket") => import.func(|_, _: (IpAddressFamily,)| denied::<UdpSocket>()),
        (_, "resolve-addresses") => import.func(|context, (_, name): (Resource<Network>, String)| {
            context.meter.charge(name.len())?;
            denied::<Addresses>()
        }),
        (_, name) if name.starts_with("[method]") => import.unreachable(),
        _ => import.unknown(),
    }
}
