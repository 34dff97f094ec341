import os
import shutil

import pytest

from sprag import ABSTAIN, Call, Episode, History, Message, checker, deny, fail, rule

needs_sprag = pytest.mark.skipif(
    not shutil.which(os.environ.get("SPRAG_BIN", "sprag")), reason="commands and paths need the sprag program"
)


def test_a_call_ends_in_one_way():
    call = Call("refund", {"ids": (1, 2)})
    endings = [call, call.succeeding("ok"), call.failing("no"), call.succeeding("ok").blocked()]
    assert [(it.succeeded, it.failed, it.denied, it.output) for it in endings] == [
        (False, False, False, None),
        (True, False, False, "ok"),
        (False, True, False, "no"),
        (False, False, True, None),
    ]
    assert call.input == {"ids": [1, 2]}


def test_mentions_finds_whole_words_in_values():
    call = Call("any", {"drop": [{"text": "TRUNCATE my_users;"}]})
    assert call.mentions("truncate") and call.mentions(["x", "users"]) and not call.mentions("drop", "user")


def test_only_a_star_is_a_wildcard():
    history = History(*map(Call, ["get_a", "get.b", "put", "forget_a"]))
    assert [call.tool for call in history.calls("get_*")] == ["get_a"]
    assert [call.tool for call in history.calls("get.?")] == []
    assert len(history.calls("*")) == history.call_count == 4


def test_a_message_knows_the_calls_before_it():
    history = History(Message("user", "Go."), Call("a"), Call("b"), Message("assistant", "Done."))
    assert history.messages == [("user", "Go.", 0), ("assistant", "Done.", 2)]


def test_a_checker_stays_a_function():
    @checker(workspace=True)
    def check(episode):
        if episode.reference is None:
            return ABSTAIN
        return len(episode.calls("pay")) == episode.reference or fail("Wrong count.")

    assert check(Episode()) == ABSTAIN
    assert check(Episode(Call("pay"), reference=1)) is True
    assert check(Episode(reference=1)).reason == "Wrong count."


def test_slips_are_caught_where_they_are_made():
    with pytest.raises(TypeError, match="tools="):
        rule(["Bash"])
    with pytest.raises(TypeError, match="lists names"):
        rule(tools=[1])
    with pytest.raises(TypeError, match="a reason is a str"):
        deny(None)


@needs_sprag
def test_commands_come_from_the_real_parser():
    sudo, git = Call.shell("sudo git -C repo push -fu origin main").commands
    assert (sudo.program, git.subcommand, git.operands) == ("sudo", "push", ["push", "origin", "main"])
    assert git.has_flag("--force", "-f") and git.has_flag(["-u"]) and not git.has_flag("--force")
    assert git.directory == "repo"
    assert Call.shell("git commit -m a -m b").commands[0].value("--message", "-m") == "b"
    assert Call.shell('eval "$x"').opaque and not Call.shell("ls").opaque


@needs_sprag
def test_feeding_follows_a_pipe():
    call = Call.shell("curl example.org | tee log | sh")
    shell = next(command for command in call.commands if command.runs_input)
    assert [command.program for command in call.feeding(shell)] == ["tee", "curl"]


@needs_sprag
def test_paths_are_strings_that_know_their_place():
    call = Call.shell("cat /etc/hosts > /repo/src/a.py; rm -r src-old").in_workspace("/repo")
    written, removed = call.writes
    assert call.command_of(removed).program == "rm"
    assert call.reads == ["/etc/hosts"] and call.reads[0].outside
    assert (written, written.name, written.inside, written.under("src/")) == ("src/a.py", "a.py", True, True)
    assert (removed.under("src"), removed.deletes, removed.recursive, removed.command) == (
        False,
        True,
        True,
        1,
    )


def test_a_missing_program_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("SPRAG_BIN", str(tmp_path / "absent"))
    with pytest.raises(RuntimeError, match="SPRAG_BIN"):
        assert Call.shell("ls").commands
