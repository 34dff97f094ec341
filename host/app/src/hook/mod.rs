//! The hook: a host sends one event, and gets one reply.

mod briefs;
mod corrected;
mod exchange;
mod resident;
mod respond;
mod served;
mod stopping;
mod subagents;
mod transcript;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub(crate) use briefs::tell_agent;
pub use exchange::{Options, answer};
pub use resident::{RESIDENT_COMMAND, reside};
use respond::Arrival;
pub use served::answer_served;
use sprag_hosts::Host;
use sprag_live::{LastEvent, Live};

/// As [`crate::live`], with the hosts' hook settings guarded too.
pub fn open_live(store: PathBuf, threads: Option<NonZero<usize>>) -> Result<Live> {
    crate::live(store, std::env::current_exe()?, threads, settings_files())
}

fn settings_files() -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let mut settings: Vec<_> =
        Host::ALL.iter().flat_map(|host| host.guarded_files(home.as_deref())).collect();
    settings.sort();
    settings.dedup();
    settings
}

/// Whether this process is a command of an agent whose calls Sprag judges. `store` is called only if a
/// host's variable is set. An agent that has never reported to that store, such as one that is setting
/// Sprag up for its user, does not count.
pub fn is_agents_command(store: impl Fn() -> Option<PathBuf>) -> bool {
    let has_reported = |store: &Path, host: Host| LastEvent::last(store, host.as_str()).is_some();
    Host::ALL
        .iter()
        .any(|&host| host.started_this_process() && store().is_some_and(|store| has_reported(&store, host)))
}
