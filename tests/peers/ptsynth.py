#!/usr/bin/python3
"""Checks the generator of Intel PT captures: perf must decode each capture to its ground truth.

usage: ptsynth.py [SCENARIO | SEED]...     (default: every scenario, and some random captures)
"""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

PTSYNTH = Path(os.environ["PDX_BUILD"]) / "ptsynth"
SCRATCH = Path(os.environ["SCRATCH"])
RANDOM_CAPTURES = 40
GUEST_TID = "77"
CHANGES = ("cbr", "event-trace")

Rows = list[dict[str, str]]


class Mismatch(Exception):
    pass


def read_table(path: Path) -> Rows:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def perf_script(data: Path, itrace: str, fields: str) -> list[str]:
    symfs = data.parent / "symfs"
    contents = data.read_bytes()
    # perf 6.1 misplaces the trace of a pipe-mode capture unless it comes through a pipe.
    is_pipe = contents[8] == 16
    command = ["perf", "script", "-i", "-" if is_pipe else str(data), "--symfs", str(symfs),
               f"--itrace={itrace}", "-F", fields]
    if (data.parent / "kcore_dir").exists():
        command += ["--kallsyms", str(data.parent / "kcore_dir/kallsyms")]
    if (data.parent / "guestmount").exists():
        command += ["--guestmount", str(data.parent / "guestmount")]
    result = subprocess.run(command, input=contents if is_pipe else b"", capture_output=True,
                            timeout=30)
    if result.returncode:
        raise Mismatch(f"perf failed: {result.stderr.decode().strip()}")
    return result.stdout.decode().splitlines()


def expect_equal(what: str, got: list[str], expected: list[str]) -> None:
    if got == expected:
        return
    at = next((i for i, (a, b) in enumerate(zip(got, expected)) if a != b),
              min(len(got), len(expected)))
    raise Mismatch(f"{what}: perf has {len(got)}, the truth {len(expected)}; from number {at}, "
                   f"{got[at:at + 3]} against {expected[at:at + 3]}")


def check_instructions(data: Path, steps: Rows, events: Rows) -> None:
    got: dict[str, list[str]] = defaultdict(list)
    expected: dict[str, list[str]] = defaultdict(list)
    errors: Counter[str] = Counter()
    for line in perf_script(data, "i1ie", "tid,event,ip"):
        words = line.split()
        if "trace error" in line:
            errors[line.rsplit(": ", 1)[1]] += 1
        elif words[1].startswith("instructions"):
            got[words[0]].append(words[2])
    for step, following in zip(steps, steps[1:] + steps[-1:]):
        # perf gives the guest the instruction that enters it too.
        in_guest = "1" in (step["guest"], following["guest"])
        in_guest_task = in_guest and data.parent.name == "guest-sideband"
        expected[GUEST_TID if in_guest_task else step["tid"]].append(step["ip"])
    causes = {"overflow": "Overflow packet", "truncated": "Lost trace data"}
    expect_equal("errors", sorted(errors.elements()),
                 sorted(causes[row["event"]] for row in events if row["event"] in causes))
    for tid in sorted(got.keys() | expected.keys()):
        expect_equal(f"instructions of {tid}", got[tid], expected[tid])


def describe(event: dict[str, str]) -> str:
    """The event as perf prints it, or nothing for a kind that it does not print."""
    value, detail = int(event["value"], 16), int(event["detail"], 16)
    # perf 6.1 drops the payload of a PWRE that follows no MWAIT.
    state = "" if value & 0x80 else f" hw: 0 cstate: {value >> 12} sub-cstate: {value >> 8 & 15}"
    return {
        "ptwrite": f"ptwrite {value:#x}",
        "mwait": f"hints: {value:#x} extensions: {detail:#x}",
        "pwre": f"pwre:{state}",
        "exstop": f"exstop: IP: {value}",
        "pwrx": f"deepest cstate: {value & 15} last cstate: {value >> 4 & 15} "
                f"wake reason: {value >> 8:#x}",
        "cfe": f"cfe: {'INTR' if value == 1 else 'IRET'} vector: {detail}",
        "evd": f"PFA: {value:#x}",
        "sample": f"sample {event['ip']}",
    }.get(event["event"], "")


def check_events(data: Path, events: Rows) -> None:
    got: list[str] = []
    for line in perf_script(data, "wpI", "event,ip,synth"):
        line = " ".join(line.split())
        after_mwait = got and got[-1].startswith("hints")
        got += re.findall(r"pwre: .* sub-cstate: \d+" if after_mwait else "pwre:", line)
        got += re.findall(r"hints: \S+ extensions: \S+|exstop: IP: \d|"
                          r"deepest .* reason: \S+|PFA: \S+", line)
        got += [f"ptwrite {payload}" for payload in re.findall(r"payload: (\S+)", line)]
        got += [f"{name} {vector}" for name, vector
                in re.findall(r"(cfe: \S+) IP: \d (vector: \d+)", line)]
        got += [f"sample {ip}" for ip in re.findall(r"branch-misses\S* (\S+)", line)]
    expect_equal("events", sorted(got), sorted(filter(None, map(describe, events))))


def check_changes(data: Path, events: Rows) -> None:
    """Frequencies, PSB offsets and the interrupt flag, on each CPU in order."""
    lines = perf_script(data, "pI", "cpu,event,synth")
    patterns = {"cbr": r"cbr: +(\d+) ", "psb": r"psb offs: (\S+)", "iflag": r"IFLAG: \d->(\d)"}
    for kind, pattern in patterns.items():
        for cpu in sorted({row["cpu"] for row in events}):
            text = "\n".join(line for line in lines if f"[{int(cpu):03}]" in line)
            expect_equal(f"{kind} on CPU {cpu}",
                         [f"{int(value, 0):x}" for value in re.findall(pattern, text)],
                         [row["value"] for row in events
                          if row["event"] == kind and row["cpu"] == cpu])


def check_transactions(data: Path, steps: Rows, events: Rows) -> None:
    flagged = [line.split()[-1] for line in perf_script(data, "i1i", "flags,ip") if "x" in line]
    expect_equal("instructions in transactions", flagged,
                 [step["ip"] for step in steps if step["transaction"] == "1"])
    aborts = [line.split()[-3] for line in perf_script(data, "b", "flags,ip,addr")
              if "tx abrt" in line]
    expect_equal("aborts", aborts, [row["ip"] for row in events if row["event"] == "abort"])


def inject_jit(data: Path) -> None:
    """perf reads JIT code only from the ELF files that `perf inject` makes of a dump.

    It looks for the dump at the recorded path, so this makes that a path from the root of symfs.
    """
    symfs = data.parent / "symfs"
    data.write_bytes(data.read_bytes().replace(b"/opt/demo/jit-", b"./op/demo/jit-"))
    (symfs / "op").symlink_to("opt")
    injected = data.with_name("injected.data")
    subprocess.run(["perf", "--buildid-dir", data.parent / "cache", "inject", "--jit", "-i", data,
                    "-o", injected], cwd=symfs, check=True, timeout=30)
    injected.replace(data)


def check(case: str) -> None:
    folder = SCRATCH / case
    # perf counts the padding between AUXTRACE records in the offset of a PSB.
    one_piece = ["--chunk-bytes", "1000000"] if case in CHANGES else []
    subprocess.run([PTSYNTH, "--random" if case.isdigit() else "--scenario", case, *one_piece,
                    "--name", "perf", "-o", folder], check=True)
    data = folder / "perf.data"
    if case == "jitdump":
        inject_jit(data)
    events = read_table(folder / "perf.events.tsv")
    steps = read_table(folder / "perf.steps.tsv")
    check_instructions(data, steps, events)
    if case in CHANGES:
        check_changes(data, events)
    if case == "transactions":
        check_transactions(data, steps, events)
    if any(map(describe, events)):
        check_events(data, events)


def default_cases() -> list[str]:
    listing = subprocess.run([PTSYNTH, "--list"], check=True, capture_output=True, text=True)
    rows = [line.split("\t") for line in listing.stdout.splitlines()]
    names = [row[0] for row in rows if row[1] == "perf" or row[0] == "jitdump"]
    print("not checked by perf:", *(row[0] for row in rows if row[0] not in names))
    return names + [str(seed) for seed in range(RANDOM_CAPTURES)]


def main() -> int:
    if not shutil.which("perf"):
        print("perf is not installed")
        return 77
    failures = 0
    for case in sys.argv[1:] or default_cases():
        try:
            check(case)
        except (Mismatch, subprocess.SubprocessError) as mismatch:
            print(f"{case}: {mismatch}")
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
