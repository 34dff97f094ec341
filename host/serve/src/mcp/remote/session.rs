//! The client's side of Streamable HTTP: each message is a POST, and a request's answer is JSON or a stream.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use ureq::Response;

use super::endpoint::Endpoint;
use super::events::{self, Resumption};
use super::mirror;
use crate::mcp::wire::{self, MAX_LINE_BYTES, response_id};
use crate::mcp::{batch, locked};

/// For a message that the server only has to take, and for a handshake. Later messages wait behind these.
const TAKEN_WITHIN: Duration = Duration::from_secs(30);
const ENDED_WITHIN: Duration = Duration::from_secs(2);
/// How often in a row a stream is resumed without bringing anything new.
const RESUMPTIONS: u32 = 3;
const MAX_TOOL_PAGES: usize = 1000;
const HEADER_MISMATCH: i64 = -32020;

/// Takes each line that the server sends besides the awaited response.
pub(super) type Hear<'a> = &'a dyn Fn(Vec<u8>);

#[derive(Clone, Default, PartialEq)]
struct Agreed {
    id: Option<String>,
    version: Option<String>,
    /// The client's `initialize`, to begin again with where the server has forgotten the session.
    handshake: Value,
}

pub(super) struct Session {
    pub endpoint: Endpoint,
    agreed: Mutex<Agreed>,
    /// Input schemas by tool. They are fetched only once the server has missed a header.
    schemas: RwLock<HashMap<String, Value>>,
}

impl Agreed {
    fn headers(&self) -> Vec<(String, String)> {
        let headers = [("Mcp-Session-Id", &self.id), ("Mcp-Protocol-Version", &self.version)];
        headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect()
    }
}

impl Session {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, agreed: Mutex::default(), schemas: RwLock::default() }
    }

    fn agreed(&self) -> Agreed {
        locked(&self.agreed).clone()
    }

    /// Sends a notification or a response.
    pub fn tell(&self, line: &[u8]) -> Result<(), String> {
        let response = self.endpoint.send("POST", &self.agreed().headers(), line, Some(TAKEN_WITHIN))?;
        if response.status() < 300 { Ok(()) } else { Err(complaint(&response)) }
    }

    /// The response to `request`, which is `line` parsed. Only a request that the server refused unread is sent again.
    pub fn ask(
        &self,
        request: &Value,
        line: &[u8],
        cancelled: &AtomicBool,
        hear: Hear,
    ) -> Result<Vec<u8>, String> {
        if wire::is_stateless(request) {
            return self.ask_alone(request, line, cancelled, hear);
        }
        if request["method"] == "initialize" {
            let (agreed, answer) = self.begin(request, line, hear)?;
            *locked(&self.agreed) = agreed;
            return Ok(answer);
        }
        let mut agreed = self.agreed();
        let mut response = self.endpoint.send("POST", &agreed.headers(), line, None)?;
        if response.status() == 404 && agreed.id.is_some() {
            agreed = self.renew(&agreed, hear)?;
            response = self.endpoint.send("POST", &agreed.headers(), line, None)?;
        }
        self.answer(request, response, &agreed, cancelled, hear)
    }

    fn ask_alone(
        &self,
        request: &Value,
        line: &[u8],
        cancelled: &AtomicBool,
        hear: Hear,
    ) -> Result<Vec<u8>, String> {
        let tool = request["params"]["name"].as_str().filter(|_| request["method"] == "tools/call");
        let headers = || {
            let schemas = self.schemas.read().expect("no writer panics");
            mirror::headers(request, tool.and_then(|tool| schemas.get(tool)).unwrap_or(&Value::Null))
        };
        let post = |headers: &[_]| {
            let response = self.endpoint.send("POST", headers, line, None)?;
            Ok::<_, String>((
                response.status(),
                self.answer(request, response, &Agreed::default(), cancelled, hear)?,
            ))
        };
        let sent = headers();
        let (status, answer) = post(&sent)?;
        if tool.is_some() && status == 400 && parsed(&answer)["error"]["code"] == HEADER_MISMATCH {
            self.fetch_schemas(request)?;
            if let Some(fuller) = Some(headers()).filter(|fuller| *fuller != sent) {
                return Ok(post(&fuller)?.1);
            }
        }
        Ok(answer)
    }

    fn fetch_schemas(&self, call: &Value) -> Result<(), String> {
        let params = json!({ "_meta": call["params"]["_meta"] });
        let mut list =
            json!({ "jsonrpc": "2.0", "id": call["id"], "method": "tools/list", "params": params });
        for _ in 0..MAX_TOOL_PAGES {
            let page = parsed(&self.ask_alone(&list, &wire::line(&list), &AtomicBool::new(false), &drop)?);
            let tools = page["result"]["tools"].as_array().into_iter().flatten();
            let schemas = tools
                .filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool["inputSchema"].clone())));
            self.schemas.write().expect("no writer panics").extend(schemas);
            let Some(cursor) = page["result"]["nextCursor"].as_str() else { break };
            list["params"]["cursor"] = cursor.into();
        }
        Ok(())
    }

    fn begin(&self, handshake: &Value, line: &[u8], hear: Hear) -> Result<(Agreed, Vec<u8>), String> {
        let response = self.endpoint.send("POST", &[], line, Some(TAKEN_WITHIN))?;
        let id = response.header("Mcp-Session-Id").map(str::to_owned);
        let mut agreed = Agreed { id, version: None, handshake: handshake.clone() };
        let answer = self.answer(handshake, response, &agreed, &AtomicBool::new(false), hear)?;
        agreed.version = parsed(&answer)["result"]["protocolVersion"].as_str().map(str::to_owned);
        Ok((agreed, answer))
    }

    /// A client on standard streams knows of no session, so the proxy shakes hands again for it.
    fn renew(&self, lost: &Agreed, hear: Hear) -> Result<Agreed, String> {
        let mut agreed = locked(&self.agreed);
        if *agreed == *lost {
            let (fresh, _) = self.begin(&lost.handshake, &wire::line(&lost.handshake), hear)?;
            if fresh.version != lost.version {
                return Err("it has ended the session, and refuses a new one like it".to_owned());
            }
            let ready = wire::line(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
            self.endpoint.send("POST", &fresh.headers(), &ready, Some(TAKEN_WITHIN))?;
            *agreed = fresh;
        }
        Ok(agreed.clone())
    }

    fn answer(
        &self,
        request: &Value,
        mut response: Response,
        agreed: &Agreed,
        cancelled: &AtomicBool,
        hear: Hear,
    ) -> Result<Vec<u8>, String> {
        let id = request["id"].to_string();
        if !is_stream(&response) {
            let complaint = complaint(&response);
            let mut body = Vec::new();
            response
                .into_reader()
                .take(MAX_LINE_BYTES)
                .read_to_end(&mut body)
                .map_err(|cause| cause.to_string())?;
            return match as_line(body).ok_or_else(|| complaint.clone())? {
                line if response_id(&line).as_ref() == Some(&id) => Ok(line),
                // A server that refuses a request unread does not know its id.
                line => match &parsed(&line)["error"] {
                    error if error["code"].is_i64() => {
                        Ok(wire::line(&json!({ "jsonrpc": "2.0", "id": request["id"], "error": error })))
                    }
                    _ => Err(complaint),
                },
            };
        }
        let (mut resumption, mut fruitless) = (Resumption::default(), 0);
        loop {
            let before = resumption.last_id.clone();
            let cause = match read_stream(response, &mut resumption, Some(&id), cancelled, hear) {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => "it closed the stream before it answered".to_owned(),
                Err(cause) => cause,
            };
            fruitless = if resumption.last_id == before { fruitless + 1 } else { 0 };
            if resumption.last_id.is_none() || fruitless == RESUMPTIONS || cancelled.load(Ordering::Relaxed) {
                return Err(cause);
            }
            std::thread::sleep(resumption.pause);
            response = self.open_stream(agreed, &resumption).ok().filter(is_stream).ok_or(cause)?;
        }
    }

    fn open_stream(&self, agreed: &Agreed, resumption: &Resumption) -> Result<Response, String> {
        let mut headers = agreed.headers();
        headers.extend(resumption.last_id.clone().map(|id| ("Last-Event-ID".to_owned(), id)));
        self.endpoint.send("GET", &headers, &[], None)
    }

    /// Hears what the server says unasked, for as long as it offers a stream for that.
    pub fn listen(&self, hear: Hear) {
        let (mut session, mut resumption) = (None, Resumption::default());
        loop {
            let agreed = self.agreed();
            if session != agreed.id {
                (session, resumption) = (agreed.id.clone(), Resumption::default());
            }
            let pause = match self.open_stream(&agreed, &resumption) {
                Ok(response) if is_stream(&response) => {
                    _ = read_stream(response, &mut resumption, None, &AtomicBool::new(false), hear);
                    resumption.pause.max(Duration::from_millis(100))
                }
                // The next request renews a session that is lost.
                Ok(response)
                    if session.is_none() || (response.status() < 500 && response.status() != 404) =>
                {
                    return;
                }
                _ => Duration::from_secs(5),
            };
            std::thread::sleep(pause);
        }
    }

    pub fn end(&self) {
        // A renewal that is under way is not waited for.
        if let Some(agreed) = self.agreed.try_lock().ok().filter(|agreed| agreed.id.is_some()) {
            _ = self.endpoint.send("DELETE", &agreed.headers(), &[], Some(ENDED_WITHIN));
        }
    }
}

/// Reads up to the response whose id has the JSON `awaited`, if there is one.
fn read_stream(
    response: Response,
    resumption: &mut Resumption,
    awaited: Option<&str>,
    cancelled: &AtomicBool,
    hear: Hear,
) -> Result<Option<Vec<u8>>, String> {
    let mut stream = BufReader::new(response.into_reader());
    while let Some(data) = events::next(&mut stream, resumption).map_err(|cause| cause.to_string())? {
        let lines = as_line(data).map(|line| batch::split(&line).unwrap_or_else(|| vec![line]));
        for line in lines.into_iter().flatten() {
            if awaited.is_some() && response_id(&line).as_deref() == awaited {
                return Ok(Some(line));
            }
            hear(line);
        }
        if cancelled.load(Ordering::Relaxed) {
            break;
        }
    }
    Ok(None)
}

fn is_stream(response: &Response) -> bool {
    response.status() == 200 && response.content_type().eq_ignore_ascii_case("text/event-stream")
}

/// In JSON a line break can only be white space. None unless the body is JSON.
fn as_line(mut body: Vec<u8>) -> Option<Vec<u8>> {
    serde_json::from_slice::<&RawValue>(&body).ok()?;
    body.iter_mut().filter(|byte| matches!(byte, b'\r' | b'\n')).for_each(|byte| *byte = b' ');
    Some([body.trim_ascii(), b"\n"].concat())
}

fn parsed(line: &[u8]) -> Value {
    serde_json::from_slice(line).unwrap_or_default()
}

fn complaint(response: &Response) -> String {
    let advice = match response.status() {
        200..=299 => " and no MCP message of a size that Sprag takes; check `--url`",
        300..=399 => "; give `--url` the address that it redirects to",
        401 | 403 => "; give a token with `--header 'Authorization: Bearer TOKEN'`",
        404 | 405 => "; check that `--url` is its endpoint for Streamable HTTP",
        _ => "",
    };
    format!("it answered with status {}{advice}", response.status())
}
