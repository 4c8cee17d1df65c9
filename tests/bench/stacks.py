"""The benchmarks of stacks and time from Intel PT."""

import json
import re
from collections import Counter
from statistics import geometric_mean

import inputs
from measure import PDX, Command, lines, output, race, report, require, verdict
from traces import LIBIPT, ONE_STREAM, checked_libipt

PERF = "perf script --itrace=e"
TIMED_FUNCTION = "sqlite3BtreeInsert"


def checked_export(trace: inputs.Trace) -> Command:
    """The counts by symbol come from the counting walker, which pt-mix holds to the truth."""
    command: Command = [PDX, "export", "-j2", *trace.arguments()]
    leaves: Counter[tuple[str, ...]] = Counter()
    for line in lines(command):
        stack, count = line.decode().rsplit(" ", 1)
        leaves[(stack.rsplit(";", 1)[1],)] += int(count)
    require(leaves.total() == trace.instructions(), f"the stacks of {trace.name} hold all of it")
    require(all(leaves[name] == count for name, count
                in inputs.pdx_counts("symbol", trace.arguments()).most_common(20)),
            "they end in the functions that ran")
    return command


def folded() -> None:
    mean = geometric_mean(
        report(f"export -j2 {trace.name}", LIBIPT,
               race(checked_export(trace), checked_libipt(trace)))
        for trace in map(inputs.trace, ONE_STREAM))
    print(f"{'export -j2, geometric mean':<100} {mean:6.1f}x{verdict(mean, 25)}")
    trace = inputs.trace("cxx-large")
    report("export -j2 cxx-large", LIBIPT, race(checked_export(trace), checked_libipt(trace)), 3)


def html() -> None:
    trace = inputs.trace("sqlite-large")
    command: Command = [PDX, "analyze", "--format", "html", "-j2", *trace.arguments()]
    page = output(command)
    require(f"{trace.instructions():,}" in page and "__libc_start_main" in page,
            "the page has every instruction, and stacks")
    report("analyze --format html -j2 sqlite-large", LIBIPT,
           race(command, checked_libipt(trace)), 5)


def times() -> None:
    trace = inputs.trace("multi-large")
    peer: Command = ["perf", "script", "--itrace=e", *trace.arguments()]
    cycles: Command = [PDX, "mix", "-j2", "--metrics", "cycles", "--by", "symbol",
                       *trace.arguments()]
    calls: Command = [PDX, "calls", "-j2", TIMED_FUNCTION, *trace.arguments()]
    ours = sum(row["cycles"] for row in json.loads(output([*cycles, "--format", "json"]))["rows"])
    theirs = sum(int(found[1]) for line in lines(["perf", "script", "--itrace=i10000i", "-F",
                                                  "ipc", *trace.arguments()])
                 if (found := re.search(rb"/(\d+)\)", line)))
    require(abs(ours / theirs - 1) < 0.01, "the cycles add up to perf's")
    timed = json.loads(output([*calls, "--format", "json"]))
    require(timed["durations"]["calls"] == timed["function"]["calls"] > 0, "every call is timed")
    both = race(cycles, calls, peer)
    report("mix --metrics cycles -j2 multi-large", PERF, (both[0], both[2]), 15)
    report(f"calls {TIMED_FUNCTION} -j2 multi-large", PERF, (both[1], both[2]), 8)
