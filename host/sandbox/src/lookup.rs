//! The `lookup` interface: work that the host does for a guest, in whose metered code it is several times
//! slower. It shows a guest nothing that the guest could not have worked out from the `episode` interface.

mod index;

use serde_json::{Map, Value};
use sprag_model::{FaultKind, SeenCall};
use wasmtime::Result;

use crate::bindings::sprag::guest::episode::Found;
use crate::context::Context;
use crate::episode::{FOUND_PRICE, Search, find_calls, found, view};
use crate::failure::fault;
use crate::link::Import;

/// What a byte costs, in units of host work, to scan and to parse into values.
const SCAN_PRICE: usize = 4;
const PARSE_PRICE: usize = 16;
/// How many calls are looked up at a time.
const BATCH: usize = 64;

pub(crate) fn define(import: Import) -> Result<()> {
    match import.name {
        "index" => import.func(|context, (text,): (String,)| {
            context.meter.charge(text.len() * SCAN_PRICE)?;
            let index = index::index(&text).unwrap_or_default();
            context.meter.charge(size_of_val(&index[..])).map(|()| index)
        }),
        "find-named" => import.func(find_named),
        "latest" => import.func(latest),
        _ => import.unknown(),
    }
}

fn find_named(context: &mut Context, search: Search) -> Result<(Vec<u32>, String)> {
    let found = find_calls(context, search)?;
    let (view, meter) = (view(&context.view)?, &mut context.meter);
    let (mut words, mut names) =
        (Vec::with_capacity(3 * found.len()), String::with_capacity(32 * found.len()));
    for Found { call, status } in found {
        let tool = view.call(call).map_or("", SeenCall::tool);
        meter.charge(tool.len())?;
        names.push_str(tool);
        words.extend([call, status as u32, names.len() as u32]);
    }
    Ok((words, names))
}

fn latest(context: &mut Context, (pattern, arguments): (String, String)) -> Result<Option<Found>> {
    let (view, meter) = (view(&context.view)?, &mut context.meter);
    let mut end = view.calls();
    meter.charge(arguments.len() * PARSE_PRICE)?;
    let wanted: Map<String, Value> = serde_json::from_str(&arguments)
        .map_err(|_| fault(FaultKind::Trap, "it looked for a call by arguments that are no JSON object"))?;
    loop {
        let numbers = view.find(&pattern, 0..end, true, BATCH);
        meter.charge((pattern.len() + numbers.len()) * FOUND_PRICE)?;
        for (number, call) in numbers.iter().filter_map(|&number| Some((number, view.call(number)?))) {
            let input = call.input()?;
            meter.charge(input.len())?;
            // In JSON that has no escape, a string stands as it is. So one string tells most calls apart.
            let lacks = |text: &str| !input.contains(text) && !input.contains('\\');
            if wanted.values().find_map(Value::as_str).is_some_and(lacks) {
                continue;
            }
            meter.charge((input.len() + wanted.len()) * PARSE_PRICE)?;
            let input: Value = serde_json::from_str(input)
                .map_err(|_| fault(FaultKind::Trap, "it searched a call whose input is nested too deeply"))?;
            if wanted.iter().all(|(name, value)| input[name] == *value) {
                return Ok(found(view, number));
            }
        }
        match numbers.get(BATCH - 1) {
            Some(&oldest) => end = oldest,
            None => return Ok(None),
        }
    }
}
