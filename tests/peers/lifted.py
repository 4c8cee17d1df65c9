#!/usr/bin/python3
"""pdx lifted must give the tables that llvm-symbolizer and the rules of docs/lifted.md give.

The program is lifted afresh and built with gcc and with clang. It is compared on a capture with
a sample on every instruction, and on a recording with frames where perf may make one.
"""

import json
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import jsonschema

import symbolizer as peer
from symbolizer import SCRATCH, run

DATA = Path("test-data/lifted").resolve()
SCHEMA = Path("formats/lifted.schema.json").resolve()
GAME = SCRATCH / "game"
ENTRY = "(function entry/block)"
MARKER = "syscalls:sys_enter_getppid"
LISTS = ("kinds", "mnemonics", "helpers", "outside", "addresses", "shards", "functions")
KINDS = {
    "x87 load/store/stack": "fld fstp", "x87 arithmetic": "fmul fadd", "call": "call",
    "return": "ret", "push/pop": "push pop", "branch": "jne", "cmp/test (flags)": "cmp",
    "string (rep)": "rep", "lea": "lea", "mov": "mov movsx",
    "integer ALU": "add and xor imul shr inc",
}

Tables = dict[str, Counter[str]]


def kind_of(mnemonic: str, operands: str) -> str:
    kind = next(kind for kind, mnemonics in KINDS.items() if mnemonic in mnemonics.split())
    if kind == "mov":
        return "mov memory" if "[" in operands else "mov register"
    return f"{kind} (memory)" if kind == "integer ALU" and "[" in operands else kind


def names_of(frame: peer.Frame) -> dict[str, str]:
    above = Path(frame.file).read_text().splitlines()[:frame.line][::-1]
    names = {"kinds": ENTRY, "mnemonics": ENTRY, "shards": Path(frame.file).name,
             "functions": frame.function}
    for line in above[:59]:
        if comment := re.fullmatch(r" */\* ([0-9a-f]{8})  ([^ ]+) ?(.*) \*/", line):
            return names | {"kinds": kind_of(comment[2], comment[3]), "mnemonics": comment[2],
                            "addresses": f"0x{comment[1]}"}
        if line.startswith(("L_", "void sub_")):
            break
    return names


def expected_tables(counts: dict[int, int]) -> Tables:
    symbols = [line.split() for line in run("nm", "-S", "--defined-only", GAME).splitlines()]
    functions = [(int(fields[0], 16), int(fields[1], 16), fields[3]) for fields in symbols
                 if len(fields) == 4]
    tables: Tables = defaultdict(Counter)
    for address, chain in peer.llvm_chains(GAME, list(counts)).items():
        symbol = next(name for start, size, name in functions if 0 <= address - start < size)
        shards = [frame for frame in chain if "/shard_" in frame.file]
        tables["totals"]["samples"] += counts[address]
        if symbol == "vsync_poll":
            continue
        names = {"outside": f"(runtime) {symbol}"}
        if shards:
            places = [names_of(frame._replace(function=frame.function or symbol))
                      for frame in shards]
            names = next((place for place in places if "addresses" in place), places[0])
            tables["totals"]["lifted"] += counts[address]
            if chain[0].file.endswith("/cpu.h"):
                names["helpers"] = chain[0].function
        for table, name in (names | {"totals": "work"}).items():
            tables[table][name] += counts[address]
    return tables


def agrees(name: str, counts: dict[int, int], *arguments: object) -> bool:
    report = json.loads(run(peer.PDX, "lifted", "--format", "json", *arguments))
    schema = json.loads(SCHEMA.read_text())
    jsonschema.validate(report, schema, resolver=jsonschema.RefResolver(SCHEMA.as_uri(), schema))
    got = {table: {row["name"]: row["count"] for row in report[table]} for table in LISTS}
    got["totals"] = {total: report[total] for total in ("samples", "work", "lifted")}
    expected = expected_tables(counts)
    wrong = [table for table in got if got[table] != dict(expected[table])]
    for table in wrong:
        print(f"{name}: {table}:\n  pdx:      {got[table]}\n  expected: {dict(expected[table])}")
    print(f"{name}: {got['totals']}, {len(wrong)} tables differ")
    return not wrong and report["lifted"] > 0


def check_recording(compiler: str) -> bool:
    capture = SCRATCH / "live.data"
    run("perf", "record", "-N", "-m", "1024", "-e", MARKER, "-e", "cpu-clock/period=100000/u",
        "-o", capture, GAME)
    frame = -1
    counts: Counter[int] = Counter()
    for line in run("perf", "script", "-i", capture, "-F", "event,ip").splitlines():
        if MARKER in line:
            frame += 1
        elif 1000 <= frame < 4000 and int(line.split()[-1], 16) < 1 << 32:
            counts[int(line.split()[-1], 16)] += 1
    return agrees(f"{compiler}, frames", counts, capture, "--frame-marker", MARKER,
                  "--start", 1000, "--end", 4000, "--dsos", "game")


def main() -> int:
    peer.need("llvm-symbolizer", "clang")
    for name in ("cpu.h", "runtime.c"):
        shutil.copy(DATA / "symfs/opt/demo/lifted" / name, SCRATCH)
    run(DATA / "lift.py", DATA / "symfs/opt/demo/lifted/guest.s", "gen/prof")
    live = peer.can_record("-m", "1024", "-e", MARKER)
    if not live:
        print("*** SKIPPED: lifted recordings, since perf cannot record tracepoints here ***")
    passed = True
    for compiler in ("gcc -g", "clang -gline-tables-only"):
        run("sh", "-c", f"{compiler} -O2 -DFRAMES=5000 -ffreestanding -nostdlib -static "
            "-fno-stack-protector -Wl,-e,start -o game runtime.c gen/prof/*.c")
        addresses = peer.instructions(GAME)
        peer.write_capture(SCRATCH / "all.data", GAME, addresses)
        passed &= agrees(compiler, dict.fromkeys(addresses, 1), SCRATCH / "all.data")
        passed &= not live or check_recording(compiler)
    return not passed


sys.exit(main())
