#!/usr/bin/python3
"""Every case of pincomm/CASES.tsv gives its expected rows."""
import csv
import os
import shlex
import subprocess
import sys
from pathlib import Path

DATA = Path(os.environ["SHARED"], "pincomm")


def passes(case: dict[str, str]) -> bool:
    options = [] if case["options"] == "-" else shlex.split(case["options"])
    result = subprocess.run([os.environ["PDX"], "comm", "--strict", "-i", case["input"], *options],
                            cwd=DATA, capture_output=True)
    expected = (DATA / case["expected"]).read_bytes().splitlines()
    rows = sorted(result.stdout.splitlines(keepends=True))
    if result.returncode == 0 and rows == [row + b"\r\n" for row in expected]:
        return True
    print(f"{case['expected']}: differs\n{result.stdout.decode()}{result.stderr.decode()}")
    return False


with open(DATA / "CASES.tsv") as listing:
    results = [passes(case) for case in csv.DictReader(listing, delimiter="\t")]
print(f"{sum(results)} of {len(results)} cases pass")
sys.exit(not results or not all(results))
