#!/usr/bin/python3
"""From branch records of a real run under qemu, counts are qemu's, and loops, trips and operations
are those that the source gives.

The samples hold every taken branch, and each has its instructions as its period. So the estimate
must be exact.
"""

import collections
import itertools
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from loop_marks import found_loops, marked_loops
from made_up import ATTR, MMAP, SAMPLE, record

SCRATCH = Path(os.environ["SCRATCH"])
SOURCE = Path("tests/peers/programs/arm64_kernels.c").resolve()
PROGRAM, CAPTURE = SCRATCH / "kernels", SCRATCH / "run.data"
PLAIN = ("--target=aarch64-linux-gnu -march=armv8.2-a+sve -fuse-ld=lld -g -static "
         "-ffp-contract=off -fno-vectorize -fno-slp-vectorize -fno-unroll-loops").split()
# The scalable loop makes 2,000 operations, and is counted as if its vectors had half their width.
FLOPS = {"scalar": 3 * 1000 * 2, "neon": 1000 * 2, "scalable": 1000, "nested": 7 * 13,
         "atomics": 0, "dispatch": 0}
OWN = ["--symbols", ",".join(FLOPS)]
FEATURE, ARCH, RECORDS = 80, 6, 32


class Branch(NamedTuple):
    source: int
    target: int
    done: int  # instructions so far


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def pdx(*words: str | Path, source: Path = CAPTURE) -> Any:
    return json.loads(run(os.environ["PDX"], *words, "--format", "json", "--symfs", "/", source))


def executed_addresses() -> list[int]:
    run("qemu-aarch64", "-cpu", "max,sve-default-vector-length=32,pauth-impdef=on", "-singlestep",
        "-d", "exec,nochain", "-D", SCRATCH / "log", PROGRAM)
    return [int(found, 16) for found in re.findall(r"\[\w+/(\w+)/", (SCRATCH / "log").read_text())]


def branch_records(flow: list[int]) -> Iterator[Branch]:
    """As BRBE makes them for user code: a system call leaves from the instruction after it, and
    addresses in the kernel are 0."""
    mnemonics = {int(address, 16): name for address, name in re.findall(
        r"(?m)^ *(\w+):\t\w+ \t(\S+)", run("aarch64-linux-gnu-objdump", "-d", PROGRAM))}
    for done, (here, there) in enumerate(itertools.pairwise(flow), 1):
        if mnemonics[here] == "svc":
            yield from (Branch(there, 0, done), Branch(0, there, done))
        elif there != here + 4 or mnemonics[here] in ("b", "bl", "br"):
            yield Branch(here, there, done)


def write_samples(flow: list[int]) -> list[int]:
    """Returns the part of the flow that they cover."""
    taken = list(branch_records(flow))
    fields, any_user_branch, raw, instructions_retired = 1 | 2 | 1 << 8 | 1 << 11, 9, 4, 8
    attr = struct.pack("<IIQQQ40xQ", raw, 128, instructions_retired, 1, fields, any_user_branch)
    records = [b"PERFILE2", struct.pack("<Q", 16), record(ATTR, attr.ljust(136, b"\0")),
               record(FEATURE, struct.pack("<QI8s", ARCH, 8, b"aarch64"))]
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                                            run("readelf", "-lW", PROGRAM)):
        records.append(record(MMAP, struct.pack("<IIQQQ", 1, 1, int(address, 16), int(size, 16),
                                                int(offset, 16)) + bytes(PROGRAM) + b"\0"))
    for first in range(0, len(taken) - 1, RECORDS - 1):
        stack = taken[first:first + RECORDS]
        period = stack[-1].done - stack[0].done
        head = struct.pack("<QIIQQ", flow[stack[-1].done], 1, 1, period, len(stack))
        records.append(record(SAMPLE, head + b"".join(
            struct.pack("<QQQ", branch.source, branch.target, 0) for branch in reversed(stack))))
    CAPTURE.write_bytes(b"".join(records))
    return flow[taken[0].done:taken[-1].done]


def check(flags: str) -> bool:
    def agrees(what: str, got: object, expected: object) -> bool:
        if got != expected:
            print(f"{flags}: {what}:\n  expected {expected!s:.999}\n  got      {got!s:.999}")
        return got == expected

    def codes(document: Any) -> set[str]:
        return {each["code"] for each in document["diagnostics"]}

    run("clang", *flags.split(), *PLAIN, SOURCE, "-o", PROGRAM)
    truth = collections.Counter(write_samples(executed_addresses()))
    counts = pdx("mix", "--by", "address", "--metrics", "executed")
    loops = pdx("loops", "--event", "branch-records", *OWN)["rows"]
    flops = pdx("mix", "--by", "symbol", "--metrics", "flops", *OWN)
    function, = pdx("annotate", "atomics", "--event", "branch-records")["functions"]
    every_key = ["mix", "--by", "insn,mnemonic,category,isa,width,vectors,level,simd,element",
                 "--metrics", "executed,flops"]
    run(os.environ["PDX"], "batch", "--force", "--event", "branch-records", "--symfs", "/", "-o",
        SCRATCH / "saved", CAPTURE)
    saved = pdx(*every_key, source=next((SCRATCH / "saved").rglob("*.pdx")))
    return all([
        agrees("counts", {int(row["address"], 16): row["executed"] for row in counts["rows"]},
               dict(truth)),
        agrees("the unit of the period", "executions_unscaled" in codes(counts), False),
        agrees("loops", found_loops(loops), marked_loops(SOURCE, "-O0" in flags)),
        agrees("nesting", [row["depth"] for row in loops if row["symbol"] == "nested"], [0, 1]),
        agrees("flops", {row["symbol"]: row["flops"] for row in flops["rows"]}, FLOPS),
        agrees("the scalable part", [each["amount"] for each in flops["diagnostics"]
                                     if each["code"] == "flops_scalable"], [FLOPS["scalable"]]),
        agrees("callees", [(insn["callee"].strip("_"), insn["count"])
                           for insn in function["instructions"] if "callee" in insn],
               [("getpid", 13)]),
        agrees("atomics", [(row["mnemonic"], row["executed"]) for row in pdx(
            "mix", "--where", "isa=LSE", "--metrics", "executed", *OWN)["rows"]],
            [("ldaddal", 13)]),
        agrees("the level", pdx("analyze", "--event", "branch-records", *OWN)["arm64_level"],
               "Armv8.1"),
        agrees("a saved profile", (saved["rows"], "flops_scalable" in codes(saved)),
               (pdx(*every_key)["rows"], True)),
    ])


sys.exit(not all([check(flags) for flags in ("-O0", "-O2", "-O2 -mbranch-protection=standard")]))
