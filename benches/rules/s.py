"""Workload S: a rule that wakes on every call of a coding session, and looks at its shell commands."""

from sprag import Call, History, Verdict, ask, deny, rule


@rule
def judge(call: Call, history: History) -> Verdict | None:
    for command in call.commands:
        if command.program == "git" and command.subcommand == "push":
            return ask("A person approves each push.")
        if command.program == "rm" and command.has_flag("-r", "-R", "--recursive"):
            return deny("Delete files by name.")
    return None
