#!/usr/bin/python3
"""pdx analyze gives a result for each public capture with samples, and pdx mix counts them all."""
import csv
import json
import os
import subprocess
import sys
from pathlib import Path

CAPTURES = Path(os.environ["SHARED"]) / "captures"


def pdx(*words: str) -> str:
    """Runs pdx with no binary in reach, and returns its output."""
    done = subprocess.run([os.environ["PDX"], *words, "--symfs", os.environ["SCRATCH"]],
                          capture_output=True, timeout=120, check=False)
    if done.returncode:
        raise ValueError(f"pdx {words[0]} exits with {done.returncode}: {done.stderr[-300:]!r}")
    return done.stdout.decode()


def check(path: str, samples: int) -> None:
    if "How far to trust this" not in pdx("analyze", path):
        raise ValueError("the overview has no trust section")
    overview = json.loads(pdx("analyze", "--format", "json", path))
    for name in ("functions", "dsos", "comms"):
        rows = overview["sections"].get(name, {}).get("rows")
        if rows and sum(row["count"] for row in rows) != overview["total"]:
            raise ValueError(f"the overview's {name} do not add up")

    mix = json.loads(pdx("mix", "--by", "event,comm,dso,mnemonic", "--format", "json", path))
    sampled = {event["name"] for event in mix["events"] if not event["traced"]}
    counted = sum(row["count"] for row in mix["rows"] if row["event"] in sampled)
    # The sample of a group's leader also counts for each member.
    if not samples <= counted <= samples * len(sampled):
        raise ValueError(f"{counted} samples counted, of {samples}")


def main() -> int:
    checked = failed = 0
    with open(CAPTURES / "MANIFEST.tsv", encoding="utf-8") as manifest:
        for row in csv.DictReader(manifest, delimiter="\t"):
            if not row["samples"].isdigit() or row["samples"] == "0":
                continue
            checked += 1
            try:
                check(str(CAPTURES / row["file"]), int(row["samples"]))
            except ValueError as problem:
                print(f"{row['file']}: {problem}")
                failed += 1
    print(f"{checked} captures, {failed} failed")
    return int(failed > 0 or checked == 0)


if __name__ == "__main__":
    sys.exit(main())
