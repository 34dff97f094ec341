"""The commands of a coding agent's user, in a git repository that has recorded sessions behind it."""

import json
import os
import re
from pathlib import Path

from .bench import DECISIONS, Bench
from .sessions import write_sessions
from .timing import Finished, run

SESSIONS_IN_A_COPY = 10
GRADER = """import pathlib
text = pathlib.Path("README.md").read_text()
assert text.startswith("#")
"""


def commit(repository: Path) -> None:
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for words in ["init"], ["add", "."], ["commit", "--message", "A step"]:
        run([*git, *words], cwd=repository, env={"GIT_CONFIG_GLOBAL": os.devnull})


def commands(bench: Bench, folder: Path, sessions: int) -> dict[str, Finished]:
    project, home = folder.resolve() / "project", folder / "home"
    (project / "checks").mkdir(parents=True)
    (project / "README.md").write_text("# A project\n")
    (project / "CLAUDE.md").write_text("Run the tests first.\n")
    (project / "checks/verify.py").write_text(GRADER)
    commit(project)
    claude, codex = home / ".claude/projects" / re.sub(r"\W|_", "-", str(project)), home / ".codex/sessions"
    for usual in claude, codex:
        usual.mkdir(parents=True)
    for copy in write_sessions(folder / "copies", sessions // SESSIONS_IN_A_COPY).iterdir():
        text = re.sub(r'"cwd":"[^"]*"', f'"cwd":{json.dumps(str(project))}', copy.read_text(encoding="utf-8"))
        is_codex = '"session_meta"' in text[:200]
        (codex / f"rollout-{copy.name}" if is_codex else claude / copy.name).write_text(
            text, encoding="utf-8"
        )
        copy.unlink()
    # `setup` writes to the agents' settings, so it gets a home of its own. Only the caches are shared.
    environment = {
        "HOME": home,
        "XDG_DATA_HOME": home / "data",
        "XDG_CONFIG_HOME": home / "config",
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "CODEX_HOME": home / ".codex",
        **{
            name: os.environ.get(name) or Path.home() / usual
            for name, usual in (
                ("XDG_CACHE_HOME", ".cache"),
                ("CARGO_HOME", ".cargo"),
                ("RUSTUP_HOME", ".rustup"),
            )
        },
    }

    def sprag(*arguments: str) -> Finished:
        variables = {name: str(value) for name, value in environment.items()}
        return run([bench.binary, "--json", *arguments], cwd=project, env=variables, statuses=DECISIONS)

    results = {"setup": sprag("setup", "--yes"), "setup, again": sprag("setup", "--yes")}
    imported = json.loads(sprag("status").output)["episodes"]["total"]
    if imported < sessions // 2:
        raise SystemExit(f"`setup` imported only {imported} of {sessions} sessions")
    results["forbid"] = sprag("forbid", "git push", "--say", "Ask first.", "--yes")
    results["track"] = sprag("track", "checks/verify.py")
    (project / "checks/verify.py").write_text(GRADER.replace('"#"', '""'))
    results["track --propose"] = sprag("track", "--propose")
    for command in (
        "status",
        "review",
        "stats",
        "notices",
        "report",
        "doctor",
        "replay --starter",
        "setup --undo",
    ):
        results[command] = sprag(*command.split())
    return results
