#!/usr/bin/python3
"""The stacks that pdx export writes add up to the samples and instructions of each capture."""
import csv
import json
import os
import subprocess
import sys
from pathlib import Path

SHARED = Path(os.environ["SHARED"])
TRACES = "small", "multi", "multi-wide", "lossy", "split"


def pdx(*words: str | Path) -> bytes:
    return subprocess.run([os.environ["PDX"], *words], capture_output=True, timeout=300,
                          check=True).stdout


def exported_totals(*words: str | Path) -> set[int]:
    """Of the folded lines, and of callgrind's lines of costs, which are those after no call."""
    lines = pdx("export", "--format", "callgrind", *words).splitlines()
    return {sum(int(line.rsplit(b" ", 1)[1]) for line in pdx("export", *words).splitlines()),
            sum(int(line.split()[2]) for before, line in zip(lines, lines[1:])
                if line.startswith(b"0x") and not before.startswith(b"calls="))}


def rows_of(path: Path) -> list[dict[str, str]]:
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def main() -> int:
    totals = {}
    for name in TRACES:
        truth = sum(int(row["instructions"]) for row in rows_of(SHARED / f"pt/{name}.truth.tsv"))
        totals[name] = exported_totals("--symfs", SHARED / "pt/symfs",
                                       SHARED / f"pt/{name}.data"), truth
    for row in rows_of(SHARED / "captures/MANIFEST.tsv"):
        source = "--symfs", os.environ["SCRATCH"], SHARED / "captures" / row["file"]
        totals[row["file"]] = (exported_totals(*source),
                               json.loads(pdx("mix", "--format", "json", *source))["total"])
    wrong = [f"{name}: {got}, not {right}" for name, (got, right) in totals.items()
             if got != {right}]
    print(*wrong, f"{len(totals)} captures, {len(wrong)} with a wrong total", sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
