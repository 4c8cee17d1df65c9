"""The benchmarks' inputs, made on first use and kept under the build directory."""

import csv
import math
import os
import struct
import subprocess
import sys
from array import array
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, PDX, Command, output, require

KEPT = BUILD / "bench"
SHARED = Path(os.environ["SHARED"]) / "pt"
PYTHON = "/usr/bin/python3.11"
WORKLOAD = Path(__file__).with_name("workload.py")
PING_PONG = Path(__file__).with_name("ping_pong.py")
SHORT_PERIOD_US = 25
TRACEPOINTS = ("raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_switch,"
               "sched:sched_waking,sched:sched_stat_runtime")

DATA_SECTION_AT, FEATURES = 40, slice(72, 104)
SAMPLE_TIMES = 21  # the feature with the times of the first sample and the last
SAMPLE, FINISHED_ROUND = 9, 68
SAMPLE_WORDS, TIME_WORD = 4, 3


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


def first_release() -> Path:
    """Its pdx, with its own flags: those that check-released builds are not optimised as much."""
    commit = Path("tests/released/commits").read_text().splitlines()[1].split()[0]
    tree = KEPT / commit
    if not (tree / "build/pdx").exists():
        announce("the first release")
        tree.mkdir(exist_ok=True)
        output(["bash", "-euo", "pipefail", "-c",
                'git archive "$0" | tar -xC "$1"; '
                'env -i PATH="$PATH" make -j"$(nproc)" -C "$1" build/pdx', commit, tree])
    return tree / "build/pdx"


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
                       stdout=sys.stderr, env={**os.environ, "BUILD": str(BUILD), "MAKEFLAGS": ""})
    return Trace(name, made / data.name, made / "symfs", made)


def python_recording(duration: float, period_us: int, dumps: bool = False) -> Path:
    data = KEPT / f"python-{duration}s-{period_us}us{'-dumps' if dumps else ''}.data"
    if not data.exists():
        announce(data.name)
        draft = data.with_suffix(".part")
        output(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock:u", "-m", "1024",
                *(["--call-graph", "dwarf"] if dumps else []),
                "-c", str(1000 * period_us), "-o", draft, "--", PYTHON, WORKLOAD, str(duration)])
        draft.rename(data)
    return data


def python_samples(wanted: int = 1_500_000) -> Path:
    """About so many samples. The rate that the kernel really gives differs between machines."""
    rate = sum(pdx_counts("event", [python_recording(2, SHORT_PERIOD_US)]).values()) / 2
    return python_recording(math.ceil(wanted / rate), SHORT_PERIOD_US)


def python_dumps(duration: float = 6) -> Path:
    """10,000 stack dumps of 8 KiB for each second."""
    return python_recording(duration, 100, dumps=True)


def without_dwarf(data: Path) -> Path:
    """A symfs with the capture's binaries, and only the symbols of their debug files."""
    root = KEPT / "without-dwarf"
    for line in output(["perf", "buildid-list", "-i", data]).splitlines():
        build_id, path = line.split(maxsplit=1)
        debug_path = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        for file in filter(Path.is_file, map(Path, (path, debug_path))):
            copy = root / file.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            output(["objcopy", "--strip-debug", file, copy])
    return root


def tracepoints(wanted: int) -> Path:
    """About so many, of system calls and the scheduler. Their number for each turn is tried out."""
    def record(turns: int) -> Path:
        data = KEPT / f"tracepoints-{turns}.data"
        if not data.exists():
            announce(data.name)
            draft = data.with_suffix(".part")
            output(["perf", "record", "-q", "--no-buildid-cache", "-m", "4096", "-e", TRACEPOINTS,
                    "-o", draft, "--", PYTHON, PING_PONG, str(turns)])
            draft.rename(data)
        return data

    trial = 20_000
    return record(trial * wanted // pdx_counts("event", [record(trial)]).total())


def branch_samples(source: Trace, count: int) -> Path:
    """Samples with 32 branch records each. perf inject finds code only in its build-id cache."""
    data = KEPT / f"{source.name}-{count}-branches.data"
    perf: Command = ["perf", "--buildid-dir", KEPT / "build-ids"]
    if not data.exists():
        announce(data.name)
        for program in filter(Path.is_file, source.symfs.rglob("*")):
            output([*perf, "buildid-cache", "-a", program])
        output([*perf, "inject", f"--itrace=i{source.instructions() // count | 1}il32", "--strip",
                "-i", source.data, "-o", data])
    return data


def repeated(data: Path, times: int, copy: Path) -> Path:
    """A longer capture: the same, with its samples again and again at later times."""
    whole = data.read_bytes()
    start, size = struct.unpack_from("<QQ", whole, DATA_SECTION_AT)
    samples, at = array("Q"), start
    while at < start + size:
        kind, length = struct.unpack_from("<I2xH", whole, at)
        if kind == SAMPLE:
            require(length == 8 * SAMPLE_WORDS, "a sample holds an address, a thread and a time")
            samples.frombytes(whole[at:at + length])
        at += length
    moments = samples[TIME_WORD::SAMPLE_WORDS]
    span, added = max(moments) - min(moments) + 1, (times - 1) * (8 * len(samples) + 8)
    rest = bytearray(whole[start + size:])
    features = int.from_bytes(whole[FEATURES], "little")
    for index, feature in enumerate(bit for bit in range(256) if features >> bit & 1):
        offset = struct.unpack_from("<Q", rest, 16 * index)[0]
        struct.pack_into("<Q", rest, 16 * index, offset + added)
        if feature == SAMPLE_TIMES:
            struct.pack_into("<QQ", rest, offset - start - size, min(moments),
                             max(moments) + (times - 1) * span)
    with copy.open("wb") as file:
        file.write(whole[:start + size])
        for again in range(1, times):
            samples[TIME_WORD::SAMPLE_WORDS] = array("Q", (t + again * span for t in moments))
            file.write(samples.tobytes() + struct.pack("<IHH", FINISHED_ROUND, 0, 8))
        file.write(rest)
        file.seek(DATA_SECTION_AT + 8)
        file.write(struct.pack("<Q", size + added))
    return copy


def comm_trace(records: int) -> tuple[Path, int]:
    """The trace, and the bytes that pass between its threads."""
    path = KEPT / f"comm-{records}.pcs"
    crossed = path.with_suffix(".crossed")
    if not crossed.exists():
        announce(path.name)
        crossed.write_text(output([BUILD / "comm-trace", str(records), path]))
    return path, int(crossed.read_text())
