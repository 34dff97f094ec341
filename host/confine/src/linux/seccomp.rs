//! Filters on system calls, for what neither Landlock nor a mount can forbid.

use std::io;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
use rustix::mount::{FsMountFlags, OpenTreeFlags};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, sock_filter};

/// Stands in for namespaces where there are none. Landlock alone would leave UDP and Unix sockets open on
/// most kernels, and would let a process slip out of the group that is killed.
pub fn offline() -> io::Result<BpfProgram> {
    refusing(&[libc::SYS_socket, libc::SYS_io_uring_setup, libc::SYS_setsid, libc::SYS_setpgid])
}

pub fn refusing(calls: &[libc::c_long]) -> io::Result<BpfProgram> {
    let rules = calls.iter().map(|&call| (call, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let build = || {
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    build().map_err(io::Error::other::<seccompiler::BackendError>)
}

/// Keeps a process from making a mount namespace that is not a copy of its own, as Linux 7.0 and later
/// allow. Such a namespace would lack the [pins](super::guards).
///
/// It is written out because `seccompiler` kills every 32-bit program, and an agent may need to run one.
pub fn keeping_mounts() -> BpfProgram {
    /// Offsets in the kernel's `seccomp_data`, on a little-endian machine.
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    const ARGUMENTS: u32 = 16;
    const IS_64_BIT: u32 = 0x8000_0000;
    const IS_X32: u32 = 0x4000_0000;
    const UNSHARE_32_BIT: u32 = if cfg!(target_arch = "x86_64") { 310 } else { 337 };
    const OPEN_TREE_ATTR: u32 = 467;
    const UNSHARE_EMPTY_MNTNS: u32 = 0x0010_0000;
    // The flag sets hold what Linux 6 knows, so any newer flag is refused.
    let known =
        [OpenTreeFlags::OPEN_TREE_CLONE, OpenTreeFlags::OPEN_TREE_CLOEXEC, OpenTreeFlags::AT_EMPTY_PATH];
    let at =
        OpenTreeFlags::AT_NO_AUTOMOUNT | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    let open_tree = !(OpenTreeFlags::from_iter(known) | at).bits();

    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    // Refuses one call where the argument has any of the bits, as a kernel that lacks the call would.
    let refuse = |call: u32, argument: u32, bits| {
        [
            load(NUMBER),
            step(BPF_ALU | BPF_AND, !IS_X32, 0, 0),
            step(BPF_JMP | BPF_JEQ, call, 0, 3),
            load(ARGUMENTS + 8 * argument),
            step(BPF_JMP | BPF_JSET, bits, 0, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.unsigned_abs(), 0, 0),
        ]
    };
    let allow = [step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0)];
    let unshare = |call| [&refuse(call, 0, UNSHARE_EMPTY_MNTNS)[..], &allow].concat();
    let native = unshare(libc::SYS_unshare as u32);
    [
        &refuse(libc::SYS_open_tree as u32, 2, open_tree)[..],
        &refuse(OPEN_TREE_ATTR, 2, open_tree),
        &refuse(libc::SYS_fsmount as u32, 1, !FsMountFlags::FSMOUNT_CLOEXEC.bits()),
        // Its flags lie in memory, where a filter cannot look, so it is refused with a size of any
        // value. C libraries then use `clone`.
        &refuse(libc::SYS_clone3 as u32, 1, u32::MAX),
        // The calls above have one number on every architecture, and `unshare` has not.
        &[load(ARCHITECTURE), step(BPF_JMP | BPF_JSET, IS_64_BIT, 0, native.len() as u8)],
        &native,
        &unshare(UNSHARE_32_BIT),
    ]
    .concat()
}

/// It makes system calls only, so it may run between fork and exec.
pub fn enforce(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}
