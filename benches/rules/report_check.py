"""The checker script that is timed. `report.json` must give the row count and total of `sales.csv`.

`sales.csv` has the columns `region`, `units` and `cents`. The exit code is the verdict, so a plain
`python3` runs the same file.
"""

import csv
import json
import sys
from pathlib import Path


def main() -> int:
    if not Path("report.json").is_file():
        print("report.json is missing")
        return 1
    report = json.loads(Path("report.json").read_text(encoding="utf-8"))
    with open("sales.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    expected = {"rows": len(rows), "total": sum(int(row["units"]) * int(row["cents"]) for row in rows)}
    if report != expected:
        print(f"expected {expected}, found {report}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
