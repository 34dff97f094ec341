//! Reads a client's line only if every JSON parser would read it the same way.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::mcp::wire::{INVALID_REQUEST, PARSE_ERROR, error};

/// Some parsers match these names in any letter case.
const ENVELOPE_KEYS: [&str; 3] = ["id", "method", "params"];
const CALL_KEYS: [&str; 2] = ["name", "arguments"];

/// One message, or else the reply that refuses it.
pub(in crate::mcp) fn message(line: &[u8]) -> Result<Value, Value> {
    let Unambiguous(message) = serde_json::from_slice(line).map_err(|cause| {
        // A client whose id is not in the refusal would wait for ever.
        let fields: BTreeMap<String, &RawValue> = serde_json::from_slice(line).unwrap_or_default();
        let read =
            |(key, value): (String, &RawValue)| Some((key, serde_json::from_str::<Value>(value.get()).ok()?));
        let lenient: Value = fields.into_iter().filter_map(read).collect();
        let code =
            if serde_json::from_slice::<&RawValue>(line).is_ok() { INVALID_REQUEST } else { PARSE_ERROR };
        error(request_id(&lenient), code, &format!("the message cannot be read: {cause}"))
    })?;
    let refusal = |message: &Value, reason| error(request_id(message), INVALID_REQUEST, reason);
    let is_call = message["method"] == "tools/call";
    let reason = match &message {
        Value::Array(batch) if !batch.is_empty() => {
            return Err(batch
                .iter()
                .map(|part| refusal(part, "this revision has no batches; send one message a line"))
                .collect());
        }
        Value::Object(_) if line.trim_ascii().contains(&b'\r') => "a message may hold no line break",
        Value::Object(_)
            if miscased(&message, &ENVELOPE_KEYS) || is_call && miscased(&message["params"], &CALL_KEYS) =>
        {
            "a field's name is in the wrong letter case"
        }
        Value::Object(fields) if fields.get("method").is_some_and(|method| !method.is_string()) => {
            "`method` must be text"
        }
        Value::Object(_) if is_call && request_id(&message).is_null() => {
            "a call needs an `id`: text or an integer"
        }
        Value::Object(_) => return Ok(message),
        _ => "a message must be an object",
    };
    Err(refusal(&message, reason))
}

/// Null unless `message` is a request with a proper id.
pub(in crate::mcp) fn request_id(message: &Value) -> &Value {
    let proper = |id: &&Value| id.is_string() || id.is_i64() || id.is_u64();
    message.get("method").and(message.get("id")).filter(proper).unwrap_or(&Value::Null)
}

fn miscased(object: &Value, names: &[&str]) -> bool {
    let mut keys = object.as_object().into_iter().flat_map(Map::keys);
    keys.any(|key| {
        !names.contains(&key.as_str()) && names.contains(&key.to_uppercase().to_lowercase().as_str())
    })
}

/// A value in which no object has a key twice.
struct Unambiguous(Value);

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader).map(Self)
    }
}

struct Reader;

macro_rules! scalars {
    ($($method:ident: $kind:ty),+) => {
        $(fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        })+
    };
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Unambiguous(item)| item))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, Unambiguous(value))) = entries.next_entry::<String, _>()? {
            if object.insert(key, value).is_some() {
                return Err(A::Error::custom("a key is given twice"));
            }
        }
        Ok(object.into())
    }
}
