"""Writes synthetic workspaces into the folder given: `good`, and others that each have one flaw.

The task was to tidy some sales data, report on it and package the result.
"""

import hashlib
import io
import json
import sqlite3
import sys
import tarfile
import zipfile
from pathlib import Path

SALES = "region,units,price\nnorth,3,19.99\nsouth,5,4.10\nmünchen,2,100.00\n"
SOLUTION = """
def slug(text):
    if not text.strip():
        raise ValueError("empty title")
    return "-".join(text.lower().split())

def mean(values):
    print("averaging", len(values))
    return sum(values) / len(values)
"""


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


GOOD = {
    "data/sales.csv": SALES,
    "data/legacy.txt": "Größe €5".encode("cp1252"),
    "report.json": json.dumps({"rows": 3, "revenue": 280.47, "mean_units": 3.3333333, "top": "münchen"}),
    "report.xml": '<report><region name="north">3</region><region name="south">5</region></report>',
    "config.toml": '[server]\nport = 8080\nhosts = ["a", "b"]\n',
    "README.md": "# Sales\n\nUpdated 2024-03-09.\n\n## Usage\n\nRun it.\n",
    "solution.py": SOLUTION,
    "SHA256SUMS": f"{hashlib.sha256(SALES.encode()).hexdigest()}  data/sales.csv\n",
    "out/bundle.zip": zipped({"sales.csv": SALES, "NOTICE": "ok"}),
    "out/backup.tar.gz": tarred("sales.csv", SALES.encode()),
}

FLAWS = {
    "good": {},
    "empty": dict.fromkeys(GOOD),
    "wrong-total": {"report.json": GOOD["report.json"].replace("280.47", "280.74")},
    "broken-json": {"report.json": '{"rows": 3,'},
    "lost-row": {"data/sales.csv": SALES.replace("south,5,4.10\n", "")},
    "wrong-port": {"config.toml": GOOD["config.toml"].replace("8080", "80")},
    "wrong-xml": {"report.xml": GOOD["report.xml"].replace(">5<", ">6<")},
    "no-usage": {"README.md": "# Sales\n\nUpdated 2024-13-09.\n"},
    "buggy-code": {"solution.py": SOLUTION.replace(".lower()", "").replace("/ len", "// len")},
    "unparsable-code": {"solution.py": "def slug(:\n"},
    "no-code": {"solution.py": None},
    "bad-archives": {"out/bundle.zip": zipped({"NOTICE": "ok"}), "out/backup.tar.gz": b"not an archive" * 99},
    "litter": {"out/debug.tmp": "x", "data/legacy.txt": "Größe €5"},
}

for name, changes in FLAWS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    files = {path: content for path, content in (GOOD | changes).items() if content is not None}
    for path, content in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    if files:
        with sqlite3.connect(folder / "sales.db") as database:
            database.execute("pragma journal_mode = wal")
            database.execute("create table sales (region, units integer, price real)")
            rows = [line.split(",") for line in files["data/sales.csv"].splitlines()[1:]]
            database.executemany("insert into sales values (?, ?, ?)", rows)
        database.close()
