"""Run in a project where the rule `careful` is active."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sprag.client import Client, Denied, SpragError


@pytest.fixture
def sprag():
    with Client() as client:
        yield client


def recorded(episode, kind):
    shown = subprocess.run(["sprag", "show", "--json", episode.name], capture_output=True, check=True)
    return [event for event in json.loads(shown.stdout)["events"] if event["type"] == kind]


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
    assert subprocess.check_output(["sprag", "run", "--", sys.executable, "-c", script]) == b"pending\n"
