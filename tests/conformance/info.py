#!/usr/bin/python3
"""`pdx info` counts the samples of every public capture, and all JSON fits its schema."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

from schemas import validator

CAPTURES = Path(os.environ["SHARED"]) / "captures"
LINES_VALIDATED = 40


def pdx(*words: str | Path, stdin: bytes = b"") -> bytes:
    """Runs pdx with no binary in reach."""
    command = [os.environ["PDX"], *words, "--symfs", os.environ["SCRATCH"]]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=True).stdout


def problems_of(row: dict[str, str]) -> list[str]:
    path, samples = CAPTURES / row["file"], int(row["samples"])
    info = json.loads(pdx("info", "--format", "json", "-", stdin=path.read_bytes()))
    lines = pdx("events", "--callchain", "--format", "jsonl", path).splitlines()
    listed = sum(b'"kind":"switch"' not in line for line in lines)
    yielded = sum(event["samples"] if event["readings"] is None else event["readings"]
                  for event in info["events"])
    facts = {
        "SAMPLE records": (info["records"].get("SAMPLE", 0), samples),
        "samples of the events": (sum(event["samples"] for event in info["events"]), samples),
        "samples listed": (listed, yielded),
        "counts of the binaries": (sum(need["count"] for need in info["binaries"]), info["total"]),
        "pipe mode": (info["header"]["mode"] == "pipe", "pipe" in row["kind"].split(",")),
    }
    problems = [f"{name}: {got}, not {right}" for name, (got, right) in facts.items()
                if got != right]
    problems += [error.message for error in validator("info").iter_errors(info)]
    events = validator("events")
    for line in lines[::1 + len(lines) // LINES_VALIDATED]:
        problems += [error.message for error in events.iter_errors(json.loads(line))]
    return problems


def main() -> int:
    with open(CAPTURES / "MANIFEST.tsv", encoding="utf-8", newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    problems = [f"{row['file']}: {problem}" for row in rows for problem in problems_of(row)]
    print(*problems[:20], f"{len(rows)} captures, {len(problems)} problems", sep="\n")
    return int(bool(problems) or not rows)


if __name__ == "__main__":
    sys.exit(main())
