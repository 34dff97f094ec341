//! Profiles for Seatbelt, the sandbox of macOS, and the command line that starts a program under one.
//!
//! Nothing here calls that system, so it is tested on every one. A path is never written into a profile: the
//! profile names a parameter, and the path is an argument of its own. Of the rules that match, the last holds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Grants, OnCopy};

const LAUNCHER: &str = "/usr/bin/sandbox-exec";
const READ: &str = "file-read-data file-read-xattr file-map-executable process-exec";
const WRITE: &str = "file-write* file-ioctl";

/// What any program needs. `default` leaves out the operations that are denied beside it. Metadata can be read
/// anywhere, as under Landlock, and the loader lists `/`. No service that could act for the program is
/// reachable, and no `sysctl` that tells of another process.
const BASE: &str = r#"(version 1)
(deny default)
(deny file-map-executable process-info* nvram*)
(allow process-fork file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name "kern.argmax" "kern.hostname" "kern.ngroups" "kern.secure_kernel"
  "kern.usrstack64" "kern.version" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
"#;

/// The internet, with the services for names and certificates, and no other local socket.
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow sysctl-read (sysctl-name-prefix "net."))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.trustd.agent"))
"#;

pub struct Profile {
    rules: String,
    /// The one at index N is the parameter `PN`.
    paths: Vec<PathBuf>,
}

impl Profile {
    /// Allows `grants` and nothing else.
    pub fn only(grants: &Grants) -> Self {
        Self { rules: BASE.to_owned(), paths: Vec::new() }
            .allow(READ, &grants.read)
            .allow(READ, &grants.write)
            .allow(WRITE, &grants.write)
    }

    /// `hidden` has no link in it.
    pub fn on_copy(reach: &OnCopy, hidden: &[PathBuf]) -> Self {
        let own = [reach.writable.to_owned(), "/dev/null".into()];
        // A link in the work tree leads nowhere that is not readable already.
        let linked: Vec<_> = reach.linked.iter().filter(|path| !path.is_symlink()).cloned().collect();
        let mut profile = Self::only(&Grants::default().read("/"))
            .deny(READ, &[reach.real.to_owned()])
            .allow(READ, &linked)
            .deny(READ, hidden)
            .allow(READ, &own)
            .allow(WRITE, &own);
        if reach.network {
            profile.rules.push_str(NETWORK);
        }
        profile
    }

    /// A command that runs `command` under this profile, with only the variables that are set on it.
    pub fn around(&self, command: &Command) -> Command {
        let mut launcher = Command::new(LAUNCHER);
        for (index, path) in self.paths.iter().enumerate() {
            let mut definition = OsString::from(format!("P{index}="));
            definition.push(path);
            launcher.arg("-D").arg(definition);
        }
        launcher.args(["-p", &self.rules, "--"]).arg(command.get_program()).args(command.get_args());
        launcher.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(folder) = command.get_current_dir() {
            launcher.current_dir(folder);
        }
        launcher
    }

    /// Seatbelt compares paths with their links resolved. One that does not exist is skipped.
    fn allow(self, operations: &str, paths: &[PathBuf]) -> Self {
        self.rule("allow", operations, paths.iter().flat_map(|path| path.canonicalize()))
    }

    fn deny(self, operations: &str, paths: &[PathBuf]) -> Self {
        self.rule("deny", operations, paths.iter().map(|path| resolved(path)))
    }

    /// One rule for each path, because a rule that names none would hold everywhere.
    fn rule(mut self, action: &str, operations: &str, paths: impl Iterator<Item = PathBuf>) -> Self {
        for path in paths {
            self.rules += &format!("({action} {operations} (subpath (param \"P{}\")))\n", self.paths.len());
            self.paths.push(path);
        }
        self
    }
}

/// Where `path` is, or will be once it is made.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolved(folder).join(name),
        None => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// Whether the last of the rules about paths that matches is one that allows.
    fn allows(profile: &Profile, operations: &str, path: &Path) -> bool {
        let mut rules = profile.rules[BASE.len()..].lines().zip(&profile.paths).collect::<Vec<_>>();
        rules.retain(|(rule, place)| rule.contains(operations) && path.starts_with(place));
        rules.last().is_some_and(|(rule, _)| rule.starts_with("(allow"))
    }

    #[test]
    fn a_path_stays_out_of_the_profile_and_the_command_is_kept() {
        let top = tempfile::tempdir().unwrap();
        let odd = top.path().canonicalize().unwrap().join("a\")) (allow default) ;\\\n=");
        fs::create_dir(&odd).unwrap();
        let profile = Profile::only(&Grants::default().read(&odd).read(top.path().join("missing")));
        assert_eq!(profile.rules, format!("{BASE}(allow {READ} (subpath (param \"P0\")))\n"));

        let mut command = Command::new("-p");
        command.arg("a b").env("KEPT", "1").env_remove("GONE").current_dir(&odd);
        let launcher = profile.around(&command);
        let definition = format!("P0={}", odd.display());
        assert_eq!(
            Vec::from_iter(launcher.get_args()),
            ["-D", &definition, "-p", &profile.rules, "--", "-p", "a b"]
        );
        assert_eq!(Vec::from_iter(launcher.get_envs()), [(OsStr::new("KEPT"), Some(OsStr::new("1")))]);
        assert_eq!(launcher.get_current_dir(), Some(&*odd));
    }

    #[test]
    fn on_a_copy_only_the_copy_is_written_and_what_is_hidden_stays_so_behind_links() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        ["tree/venv", "runs/copy"].iter().for_each(|path| fs::create_dir_all(top.join(path)).unwrap());
        symlink(&top, top.join("alias")).unwrap();
        symlink(top.join("tree"), top.join("tree/itself")).unwrap();
        let mut reach = OnCopy {
            real: &top.join("alias/tree"),
            linked: &[top.join("alias/tree/venv"), top.join("tree/itself")],
            hidden: &[],
            writable: &top.join("runs/copy"),
            network: false,
        };
        let profile = Profile::on_copy(&reach, &[top.join("alias/tree/venv/no/key"), top.join("runs")]);
        let paths = ["other", "tree/code", "tree/venv/lib", "tree/venv/no/key", "runs/x", "runs/copy/x"];
        let allowed = |operations| paths.map(|path| allows(&profile, operations, &top.join(path)));
        assert_eq!(allowed(READ), [true, false, true, false, false, true]);
        assert_eq!(allowed(WRITE), [false, false, false, false, false, true]);
        assert!(!profile.rules.contains("network"));
        reach.network = true;
        assert!(Profile::on_copy(&reach, &[]).rules.ends_with(NETWORK));
    }
}
