import csv
import json
import statistics
from decimal import Decimal
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def rows():
    with open("data/sales.csv", newline="", encoding="utf-8") as file:
        yield list(csv.DictReader(file))


@pytest.fixture
def report():
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize(
    "region,units", [("north", 3), ("south", 5), pytest.param("münchen", 2, id="umlaut")]
)
def test_region(rows, region, units):
    assert [int(row["units"]) for row in rows if row["region"] == region] == [units]


def test_figures(rows, report):
    assert report["revenue"] == float(sum(Decimal(row["price"]) * int(row["units"]) for row in rows))
    assert report["mean_units"] == pytest.approx(statistics.mean(int(row["units"]) for row in rows))


@pytest.mark.skip(reason="not part of the task")
def test_chart():
    assert Path("chart.png").exists()
