//! Counts what looks like a tool call in JSON that no reader understood, so that its loss can be told.

use crate::json::Json;

const NAMES: &[&str] = &["name", "tool", "toolname", "function", "functionname", "action"];
const ARGUMENTS: &[&str] =
    &["arguments", "args", "input", "parameters", "params", "kwargs", "toolinput", "toolargs", "actioninput"];
/// Keys, and endings of types, that stand for calls.
const CALLS: &[&str] = &["toolcall", "toolcalls", "tooluse", "tooluses", "functioncall", "functioncalls"];
/// Tools that are offered, and calls that are expected, have names and arguments too.
const OFFERS: &[&str] = &[
    "expected",
    "groundtruth",
    "reference",
    "tools",
    "functions",
    "tooldefinitions",
    "toolchoice",
    "toolconfig",
    "responseformat",
    // tau2 keeps the provider's response beside the message that it made of it.
    "rawdata",
];

/// The calls in a conversation's own lists. Its other fields, such as a model with its parameters, are no calls.
pub fn calls_listed(record: &Json) -> u64 {
    let is_offer = |key: &str| OFFERS.iter().any(|word| letters(key).eq(word.bytes()));
    let lists = record.fields().filter(|(key, _)| !is_offer(key)).flat_map(|(_, value)| value.items());
    lists.chain(record.items()).map(calls_within).sum()
}

pub fn calls_within(json: &Json) -> u64 {
    let (mut has_name, mut has_arguments, mut is_call, mut inner) = (false, false, false, 0);
    for (key, value) in json.fields() {
        let is = |words: &[&str]| words.iter().any(|word| letters(key).eq(word.bytes()));
        has_name |= value.as_str().is_some() && is(NAMES);
        has_arguments |= !value.is_null() && is(ARGUMENTS);
        is_call |= key == "type" && CALLS.iter().any(|word| ends_with(value.str(), word));
        if is(CALLS) && value.is_set() {
            inner += value.unquoted(&mut |calls| calls.listed().len() as u64);
        } else if (value.is_object() || value.is_array()) && !is(OFFERS) {
            inner += calls_within(value);
        }
    }
    inner += json.items().iter().map(calls_within).sum::<u64>();
    inner.max(u64::from(is_call || (has_name && has_arguments)))
}

/// `tool_call`, `tool-call` and `toolCall` have the same letters.
fn letters(word: &str) -> impl DoubleEndedIterator<Item = u8> {
    word.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase())
}

fn ends_with(kind: &str, word: &str) -> bool {
    letters(kind).rev().take(word.len()).eq(word.bytes().rev())
}
