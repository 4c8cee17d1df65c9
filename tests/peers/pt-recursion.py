#!/usr/bin/python3
"""Recursion in a real run keeps its counts, and what exceeds a profile's limits is said."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from symbolizer import PDX, SCRATCH, need, run

BUILD, TOP = Path(os.environ["PDX_BUILD"]).resolve(), Path.cwd()
SPLITS, DESCENTS = 2**20 - 1, 70001


def view(*arguments: str) -> Any:
    return json.loads(run(PDX, *arguments, "--format", "json", "--symfs", "symfs", "run.data"))


def agrees(what: str, found: object, truth: object) -> bool:
    if found != truth:
        print(f"{what}: {found}, not {truth}")
    return found == truth


need("qemu-x86_64")
program = SCRATCH / "symfs/opt/demo/recursion"
program.parent.mkdir(parents=True)
os.chdir(SCRATCH)
run("gcc", "-O1", "-static", "-o", program, TOP / "tests/peers/programs/recursion.c")
run("qemu-x86_64", "-plugin", f"{BUILD}/execlog.so,out=log", program)
run(BUILD / "ptsynth", "--symfs", "symfs", "--name", "run", "--cpus", "2", "--cyc", "-o", ".",
    "/opt/demo/recursion=log")
executed = int(Path("run.truth.tsv").read_text().splitlines()[1].split("\t")[1])
split, descend, leaf = (view("calls", name) for name in ("split", "descend", "leaf"))
by_address = view("mix", "--children", "--by", "address,symbol", "--where", "symbol=split")
by_function = view("mix", "--children", "--by", "symbol")
codes = [each["code"] for each in by_address["diagnostics"]]
sys.exit(not all([
    agrees("calls", [each["function"]["calls"] for each in (split, descend, leaf)],
           [SPLITS, DESCENTS, 2]),
    agrees("outermost calls", split["durations"]["calls"], 1),
    agrees("a stack that starts afresh cuts its call", descend["durations"]["cut"], 1),
    agrees("callers after it", [(row["symbol"], row["calls"]) for row in leaf["callers"]],
           [("main", 2)]),
    agrees("instructions", by_function["total"], executed),
    agrees("instructions in too many stacks", by_address["total"], split["function"]["count"]),
    agrees("those are told of", "stacks_too_many" in codes, True),
    agrees("by function they are few", split["cut"]["count"], 0)]))
