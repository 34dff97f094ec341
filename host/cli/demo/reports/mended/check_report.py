# /// script
# [tool.sprag]
# workspace = "/app"
# ///
from pathlib import Path


def test_total() -> None:
    assert Path("/app/report.txt").read_text().replace(",", "") == "total: 1200\n"
