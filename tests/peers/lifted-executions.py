#!/usr/bin/python3
"""The executions that pdx lifted infers from a trace must be those that the guest program counts.

A made-up program is built with gcc and with clang at -O2, and traced by replaying a run under qemu.
The truth comes from another build, in which each guest instruction counts itself. That also gives
the time in the runtime, for which pdx needs the trace's stacks.
"""

import json
import os
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from programs.mips_lifter import BASE, program
from symbolizer import PDX, SCRATCH, need, run

BUILD = Path(os.environ["PDX_BUILD"]).resolve()
GAME = SCRATCH / "symfs/opt/demo/game"
FLAGS = ("-g -w -fno-strict-aliasing -ffreestanding -nostdlib -static -fno-stack-protector "
         "-Wl,-e,start main.c funcs_0.c").split()
SEEDS = [int(word) for word in os.environ.get("SEEDS", "1").split()]
FUNCTIONS = 16
LEAST_EXACT, TOP_MNEMONICS, MOST_ERROR = 0.98, 9, 0.03


def generate(seed: int, functions: int) -> tuple[list[int], list[str]]:
    """Writes the sources, and returns the true count and the mnemonic of each instruction."""
    source, main_source, mnemonics = program(seed, functions)
    (SCRATCH / "funcs_0.c").write_text(source)
    (SCRATCH / "main.c").write_text(main_source)
    run("gcc", "-DCOUNT", *FLAGS, "-o", "counting")
    raw = subprocess.run([SCRATCH / "counting"], capture_output=True, check=True, timeout=60).stdout
    return [count for count, in struct.iter_unpack("<Q", raw)], mnemonics


def traced(*compiler: str) -> Any:
    run(*compiler, *FLAGS, "-o", GAME)
    run("qemu-x86_64", "-plugin", f"{BUILD}/execlog.so,out=log", GAME)
    run(BUILD / "ptsynth", "--symfs", "symfs", "-o", ".", "--name", "run", "/opt/demo/game=log")
    return json.loads(run(PDX, "lifted", "--strict", "--format", "json", "--symfs", "symfs",
                          "--source-dir", SCRATCH, "run.data"))


def agrees(compiler: str, counts: list[int], mnemonics: list[str]) -> bool:
    report = traced(compiler, "-O2")
    truth = {f"{BASE + 4 * i:#010x}": count for i, count in enumerate(counts) if count}
    got = {row["name"]: row.get("executions") for row in report["addresses"]}
    addresses = truth.keys() | got.keys()
    exact = sum(truth.get(address, 0) == got.get(address) for address in addresses)

    totals: Counter[str] = Counter()
    for mnemonic, count in zip(mnemonics, counts):
        totals[mnemonic] += count
    inferred = {row["name"]: row.get("executions", 0) for row in report["mnemonics"]}
    error = max(abs(inferred.get(mnemonic, 0) / count - 1)
                for mnemonic, count in totals.most_common(TOP_MNEMONICS))
    print(f"{compiler}: exact at {exact} of {len(addresses)} addresses "
          f"({exact / len(addresses):.1%}); "
          f"{len(got.keys() - truth.keys())} listed that never ran, "
          f"{len(truth.keys() - got.keys())} missing; the top mnemonics are within {error:.1%}")
    return exact >= LEAST_EXACT * len(addresses) and error <= MOST_ERROR


def runtime_agrees(counts: list[int], mnemonics: list[str]) -> bool:
    """Each lbu calls a runtime function of three instructions, which calls one of one."""
    source = (SCRATCH / "funcs_0.c").read_text().replace(": lbu\n", ": lbu\nbus();")
    (SCRATCH / "funcs_0.c").write_text("void bus(void);\n" + source)
    (SCRATCH / "bus.s").write_text(".globl bus\n.type bus, @function\n"
                                   "bus: nop; call 1f; ret; 1: ret\n.size bus, . - bus\n")
    report = traced("gcc", "-O0", "bus.s")
    truth = {(f"{BASE + 4 * i:#010x}", "bus"): 4 * count
             for i, count in enumerate(counts) if count and mnemonics[i] == "lbu"}
    got = {(row["name"], row["callee"]): row["count"] for row in report["runtime_calls"]}
    print(f"the runtime's instructions are {'right' if got == truth else 'wrong'} "
          f"for {len(truth)} callers")
    return bool(truth) and got == truth and report["runtime"] == sum(truth.values())


def main() -> int:
    need("qemu-x86_64", "clang")
    GAME.parent.mkdir(parents=True)
    passed = True
    for seed in SEEDS:
        counts, mnemonics = generate(seed, FUNCTIONS)
        for compiler in "gcc", "clang":
            passed &= agrees(compiler, counts, mnemonics)
    return not (runtime_agrees(*generate(0, 2)) and passed)


sys.exit(main())
