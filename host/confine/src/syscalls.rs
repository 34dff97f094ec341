//! What stands in for namespaces where there are none. Landlock alone would leave UDP and Unix
//! sockets open on most kernels, and would let a process slip out of the group that is killed.

use std::io;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

const REFUSED: [libc::c_long; 4] =
    [libc::SYS_socket, libc::SYS_io_uring_setup, libc::SYS_setsid, libc::SYS_setpgid];

pub(crate) fn filter() -> io::Result<BpfProgram> {
    refusing(&REFUSED)
}

pub(crate) fn refusing(calls: &[libc::c_long]) -> io::Result<BpfProgram> {
    let rules = calls.iter().map(|&call| (call, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let build = || {
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    build().map_err(io::Error::other::<seccompiler::BackendError>)
}

/// It makes system calls only, so it may run between fork and exec.
pub(crate) fn enforce(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}
