"""One hook call, from spawn to exit, beside other hooks that are given the same event."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from . import peers
from .bench import Bench, Store
from .timing import Row, Sample, race, run, timed

RULES = 20
EARLIER_CALLS = 1_000
RULE = """use sprag_sdk::*;
#[rule(programs = ["PROGRAM"])]
fn judge(call: &Call, _: &History) -> Verdict {
    if call.mentions("--force") { Verdict::deny("Do not force PROGRAM.") } else { Verdict::Allow }
}"""
PYTHON_RULE = """from sprag import deny, rule
@rule(programs=["git"])
def judge(call, history):
    if any(command.has_flag("--force") for command in call.commands):
        return deny("Do not force git.")
"""
_ids = itertools.count()


def with_rust_rules(bench: Bench) -> Store:
    """The starter rules, and others that each watch a program of their own."""
    store = bench.store("rust")
    starters = [
        row["name"]
        for row in json.loads(store("replay", "--starter").output)["starters"]
        if row["kind"] == "rule"
    ]
    for name in starters:
        store("promote", "--starter", name)
    for number in range(RULES - len(starters)):
        source = bench.scratch / f"tool{number}.rs"
        source.write_text(RULE.replace("PROGRAM", source.stem))
        store("promote", source, "--reason", "to be timed")
    return store


def event(folder: Path, session: str, command: str) -> dict[str, object]:
    call = {"tool_name": "Bash", "tool_use_id": f"call-{next(_ids)}", "tool_input": {"command": command}}
    return {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(folder), **call}


def rows(bench: Bench) -> Iterator[Row]:
    project, python = bench.scratch / "project", bench.store("python")
    project.mkdir()
    (bench.scratch / "no-force.py").write_text(PYTHON_RULE)
    python("promote", bench.scratch / "no-force.py", "--reason", "to be timed")

    def hook(store: Store) -> list[str | Path]:
        return [bench.binary, "hook", "claude-code", "--store", store.folder]

    def answering(
        command: list[str | Path],
        session: Callable[[], str] = lambda: "long",
        env: dict[str, str] | None = None,
    ) -> Callable[[], Sample]:
        def sample() -> Sample:
            given = json.dumps(event(project, session(), f"git commit -m 'step {next(_ids)}' && git push"))
            finished = run(command, given=given, cwd=project, env=env)
            return timed(finished, "deny" in finished.output)

        return sample

    rust = hook(with_rust_rules(bench))
    for number in range(EARLIER_CALLS):
        call = event(project, "long", f"cat src/file{number}.rs")
        run(rust, given=json.dumps(call))
        run(
            rust,
            given=json.dumps({**call, "hook_event_name": "PostToolUse", "tool_response": "line\n" * 400}),
        )

    def started() -> str:
        session = f"new-{next(_ids)}"
        run(rust, given=json.dumps({**event(project, session, ""), "hook_event_name": "SessionStart"}))
        return session

    others: dict[str, list[str | Path]] = {
        "script": [peers.SYSTEM_PYTHON, peers.SOURCE / "plain_hook.py"],
        "opa": [
            peers.opa(),
            "eval",
            "-d",
            peers.SOURCE / "hook.rego",
            "--stdin-input",
            "-f",
            "raw",
            "data.hook.reply",
        ],
        "cc-safety-net": peers.cc_safety_net(),
    }
    home = {"HOME": str(project)}
    forced = json.dumps(event(project, "forced", "git push --force"))
    for command, env in [(rust, None), (hook(python), None), *((other, home) for other in others.values())]:
        if "deny" not in run(command, given=forced, cwd=project, env=env).output:
            raise SystemExit(f"`{command[0]}` lets a forced push through")
    contenders = {
        "long": answering(rust),
        "first": answering(rust, started),
        "python": answering(hook(python)),
        **{name: answering(command, env=home) for name, command in others.items()},
    }
    seconds = {name: sample.seconds for name, sample in race(contenders, bench.rounds * 15).items()}
    ours = seconds["long"]
    yield Row(
        f"A hook with {RULES} Rust rules, {EARLIER_CALLS:,} calls into an episode, recording on",
        ours * 1e3,
        " ms",
    )
    yield Row("Faster than a Python script", seconds["script"] / ours, at_least=5)
    yield Row("Faster than `opa eval`", seconds["opa"] / ours, at_least=5)
    yield Row("Faster than cc-safety-net", seconds["cc-safety-net"] / ours, at_least=25)
    yield Row("Slower than an episode's first call", ours / seconds["first"], at_most=1.5)
    yield Row(
        "A hook that wakes one Python rule: faster than the script",
        seconds["script"] / seconds["python"],
        at_least=2,
    )
