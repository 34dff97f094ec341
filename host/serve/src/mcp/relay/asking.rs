//! Puts a verdict of `ask` to the person, by elicitation.
//!
//! With a handshake, the proxy sends the client a request and holds the call meanwhile. Without one, it
//! answers `input_required`, and the client sends the call again with the person's answer.

use serde_json::{Value, json};
use sprag_model::Block;
use sprag_model::text::{clip, inert};

use super::{Judged, Relay, Send, reply};
use crate::mcp::wire::{self, response, tool_response};

const QUESTION: &str = "sprag";
const ARGUMENTS_SHOWN: usize = 2_000;

pub(super) struct Held {
    call: Judged,
    request: Value,
    line: Vec<u8>,
    reason: String,
}

impl Held {
    /// Whether the client still waits for an answer to the request with this id.
    pub fn is_request(&self, id: &Value) -> bool {
        self.request["id"] == *id && !wire::is_stateless(&self.request)
    }

    fn declined(&self, request: &Value) -> Option<Send> {
        reply(&tool_response(request, Err(format!("{} The user did not approve the call.", self.reason))))
    }
}

impl Relay {
    /// An empty capability stands for forms.
    pub(super) fn can_ask(&self, request: &Value) -> bool {
        let capabilities = if wire::is_stateless(request) {
            wire::meta(request, "clientCapabilities")
        } else {
            &self.capabilities
        };
        capabilities["elicitation"]
            .as_object()
            .is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
    }

    pub(super) fn hold(
        &mut self,
        call: Judged,
        request: Value,
        line: Vec<u8>,
        block: &Block,
    ) -> Option<Send> {
        let (reason, arguments) = (block.message(), call.arguments.to_string());
        let message = format!("{reason}\n\nRun {} with {}?", call.name, clip(&arguments, ARGUMENTS_SHOWN));
        let mut question = json!({
            "method": "elicitation/create",
            "params": { "message": inert(&message), "requestedSchema": { "type": "object", "properties": {} } },
        });
        if wire::is_stateless(&request) {
            question["params"]["mode"] = "form".into();
            let result = json!({ "resultType": "input_required", "inputRequests": { QUESTION: question }, "requestState": call.id });
            question = response(&request, result);
        } else {
            (question["jsonrpc"], question["id"]) = ("2.0".into(), call.id.as_str().into());
        }
        self.held.insert(call.id.clone(), Held { call, request, line, reason });
        reply(&question)
    }

    /// The answer to a question that has been withdrawn goes nowhere.
    pub(super) fn hear_answer(&mut self, answer: &Value) -> Option<Send> {
        let held = self.held.remove(answer["id"].as_str()?)?;
        if answer["result"]["action"] != "accept" {
            return held.declined(&held.request);
        }
        self.forward(&held.request["id"], held.call, held.line)
    }

    /// An approval is good once, and only for the very call that the person was shown.
    pub(super) fn hear_retry(&mut self, retry: &Value, name: &str, arguments: &Value) -> Option<Send> {
        let held = self.held.remove(retry["params"]["requestState"].as_str()?);
        let Some(mut held) = held.filter(|held| held.call.is(name, arguments)) else {
            return reply(&tool_response(retry, Err("sprag: no such call waits for approval.".into())));
        };
        if retry["params"]["inputResponses"][QUESTION]["action"] != "accept" {
            return held.declined(retry);
        }
        held.request["id"] = retry["id"].clone();
        held.request["params"]["_meta"] = retry["params"]["_meta"].clone();
        self.forward(&retry["id"], held.call, wire::line(&held.request))
    }

    /// Drops the held call with this id, if there is one, and gives the notice that ends its question.
    pub(super) fn withdraw(&mut self, id: &Value) -> Option<Value> {
        let (question, _) = self.held.extract_if(|_, held| held.is_request(id)).next()?;
        Some(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": question } }),
        )
    }
}
