//! Stops a call that has just failed twice in the same way from being tried again unchanged.

use sprag_sdk::{Call, History, Role, Verdict, rule};

#[rule]
pub fn judge(call: &Call, history: &History) -> Verdict {
    // Calls are fetched as they are needed, so this costs the same however long the episode is.
    let mut recent = history.calls("*").rev();
    let mut repeat =
        || recent.next().filter(|earlier| (earlier.failed() || earlier.denied()) && same(earlier, call));
    let Some((last, before)) = repeat().and_then(|last| Some((last, repeat()?))) else {
        return Verdict::Allow;
    };

    let progressed = !last.denied() && last.output() != before.output();
    let waits = call.commands().iter().any(|command| command.program() == "sleep");
    let mut since =
        history.messages().rev().take_while(|message| message.calls_before() + 2 > history.call_count());
    if progressed || waits || since.any(|message| message.role() == Role::User) {
        return Verdict::Allow;
    }
    Verdict::deny(
        "This call has just failed twice in the same way. Read the error and change something first.",
    )
}

/// The same tool and input, apart from how the agent describes it.
fn same(a: &Call, b: &Call) -> bool {
    let fields = |call| Some(Call::input(call).as_object()?.iter().filter(|(key, _)| *key != "description"));
    a.tool() == b.tool() && fields(a).zip(fields(b)).map_or_else(|| a.input() == b.input(), |(a, b)| a.eq(b))
}
