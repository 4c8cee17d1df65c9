#!/usr/bin/python3
"""Under 4 GiB and 10 seconds, a damaged capture ends in a result or in a clear error."""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])
FILES = int(os.environ.get("DAMAGED_FILES", "1000"))
SEED = int(os.environ.get("DAMAGE_SEED", "1"))
LIMITS = ["prlimit", f"--as={4 << 30}", "--cpu=10"]
SCENARIOS = ["fork", "kernel", "snapshots", "aux-samples", "pipe", "event-trace", "jitdump"]
COMMANDS = [["analyze"], ["analyze", "--format", "html"], ["info"], ["events", "--callchain"],
            ["mix", "--by", "event,tid,dso,symbol,line,insn"], ["mix", "--children"], ["lifted"],
            ["export", "--format", "pprof"]]
TRACE_COMMANDS = [["pt"], ["pt", "--call-trace"], ["mix", "--decoder", "libipt"],
                  ["export", "--format", "perfetto"]]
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


def altered(data: bytes, dice: random.Random) -> bytes:
    damaged = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 8, 40])):
        # Headers and feature sections are small, and would seldom be hit otherwise.
        reach = min(len(data), dice.choice([400, 3000, len(data)]))
        at = dice.choice([dice.randrange(reach), len(data) - 1 - dice.randrange(reach)])
        size = dice.choice([2, 4, 8])
        patch = dice.choice([dice.choice(EXTREMES).to_bytes(8, "little")[:size],
                             dice.randbytes(dice.choice([1, size, 64]))])
        at -= at % size
        damaged[at:at + len(patch)] = patch
    return bytes(damaged)


def verdict(done: subprocess.CompletedProcess[bytes], path: Path, must_warn: bool) -> str:
    said = done.stderr.decode(errors="replace")
    if done.returncode == 1:
        named = re.search(rf"(?m)^pdx: error: {re.escape(str(path))}: \S", said)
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
    command = dice.choice(COMMANDS + TRACE_COMMANDS * (2 * traced))
    path = SCRATCH / f"damaged-{number}.data"
    path.write_bytes(data[:dice.randrange(len(data))] if cut else altered(data, dice))
    done = subprocess.run([*LIMITS, os.environ["PDX"], *command, "--symfs", symfs, path],
                          capture_output=True, timeout=120)
    path.unlink()
    # A stream that is cut between two records is whole.
    sized = data.startswith(b"PERFILE2") and data[8] != 16
    outcome = verdict(done, path, cut and sized and command[0] != "analyze")
    if outcome.startswith("FAULT"):
        print(f"file {number} of seed {SEED}, from {original.name}, pdx {' '.join(command)}: "
              f"{outcome[:600]}")
    return outcome.split(":")[0]


def main() -> int:
    captures = originals()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = Counter(pool.map(lambda number: try_one(number, captures), range(FILES)))
    print(f"{FILES} damaged files:", ", ".join(f"{n} {kind}" for kind, n in outcomes.most_common()))
    return 1 if outcomes["FAULT"] else 0


if __name__ == "__main__":
    sys.exit(main())
