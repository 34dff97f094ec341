"""One hook call, from spawn to exit, beside other hooks that are given the same event."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from . import peers, stops
from .bench import Bench, Store
from .timing import Row, Sample, race, run, timed

RULES = 20
PYTHON_RULES = 10
CALLS_TO_START_A_RESIDENT = 20
EARLIER_CALLS = 1_000
RULE = """use sprag_sdk::*;
#[rule(programs = ["WATCHED"])]
fn judge(call: &Call, _: &History) -> Verdict {
    let forced = call.commands().iter().any(|command| command.has_flag("--force"));
    if forced { Verdict::deny("Do not force PROGRAM.") } else { Verdict::Allow }
}"""
PYTHON_RULE = """from sprag import deny, rule
@rule(programs=["git"])
def judge(call, history):
    if any(command.has_flag("--force") for command in call.commands):
        return deny("Rule NUMBER: do not force git.")
"""
_ids = itertools.count()


def with_rust_rules(bench: Bench, with_starters: bool = True, all_on_git: bool = False) -> Store:
    """Rules that each watch one program, git among them, and the starters in the place of seven."""
    store = bench.store(f"rust-{with_starters}-{all_on_git}")
    table = json.loads(store("replay", "--starter").output)["starters"]
    starters = [row["name"] for row in table if row["kind"] == "rule" and with_starters]
    for name in starters:
        store("promote", "--starter", name)
    for program in ["git", *(f"tool{number}" for number in range(1, RULES))][len(starters) :]:
        source = bench.scratch / f"{program}.rs"
        source.write_text(
            RULE.replace("PROGRAM", program).replace("WATCHED", "git" if all_on_git else program)
        )
        store("promote", source, "--reason", "to be timed")
    return store


def event(folder: Path, session: str, command: str) -> dict[str, object]:
    call = {"tool_name": "Bash", "tool_use_id": f"call-{next(_ids)}", "tool_input": {"command": command}}
    return {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(folder), **call}


def hook(store: Store) -> list[str | Path]:
    return [store.binary, "hook", "claude-code", "--store", store.folder]


def with_python_rules(bench: Bench, count: int) -> Store:
    store = bench.store(f"python-{count}")
    for number in range(count):
        source = bench.scratch / f"no-force-{number}.py"
        source.write_text(PYTHON_RULE.replace("NUMBER", str(number)))
        store("promote", source, "--reason", "to be timed")
    return store


def work(store: Store, project: Path, calls: int) -> None:
    """Takes the episode `long` this many calls further. A server records them sooner than hooks would."""
    requests: list[object] = [{"op": "hello", "version": 1}]
    for number in range(calls):
        call = event(project, "long", f"cat src/file{number}.rs")
        result = {**call, "hook_event_name": "PostToolUse", "tool_response": "line\n" * 400}
        requests += [
            {"op": "hook", "host": "claude-code", "payload": json.dumps(it)} for it in (call, result)
        ]
    given = "".join(f"{json.dumps(request)}\n" for request in requests)
    replies = run(
        [store.binary, "--store", store.folder, "serve", "--stdio"], given=given, cwd=project
    ).output
    if replies.count('{"ok":') != len(requests):
        raise SystemExit(f"the earlier calls were not all recorded:\n{replies[-500:]}")


def call_rows(bench: Bench) -> Iterator[Row]:
    project = bench.scratch / "project"
    project.mkdir()
    stores = {
        "one": with_rust_rules(bench, with_starters=False),
        "starters": with_rust_rules(bench),
        "crowded": with_rust_rules(bench, with_starters=False, all_on_git=True),
        "python": with_python_rules(bench, PYTHON_RULES),
    }
    for store in stores.values():
        work(store, project, EARLIER_CALLS)

    def answering(
        command: list[str | Path],
        env: dict[str, str] | None = None,
        session: Callable[[], str] = lambda: "long",
    ) -> Callable[[], Sample]:
        def sample() -> Sample:
            given = json.dumps(event(project, session(), f"git commit -m 'step {next(_ids)}' && git push"))
            finished = run(command, given=given, cwd=project, env=env)
            return timed(finished, "deny" in finished.output)

        return sample

    def prompted() -> str:
        session = f"new-{next(_ids)}"
        prompt = {**event(project, session, ""), "hook_event_name": "UserPromptSubmit", "prompt": "Work."}
        run(hook(stores["one"]), given=json.dumps(prompt), cwd=project)
        return session

    home, alone = {"HOME": str(project)}, {"SPRAG_RESIDENT": "0"}
    opa: list[str | Path] = [peers.opa(), "eval", "-d", peers.SOURCE / "hook.rego", "--stdin-input"]
    hooks: dict[str, tuple[list[str | Path], dict[str, str] | None]] = {
        **{name: (hook(store), None) for name, store in stores.items()},
        "crowded alone": (hook(stores["crowded"]), alone),
        "python alone": (hook(stores["python"]), alone),
        "a Python script": ([peers.SYSTEM_PYTHON, peers.SOURCE / "plain_hook.py"], home),
        "`opa eval`": ([*opa, "-f", "raw", "data.hook.reply"], home),
        "cc-safety-net": (peers.cc_safety_net(), home),
    }
    contenders = {name: answering(command, env) for name, (command, env) in hooks.items()}
    race({name: contenders[name] for name in stores}, CALLS_TO_START_A_RESIDENT + 5)
    for command, env in hooks.values():
        forced = json.dumps(event(project, "long", "git push --force"))
        if "deny" not in run(command, given=forced, cwd=project, env=env).output:
            raise SystemExit(f"`{command[0]}` lets a forced push through")
    contenders["first"] = answering(hook(stores["one"]), session=prompted)
    seconds = {name: sample.seconds for name, sample in race(contenders, bench.rounds * 15).items()}
    cases = {
        "one": f"A hook that wakes 1 of {RULES} Rust rules, {EARLIER_CALLS:,} calls into an episode",
        "starters": "The same with the starters among them, so that 5 wake",
        "crowded": f"The same with all {RULES} woken",
    }
    for name, case in cases.items():
        yield Row(case, seconds[name] * 1e3, " ms")
        for peer, target in [("a Python script", 5), ("`opa eval`", 5), ("cc-safety-net", 25)]:
            yield Row(f"Faster than {peer}", seconds[peer] / seconds[name], at_least=target)
    yield Row("The same with no resident process", seconds["crowded alone"] * 1e3, " ms")
    yield Row("Call 1,000 over an episode's first call", seconds["one"] / seconds["first"], at_most=1.5)
    yield Row(f"A hook that wakes {PYTHON_RULES} Python rules", seconds["python"] * 1e3, " ms")
    yield Row("Faster than one Python script", seconds["a Python script"] / seconds["python"], at_least=2)
    yield Row("The same with no resident process", seconds["python alone"] * 1e3, " ms")
    yield growth_row(stores["starters"], project)


def growth_row(store: Store, project: Path) -> Row:
    def serving(calls: int) -> Callable[[], Sample]:
        def sample() -> Sample:
            episode = f"served-{next(_ids)}"
            requests: list[object] = [{"op": "hello", "version": 1}]
            for number in range(calls):
                call, command = {"episode": episode, "id": str(number)}, f"git commit -m 'step {number}'"
                requests.append({"op": "judge", **call, "tool": "Bash", "input": {"command": command}})
                requests.append({"op": "result", **call, "output": "done"})
            given = "".join(f"{json.dumps(request)}\n" for request in requests)
            finished = run(
                [store.binary, "--store", store.folder, "serve", "--stdio"], given=given, cwd=project
            )
            return timed(finished, finished.output.count('{"block":null}') == calls or finished.output)

        return sample

    served = race({"few": serving(EARLIER_CALLS), "many": serving(10 * EARLIER_CALLS)}, rounds=1)
    growth = served["many"].seconds / served["few"].seconds
    return Row("`sprag serve`, 10,000 calls in one episode over 1,000", growth, at_most=11)


def rows(bench: Bench) -> Iterator[Row]:
    yield from call_rows(bench)
    yield from stops.rows(bench)
