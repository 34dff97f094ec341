//! When a request that a busy registry turned down is sent again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::Response;

use crate::registry::Result;

const MAX_RETRIES: u32 = 4;
/// The longest first pause. Each later one may be twice as long as the one before.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// If a registry asks for a longer pause, the user is told instead of being kept waiting.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The first response that is final, or else the last one.
pub(in crate::registry) fn patiently(mut send: impl FnMut() -> Result<Response>) -> Result<Response> {
    let mut retries = 0;
    loop {
        let response = send()?;
        let Some(pause) = pause(&response, retries) else { return Ok(response) };
        tracing::info!("the registry answered {}; trying again in {pause:.1?}", response.status());
        std::thread::sleep(pause);
        retries += 1;
    }
}

/// Whether the same request may succeed later. 501 and 505 say that the server lacks a feature.
pub(in crate::registry) fn is_temporary(status: u16) -> bool {
    matches!(status, 429 | 500 | 502..=504 | 506..=599)
}

/// The pause that `Retry-After` asks for, in seconds or as a date.
pub(in crate::registry) fn asked_pause(response: &Response) -> Option<Duration> {
    let asked = response.header("retry-after")?.trim();
    asked.parse().ok().map(Duration::from_secs).or_else(|| {
        let then = DateTimeParser::new().parse_timestamp(asked).ok()?;
        Some(Timestamp::now().duration_until(then).try_into().unwrap_or_default())
    })
}

fn pause(response: &Response, retries: u32) -> Option<Duration> {
    // The workers of a fleet pull on the same timer, so a random share keeps them from returning together.
    let own = || (FIRST_PAUSE * (1 << retries)).mul_f64(0.5 + fastrand::f64() / 2.0);
    let again = is_temporary(response.status()) && retries < MAX_RETRIES;
    again.then(|| asked_pause(response).unwrap_or_else(own)).filter(|pause| *pause <= LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_grows_unless_the_registry_names_one() {
        let after =
            |head: &str, retries| pause(&format!("HTTP/1.1 {head}\r\n\r\n").parse().unwrap(), retries);
        let asking = |value: &str| after(&format!("429 Slow\r\nRetry-After: {value}"), 0);
        assert!((250..=500).contains(&after("503 Busy", 0).unwrap().as_millis()));
        assert!((2000..=4000).contains(&after("502 Down", 3).unwrap().as_millis()));
        assert_eq!([after("503 Busy", 4), after("501 Never", 0), after("404 None", 0)], [None; 3]);
        assert_eq!(asking("7"), Some(Duration::from_secs(7)));
        assert_eq!(asking("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert_eq!([asking("61"), asking("Fri, 01 Jan 2100 00:00:00 GMT")], [None; 2]);
    }
}
