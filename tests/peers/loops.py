#!/usr/bin/python3
"""On traces of real runs under qemu, loops, trips and operations are those of the source."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from loop_marks import found_loops, marked_loops

BUILD, SCRATCH = Path(os.environ["PDX_BUILD"]), Path(os.environ["SCRATCH"])
SOURCE = Path("tests/peers/programs/kernels.c").resolve()
FLOPS = {"scalar": 3 * 1000 * 2, "sse": 1000, "fused": 1000 * 2, "x87": 1000 * 2, "nested": 7 * 13,
         "dispatch": 0}
PLAIN = ["-g", "-static", "-ffp-contract=off", "-fno-tree-vectorize", "-fno-unroll-loops"]


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def trace(compiler: str, flags: list[str]) -> list[str | Path]:
    folder = SCRATCH / "".join([compiler, *flags])
    program = folder / "symfs/opt/demo/kernels"
    program.parent.mkdir(parents=True)
    run(compiler, *flags, *PLAIN, SOURCE, "-o", program)
    run("qemu-x86_64", "-cpu", "max", "-plugin", f"{BUILD}/execlog.so,out={folder}/log", program)
    run(BUILD / "ptsynth", "--symfs", folder / "symfs", "--name", "run", "--cpus", "2", "--irq-us",
        "1", "-o", folder, f"/opt/demo/kernels={folder}/log")
    return ["--symfs", folder / "symfs", "--symbols", ",".join(FLOPS), folder / "run.data"]


def rows_of(*words: str | Path) -> Any:
    return json.loads(run(os.environ["PDX"], *words, "-q", "--format", "json"))["rows"]


def agrees(what: str, got: object, expected: object) -> bool:
    if got != expected:
        print(f"{what}:\n  expected {expected}\n  got      {got}")
    return got == expected


def check(compiler: str, flags: list[str]) -> bool:
    source, name = trace(compiler, flags), " ".join([compiler, *flags])
    loops = rows_of("loops", *source)
    outer, inner = (row for row in loops if row["symbol"] == "nested")
    by_key = {row["loop"]: row["count"] for row in rows_of("mix", "--by", "loop", *source)
              if row["loop"] != "none"}
    flops = rows_of("mix", "--by", "symbol", "--metrics", "flops", *source)
    return all([
        agrees(f"{name}: loops", found_loops(loops), marked_loops(SOURCE, "-O0" in flags)),
        agrees(f"{name}: nesting", (inner["parent"], outer["count"]),
               (outer["address"], outer["self_count"] + inner["count"])),
        agrees(f"{name}: the key", by_key, {row["address"]: row["self_count"] for row in loops}),
        agrees(f"{name}: flops", {row["symbol"]: row["flops"] for row in flops}, FLOPS),
    ])


if not shutil.which("qemu-x86_64"):
    print("not installed: qemu-x86_64")
    sys.exit(77)
sys.exit(not all([check(compiler, flags) for compiler, flags in itertools.product(
    ["gcc", "clang"], [["-O0"], ["-O2"], ["-O2", "-fno-pie"]])]))
