#!/usr/bin/python3
"""Every instruction of Debian's arm64 libraries decodes, and pdx agrees with objdump on mnemonics,
on the addresses that instructions name, and on PLT stubs, also those with branch protection.
"""
import collections
import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from made_up import write_capture

SCRATCH = Path(os.environ["SCRATCH"])
LIBRARIES = [f"/usr/aarch64-linux-gnu/lib/{name}"
             for name in ("libc.so.6", "libstdc++.so.6", "libm.so.6")]
LEAST_AGREEMENT = 0.999
UNKNOWN = "[unknown]"
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
int main(int n, char **words) { return puts(words[1]) + atexit(abort) + (getenv(*words) > *words); }
"""
LINKERS = [f"-fuse-ld={linker} {flags}" for linker in ("bfd", "lld") for flags in (
    "-pie", "-no-pie -fno-pie -Wl,-z,force-bti", "-Wl,-z,force-bti,-z,pac-plt")]


class Instruction(NamedTuple):
    mnemonic: str
    target: str | None
    stub: str | None


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def disassemble(path: str) -> dict[int, Instruction]:
    """objdump leaves out runs of zeros, and shows data as .word or .inst."""
    found, stub = {}, None
    for line in output("aarch64-linux-gnu-objdump", "-d", path).splitlines():
        fields = line.split("\t")
        if line.endswith(">:"):
            stub = line[line.index("<") + 1:-2] if line.endswith("@plt>:") else None
        elif len(fields) > 2 and not fields[2].startswith("."):
            target = re.search(r"\b([0-9a-f]+) <", fields[-1 if len(fields) < 4 else 3])
            found[int(fields[0].strip(" :"), 16)] = Instruction(
                fields[2].strip(), f"0x{target[1]}" if target else None, stub)
    return found


def rows_at(path: str, addresses: list[int], keys: str) -> dict[int, dict[str, str]]:
    write_capture(SCRATCH / "data", path, addresses)
    text = output(os.environ["PDX"], "mix", "--symfs", "/", "--format", "csv", "--by",
                  f"address,{keys}", SCRATCH / "data")
    return {int(row["address"], 16): row for row in csv.DictReader(io.StringIO(text))}


def check_library(path: str) -> bool:
    theirs = disassemble(path)
    ours = rows_at(path, list(theirs), "symbol,insn,mnemonic,category,isa,simd")
    faults: collections.Counter[str] = collections.Counter()
    differing = stubs = 0
    for address, (mnemonic, target, stub) in theirs.items():
        row = ours[address]
        differing += row["mnemonic"] != mnemonic
        if UNKNOWN in (row[key] for key in ("insn", "mnemonic", "category", "isa", "simd")):
            faults[f"{mnemonic} is not decoded"] += 1
        if target and not row["insn"].endswith(f" {target}"):
            faults[f"{mnemonic} has another target"] += 1
        # objdump does not name IFUNCs, and takes the code for lazy TLS for part of the last stub.
        if stub and not stub.startswith(("*ABS*", "_Z")) and row["symbol"] not in (stub, UNKNOWN):
            faults[f"{stub} has another name"] += 1
        stubs += bool(stub) and row["symbol"].endswith("@plt")
    print(f"{path}: {len(theirs)} instructions, {differing} of them spelt otherwise, "
          f"{stubs} in named stubs", *faults.most_common(10))
    return (len(theirs) > 50000 and not faults and differing <= (1 - LEAST_AGREEMENT) * len(theirs)
            and stubs > 0.95 * sum(bool(each.stub) for each in theirs.values()))


def check_stubs(flags: str) -> bool:
    """objdump misplaces protected stubs, so the calls that the linker kept say which is which."""
    (SCRATCH / "a.c").write_text(PROGRAM)
    program = str(SCRATCH / "a")
    output("clang", "--target=aarch64-linux-gnu", "-mbranch-protection=standard", *flags.split(),
           "-Wl,--emit-relocs", SCRATCH / "a.c", "-o", program)
    calls = re.findall(
        r"\tbl?\t(\w+) <.*\n.*R_AARCH64_(?:CALL|JUMP)26\t(puts|getenv|__cxa_atexit)\b",
        output("aarch64-linux-gnu-objdump", "-dr", program))
    wanted = {int(target, 16) + offset: f"{name}@plt" for target, name in calls
              for offset in (0, 4, 8, 12)}
    got = {address: row["symbol"]
           for address, row in rows_at(program, list(wanted), "symbol").items()}
    if len(calls) != 3 or got != wanted:
        print(f"{flags}: expected {wanted}, got {got}")
    return len(calls) == 3 and got == wanted


sys.exit(not all([*map(check_library, LIBRARIES), *map(check_stubs, LINKERS)]))
