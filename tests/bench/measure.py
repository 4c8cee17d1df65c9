"""Running and timing whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

BUILD = Path(os.environ["PDX_BUILD"])
PDX = BUILD / "pdx"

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


def best_seconds(command: Command, stdin: Path = Path(os.devnull)) -> float:
    """The best of 3 to 15 runs, stopping after 3 seconds; of 1 if that takes over 10."""
    times = [seconds(command, stdin)]
    while times[0] < 10 and (len(times) < 3 or (len(times) < 15 and sum(times) < 3)):
        times.append(seconds(command, stdin))
    return min(times)


def peak_heap_mib(command: Command) -> float:
    """The most anonymous memory seen in the process, which leaves out the files that it maps."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]))
            time.sleep(0.002)
    require(process.returncode == 0, f"{command[0]} succeeds")
    return peak / 1024
