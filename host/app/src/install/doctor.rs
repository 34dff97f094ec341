//! Whether the hooks are in place and switched on, and whether the hosts really call them.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use sprag_hosts::{Host, Switch, read_commented};
use sprag_live::{LastEvent, Pause, real_path};

use super::settings_file::{SettingsFile, read_text};
use super::unjudged;
use crate::hook::open_live;
use crate::{explain, fence, open_store};

const HOOKS_ONLY: &str = "Same user, hooks only: calls that touch the store, the hook settings or an operator's command are \
    denied, and edits to tracked files are found by hash. A determined agent with a shell can still get round this.";
const CONFINED: &str = "Confined: the store, keys and hook settings are out of the agent's reach.";
const SERVED: &str =
    "Served: Sprag judges the calls that your program sends it, and that program has to heed the answers.";
const NO_PROMISE: &str = "None: no hook blocks anything in this project.";

#[derive(Serialize)]
pub struct Checkup {
    pub hosts: Vec<HostCheckup>,
    /// The last episode that a server or the library began. Its `event` is `enforce` or `shadow`.
    pub served: Option<LastEvent>,
    pub paused: bool,
    pub promise: &'static str,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct HostCheckup {
    pub host: Host,
    pub installed: bool,
    pub shadow: bool,
    /// Whether the host is set up so that it does not run the installed hooks.
    pub switched_off: bool,
    pub last_event: Option<LastEvent>,
    /// What the host does without calling a hook.
    pub unhooked: Option<&'static str>,
}

/// A store or a settings file that cannot be read is one of the problems, and no error.
pub fn checkup(folder: &Path, project: &Path) -> Result<Checkup> {
    let (paused, mut problems, mut hosts) = (Pause::of(folder).is_on(), Vec::new(), Vec::new());
    let opened = || {
        open_live(folder.to_owned(), None)?.in_force()?;
        open_store(folder)
    };
    let store = opened().map_err(|error| problems.push(explain(&error))).ok();
    for &host in Host::ALL {
        let file = SettingsFile::read(host, project).map_err(|error| problems.push(explain(&error))).ok();
        let command = file.as_ref().and_then(|file| file.settings.command());
        let mut switched_off = false;
        if let Some((file, command)) = file.as_ref().zip(command.as_ref()) {
            let off = why_off(host, project);
            switched_off = off.is_some();
            problems.extend(off.into_iter().chain(misinstalled(host, file, command, folder)));
            if let Some(store) = &store {
                problems.extend(unjudged::calls(host, store, project, file.path.metadata()?.modified()?)?);
            }
        }
        hosts.push(HostCheckup {
            host,
            installed: command.is_some(),
            shadow: command.iter().flatten().any(|word| word == "--shadow"),
            switched_off,
            last_event: LastEvent::last(folder, host.as_str()),
            unhooked: host.unhooked(),
        });
    }
    let is_enforced =
        !paused && hosts.iter().any(|host| host.installed && !host.shadow && !host.switched_off);
    let served = LastEvent::last(folder, "serve");
    let promise = match std::env::var_os(fence::FENCE) {
        Some(_) => CONFINED,
        None if is_enforced => HOOKS_ONLY,
        None if !paused && served.as_ref().is_some_and(|last| last.event == "enforce") => SERVED,
        None => NO_PROMISE,
    };
    Ok(Checkup { hosts, served, paused, promise, problems })
}

fn misinstalled(host: Host, file: &SettingsFile, command: &[String], store: &Path) -> Option<String> {
    let named = command.iter().skip_while(|word| *word != "--store").nth(1).map(Path::new);
    let program = Path::new(&command[0]);
    let fault = if program.is_absolute() && !program.exists() {
        format!("calls `{}`, which is not there", program.display())
    } else if let Some(other) = named.filter(|named| real_path(named) != real_path(store)) {
        format!("uses another store, `{}`", other.display())
    } else {
        file.settings.shortfall()?
    };
    Some(format!("{host} {fault}; run `sprag install {host}`"))
}

/// Why `host` does not run the hooks that are installed for `project`, if it does not.
fn why_off(host: Host, project: &Path) -> Option<String> {
    if project.join(host.settings_file()).parent().is_some_and(|folder| !folder.exists()) {
        return Some(format!("{host} runs no hooks in this work tree; run `sprag install {host}` here"));
    }
    host.switches().iter().find_map(|Switch { key, is_off, files }| {
        let mut files =
            host.locate(files, std::env::home_dir().as_deref()).into_iter().map(|file| project.join(file));
        let (value, file) = files.find_map(|file| Some((setting(&file, key)?, file)))?;
        is_off(&value).then(|| {
            format!("`{}` in `{}` switches off the hooks of {host}; remove it", key.join("."), file.display())
        })
    })
}

/// None if the file is missing, cannot be read or does not have the setting.
fn setting(file: &Path, key: &[&str]) -> Option<Value> {
    let text = read_text(file).ok()??;
    let all: Value = match file.extension() {
        Some(extension) if extension == "toml" => toml::from_str(&text).ok()?,
        _ => read_commented(&text).ok()?,
    };
    key.iter().try_fold(&all, |value, step| value.get(step)).cloned()
}
