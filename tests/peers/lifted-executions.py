#!/usr/bin/python3
"""The executions that pdx lifted infers from a trace must be those that the guest program counts.

A made-up program is built with gcc and with clang at -O2, and traced by replaying a run under qemu.
The truth comes from another build, in which each guest instruction counts itself. That also gives
the time in the runtime, for which pdx needs the trace's stacks, and the calls of guest functions.
"""

import json
import os
import re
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
COMPILERS = ("gcc", "clang", "clang -mllvm -inline-threshold=100000")
KEYS = {"guest_address": "addresses", "guest_mnemonic": "mnemonics", "guest_kind": "kinds",
        "guest_function": "functions"}
LEAST_EXACT, TOP_MNEMONICS, MOST_ERROR, MOST_ESTIMATED_ERROR = 0.98, 9, 0.03, 0.1


def generate(seed: int, functions: int) -> tuple[list[int], list[str]]:
    """Writes the sources, and returns the true count and the mnemonic of each instruction."""
    source, main_source, mnemonics = program(seed, functions)
    (SCRATCH / "funcs_0.c").write_text(source)
    (SCRATCH / "main.c").write_text(main_source)
    run("gcc", "-DCOUNT", *FLAGS, "-o", "counting")
    raw = subprocess.run([SCRATCH / "counting"], capture_output=True, check=True, timeout=60).stdout
    return [count for count, in struct.iter_unpack("<Q", raw)], mnemonics


def view(*arguments: object, capture: str = "run.data") -> Any:
    return json.loads(run(PDX, *arguments, "--strict", "--format", "json", "--symfs", "symfs",
                          "--src", SCRATCH, capture))


def keys_agree(report: Any) -> bool:
    """Also where a condition on the host leaves only a part of each function."""
    passed = bool(report["lifted"])
    for key, name in KEYS.items():
        listed = {row["name"]: row["count"] for row in report[name] if row["count"]}
        whole, parts = Counter[str](), Counter[str]()
        for sums, glob in (whole, "*"), (parts, "mov"), (parts, "!(mov)"):
            for row in view("mix", "--by", key, "--where", f"mnemonic={glob}")["rows"]:
                sums[row[key]] += row["count"]
        del whole["none"], parts["none"]
        passed &= listed == whole == parts
    print(f"the guest keys {'agree' if passed else 'disagree'} with the lists")
    return passed


def calls_agree(counts: list[int], inlined: bool) -> bool:
    """A function is entered as often as its first instruction runs. Inlined, it has no number."""
    starts = re.findall(r"void (func_[0-2])\(.*\n.*\n *STEP\((\d+)",
                        (SCRATCH / "funcs_0.c").read_text())
    got = [view("calls", "--by", "guest_function", name)["function"]["calls"]
           for name, _ in starts]
    truth = [counts[int(index)] for _, index in starts]
    print(f"calls of guest functions: {got}, truly {truth}")
    return len(got) == 3 and got == ([None] * 3 if inlined else truth)


def traced(*compiler: str) -> Any:
    run(*compiler, *FLAGS, "-o", GAME)
    run("qemu-x86_64", "-plugin", f"{BUILD}/execlog.so,out=log", GAME)
    run(BUILD / "ptsynth", "--symfs", "symfs", "-o", ".", "--name", "run", "/opt/demo/game=log")
    return view("lifted")


def mnemonic_error(report: Any, counts: list[int], mnemonics: list[str]) -> float:
    totals: Counter[str] = Counter()
    for mnemonic, count in zip(mnemonics, counts):
        totals[mnemonic] += count
    inferred = {row["name"]: row.get("executions", 0) for row in report["mnemonics"]}
    return float(max(abs(inferred.get(mnemonic, 0) / count - 1)
                     for mnemonic, count in totals.most_common(TOP_MNEMONICS)))


def estimate_agrees(counts: list[int], mnemonics: list[str]) -> bool:
    """perf turns the last trace into samples with branch records."""
    perf = ("timeout", "120", "env", f"HOME={SCRATCH}", "perf")
    run(*perf, "buildid-cache", "-a", GAME)
    run(*perf, "inject", "--itrace=i251il32", "--strip", "-i", "run.data", "-o", "records.data")
    report = view("lifted", "--event", "branch-records", capture="records.data")
    rows = view("mix", "--by", "guest_kind", "--metrics", "executed",
                capture="records.data")["rows"]
    error = mnemonic_error(report, counts, mnemonics)
    print(f"from branch records, the top mnemonics are within {error:.1%}")
    return error <= MOST_ESTIMATED_ERROR and (
        {row["guest_kind"]: row["executed"] for row in rows if row["guest_kind"] != "none"}
        == {row["name"]: row["count"] for row in report["kinds"] if row["count"]})


def agrees(compiler: str, counts: list[int], mnemonics: list[str]) -> bool:
    report = traced(*compiler.split(), "-O2")
    truth = {f"{BASE + 4 * i:#010x}": count for i, count in enumerate(counts) if count}
    got = {row["name"]: row.get("executions") for row in report["addresses"]}
    addresses = truth.keys() | got.keys()
    exact = sum(truth.get(address, 0) == got.get(address) for address in addresses)
    error = mnemonic_error(report, counts, mnemonics)
    print(f"{compiler}: exact at {exact} of {len(addresses)} addresses "
          f"({exact / len(addresses):.1%}); "
          f"{len(got.keys() - truth.keys())} listed that never ran, "
          f"{len(truth.keys() - got.keys())} missing; the top mnemonics are within {error:.1%}")
    return (exact >= LEAST_EXACT * len(addresses) and error <= MOST_ERROR and keys_agree(report)
            and calls_agree(counts, "inline" in compiler))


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
    need("qemu-x86_64", "clang", "perf")
    GAME.parent.mkdir(parents=True)
    passed = True
    for seed in SEEDS:
        counts, mnemonics = generate(seed, FUNCTIONS)
        for compiler in COMPILERS:
            passed &= agrees(compiler, counts, mnemonics)
        passed &= estimate_agrees(counts, mnemonics)
    return not (runtime_agrees(*generate(0, 2)) and passed)


sys.exit(main())
