"""Running and timing whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

BUILD = Path(os.environ["PDX_BUILD"])
PDX = BUILD / "pdx"

LEAST_TURNS, MOST_TURNS, ENOUGH_SECONDS = 3, 9, 12
RUNS_PER_TURN, SHORT_SECONDS = 3, 0.5

Command = Sequence[str | Path]


def output(command: Command, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def lines(command: Command) -> Iterator[bytes]:
    """The output of a command that writes too much to hold."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        yield from process.stdout
    require(process.returncode == 0, f"{command[0]} succeeds")


def require(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"wrong result, so nothing is timed. Expected: {claim}")


def seconds(command: Command, stdin: Path = Path(os.devnull)) -> float:
    with stdin.open("rb") as source:
        start = time.perf_counter()
        subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def race(*commands: Command, stdin: Path = Path(os.devnull),
         turns: int = MOST_TURNS) -> list[float]:
    """The median time of each. They take turns, since a shared machine's speed drifts."""
    times: list[list[float]] = [[] for _ in commands]
    start = time.perf_counter()
    for turn in range(turns):
        if turn >= LEAST_TURNS and time.perf_counter() - start > ENOUGH_SECONDS:
            break
        for command, own in zip(commands, times):
            own.append(seconds(command, stdin))
            while len(own) < RUNS_PER_TURN * (turn + 1) and own[-1] < SHORT_SECONDS:
                own.append(seconds(command, stdin))
    return [median(own) for own in times]


def report(work: str, peer: str, times: Sequence[float], goal: float | None = None) -> float:
    ours, theirs = times
    ratio = theirs / ours
    print(f"{work:<46} {1000 * ours:8.1f} ms   {peer:<27} {1000 * theirs:8.1f} ms "
          f"{ratio:6.{1 if ratio >= 2 else 2}f}x{verdict(ratio, goal)}", flush=True)
    return ratio


def verdict(ratio: float, goal: float | None) -> str:
    return "" if goal is None else f"   goal {goal:g}x{'' if ratio >= goal else ': MISSED'}"


def peak_heap_mib(command: Command) -> float:
    """The most anonymous memory seen in the process, which leaves out the files that it maps."""
    return peak_mib(command, "RssAnon")


def peak_mib(command: Command, field: str) -> float:
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith(f"{field}:"):
                    peak = max(peak, int(line.split()[1]))
            time.sleep(0.002)
    require(process.returncode == 0, f"{command[0]} succeeds")
    return peak / 1024
