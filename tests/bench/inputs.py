"""The benchmarks' inputs, made on first use and kept under the build directory."""

import csv
import os
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, PDX, Command, output

KEPT = BUILD / "bench"
SHARED = Path(os.environ["SHARED"]) / "pt"
PYTHON = "/usr/bin/python3.11"
WORKLOAD = Path(__file__).with_name("workload.py")


def announce(what: str) -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    print(f"making {what}", file=sys.stderr)


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def pdx_counts(keys: str, arguments: Command) -> Counter[tuple[str, ...]]:
    rows = list(csv.reader(output([PDX, "mix", "--format", "csv", "--by", keys,
                                   *arguments]).splitlines()))
    return Counter({tuple(row[:-3]): int(row[-3]) for row in rows[1:]})


@dataclass
class Trace:
    name: str
    data: Path
    symfs: Path
    truth_directory: Path

    def arguments(self) -> Command:
        return ["--symfs", self.symfs, "-i", self.data]

    def instructions(self) -> int:
        threads = read_tsv(self.truth_directory / f"{self.name}.truth.tsv")
        return sum(int(thread["instructions"]) for thread in threads)

    def truth(self) -> Counter[tuple[str, ...]]:
        return Counter({(path.suffixes[0][1:], "0x" + row["elf_address"]): int(row["count"])
                        for path in self.truth_directory.glob(f"{self.name}.*.counts.tsv")
                        for row in read_tsv(path)})


def trace(name: str) -> Trace:
    """From the shared captures if it is among them; else generated, which takes a minute."""
    data, packed = KEPT / f"{name}.data", SHARED / f"{name}.data.zst"
    if (SHARED / data.name).exists():
        return Trace(name, SHARED / data.name, SHARED / "symfs", SHARED)
    if packed.exists():
        if not data.exists():
            announce(data.name)
            output(["zstd", "-qd", packed, "-o", data])
        return Trace(name, data, SHARED / "symfs", SHARED)
    made = KEPT / "generated"
    if not (made / f"{name}.truth.tsv").exists():
        announce(data.name)
        subprocess.run(["tests/support/ptsynth/make-captures", made, name], check=True,
                       stdout=sys.stderr, env={**os.environ, "BUILD": str(BUILD)})
    return Trace(name, made / data.name, made / "symfs", made)


def python_recording(duration: float, period_us: int) -> Path:
    data = KEPT / f"python-{duration}s-{period_us}us.data"
    if not data.exists():
        announce(data.name)
        draft = data.with_suffix(".part")
        output(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:u", "-m", "4096",
                "-c", str(1000 * period_us), "-o", draft, "--", PYTHON, WORKLOAD, str(duration)])
        draft.rename(data)
    return data


def comm_trace(records: int) -> Path:
    path = KEPT / f"comm-{records}.pcs"
    if not path.exists():
        announce(path.name)
        output([BUILD / "comm-trace", str(records), path.with_suffix(".part")])
        path.with_suffix(".part").rename(path)
    return path
