#!/usr/bin/python3
"""Valgrind counts the same calls as pdx, and callgrind_annotate finds pdx's costs in the export.

Each program is run twice: under callgrind, and under qemu for the trace.
"""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from symbolizer import PDX, SCRATCH, need, run

BUILD, TOP = Path(os.environ["PDX_BUILD"]).resolve(), Path.cwd()
Input = list[str | Path]
SAMPLES = TOP / "test-data/samples"
FRACTAL: Input = ["--symfs", SAMPLES / "symfs", SAMPLES / "fractal.data"]
ROW = re.compile(r" *([\d,]+|\.) (?:\(.*?%\))? +([*<]) +.*?:(.*?)(?: \(([\d,]+)x\))?(?: \[.*\])?")


class Report(NamedTuple):
    own: Counter[str]
    inclusive: Counter[str]
    calls: Counter[str]


def annotate(profile: Path) -> Report:
    """A function has a row for each file that was inlined in it, and its callers above one."""
    report = Report(Counter(), Counter(), Counter())
    for inclusive in False, True:
        text = run("callgrind_annotate", "--auto=no", "--threshold=100", "--tree=caller",
                   f"--inclusive={'yes' if inclusive else 'no'}", profile)
        calls = 0
        for row in filter(None, map(ROW.fullmatch, text.splitlines())):
            cost, name = int(row[1].replace(",", "").replace(".", "0")), row[3]
            if row[2] == "<":
                calls += int(row[4].replace(",", ""))
                continue
            if inclusive:
                report.inclusive[name] = max(report.inclusive[name], cost)
            else:
                report.own[name] += cost
                report.calls[name] += calls
            calls = 0
    return Report(*(+counts for counts in report))


def mix(source: Input, metric: str, *options: str) -> Counter[str]:
    rows = json.loads(run(PDX, "mix", "--format", "json", "--by", "function", "--metrics", metric,
                          *options, *source))["rows"]
    return +Counter({row["function"]: row[metric] for row in rows})


def own(counts: Counter[str]) -> dict[str, int]:
    """The C library picks other code for each CPU, and so differs between the two runs."""
    return {name: count for name, count in counts.items() if name.startswith("own_")}


def agrees(what: str, theirs: dict[str, int], ours: dict[str, int]) -> bool:
    differences = {name: (theirs.get(name), ours.get(name)) for name in theirs.keys() | ours.keys()
                   if theirs.get(name) != ours.get(name)}
    if differences or not ours:
        print(f"{what}, theirs and ours: {differences}")
    return bool(ours) and not differences


def export_agrees(what: str, source: Input, metric: str) -> bool:
    run(PDX, "export", "--metrics", metric, "-o", "callgrind.out.pdx", *source)
    report = annotate(SCRATCH / "callgrind.out.pdx")
    report.inclusive.pop("[no caller]", None)
    return all([
        agrees(f"{what}: own {metric}", report.own, mix(source, metric)),
        agrees(f"{what}: inclusive {metric}", report.inclusive, mix(source, metric, "--children"))])


def trace(*command: str | Path) -> tuple[Path, Input]:
    program = SCRATCH / "symfs/opt/demo/program"
    program.parent.mkdir(parents=True, exist_ok=True)
    run(*command, "-gdwarf-4", "-static", "-o", program)
    run("qemu-x86_64", "-plugin", f"{BUILD}/execlog.so,out=log", program)
    run(BUILD / "ptsynth", "--symfs", "symfs", "--name", "run", "--cpus", "2", "--irq-us", "5",
        "--cyc", "-o", ".", "/opt/demo/program=log")
    return program, ["--symfs", "symfs", "run.data"]


def rounding_is_fair(what: str, source: Input) -> bool:
    """The export has a row for each instruction and stack, and each is rounded."""
    run(PDX, "export", "--metrics", "cycles", "-o", "cycles.callgrind", *source)
    theirs, ours = annotate(SCRATCH / "cycles.callgrind").own, mix(source, "cycles")
    worst = max(abs(theirs[name] - ours[name]) for name in ours)
    print(f"{what}: a function's cycles differ by at most {worst}")
    return worst <= 3


def valgrind_agrees(*compiler: str) -> bool:
    program, source = trace(*compiler, TOP / "tests/peers/programs/calls.c")
    run("valgrind", "--tool=callgrind", "--separate-recs=1", "--callgrind-out-file=theirs", program)
    theirs, what = annotate(SCRATCH / "theirs"), " ".join(compiler)
    return all([
        agrees(f"{what}: calls", own(theirs.calls), own(mix(source, "calls"))),
        agrees(f"{what}: instructions", own(theirs.own), own(mix(source, "executed"))),
        rounding_is_fair(what, source),
        export_agrees(what, source, "executed"),
        agrees(f"{what}: exported calls", own(theirs.calls),
               own(annotate(SCRATCH / "callgrind.out.pdx").calls))])


need("valgrind", "callgrind_annotate", "qemu-x86_64", "clang")
sys.exit(not all([
    valgrind_agrees("gcc", "-O0"), valgrind_agrees("gcc", "-O2"), valgrind_agrees("clang", "-O2"),
    export_agrees("C++", trace("g++", "-O2", TOP / "tests/peers/programs/unwinding.cpp")[1],
                  "executed"),
    export_agrees("samples", FRACTAL, "count"), export_agrees("samples", FRACTAL, "time")]))
