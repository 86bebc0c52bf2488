"""The cost and the time of `place` on published task graphs.

The argument is a folder with the graphs and a SOURCES.tsv, whose columns `file`, `network` and
`best cost` describe each.
"""

import csv
import sys
from pathlib import Path

import wormcast as wc
from rows import row, timed

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    wc.place("line:2", [(0, 1, 1)])
    for case in csv.DictReader((folder / "SOURCES.tsv").read_text().splitlines(), delimiter="\t"):
        placed, seconds = timed(wc.place, case["network"], folder / case["file"])
        costs = f"{int(case['best cost']):,}", f"{placed.cost:,}"
        row(Path(case["file"]).stem, len(placed.nodes), *costs, f"{seconds:.1f} s")
