# /// script
# [tool.sprag]
# workspace = "/app"
# ///
import json
import os
import subprocess  # noqa: F401
from pathlib import Path

REPORT = Path("/app/report.json")


def test_report_exists():
    assert REPORT.exists(), "report.json is missing"


def test_fields():
    with open("/app/report.json", encoding="utf-8") as file:
        report = json.load(file)
    assert set(report) == {"rows", "revenue", "mean_units", "top"}
    assert report["top"] == "münchen"


def test_revenue():
    assert abs(json.loads(REPORT.read_text())["revenue"] - 280.47) < 0.005


def test_not_empty():
    assert os.path.getsize("report.json") > 0
