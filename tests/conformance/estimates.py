#!/usr/bin/python3
"""Estimates from branch records are near the truth, and memory samples equal perf's report."""
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

PDX, SHARED, SCRATCH = (Path(os.environ[name]) for name in ("PDX", "SHARED", "SCRATCH"))
SAMPLES = 2000


def output(*words: str | Path) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True, timeout=300,
                          env={**os.environ, "HOME": str(SCRATCH)}).stdout


def rows(*words: str | Path) -> Any:
    return json.loads(output(PDX, "mix", "--format", "json", *words))["rows"]


def check_estimate(trace: Path, symfs: Path) -> bool:
    """perf makes the samples. tests/conformance/pt-truth.sh checks the trace's own counts."""
    truth = {row["mnemonic"]: row for row in rows("--symfs", symfs, trace)}
    total = sum(row["count"] for row in truth.values())
    for program in symfs.rglob("*"):
        if program.is_file():
            output("perf", "buildid-cache", "-a", program)
    samples = SCRATCH / "samples.data"
    output("perf", "inject", f"--itrace=i{total // SAMPLES | 1}il32", "--strip", "-i", trace,
           "-o", samples)
    errors = []
    for event in "branch-records", "instructions":
        shares = {row["mnemonic"]: row["share"]
                  for row in rows("--symfs", symfs, "--event", event, samples)}
        errors.append(sum(abs(shares.get(name, 0) - truth.get(name, {"share": 0})["share"])
                          for name in {*shares, *truth}) / 2)
    estimate = sum(row["executed"] for row in rows("--symfs", symfs, "--metrics=executed", samples))
    print(f"{trace.name}: the mix is off by {errors[0]:.2%}, by {errors[1]:.2%} without the "
          f"records, and the total by {estimate / total - 1:+.2%}")
    return bool(errors[0] <= 0.015 and abs(estimate / total - 1) <= 0.05)


def check_memory(capture: Path) -> bool:
    report = output("perf", "report", "-i", capture, "--mem-mode", "--stdio", "-n", "-s", "mem")
    ours = rows("--by", "memory", "--metrics", "count,latency", capture)
    weight = sum(row["count"] * row["latency"] for row in ours)
    return bool(ours) and set(re.findall(r"([\d.]+)% +(\d+) +(\w+)", report)) == {
        (f"{100 * row['count'] * row['latency'] / weight:.2f}", str(row["count"]), row["memory"])
        for row in ours}


def main() -> int:
    if sys.argv[1:]:
        return int(not check_estimate(*map(Path, sys.argv[1:])))
    captures = SHARED / "captures"
    with_records = [*captures.glob("*/*branch*"), *captures.glob("*/*lbr*")]
    results = {
        "the estimate": check_estimate(SHARED / "pt/sqlite-medium.data", SHARED / "pt/symfs"),
        "memory": check_memory(next(captures.glob("*/perf.data.weight_struct"))),
        **{path.name: bool(rows("--metrics", "executed", path)) for path in with_records},
    }
    print(*(f"wrong: {name}" for name, right in results.items() if not right), sep="\n")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main())
