#!/usr/bin/python3
"""The cycles of each function agree with those that follow from perf script -F ipc.

perf gives, at some instructions, the cycles and the instructions since it last did. Here those
cycles are shared evenly among those instructions. perf passes over the counts that come with an
interrupt or a PSB, which tells on the smallest functions.
"""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from symbolizer import PDX, SCRATCH, need, run

PTSYNTH = Path(os.environ["PDX_BUILD"]).resolve() / "ptsynth"
LINE = re.compile(r"\s*\[(\d+)\]\s+[0-9a-f]+ (\S+)(?:\s+IPC: [\d.]+ \(\d+/(\d+)\))?\s*")
LEAST_SHARE, TOLERANCE = 0.01, 0.05


def cycles_by_perf(source: list[str | Path]) -> dict[str, float]:
    cycles: dict[str, float] = defaultdict(float)
    waiting: dict[str, list[str]] = defaultdict(list)
    listing = run("timeout", "300", "perf", "script", "--itrace=i1i", "-F", "cpu,ip,sym,ipc",
                  *source)
    for line in filter(None, map(LINE.fullmatch, listing.splitlines())):
        waiting[line[1]].append(line[2])
        if line[3]:
            symbols = waiting.pop(line[1])
            for symbol in symbols:
                cycles[symbol] += int(line[3]) / len(symbols)
    return cycles


def agrees(name: str, *options: str) -> bool:
    folder = SCRATCH / name
    run(PTSYNTH, "--cyc", "--cpus", "2", "--instructions", "150000", *options, "-o", folder)
    source: list[str | Path] = ["--symfs", folder / "symfs", "-i", next(folder.glob("*.data"))]
    theirs = cycles_by_perf(source)
    rows = json.loads(run(PDX, "mix", "--by", "symbol", "--metrics", "cycles", "--format", "json",
                          *source))["rows"]
    ours: dict[str, int] = {row["symbol"]: row["cycles"] for row in rows}
    total = round(sum(theirs.values()))
    worst = max(abs(ours.get(symbol, 0) / cycles - 1) for symbol, cycles in theirs.items()
                if cycles >= LEAST_SHARE * total)
    print(f"{name}: {sum(ours.values())} cycles against {total}; a function differs by {worst:.2%}")
    return worst <= TOLERANCE and sum(ours.values()) == total


need("perf")
sys.exit(not all([agrees("threads", "--threads", "2", "--slice-us", "20", "--irq-us", "10"),
                  agrees("libraries", "--seed", "2", "--libraries", "2"),
                  agrees("uncompressed", "--seed", "3", "--noretcomp", "--psb-bytes", "256"),
                  agrees("long", "--seed", "4", "--long-tnt", "--cbr-changes")]))
