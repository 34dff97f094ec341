"""Run in a project where the rule `careful` is active."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import recorded
from sprag.client import Client, Denied, SpragError, guard


def refund(order, amount=20, **more):
    if amount < 0:
        raise ValueError("negative")
    return {"refunded": amount}


def test_a_guarded_function_is_judged_by_its_history(sprag):
    with sprag.episode() as episode:
        guarded = episode.guard(refund)
        with pytest.raises(ValueError, match="negative"):
            guarded(1, -5)
        assert guarded(1, receipt=Path("a")) == {"refunded": 20}
        with pytest.raises(Denied, match="careful: This order was refunded already"):
            guarded(order=1)
        assert not episode.stop().send_back
    assert recorded(episode, "call")[1]["input"] == {"order": 1, "amount": 20, "receipt": "a"}
    assert [result["failed"] for result in recorded(episode, "result")] == [True, False, True]


def test_ask_goes_to_a_person_or_else_denies(sprag):
    assert sprag.episode(approve=lambda block: True).guard(refund)(1, 500)
    for approve, verdict in [(None, "deny"), (lambda block: False, "ask")]:
        with pytest.raises(Denied) as denied:
            sprag.episode(approve=approve).guard(refund)(1, 500)
        assert denied.value.block.verdict == verdict


def test_coroutines_and_threads_share_a_client(sprag):
    async def later(order):
        return order

    with sprag.episode() as episode:
        guarded = episode.guard(later, name="refund")
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda order: asyncio.run(guarded(order)), range(40))) == list(range(40))
        with pytest.raises(Denied):
            asyncio.run(guarded(7))


def test_a_call_that_cannot_be_judged_does_not_run(sprag):
    ran = []
    guarded = sprag.episode().guard(lambda value: ran.append(value), name="note")
    with pytest.raises(SpragError, match="no JSON form"):
        guarded(object())
    sprag.close()
    with pytest.raises(SpragError, match="closed"):
        guarded(1)
    assert ran == []
    with pytest.raises(SpragError, match="cannot reach"):
        Client("no-such-socket")


def test_it_proposes_with_and_without_confinement(sprag):
    Path("notes.md").write_text("Be careful.")
    assert sprag.replay("notes.md")["decision"] == "pending"
    with pytest.raises(SpragError, match="missing"):
        sprag.propose("missing.py")
    script = "from sprag.client import Client; print(Client().propose('notes.md')['decision'])"
    if sys.platform == "linux":
        assert subprocess.check_output(["sprag", "run", "--", sys.executable, "-c", script]) == b"pending\n"


def test_an_approval_may_be_awaited_and_is_never_taken_for_granted(sprag):
    async def decline(block):
        return False

    async def later(order, amount):
        return order

    episode = sprag.episode(approve=decline)
    with pytest.raises(Denied):
        asyncio.run(episode.guard(later, name="refund")(1, 500))
    with pytest.raises(SpragError, match="asynchronous"):
        episode.guard(refund)(1, 500)


def test_conversations_that_share_a_function_each_have_their_episode(sprag):
    @guard
    async def refund(order):
        await asyncio.sleep(0.01)

    async def converse():
        async with sprag.episode() as episode:
            await episode.amessage("user", "Refund it twice.")
            await refund(1)
            with pytest.raises(Denied):
                await refund(1)
            assert not (await episode.astop()).send_back
        with pytest.raises(SpragError, match="in no episode"):
            await refund(2)

    async def crowd():
        await asyncio.gather(*(converse() for _ in range(20)))

    asyncio.run(crowd())


def test_an_episode_stays_open_between_its_turns(sprag):
    def closed():
        return json.loads(subprocess.check_output(["sprag", "status", "--json"]))["episodes"]["total"]

    guarded, before = guard(refund), closed()
    with sprag.episode("turns").turn():
        guarded(1)
    with pytest.raises(SpragError, match="in no episode"):
        guarded(2)
    with sprag.episode("turns").turn(), pytest.raises(Denied):
        guarded(1)
    assert closed() == before


def test_a_forked_process_has_connections_of_its_own(sprag):
    def verdicts_are_right(amount):
        episode = sprag.episode()
        blocks = [episode.judge(str(n), "refund", {"order": n, "amount": amount}) for n in range(100)]
        return all(bool(block) == (amount > 100) for block in blocks)

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if verdicts_are_right(500) else 1)
        finally:
            os._exit(2)
    assert verdicts_are_right(5)
    assert os.waitpid(child, 0)[1] == 0


def test_an_operator_labels_an_episode_without_http(sprag):
    with sprag.episode() as episode:
        episode.guard(refund)(1)
    sprag.label(episode.name, "fail", bad=[1])
    assert recorded(episode, "call")[0]["mark"] == "bad"
