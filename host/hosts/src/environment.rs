//! Sprag's variables, on their way through a host.
//!
//! Some hosts pass on only a short list of variables: Codex to its MCP servers, and Gemini CLI to
//! everything that it starts on GitHub Actions. A hook that lost `SPRAG_ARM` would record a re-run in
//! the real store. Every such list has `PATH`, so each variable also travels at the end of that, as the
//! folder `/nonexistent/NAME=VALUE`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

/// Sets a variable for `command`, so that [`get`] finds it in whatever a host below it starts.
pub fn set(command: &mut Command, name: &str, value: impl AsRef<OsStr>) {
    remove(command, name);
    let escaped = value.as_ref().to_string_lossy().replace('%', "%25").replace(':', "%3A");
    if let Some(mut path) = path_of(command) {
        path.push(format!(":{}{escaped}", folder(name)));
        command.env("PATH", path);
    }
    command.env(name, value);
}

/// Unsets a variable for `command`, along with its copy in `PATH`.
pub fn remove(command: &mut Command, name: &str) {
    if let Some(path) = path_of(command) {
        let others =
            env::split_paths(&path).filter(|entry| !entry.to_string_lossy().starts_with(&folder(name)));
        command.env("PATH", env::join_paths(others).unwrap_or_else(|_| path.clone()));
    }
    command.env_remove(name);
}

/// The value of a variable of this process, unless that is empty.
pub fn get(name: &str) -> Option<OsString> {
    env::var_os(name).or_else(|| copy_in(&env::var_os("PATH")?, name)).filter(|value| !value.is_empty())
}

fn copy_in(path: &OsStr, name: &str) -> Option<OsString> {
    let (path, folder) = (path.to_string_lossy(), folder(name));
    let escaped = path.rsplit(':').find_map(|entry| entry.strip_prefix(&folder))?;
    Some(escaped.replace("%3A", ":").replace("%25", "%").into())
}

fn folder(name: &str) -> String {
    format!("/nonexistent/{name}=")
}

/// The `PATH` that `command` will have.
fn path_of(command: &Command) -> Option<OsString> {
    match command.get_envs().find(|(name, _)| *name == "PATH") {
        Some((_, path)) => path.map(OsStr::to_owned),
        None => env::var_os("PATH"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_can_be_read_from_the_path_alone() {
        let mut command = Command::new("agent");
        command.env("PATH", "/bin");
        set(&mut command, "SPRAG_ARM", "old");
        set(&mut command, "SPRAG_ARM", "/a:b/%3A c");
        set(&mut command, "SPRAG_ROLE", "proposer");
        assert_eq!(copy_in(&path_of(&command).unwrap(), "SPRAG_ARM").unwrap(), "/a:b/%3A c");

        remove(&mut command, "SPRAG_ARM");
        assert_eq!(path_of(&command).unwrap(), "/bin:/nonexistent/SPRAG_ROLE=proposer");
    }
}
