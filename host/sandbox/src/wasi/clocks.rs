//! Virtual time. It starts at the time of the judged call, or of the episode's end. It moves a tick whenever the guest looks, and leaps ahead when the guest waits.

use std::time::Duration;

use sprag_model::FaultKind;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;

use crate::context::Context;
use crate::failure::fault;
use crate::link::Import;

/// Long enough that a busy wait of some seconds ends within the budget for host calls.
const TICK_NANOSECONDS: u64 = 100_000;

/// The date of every file, and of a module that describes itself: 1 January 2025.
pub(crate) const FIXED_DATE: Duration = Duration::from_secs(1_735_689_600);

/// Ready from this virtual moment on. A stream is always ready.
pub(super) struct Pollable(pub u64);

type This = (Resource<Pollable>,);

pub(super) fn define(import: Import) -> Result<()> {
    match (import.interface, import.name) {
        ("wasi:clocks/wall-clock", "now") => import.func(|context, ()| {
            Ok(datetime(context.start_of_clock()? + Duration::from_nanos(tick(context)?)))
        }),
        ("wasi:clocks/wall-clock", "resolution") => {
            import.func(|_, ()| Ok(datetime(Duration::from_nanos(TICK_NANOSECONDS))))
        }
        (_, "now") => import.func(|context, ()| tick(context)),
        (_, "resolution") => import.func(|_, ()| Ok(TICK_NANOSECONDS)),
        (_, "subscribe-instant") => {
            import.func(|context, (moment,)| Ok(context.handles.push(Pollable(moment))?))
        }
        (_, "subscribe-duration") => import.func(|context, (wait,)| {
            Ok(context.handles.push(Pollable(context.elapsed.saturating_add(wait)))?)
        }),
        ("wasi:io/poll", "pollable") => import.resource::<Pollable>(),
        (_, "[method]pollable.ready") => {
            import.func(|context, (this,): This| Ok(tick(context)? >= context.handles.get(&this)?.0))
        }
        (_, "[method]pollable.block") => {
            import.metered(|context, (this,): This| poll(context, (vec![this],)).map(drop))
        }
        (_, "poll") => import.func(poll),
        _ => import.unknown(),
    }
}

pub(super) fn datetime(since_1970: Duration) -> Datetime {
    Datetime { seconds: since_1970.as_secs(), nanoseconds: since_1970.subsec_nanos() }
}

fn tick(context: &mut Context) -> Result<u64> {
    wait_until(context, context.elapsed.saturating_add(TICK_NANOSECONDS))
}

fn wait_until(context: &mut Context, moment: u64) -> Result<u64> {
    let limit = context.meter.limits.virtual_time;
    if Duration::from_nanos(moment) > limit {
        return Err(fault(
            FaultKind::Time,
            format!("it would sleep for over {} hours", limit.as_secs() / 3_600),
        ));
    }
    context.elapsed = context.elapsed.max(moment);
    Ok(context.elapsed)
}

fn poll(context: &mut Context, (pollables,): (Vec<Resource<Pollable>>,)) -> Result<Vec<u32>> {
    if !(1..=context.meter.limits.handles).contains(&pollables.len()) {
        return Err(fault(FaultKind::Handles, format!("it waited on {} things at once", pollables.len())));
    }
    context.meter.charge(64 * pollables.len())?;
    let moments =
        pollables.iter().map(|pollable| Ok(context.handles.get(pollable)?.0)).collect::<Result<Vec<_>>>()?;
    let now = wait_until(context, moments.iter().copied().min().unwrap_or_default())?;
    Ok((0..).zip(moments).filter(|&(_, moment)| moment <= now).map(|(index, _)| index).collect())
}
