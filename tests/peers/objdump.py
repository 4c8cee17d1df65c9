#!/usr/bin/python3
"""Over all the code of real binaries, pdx agrees with objdump on mnemonics, on the vector registers
named, and on the names of PLT stubs.

Each distinct instruction, and each one in a PLT, gets one sample in a made-up capture.
"""
import collections
import csv
import io
import os
import pathlib
import re
import subprocess
import sys
from typing import Callable, NamedTuple

from made_up import write_capture

BINARIES = ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/x86_64-linux-gnu/libm.so.6",
            "/usr/lib/x86_64-linux-gnu/libstdc++.so.6", "/usr/bin/python3.11",
            "/usr/lib32/libc.so.6"]

# What objdump prints before a mnemonic, and pdx leaves out.
DROPPED = re.compile(r"^(?:(?:bnd|notrack|data16|addr32|[c-gs]s|rex\S*|xacquire|xrelease|{evex})"
                     r" )+|^repz (?=ret)")
SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^repz ", "repe "), (r"^repnz ", "repne "), (r"^xchg %ax,%ax$", "nop"),
    (r"^((?:rep\w* )?(?:movs|stos|lods|scas|cmps)) .*%([re]ax|ax|al)\b.*",
     lambda m: m[1] + {"rax": "q", "eax": "l", "ax": "w", "al": "b"}[m[2]]),
    (r"^((?:rep\w* )?(?:movs|cmps)[bwlq]) %[de]s:.*", r"\1"),
    (r"^(fst(cw|env|sw)|fclex)\b.*", "fwait"),  # objdump joins it to the next instruction
]
# objdump folds the last operand of these into the mnemonic.
PREDICATE = re.compile(r"^(v?cmp)\w+?([ps][sd]) |^(vpcmp)(?:n?eq|n?l[te])(u?[bwdq]) "
                       r"|^(v?pclmul)[lh]q[lh](qdq) ")
# From AT&T's mnemonics to NASM's, where removing a size suffix is not enough.
NASM = {"cltq": "cdqe", "cltd": "cdq", "cqto": "cqo", "cwtl": "cwde", "cbtw": "cbw", "cwtd": "cwd",
        "movabs": "mov", "movslq": "movsxd", "pushf": "pushfq pushfd", "popf": "popfq popfd",
        "fsub": "fsubr", "fsubr": "fsub", "fsubp": "fsubrp", "fsubrp": "fsubp", "fdiv": "fdivr",
        "fdivr": "fdiv", "fdivp": "fdivrp", "fdivrp": "fdivp"}


class Instruction(NamedTuple):
    text: str
    stub: str | None


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def disassemble(path: str) -> dict[int, Instruction]:
    found: dict[int, Instruction] = {}
    seen: set[str] = set()
    stub = None
    for line in output("objdump", "-d", "--insn-width=15", path).splitlines():
        fields = line.split("\t")
        if line.endswith(">:"):
            stub = line[line.index("<") + 1:-2] if line.endswith("@plt>:") else None
        elif len(fields) == 3 and (stub or fields[1] not in seen) and "(bad)" not in line:
            seen.add(fields[1])
            found[int(fields[0][:-1], 16)] = Instruction(fields[2], stub)
    return found


def respell(text: str) -> str:
    text = DROPPED.sub("", " ".join(re.split("[#<]", text)[0].split()))
    for pattern, replacement in SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def same_mnemonic(ours: str, text: str) -> bool:
    if folded := PREDICATE.match(text):
        return ours in ("".join(filter(None, folded.groups())), text.split()[0])
    words = text.split()
    theirs = " ".join(words[:2] if words[0] in ("lock", "rep", "repe", "repne") else words[:1])
    if ours in NASM.get(theirs, "").split():
        return True
    if re.fullmatch("mov[sz][bw][wlq]", theirs):
        return ours == theirs[:4] + "x"
    return bool(re.fullmatch(re.escape(ours) + "([bwlqstxy]|ll)?", theirs)) or (
        ours[-1] == "d" and theirs == ours[:-1] + "l")


def differences(row: dict[str, str], expected: Instruction) -> list[str]:
    text = respell(expected.text)
    width = max(re.findall("[xyz]mm", text.replace("%xmm0,", "", "blendv" in text[:8])),
                default="none")
    checks = {"mnemonic": same_mnemonic(row["mnemonic"], text), "width": row["width"] == width}
    if expected.stub and not expected.stub.startswith(("*ABS*", "_Z")):
        checks["symbol"] = row["symbol"] == expected.stub
    elif expected.stub:
        checks["symbol"] = row["symbol"].endswith("@plt")
    return [key for key, same in checks.items() if not same]


def compare(path: str) -> bool:
    capture = os.path.join(os.environ["SCRATCH"], "perf.data")
    expected = disassemble(path)
    write_capture(pathlib.Path(capture), path, list(expected))
    text = output(os.environ["PDX"], "mix", "-q", "--symfs", "/", "--format", "csv",
                  "--by", "address,symbol,mnemonic,width", capture)
    rows = list(csv.DictReader(io.StringIO(text)))
    wrong: collections.Counter[tuple[str, str]] = collections.Counter()
    for row in rows:
        instruction = expected[int(row["address"], 16)]
        for key in differences(row, instruction):
            wrong[key, row["mnemonic"]] += 1
            if wrong[key, row["mnemonic"]] == 1:
                print(f"{path}: {row['address']}: {key} is {row[key]}, for {instruction}")
    print(f"{path}: {len(rows)} instructions, {wrong.total()} differences")
    return len(rows) == len(expected) > 0 and not wrong


def main() -> int:
    paths = sys.argv[1:] or [path for path in BINARIES if os.path.exists(path)]
    if not paths:
        print("none of the binaries is installed")
        return 77
    return 0 if all([compare(path) for path in paths]) else 1


if __name__ == "__main__":
    sys.exit(main())
