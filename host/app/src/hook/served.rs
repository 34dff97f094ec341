//! Hooks where the store is out of reach: the hook passes the payload to a server, which answers it.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::{Value, json};
use sprag_hosts::{Audience, Event, Payload};
use sprag_live::Mode;
use sprag_serve::LocalService;

use super::respond::{Arrival, Via, respond};

/// The server's side of a hook. A confined agent can send any payload, so the server believes neither the
/// workspace that it names nor that a person is there.
pub fn answer_served(service: &LocalService, host: &str, shadow: bool, payload: &str) -> Result<Value> {
    let (time, host) = (SystemTime::now(), host.parse().map_err(anyhow::Error::msg)?);
    let Some(mut payload) = Payload::parse(payload, host, |_, _| {})? else { return Ok(json!({})) };
    if let Event::Call(_, audience) = &mut payload.event {
        *audience = Audience::Anyone.min(*audience);
    }
    let deadline = time + Duration::from_secs(payload.stage.deadline());
    let mode = if shadow { Mode::Shadow } else { service.mode };
    respond(
        &service.live,
        payload,
        Arrival { time, deadline, mode, start: Some(service.workspace.clone()), via: Via::Server(service) },
    )
}
