#!/usr/bin/python3
"""Under 4 GiB and 10 seconds, a damaged capture ends in a result or in a clear error.

A result that changes without a new warning must come of a change that regions.py explains.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from regions import UNDETECTABLE, changed_regions

SCRATCH = Path(os.environ["SCRATCH"])
FILES = int(os.environ.get("DAMAGED_FILES", "1000"))
SEED = int(os.environ.get("DAMAGE_SEED", "1"))
LIMITS = ["prlimit", f"--as={4 << 30}", "--cpu=10"]
SCENARIOS = ["fork", "kernel", "snapshots", "aux-samples", "pipe", "event-trace", "jitdump"]
COMMANDS = [["analyze"], ["analyze", "--format", "html"], ["info"], ["events", "--callchain"],
            ["mix", "--by", "event,tid,dso,symbol,line,insn"], ["mix", "--children"], ["lifted"],
            ["export", "--format", "pprof"]]
TRACE_COMMANDS = [["pt"], ["pt", "--call-trace"], ["mix", "--decoder", "libipt"],
                  ["export", "--format", "perfetto"], ["export", "--format", "callgrind"]]
NAME = "damaged.data"
EXTREMES = [0, 1, 7, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 1 << 32, 1 << 63, (1 << 64) - 1]


def originals() -> list[tuple[Path, Path]]:
    """Each capture, with its symfs."""
    found = [(path, path.parent / "symfs") for path in sorted(Path("test-data").glob("*/*.data"))]
    found += [(path, SCRATCH) for path in sorted(Path("test-data/fuzz/capture").iterdir())]
    for name in SCENARIOS:
        subprocess.run([Path(os.environ["PDX_BUILD"], "ptsynth"), "--scenario", name,
                        "-o", SCRATCH / name], check=True, stdout=subprocess.DEVNULL)
        found.append((SCRATCH / name / f"{name}.data", SCRATCH / name / "symfs"))
    return found


def patches(size: int, dice: random.Random) -> list[tuple[int, bytes]]:
    found = []
    for _ in range(dice.choice([1, 1, 2, 8, 40])):
        # Headers and feature sections are small, and would seldom be hit otherwise.
        reach = min(size, dice.choice([400, 3000, size]))
        at = dice.choice([dice.randrange(reach), size - 1 - dice.randrange(reach)])
        width = dice.choice([2, 4, 8])
        patch = dice.choice([dice.choice(EXTREMES).to_bytes(8, "little")[:width],
                             dice.randbytes(dice.choice([1, width, 64]))])
        found.append((at - at % width, patch))
    return found


def altered(data: bytes, changes: list[tuple[int, bytes]]) -> bytes:
    damaged = bytearray(data)
    for at, patch in changes:
        damaged[at:at + len(patch)] = patch
    return bytes(damaged)


def run(data: bytes, command: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        Path(folder, NAME).write_bytes(data)
        return subprocess.run([*LIMITS, os.environ["PDX"], *command, NAME], cwd=folder,
                              capture_output=True, timeout=120)


@cache
def run_sound(original: Path, command: tuple[str, ...]) -> subprocess.CompletedProcess[bytes]:
    return run(original.read_bytes(), command)


def warnings(done: subprocess.CompletedProcess[bytes]) -> set[bytes]:
    """The overview has its own, on standard output."""
    said = done.stderr + done.stdout
    return set(re.findall(rb"(?m)^(?:pdx: warning|  \xe2\x9c\x97|  !).*", said))


def is_silent(done: subprocess.CompletedProcess[bytes],
              sound: subprocess.CompletedProcess[bytes]) -> bool:
    return not done.returncode and done.stdout != sound.stdout and warnings(done) <= warnings(sound)


def classify(original: Path, changes: list[tuple[int, bytes]], command: tuple[str, ...]) -> str:
    """Goes by the first change that is silent by itself."""
    data, sound = original.read_bytes(), run_sound(original, command)
    for change in changes:
        if len(changes) == 1 or is_silent(run(altered(data, [change]), command), sound):
            changes = [change]
            break
    parts = set().union(*(changed_regions(data, *change) for change in changes))
    for name, reason in UNDETECTABLE.items():
        if name in parts:
            return f"silent change, {name} ({reason})"
    return f"FAULT: a silent change of {parts}: {changes}"


def verdict(done: subprocess.CompletedProcess[bytes], must_warn: bool) -> str:
    said = done.stderr.decode(errors="replace")
    if done.returncode == 1:
        named = re.search(rf"(?m)^pdx: error: {re.escape(NAME)}: \S", said)
        return "error" if named and "out of memory" not in said else f"FAULT: unclear: {said}"
    if done.returncode:
        return f"FAULT: status {done.returncode}: {said}"
    if "warning" in said or b"\n  \xe2\x9c\x97" in done.stdout:
        return "result with a warning"
    return "FAULT: a cut went unmentioned" if must_warn else "result"


def try_one(number: int, captures: list[tuple[Path, Path]]) -> str:
    dice = random.Random(SEED << 32 | number)
    original, symfs = dice.choice(captures)
    data, cut = original.read_bytes(), dice.random() < 0.3
    traced = b"intel_pt" in data
    words = dice.choice(COMMANDS + TRACE_COMMANDS * (2 * traced))
    command = (*words, "--symfs", str(symfs.resolve()))
    changes = [] if cut else patches(len(data), dice)
    done = run(data[:dice.randrange(len(data))] if cut else altered(data, changes), command)
    # A stream that is cut between two rounds is whole.
    sized = data.startswith(b"PERFILE2") and data[8] != 16
    outcome = verdict(done, cut and sized and words[0] != "analyze")
    # The HTML report keeps its warnings in its data.
    if changes and "html" not in words and is_silent(done, run_sound(original, command)):
        outcome = classify(original, changes, command)
    if outcome.startswith("FAULT"):
        print(f"file {number} of seed {SEED}, from {original.name}, pdx {' '.join(words)}: "
              f"{outcome[:600]}")
    return outcome.split(":")[0]


def main() -> int:
    captures = originals()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = Counter(pool.map(lambda number: try_one(number, captures), range(FILES)))
    print(f"{FILES} damaged files:")
    for kind, count in outcomes.most_common():
        print(f"{count:6} {kind}")
    return 1 if outcomes["FAULT"] else 0


if __name__ == "__main__":
    sys.exit(main())
