//! Server-sent events, of which the protocol uses only messages, their ids and the pause before resuming.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use crate::mcp::wire::MAX_LINE_BYTES;

/// Where a stream that has ended can be taken up again.
pub(super) struct Resumption {
    pub last_id: Option<String>,
    pub pause: Duration,
}

impl Default for Resumption {
    fn default() -> Self {
        Self { last_id: None, pause: Duration::from_secs(1) }
    }
}

/// The data of the next event, which is empty where the server only keeps the stream alive. None at the end.
pub(super) fn next(stream: &mut impl BufRead, resumption: &mut Resumption) -> io::Result<Option<Vec<u8>>> {
    let mut event = stream.take(MAX_LINE_BYTES);
    let (mut data, mut id, mut is_message) = (Vec::new(), None, true);
    loop {
        let mut line = Vec::new();
        event.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            let too_long = format!("a message may have at most {} MiB", MAX_LINE_BYTES >> 20);
            return if event.limit() == 0 { Err(io::Error::other(too_long)) } else { Ok(None) };
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii_end();
        let mut parts = line.splitn(2, |&byte| byte == b':');
        let (field, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let text = || String::from_utf8_lossy(value.trim_ascii_start()).into_owned();
        match field {
            _ if line.is_empty() => {
                resumption.last_id = id.or(resumption.last_id.take());
                return Ok(Some(if is_message { data } else { Vec::new() }));
            }
            b"data" => data.extend_from_slice(value),
            b"event" => is_message = matches!(&*text(), "" | "message"),
            b"id" => id = Some(text()),
            b"retry" => resumption.pause = text().parse().map_or(resumption.pause, Duration::from_millis),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_messages_count() {
        let stream = "\u{feff}id: 1\r\nretry: 5\r\ndata: {\r\ndata:}\r\n\r\n: ping\n\nevent: other\ndata: 2\n\nid: 3\ndata: {";
        let (mut stream, mut resumption) = (stream.as_bytes(), Resumption::default());
        let events: Vec<_> = std::iter::from_fn(|| next(&mut stream, &mut resumption).unwrap()).collect();
        assert_eq!(events, [&b" {}"[..], b"", b""]);
        assert_eq!((resumption.last_id.as_deref(), resumption.pause.as_millis()), (Some("1"), 5));
    }
}
