//! JSON-RPC lines, and what the two revisions ask of them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::sync_channel;
use std::time::SystemTime;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// The revision without a handshake.
pub(in crate::mcp) const STATELESS: &str = "2026-07-28";
pub(in crate::mcp) const MAX_LINE_BYTES: u64 = 64 << 20;
const LINES_READ_AHEAD: usize = 16;
/// All that a pipe holds, so that one read takes all that a client has sent.
const BYTES_READ_AHEAD: usize = 64 << 10;

pub(in crate::mcp) const PARSE_ERROR: i32 = -32700;
pub(in crate::mcp) const INVALID_REQUEST: i32 = -32600;
pub(in crate::mcp) const METHOD_NOT_FOUND: i32 = -32601;
pub(in crate::mcp) const INVALID_PARAMS: i32 = -32602;
pub(in crate::mcp) const INTERNAL_ERROR: i32 = -32603;

/// A line with its line feed, or the reason why it is refused. None at the end of the input.
pub(in crate::mcp) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, String>>> {
    loop {
        let mut line = Vec::new();
        let length = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if !line.ends_with(b"\n") {
            match length {
                0 => return Ok(None),
                MAX_LINE_BYTES => {
                    input.skip_until(b'\n')?;
                    return Ok(Some(Err(format!("a message may have at most {} MiB", MAX_LINE_BYTES >> 20))));
                }
                _ => line.push(b'\n'),
            }
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some(Ok(line)));
        }
    }
}

/// A line has come by the end of the read that completes it, however late it is taken from the buffer.
struct Timed<R> {
    input: R,
    last_read: SystemTime,
}

impl<R: Read> Read for Timed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|_| self.last_read = SystemTime::now())
    }
}

/// Gives `hear` each line of a client, with the time at which it came. A thread of its own reads them, so a
/// call that was sent while an earlier one was being judged is known not to be an answer to its verdict.
pub(in crate::mcp) fn hear_lines(
    input: impl Read + Send,
    mut hear: impl FnMut(Result<Vec<u8>, String>, SystemTime) -> io::Result<()>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BYTES_READ_AHEAD, Timed { input, last_read: SystemTime::now() });
    let (queue, lines) = sync_channel(LINES_READ_AHEAD);
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            while let Some(line) = read_line(&mut input)?
                && queue.send((line, input.get_ref().last_read)).is_ok()
            {}
            Ok(())
        });
        lines.into_iter().try_for_each(|(line, came)| hear(line, came))?;
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(in crate::mcp) fn line(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

pub(in crate::mcp) fn send(output: &mut impl Write, line: &[u8]) -> io::Result<()> {
    output.write_all(line)?;
    output.flush()
}

#[derive(Deserialize)]
struct Heading {
    id: Value,
    method: Option<IgnoredAny>,
}

/// If the line is a response, the JSON of its id.
pub(in crate::mcp) fn response_id(line: &[u8]) -> Option<String> {
    // Serde would also read a list as the fields of a struct.
    let object = Some(line).filter(|line| line.trim_ascii_start().starts_with(b"{"))?;
    let heading = serde_json::from_slice::<Heading>(object).ok()?;
    heading.method.is_none().then(|| heading.id.to_string())
}

/// A reserved field of a request's `_meta`.
pub(in crate::mcp) fn meta<'a>(request: &'a Value, key: &str) -> &'a Value {
    &request["params"]["_meta"][format!("io.modelcontextprotocol/{key}")]
}

pub(in crate::mcp) fn is_stateless(request: &Value) -> bool {
    meta(request, "protocolVersion").as_str().is_some_and(|version| version >= STATELESS)
}

/// The protocol has no null id, so one that is not known is left out.
pub(in crate::mcp) fn error(id: &Value, code: i32, message: &str) -> Value {
    let mut error = json!({ "jsonrpc": "2.0", "error": { "code": code, "message": message } });
    if !id.is_null() {
        error["id"] = id.clone();
    }
    error
}

/// The response to `request`, in its revision.
pub(in crate::mcp) fn response(request: &Value, mut result: Value) -> Value {
    if is_stateless(request) && result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
}

/// A failure is a result and not a JSON-RPC error, so that the model is shown it.
pub(in crate::mcp) fn tool_response(request: &Value, outcome: Result<String, String>) -> Value {
    let (failed, Ok(text) | Err(text)) = (outcome.is_err(), outcome);
    response(request, json!({ "content": [{ "type": "text", "text": text }], "isError": failed }))
}

/// The name and the arguments of a `tools/call`, or else the error to send.
pub(in crate::mcp) fn called(request: &Value) -> Result<(&str, Value), Value> {
    match (request["params"]["name"].as_str(), &request["params"]["arguments"]) {
        (Some(name), Value::Null) => Ok((name, json!({}))),
        (Some(name), arguments @ Value::Object(_)) => Ok((name, arguments.clone())),
        _ => {
            Err(error(&request["id"], INVALID_PARAMS, "a call needs a `name`, and an object for `arguments`"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_were_sent_together_came_before_the_first_was_heard() {
        let (sent, mut first_heard) = ("{}\n".repeat(4 * LINES_READ_AHEAD), None);
        let mut were_early = Vec::new();
        let hear = |_, came| {
            were_early.push(came <= *first_heard.get_or_insert_with(SystemTime::now));
            Ok(())
        };
        hear_lines(sent.as_bytes(), hear).unwrap();
        assert_eq!(were_early, [true; 4 * LINES_READ_AHEAD]);
    }
}
