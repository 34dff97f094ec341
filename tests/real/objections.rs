//! A provisional rule objects, and the agent may insist. A floor holds beneath an edit.

use serde_json::{Value, json};
use sprag_model::{Authority, Module, Recording};
use sprag_store::{Actor, Change, Store};

use super::{enforce, rule};
use crate::live::agent::{Agent, project_with, verdict};
use crate::serve::rig::{Process, Served, outcome, tool_call};
use crate::support::{Finished, Project, beside, repository};

fn active(project: &Project, name: &str) -> Module {
    Store::open(&project.store()).unwrap().active().unwrap().set.get(name).unwrap().clone()
}

fn activate(project: &Project, module: Module) {
    let store = Store::open(&project.store()).unwrap();
    let (set, mut writing) = (store.active().unwrap().set.with(module), store.write().unwrap());
    writing.activate(set, None).unwrap();
    writing.commit(Actor::Operator, Change::Rollback { to: 1 }).unwrap();
}

fn with_provisional(name: &str) -> Project {
    let project = project_with(&[name]);
    activate(&project, Module { authority: Authority::Provisional, ..active(&project, name) });
    project
}

fn recording(project: &Project, episode: &str) -> Recording {
    let store = Store::open(&project.store()).unwrap();
    store.recording(&store.episode(episode).unwrap(), &store.blobs()).unwrap()
}

/// The numbers of the calls that the active set blocks in replay.
fn blocked_in_replay(project: &Project, episode: &str) -> Vec<u64> {
    let calls = project.json(&["why", episode], 0)["calls"].take();
    let blocked = calls.as_array().unwrap().iter().filter(|call| call["verdict"] == "deny");
    blocked.map(|call| call["call"].as_u64().unwrap()).collect()
}

fn shell(agent: &Agent, id: u32, command: &str) -> Value {
    agent.call(id, "Bash", json!({"command": command, "description": format!("Try {id}")}))
}

#[test]
fn a_hook_lets_a_repeated_call_through_and_replay_agrees() {
    let project = with_provisional("no-push");
    let agent = Agent::new(&project, "s");
    let objection = shell(&agent, 1, "git push");
    assert!(verdict(&objection).1.starts_with("no-push: Do not push. (This is an objection"), "{objection}");
    let later =
        [(2, "git push -f"), (3, "git push")].map(|(id, line)| verdict(&shell(&agent, id, line)).0 == "deny");
    assert_eq!(later, [true, false]);
    agent.result(3, "pushed", false);
    let events = agent.end();
    assert_eq!(blocked_in_replay(&project, &agent.episode()), [1, 2]);
    let objections = recording(&project, &agent.episode()).objections().unwrap();
    assert_eq!(
        Vec::from_iter(objections.iter().map(|it| (it.call, it.insisted_at))),
        [(0, Some(2)), (1, None)]
    );

    // The agent of a transcript met no objection.
    let bare = |event: &Value| json!({"type": "call", "tool": event["tool"], "input": event["input"]});
    let calls: Vec<_> = events.iter().filter(|event| event["type"] == "call").map(bare).collect();
    project.import([json!({"name": "imported", "events": calls})]);
    assert_eq!(blocked_in_replay(&project, "imported"), [1, 2, 3]);
}

#[test]
fn the_server_takes_no_parallel_call_for_an_insistence() {
    let project = with_provisional("as-told");
    let served = Served::start(&project);
    let mut lines = served.connect();
    let mut is_denied = |more: Value| {
        let request =
            json!({"op": "judge", "episode": "e", "id": "1", "tool": "act", "input": {"do": "deny"}});
        lines.ask(crate::live::agent::merged(request, more))["ok"]["block"]["verdict"] == "deny"
    };
    let attempts =
        [json!({"batch": "a"}), json!({"batch": "a"}), json!({"issued": 1.0}), json!({"batch": "b"})];
    assert_eq!(attempts.map(&mut is_denied), [true, true, true, false]);
}

#[test]
fn the_library_insists_in_a_later_batch_and_counts_as_serving() {
    let project = with_provisional("as-told");
    let served = Served::start(&project);
    let episode = sprag_api::connect(&served.socket, "library").unwrap();
    let is_denied =
        |batch| episode.in_batch(batch).judge("1", "act", json!({"do": "deny"}), false).unwrap().is_some();
    assert_eq!(["a", "a", "b"].map(is_denied), [true, true, false]);
    project.run(&["doctor"]).says("last episode began");
}

#[test]
fn the_proxy_passes_on_a_call_that_insists() {
    let project = with_provisional("as-told");
    let (_process, mut lines) = Process::start(&mut project.command(&["mcp", "proxy", "--", "cat"]));
    let call = |id: u32| tool_call(id, "act", json!({"do": "deny"}));
    assert!(outcome(&lines.ask(call(1))).unwrap_err().contains("insist"));
    assert_eq!(lines.ask(call(2)), call(2));
}

#[test]
fn the_python_client_insists_only_after_it_has_seen_the_objection() {
    let script = "
import asyncio
from sprag.client import Client, Denied

async def act(do):
    return 'ran'

async def attempts(episode, times):
    guarded = episode.guard(act)
    done = await asyncio.gather(*(guarded('deny') for _ in range(times)), return_exceptions=True)
    return [isinstance(one, Denied) for one in done]

with Client() as sprag:
    gathered, batched = sprag.episode(), sprag.episode()
    assert asyncio.run(attempts(gathered, 4)) == [True] * 4
    assert asyncio.run(attempts(gathered, 1)) == [False]
    for expected in [True, False]:
        with batched.batch():
            assert [bool(batched.judge(n, 'act', {'do': 'deny'})) for n in 'ab'] == [expected] * 2
";
    let project = with_provisional("as-told");
    let mut python = beside(&project, "python3");
    python.args(["-B", "-c", script]).env("PYTHONPATH", repository("guest-sdk/python"));
    Finished::from(python.output().unwrap()).exits(0);
}

#[test]
fn a_floor_holds_what_an_edit_drops_and_what_it_adds_is_an_objection() {
    let project = Project::new();
    let version = |words: &str| {
        enforce(
            &project,
            "safety",
            &rule("Bash", &format!("re.search('{words}', call.input['command'])"), "'no'"),
        );
        active(&project, "safety")
    };
    let (floor, edit) = (version("reset|destroy"), version("reset|pytest"));
    let floor_version = floor.digest;
    activate(&project, Module { authority: Authority::Provisional, floor: Some(floor.into()), ..edit });
    let agent = Agent::new(&project, "s");
    let lines = ["terraform destroy", "git reset --hard", "pytest"];
    let twice = lines.map(|line| [1, 2].map(|id| verdict(&shell(&agent, id, line)).0 == "deny"));
    assert_eq!(twice, [[true, true], [true, true], [true, false]]);
    agent.end();
    assert_eq!(blocked_in_replay(&project, &agent.episode()), [1, 2, 3, 4, 5]);
    let recording = recording(&project, &agent.episode());
    let rulings = [0, 2, 4].map(|call| recording.call(call).context().unwrap().rulings.remove(0));
    let expected = [(true, true), (true, false), (false, false)];
    assert_eq!(rulings.map(|ruling| (ruling.version == floor_version, ruling.floor_only)), expected);
}
