//! What each event of an agent host does.

mod host;
mod output;
mod payload;
pub mod reply;
mod respond;
mod rollout;
mod served;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
pub use host::{Host, Stage};
pub use payload::{Event, Payload, read_json};
use reply::Answer;
use respond::respond;
pub use served::answer_served;
use sprag_live::{Live, Mode, Sighting};

/// As [`crate::live`], with the hosts' hook settings guarded too.
pub fn open_live(store: PathBuf, threads: Option<NonZero<usize>>) -> Result<Live> {
    let home = std::env::home_dir();
    let settings = Host::ALL.iter().flat_map(|host| host.guarded_files(home.as_deref()));
    crate::live(store, std::env::current_exe()?, threads, settings)
}

pub fn attend(live: &Live, payload: Payload, mode: Mode, began: Instant) -> Result<Answer> {
    let (host, event, episode) = (payload.host, payload.event_name.to_owned(), payload.episode.clone());
    let answer = respond(live, payload, mode)?;
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let microseconds = began.elapsed().as_micros() as u64;
    Sighting { time, event, episode, microseconds }.note(live.store(), host.as_str());
    Ok(answer)
}
