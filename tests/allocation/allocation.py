#!/usr/bin/python3
"""Fails each allocation of each case in turn. See README.md."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from cases import CASES, Case, make_inputs
from libraries import is_excused

BUILD = Path(os.environ["PDX_BUILD"])
SCRATCH = Path(os.environ["SCRATCH"])
TIME_LIMIT = 20
FRAMES_SHOWN = 10


@dataclass
class Outcome:
    status: int  # minus the signal, if one ended it
    out: bytes
    err: bytes
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass
class Allocation:
    number: int
    size: int
    stack: list[str] = field(default_factory=list)
    fork: list[int] = field(default_factory=list)  # the numbers of its "=" line


def read_log(path: Path) -> list[Allocation]:
    allocations: list[Allocation] = []
    for line in path.read_text().splitlines():
        if line.startswith("+ "):
            _, number, size = line.split()
            allocations.append(Allocation(int(number), int(size)))
        elif line.startswith("= "):
            allocations[-1].fork = [int(word) for word in line.split()[1:]]
        else:
            allocations[-1].stack.append(line)
    return allocations


def await_sweeper(work: Path) -> None:
    """After a crash, the directory of an unpacked bundle is removed by another process."""
    for _ in range(500):
        if not any(path.is_dir() for path in work.glob("pdx.*")):
            return
        time.sleep(0.01)


def run(case: Case, home: Path, mode: str) -> tuple[Outcome, list[Allocation]]:
    """Runs in an empty directory, which is TMPDIR too, so that whatever is left there shows."""
    work = home / "work"
    work.mkdir()
    environment = {"HOME": str(work), "TMPDIR": str(work), "LC_ALL": "C", "FAIL_MODE": mode,
                   "FAIL_LOG": str(home / "log")}
    if os.environ.get("EXHAUSTIVE"):
        environment["FAIL_EXHAUSTIVE"] = "1"
    limit = [] if mode == "fork" else ["timeout", "-s", "ALRM", "-k", "1", str(TIME_LIMIT)]
    with open(home / "out", "wb") as out, open(home / "err", "wb") as err:
        status = subprocess.call([*limit, BUILD / f"failing-{case.program}", *case.words.split()],
                                 cwd=work, env=environment, stdin=subprocess.DEVNULL, stdout=out,
                                 stderr=err)
    await_sweeper(work)
    files = {str(path.relative_to(work)): path.read_bytes()
             for path in work.rglob("*") if path.is_file()}
    shutil.rmtree(work)
    outcome = Outcome(status, (home / "out").read_bytes(), (home / "err").read_bytes(), files)
    return outcome, read_log(home / "log")


def by_forking(case: Case, home: Path) -> Iterator[tuple[Allocation, Outcome]]:
    parent, allocations = run(case, home, "fork")
    out, err = (home / "log.out").read_bytes(), (home / "log.err").read_bytes()
    out_start = err_start = 0
    for allocation in allocations:
        status, out_before, err_before, out_end, err_end = allocation.fork
        yield allocation, Outcome(os.waitstatus_to_exitcode(status),
                                  parent.out[:out_before] + out[out_start:out_end],
                                  parent.err[:err_before] + err[err_start:err_end])
        out_start, err_start = out_end, err_end


def by_restarting(case: Case, home: Path,
                  listed: list[Allocation]) -> Iterator[tuple[Allocation, Outcome]]:
    for allocation in listed:
        outcome, failed = run(case, home, str(allocation.number))
        if failed:  # threads may make fewer allocations this time
            yield failed[0], outcome


def fault(case: Case, got: Outcome, sound: Outcome) -> str | None:
    if got == sound:
        return None
    said = [line for line in got.err.splitlines() if line not in sound.err.splitlines()]
    other = [line for line in said
             if b"out of memory" not in line and not re.match(case.also_says, line)]
    if got.status not in (sound.status, 1):
        return f"status {got.status} {said[-1:]}"
    if other:
        return f"other blame, with status {got.status}: {other[0][:200]!r}"
    if got.status != 1:
        return f"another result, with status {got.status}"
    if b"out of memory" not in got.err:
        return "status 1, without the cause"
    wrong = [name for name, content in got.files.items() if sound.files.get(name) != content]
    return f"it left the file {wrong[0]}" if wrong else None


@cache
def describe(frame: str) -> str:
    own = re.match(r"(.*/failing-\w+)\(\+(0x\w+)\)", frame)
    if not own:
        return re.sub(r"^.*/|\[.*", "", frame)
    call = hex(int(own[2], 16) - 1)
    text = subprocess.check_output(["addr2line", "-fpse", own[1], call], text=True)
    return re.sub(r" at .*\?$", "", text.strip())


def check(name: str) -> tuple[bool, str]:
    case, home = CASES[name], Path(tempfile.mkdtemp(dir=SCRATCH))
    sound, listed = run(case, home, "list")
    if sound.status != 0 or not listed or not (sound.out or sound.files):
        return False, f"{name}: the case itself is broken: {sound.err.decode()}"
    tried = reported = excused = 0
    faults: dict[tuple[str, ...], str] = {}
    for allocation, got in (by_restarting(case, home, listed) if case.restart
                            else by_forking(case, home)):
        tried += 1
        what = fault(case, got, sound)
        reported += not what and got.status == 1
        if what and is_excused(allocation.stack, allocation.size, got.status, got.err):
            excused += 1
        elif what:
            stack = tuple(allocation.stack[:FRAMES_SHOWN])
            faults.setdefault(stack, f"  allocation {allocation.number}, of {allocation.size} "
                                     f"bytes: {what}")
    lines = [f"{name}: {tried} failures, {reported} reported, {excused} excused"]
    if faults:
        lines.append(f"FAILED: {case.program} {case.words}")
    for stack, text in faults.items():
        lines += [text, *(f"      {describe(frame)}" for frame in stack)]
    return not faults and reported > 0, "\n".join(lines)


def main() -> bool:
    patterns = os.environ.get("ONLY", "").split() or ["*"]
    names = [name for name in CASES if any(fnmatch(name, pattern) for pattern in patterns)]
    names.sort(key=lambda name: not CASES[name].restart)  # the slowest first
    make_inputs()
    passed = bool(names)
    with ProcessPoolExecutor() as pool:
        for ok, report in pool.map(check, names):
            print(report, flush=True)
            passed &= ok
    return passed


if __name__ == "__main__":
    sys.exit(not main())
