#!/usr/bin/python3
"""How often pdx diff --fail-above fails without cause, and how often it misses a slowdown.

Records each program many times in turn: twice unchanged, and then with each slowdown. Every
comparison takes neighbouring rounds, and comparisons of one size share no recording.
usage: gate.py [ROUNDS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, stdev

from measure import PDX, output

LIMIT = 2
SLOWDOWNS = 10, 30
RUNS = (1, 1), (4, 1), (3, 3), (5, 5), (10, 10)

# The number of steps, and one step. The second is at the mercy of caches and of other programs.
WORKLOADS = {"arithmetic": (30_000_000, "x = x * 1664525 + (x >> 7)"),
             "memory": (10_000_000, "table[(x = x * 1664525 + 1013904223) >> 9]++")}

# Half of the work is in `hot`, which also takes the slowdown. Twenty functions share the rest.
PROGRAM = """
#include <stdlib.h>
static volatile unsigned sink, table[1 << 23];
#define WORK(name) __attribute__((noipa)) void name(long n) \\
    { unsigned x = sink; while (n--) STEP; sink = x; }
WORK(hot)
""" + "".join(f"WORK(cold{i})\n" for i in range(20)) + """
int main(int argc, char **argv)
{
    long steps = STEPS / 10, percent = atol(argv[1]);
    for (int i = 0; i < 10; i++) {
        hot(steps + steps * percent / 50);
""" + "".join(f"cold{i}(steps / 20);\n" for i in range(20)) + "}}\n"


def record(program: Path, slowdown: int, capture: Path) -> Path:
    output(["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "10000",
            "-o", capture, program, str(slowdown)])
    return capture


def gate_fails(a: list[Path], b: list[Path]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        sides = [Path(scratch, "a"), Path(scratch, "b")]
        for side, captures in zip(sides, (a, b)):
            side.mkdir()
            for capture in captures:
                (side / capture.name).hardlink_to(capture)
        done = subprocess.run([PDX, "diff", "--fail-above", str(LIMIT), *sides],
                              capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return done.returncode == 3


def samples(capture: Path) -> int:
    rows = output([PDX, "mix", "--by", "event", "--format", "csv", capture]).splitlines()
    return int(rows[1].split(",")[1])


def measure(name: str, steps: int, step: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "work")
        output(["cc", "-O2", f"-DSTEPS={steps}", f"-DSTEP={step}", "-x", "c", "-", "-o", program],
               PROGRAM)
        slowdowns = 0, 0, *SLOWDOWNS
        turns = [[record(program, slowdown, Path(scratch, f"{turn}-{index}.data"))
                  for index, slowdown in enumerate(slowdowns)] for turn in range(rounds)]
        baseline, *others = ([turn[index] for turn in turns] for index in range(len(slowdowns)))
        counts = [samples(capture) for capture in baseline]
        print(f"\n{name}: a run has {mean(counts):.0f} samples, with a deviation of "
              f"{stdev(counts) / mean(counts):.1%}. The gate is --fail-above {LIMIT}.\n")
        print("| Runs of A, B | Comparisons | False alarms |",
              *(f"Misses of +{slowdown}% |" for slowdown in SLOWDOWNS))
        print("|---" * (3 + len(SLOWDOWNS)) + "|")
        for runs_a, runs_b in RUNS:
            starts = range(0, rounds - runs_a + 1, runs_a)
            alarms, *found = (sum(gate_fails(baseline[at:at + runs_a], other[at:at + runs_b])
                                  for at in starts) for other in others)
            print(f"| {runs_a}, {runs_b} | {len(starts)} | {alarms} |",
                  *(f"{len(starts) - hits} |" for hits in found), flush=True)


if __name__ == "__main__":
    for workload, (count, code) in WORKLOADS.items():
        measure(workload, count, code, int(sys.argv[1]) if sys.argv[1:] else 60)
