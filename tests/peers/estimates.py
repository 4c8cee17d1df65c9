#!/usr/bin/python3
"""Real programs, sampled by branches and by cycles, give an estimate that is near their trace."""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PDX, BUILD, SCRATCH = (Path(os.environ[name]) for name in ("PDX", "PDX_BUILD", "SCRATCH"))
SYMFS, LOG = SCRATCH / "symfs", SCRATCH / "run.log"
WORKLOADS = {"sqlite": "400", "lua": "10", "cxx": "50"}
SAMPLES = 2000


def output(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def generate(program: str, *options: str) -> Path:
    output(BUILD / "ptsynth", "--symfs", SYMFS, "-o", SCRATCH, *options,
           f"/opt/demo/{program}={LOG}")
    return SCRATCH / "perf.data"


def mix(capture: Path, *options: str) -> dict[str, int]:
    table = output(PDX, "mix", "-q", "--format", "json", "--symfs", SYMFS, *options, capture)
    return {row["mnemonic"]: row["count"] for row in json.loads(table)["rows"]}


def error(counts: dict[str, int], truth: dict[str, int]) -> float:
    """Half the summed differences of the shares."""
    total, true_total = sum(counts.values()), sum(truth.values())
    return 1 - sum(min(counts.get(name, 0) / total, count / true_total)
                   for name, count in truth.items())


def check(program: str, truth: dict[str, int], unit: str, *options: str) -> bool:
    trial = 10007
    events = trial * sum(mix(generate(program, "--branch-period", str(trial), *options)).values())
    capture = generate(program, "--branch-period", str(events // SAMPLES | 1), *options)
    estimate = mix(capture, "--event", "branch-records")
    excess = sum(estimate.values()) / sum(truth.values()) - 1
    print(f"{program}, by {unit}: the mix is off by {error(estimate, truth):.2%}, by "
          f"{error(mix(capture), truth):.2%} without the records, and the total by {excess:+.2%}")
    return error(estimate, truth) <= 0.015 and abs(excess) <= 0.05


def main() -> int:
    folder = SYMFS / "opt/demo"
    folder.mkdir(parents=True)
    passed = True
    for program, size in WORKLOADS.items():
        shutil.copy(BUILD / "workloads" / program, folder)
        output("env", "-i", "-C", folder, str(shutil.which("qemu-x86_64")), "-cpu", "max", "-seed",
               "1", "-plugin", f"{BUILD}/execlog.so,out={LOG}", f"./{program}", size)
        truth = mix(generate(program))
        passed &= check(program, truth, "branches")
        passed &= check(program, truth, "cycles", "--by-cycles")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
