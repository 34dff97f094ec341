import argparse
import difflib
import json
import logging
from pathlib import Path

try:
    import some_faster_json as json
except ImportError:
    logging.info("using the standard json")

parser = argparse.ArgumentParser()
parser.add_argument("--output", type=Path, default="/logs/verifier/reward.json")
output = parser.parse_args().output

expected = ["region,units,price", "north,3,19.99", "south,5,4.10", "münchen,2,100.00"]
found = Path("data/sales.csv").read_text().splitlines() if Path("data/sales.csv").is_file() else []
output.write_text(
    json.dumps({"reward": difflib.SequenceMatcher(None, expected, found).ratio(), "lines": len(found)})
)
