//! The `episode` interface: hands the guest the parts of its view that it asks for.

use sprag_model::{FaultKind, HostError, Role, SeenCall, Status, Stop, View};
use wasmtime::Result;

use crate::bindings::sprag::guest::episode as wit;
use crate::context::Context;
use crate::failure::fault;
use crate::link::Import;

/// What finding one call costs, in units of host work.
pub(crate) const FOUND_PRICE: usize = 16;

pub(crate) fn define(import: Import) -> Result<()> {
    match import.name {
        "find-calls" => import.func(find_calls),
        "tool" => text_of_call(import, |call| Ok(call.tool())),
        "input" => text_of_call(import, |call| call.input()),
        "output" => import.func(|context, (number,)| {
            let output = call(context, number)?.output()?.map(str::to_owned);
            context.meter.charge(output.as_ref().map_or(0, String::len))?;
            Ok(output)
        }),
        "commands" => text_of_call(import, |call| call.commands_json()),
        "paths" => text_of_call(import, |call| call.paths_json()),
        "opaque" => import.func(|context, (number,)| Ok(call(context, number)?.opaque()?)),
        "time" => import.func(|context, (number,)| {
            Ok(call(context, number)?.time().ok_or(Stop::Untimed)?.unix_millis().unsigned_abs())
        }),
        "message-count" => import.func(|context, ()| Ok(view(&context.view)?.messages())),
        "get-message" => import.func(get_message),
        "reference" => import.func(|context, ()| {
            let reference = view(&context.view)?.reference()?.to_owned();
            charged(context, reference)
        }),
        _ => import.unknown(),
    }
}

pub(crate) fn view(shown: &Option<View>) -> Result<&View> {
    shown.as_ref().ok_or_else(|| fault(FaultKind::Trap, "it read the episode while describing itself"))
}

pub(crate) fn call(context: &Context, number: u32) -> Result<SeenCall<'_>> {
    view(&context.view)?.call(number).ok_or_else(|| unseen("call", number))
}

fn unseen(what: &str, number: u32) -> wasmtime::Error {
    fault(FaultKind::Trap, format!("it asked for {what} {number}, which it may not see"))
}

fn charged(context: &mut Context, text: String) -> Result<String> {
    context.meter.charge(text.len()).map(|()| text)
}

fn text_of_call(import: Import, part: fn(SeenCall<'_>) -> Result<&str, HostError>) -> Result<()> {
    import.func(move |context, (number,)| {
        let text = part(call(context, number)?)?.to_owned();
        charged(context, text)
    })
}

pub(crate) fn found(view: &View, number: u32) -> Option<wit::Found> {
    let status = match view.call(number)?.status {
        Status::Unanswered => wit::Status::Unanswered,
        Status::Succeeded => wit::Status::Succeeded,
        Status::Failed => wit::Status::Failed,
        Status::Denied => wit::Status::Denied,
    };
    Some(wit::Found { call: number, status })
}

/// The parameters of `find-calls`.
pub(crate) type Search = (String, u32, u32, bool, u32);

pub(crate) fn find_calls(
    context: &mut Context,
    (pattern, start, end, newest_first, limit): Search,
) -> Result<Vec<wit::Found>> {
    let view = view(&context.view)?;
    let numbers = view.find(&pattern, start..end, newest_first, limit as usize);
    let found: Vec<_> = numbers.into_iter().filter_map(|number| found(view, number)).collect();
    context.meter.charge((pattern.len() + found.len()) * FOUND_PRICE)?;
    Ok(found)
}

fn get_message(context: &mut Context, (number,): (u32,)) -> Result<wit::Message> {
    let message = view(&context.view)?.message(number)?.ok_or_else(|| unseen("message", number))?;
    let role = match message.role {
        Role::System => wit::Role::System,
        Role::User => wit::Role::User,
        Role::Assistant => wit::Role::Assistant,
    };
    let (text, calls_before) = (message.text.to_owned(), message.calls_before);
    Ok(wit::Message { role, text: charged(context, text)?, calls_before })
}
