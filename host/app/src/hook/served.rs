//! Hooks where the store is out of reach: the hook passes the payload to a server, which answers it.

use std::time::Instant;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use sprag_live::Mode;
use sprag_serve::Desk;

use super::payload::Payload;
use super::reply::{self, Answer};

/// The server's side of a hook.
pub fn answer_served(desk: &Desk, host: &str, shadow: bool, payload: &str) -> Result<Value> {
    let began = Instant::now();
    // Whatever workspace the payload names, the last field of this name is the one that counts.
    let fields = payload.trim_end().strip_suffix('}').context("the payload is not an object")?;
    let payload = format!("{fields},\"workspace_roots\":{}}}", json!([desk.workspace]));
    let (mut host, mut stage) = (host.parse().map_err(anyhow::Error::msg)?, None);
    let answer = match Payload::parse(&payload, host, |real, at| (host, stage) = (real, Some(at)))? {
        Some(payload) => {
            let mode = if shadow { Mode::Shadow } else { desk.mode };
            desk.join(&payload.episode, mode)?;
            super::attend(&desk.live, payload, mode, began)?
        }
        None => Answer::Ignored,
    };
    reply::render(host, stage, answer).map_err(anyhow::Error::msg)
}
