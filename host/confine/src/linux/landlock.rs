//! Landlock rulesets. No other file names the `landlock` crate's rights.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::{Error, Grants};

/// Rights that the running kernel does not know are left out.
const ABI_WANTED: ABI = ABI::V10;

impl From<RulesetError> for Error {
    fn from(cause: RulesetError) -> Self {
        Self::Rules(cause.into())
    }
}

/// Allows `grants` and nothing else. None where the kernel has no Landlock.
pub fn only(grants: &Grants) -> Result<Option<OwnedFd>, RulesetError> {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(ABI_WANTED))?
        .handle_access(AccessNet::from_all(ABI_WANTED))?
        .scope(Scope::from_all(ABI_WANTED))?
        .create()?
        .add_rules(path_beneath_rules(&grants.read, AccessFs::from_read(ABI_WANTED)))?
        .add_rules(path_beneath_rules(&grants.write, AccessFs::from_all(ABI_WANTED)))?;
    Ok(ruleset.into())
}

/// Keeps signals or abstract sockets from leaving the confined processes. It has no rule about files, so
/// unlike the other rulesets it lets a process mount. None where the kernel has no scopes (before 6.12).
pub fn scoped(scope: Scope) -> Result<Option<OwnedFd>, RulesetError> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.scope(scope).map_or(Ok(None), |ruleset| Ok(ruleset.create()?.into()))
}

/// Grants by kind of use, for a process that keeps the network and may list any folder.
#[derive(Default)]
pub struct PathRules {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub delete: Vec<PathBuf>,
}

impl PathRules {
    /// None where the kernel has no Landlock, or one that would let any file be truncated.
    pub fn ruleset(&self) -> Result<Option<OwnedFd>, RulesetError> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let Ok(ruleset) = strict.handle_access(AccessFs::Truncate) else { return Ok(None) };
        let read = AccessFs::Execute | AccessFs::ReadFile | AccessFs::ResolveUnix;
        let delete = AccessFs::RemoveDir | AccessFs::RemoveFile;
        let write = AccessFs::from_write(ABI_WANTED) & !(read | delete);
        let ruleset = ruleset
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(read | write | delete)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(&self.read, read))?
            .add_rules(path_beneath_rules(&self.write, write))?
            .add_rules(path_beneath_rules(self.delete.iter().filter(|path| path.is_dir()), delete))?;
        Ok(ruleset.into())
    }
}

/// Whether the kernel can refuse a connection to a socket by its path.
pub fn covers_sockets() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ResolveUnix)
        .is_ok()
}

/// Confines the calling thread. It makes system calls only, so it may run between fork and exec.
#[expect(unsafe_code, reason = "the crate's own `restrict_self` is not promised to be safe after a fork")]
pub fn enforce(ruleset: &OwnedFd) -> std::io::Result<()> {
    use std::os::fd::AsRawFd;

    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the call takes a descriptor and flags, and touches no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}
