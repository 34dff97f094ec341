//! A server that offers tools and nothing else.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::mcp::wire::{self, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, STATELESS, error, response};
use crate::mcp::{batch, strict};

/// The revisions with a handshake, newest first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i32 = -32022;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    pub read_only: bool,
}

pub trait Tools {
    fn list(&self) -> Vec<Tool>;

    /// `name` is one that is listed, and `arguments` is an object. The model is shown either text.
    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String>;

    /// Says when the client sent the calls that follow.
    fn sent_at(&mut self, _time: SystemTime) {}
}

/// Answers requests in order, on the calling thread, until the input ends.
pub fn serve(
    name: &str,
    tools: &mut dyn Tools,
    input: impl Read + Send,
    mut output: impl Write,
) -> io::Result<()> {
    let mut server = Server {
        identity: json!({ "name": name, "version": env!("CARGO_PKG_VERSION") }),
        listed: tools.list(),
        tools,
        allows_batches: false,
    };
    wire::hear_lines(input, |line, came| {
        server.tools.sent_at(came);
        let reply = match line {
            Ok(line) => match server.allows_batches.then(|| batch::split(&line)).flatten() {
                Some(lines) => {
                    batch::joined(&Vec::from_iter(lines.iter().filter_map(|line| server.hear(line))))
                }
                None => server.hear(&line),
            },
            Err(reason) => Some(wire::line(&error(&Value::Null, INVALID_REQUEST, &reason))),
        };
        reply.iter().try_for_each(|line| wire::send(&mut output, line))
    })
}

struct Server<'a> {
    identity: Value,
    listed: Vec<Tool>,
    tools: &'a mut dyn Tools,
    allows_batches: bool,
}

impl Server<'_> {
    /// The reply to one message. Only a request gets one.
    fn hear(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        match strict::message(line) {
            Ok(message) if strict::request_id(&message).is_null() => None,
            Ok(request) => Some(wire::line(&self.answer(&request))),
            Err(refusal) => Some(wire::line(&refusal)),
        }
    }

    fn answer(&mut self, request: &Value) -> Value {
        let (id, version) = (&request["id"], wire::meta(request, "protocolVersion"));
        if wire::is_stateless(request) && version != STATELESS {
            let mut refusal = error(id, UNSUPPORTED_VERSION, "unsupported protocol version");
            refusal["error"]["data"] = json!({ "supported": [STATELESS], "requested": version });
            return refusal;
        }
        let capabilities = json!({ "tools": {} });
        let cacheable = |mut result: Value| {
            if wire::is_stateless(request) {
                (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
            }
            result
        };
        let result = match request["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let known =
                    WITH_HANDSHAKE.iter().find(|known| request["params"]["protocolVersion"] == **known);
                let version = json!(known.unwrap_or(&WITH_HANDSHAKE[0]));
                self.allows_batches = batch::are_allowed(&version);
                json!({ "protocolVersion": version, "capabilities": capabilities, "serverInfo": self.identity })
            }
            "server/discover" => cacheable(json!({
                "supportedVersions": [STATELESS],
                "capabilities": capabilities,
                "_meta": { "io.modelcontextprotocol/serverInfo": self.identity },
            })),
            "ping" => json!({}),
            "tools/list" => {
                cacheable(json!({ "tools": self.listed.iter().map(described).collect::<Value>() }))
            }
            "tools/call" => return self.call(request),
            other => return error(id, METHOD_NOT_FOUND, &format!("there is no method `{other}`")),
        };
        response(request, result)
    }

    fn call(&mut self, request: &Value) -> Value {
        match wire::called(request) {
            Ok((name, arguments)) if self.listed.iter().any(|tool| tool.name == name) => {
                wire::tool_response(request, self.tools.call(name, arguments))
            }
            Ok((name, _)) => error(&request["id"], INVALID_PARAMS, &format!("there is no tool `{name}`")),
            Err(refusal) => refusal,
        }
    }
}

fn described(tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.schema,
        "annotations": { "readOnlyHint": tool.read_only },
    })
}
