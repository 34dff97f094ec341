"""The tests run in a project where `careful` is firm, and a provisional rule objects to `pip install`."""

import json
import subprocess

import pytest
from sprag.client import Client


@pytest.fixture
def sprag():
    with Client() as client:
        yield client


def shown(name, *options):
    done = subprocess.run(["sprag", *options, "show", "--json", name], capture_output=True, check=True)
    return json.loads(done.stdout)


def recorded(episode, *kinds):
    return [event for event in shown(episode.name)["events"] if event["type"] in kinds]
