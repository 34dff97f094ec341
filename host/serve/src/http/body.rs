//! Reads a request's body, within limits on its size, its pace and the memory of all bodies together.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::Refusal;
use super::connection::PATIENCE;

/// A body may pause for [`PATIENCE`], and may fall that far behind this pace.
const BYTES_A_SECOND: f64 = 65_536.0;

/// The body, and its share of `memory`.
pub(super) async fn read(
    mut body: Incoming,
    most: usize,
    memory: &Arc<Semaphore>,
) -> Result<(Vec<u8>, OwnedSemaphorePermit), Refusal> {
    let reserve = |bytes: usize| {
        let why = "the server holds too many large requests; try again shortly";
        let permit = memory.clone().try_acquire_many_owned(bytes as u32);
        permit.map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, why.into()))
    };
    let too_large =
        || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have at most {} MiB", most >> 20));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (started, mut bytes, mut held) = (Instant::now(), Vec::new(), reserve(0)?);
    loop {
        let on_pace = started + Duration::from_secs_f64(bytes.len() as f64 / BYTES_A_SECOND);
        let data = match timeout_at(on_pace.min(Instant::now()) + PATIENCE, body.frame()).await {
            Ok(None) => return Ok((bytes, held)),
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Ok(Some(Err(cause))) => {
                return Err(Refusal(StatusCode::BAD_REQUEST, format!("the body cannot be read: {cause}")));
            }
            Err(_) => {
                return Err(Refusal(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body came too slowly; send it again".into(),
                ));
            }
        };
        if bytes.len() + data.len() > most {
            return Err(too_large());
        }
        held.merge(reserve(data.len())?);
        bytes.extend_from_slice(&data);
    }
}
