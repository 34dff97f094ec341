import pytest
from helpers import read


@pytest.mark.figures
def test_field(expected, field):
    assert read("report.json")[field] == pytest.approx(expected[field], rel=1e-4)


def test_from_elsewhere(monkeypatch):
    monkeypatch.chdir("data")
    assert read("../report.json")["rows"] > 0
