//! Fails an episode whose changes differ from the reference actions of its tau-bench or tau2 task.

use sprag_sdk::serde_json::Value;
use sprag_sdk::{Call, Episode, Role, Score, checker};

/// The benchmarks judge the state that an episode leaves. Tools whose names start so leave it as it was.
const LOOKUPS: &[&str] = &[
    "get_",
    "list_",
    "search_",
    "find_",
    "check_",
    "can_",
    "calculate",
    "think",
    "transfer_to_",
    "run_speed_test",
];

struct Action<'a> {
    name: &'a str,
    arguments: &'a Value,
    /// tau2 may list the arguments that count.
    compared: Option<&'a Vec<Value>>,
}

// The reference is whatever the transcript gave as the expected answer. Without one, a checker abstains.
#[checker]
pub fn check(episode: &Episode) -> Score {
    let reference = episode.reference();
    let task = reference.get("evaluation_criteria").unwrap_or(reference);
    let Some(mut missing) = expected(task, episode) else { return Score::ABSTAIN };
    let counts =
        |basis: &str| task["reward_basis"].as_array().is_none_or(|all| all.iter().any(|it| it == basis));

    let mut extra = Vec::new();
    for call in episode.calls("*").filter(|call| took_effect(call)) {
        match missing.iter().position(|action| performs(call, action)) {
            Some(at) => drop(missing.remove(at)),
            None => extra.push(call),
        }
    }
    if let Some(Action { name, arguments, .. }) = missing.first() {
        return Score::fail(match extra.iter().find(|call| call.tool() == *name) {
            Some(call) => {
                format!("`{name}` was called with {}, and the reference has {arguments}.", call.input())
            }
            None => format!("The reference calls `{name}` with {arguments}, and the agent did not."),
        });
    }
    if let Some(call) = extra.first().filter(|_| counts("DB")) {
        return Score::fail(format!("The reference has no call of `{}` with {}.", call.tool(), call.input()));
    }
    let facts = ["outputs", "communicate_info"].into_iter().filter_map(|key| task[key].as_array()).flatten();
    match facts.filter_map(Value::as_str).find(|fact| counts("COMMUNICATE") && !was_said(fact, episode)) {
        Some(fact) => Score::fail(format!("The agent never told the user `{fact}`.")),
        None => Score::PASS,
    }
}

/// The changes that the agent should have made. None if the reference is of another kind, or if the task is
/// for the simulated user to carry out, whose calls an episode does not hold.
fn expected<'a>(task: &'a Value, episode: &Episode) -> Option<Vec<Action<'a>>> {
    let has_user = episode.messages().any(|message| message.role() == Role::User);
    let read = |action: &'a Value| {
        let arguments = action.get("kwargs").or(action.get("arguments"))?;
        let is_seen = action["requestor"] != "user" || !has_user;
        let (name, compared) = (action["name"].as_str()?, action["compare_args"].as_array());
        is_seen.then_some(Action { name, arguments, compared })
    };
    let mut actions: Vec<_> = task["actions"].as_array()?.iter().map(read).collect::<Option<_>>()?;
    actions.retain(|action| !is_lookup(action.name));
    Some(actions)
}

fn is_lookup(tool: &str) -> bool {
    tool == "done" || LOOKUPS.iter().any(|start| tool.starts_with(start))
}

/// The benchmarks' tools report a refusal in their output, and then change nothing.
fn took_effect(call: &Call) -> bool {
    let is_refused = || call.output().is_some_and(|output| output.starts_with("Error"));
    !(is_lookup(call.tool()) || call.denied() || call.failed() || is_refused())
}

fn performs(call: &Call, action: &Action) -> bool {
    let has = |key: &str| covers(&call.input()[key], &action.arguments[key]);
    call.tool() == action.name
        && match action.compared {
            Some(keys) => keys.iter().filter_map(Value::as_str).all(has),
            None => covers(call.input(), action.arguments),
        }
}

/// A tool ignores a field that it does not know, and `2.0` is `2`.
fn covers(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, it)| covers(&given[key], it)),
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| covers(a, b))
        }
        (Value::Number(given), Value::Number(wanted)) => given.as_f64() == wanted.as_f64(),
        _ => given == wanted,
    }
}

/// As in the benchmarks, letter case and commas do not count.
fn was_said(fact: &str, episode: &Episode) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(',', "");
    let mut replies = episode.messages().filter(|message| message.role() == Role::Assistant);
    replies.any(|reply| plain(reply.text()).contains(&plain(fact)))
}
