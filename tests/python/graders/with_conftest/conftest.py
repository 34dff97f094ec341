import json
from pathlib import Path

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "figures: checks of the numbers")


@pytest.fixture(scope="session")
def expected():
    return json.loads((Path(__file__).parent / "expected.json").read_text())


@pytest.fixture(params=["rows", "revenue"])
def field(request):
    return request.param
