#!/usr/bin/python3
"""On a fresh recording with call chains, pdx's inclusive counts agree with perf's."""
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])
SKIP = 77

# Recursion, a fork, a change of name, and time in the kernel.
SOURCE = r"""
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
void ask_kernel(void) { for (int i = 0; i < 500000; i++) getppid(); }
int main(void)
{
    if (!fork())
        prctl(PR_SET_NAME, "child");
    fibonacci(35);
    ask_kernel();
    wait(0);
    return 0;
}
"""


def output(*words: str, text: str = "") -> str:
    return subprocess.run(words, input=text, capture_output=True, text=True, check=True,
                          timeout=120).stdout


def perf_counts(capture: str) -> Counter[tuple[str, str]]:
    """For each thread name and symbol, the samples that have it on their stack."""
    counts: Counter[tuple[str, str]] = Counter()
    script = output("perf", "script", "-i", capture, "--no-inline", "-F", "comm,ip,sym")
    for sample in filter(str.strip, script.split("\n\n")):
        comm, *frames = sample.strip().splitlines()
        counts.update({(comm.strip(), frame.split()[1]) for frame in frames})
    return counts


def check_chosen_rows(capture: str) -> bool:
    """perf's --symbols drops the samples that end elsewhere, so its whole report is the oracle."""
    report = output("perf", "report", "-i", capture, "--stdio", "--children", "--no-inline", "-g",
                    "none", "--sort", "symbol")
    theirs = {name: (total, own) for total, own, name
              in re.findall(r"([\d.]+)% +([\d.]+)% +\[.\] (main|ask_kernel)\b", report)}
    mix = output(os.environ["PDX"], "mix", "--children", "--symbols", "main,ask_kernel", "--format",
                 "json", capture)
    ours = {row["symbol"]: (row["share"], row["self_share"]) for row in json.loads(mix)["rows"]}
    print(f"chosen rows: perf {theirs}, pdx {ours}")
    return len(ours) == 2 and ours.keys() == theirs.keys() and all(
        abs(100 * share - float(percent)) < 0.006
        for name in ours for share, percent in zip(ours[name], theirs[name]))


def main() -> int:
    capture, program = str(SCRATCH / "perf.data"), str(SCRATCH / "parent")
    record = ["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "2000", "-o", capture]
    if not shutil.which("perf") or subprocess.run([*record, "true"], check=False).returncode:
        print("perf cannot record here")
        return SKIP
    output("gcc", "-O0", "-x", "c", "-", "-o", program, text=SOURCE)
    output(*record, program)

    theirs = perf_counts(capture)
    mix = output(os.environ["PDX"], "mix", "--children", "--by", "comm,symbol", "--format", "json",
                 capture)
    ours = Counter({(row["comm"], row["symbol"]): row["count"] for row in json.loads(mix)["rows"]})
    same = theirs["parent", "fibonacci"] > 0 and theirs["child", "main"] > 0
    for comm in ("parent", "child"):
        for symbol in ("main", "fibonacci", "ask_kernel", "do_syscall_64"):
            print(f"{comm} {symbol}: perf {theirs[comm, symbol]}, pdx {ours[comm, symbol]}")
            same &= theirs[comm, symbol] == ours[comm, symbol]
    for symbol in ("main", "fibonacci", "ask_kernel"):
        calls = json.loads(output(os.environ["PDX"], "calls", symbol, "--format", "json", capture))
        same &= calls["function"]["count"] == theirs["parent", symbol] + theirs["child", symbol]
    return int(not (check_chosen_rows(capture) and same))


if __name__ == "__main__":
    sys.exit(main())
