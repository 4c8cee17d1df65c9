#!/usr/bin/python3
"""A toy static recompiler: turns guest.s into two shards of C in the shape of the nfsu2 preset.

usage: lift.py GUEST.s DIRECTORY
"""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BASE = 0x401000
SHARDS = 2
OPERATORS = {"add": "+", "and": "&", "xor": "^", "imul": "*", "shr": ">>"}


def assemble(lines: list[str]) -> list[int]:
    """The address of each line."""
    with tempfile.TemporaryDirectory() as directory:
        text = "".join(f"at{number}: {line}\n" for number, line in enumerate(lines))
        subprocess.run(["as", "--32", "-o", f"{directory}/o"], input=text, text=True, check=True)
        symbols = subprocess.check_output(["nm", f"{directory}/o"], text=True)
    offsets = {name: int(value, 16) for value, _, name in map(str.split, symbols.splitlines())}
    return [BASE + offsets[f"at{number}"] for number in range(len(lines))]


def place(operand: str) -> str:
    return re.sub(r"\b(e[a-ds][xip])\b", r"c->\1", operand.split("[")[-1].rstrip("]"))


def width(operand: str) -> int:
    return 8 if operand.startswith("byte") else 32


def read(operand: str) -> str:
    return f"rd{width(operand)}(c, {place(operand)})" if "[" in operand else place(operand)


def write(operand: str, value: str) -> str:
    if "[" in operand:
        return f"wr{width(operand)}(c, {place(operand)}, {value});"
    return f"{place(operand)} = {value};"


def translate(mnemonic: str, operands: str, following: int) -> list[str]:
    first, _, second = operands.partition(", ")
    if mnemonic in OPERATORS or mnemonic == "inc":
        value = f"{read(first)} {OPERATORS.get(mnemonic, '+')} {read(second or '1')}"
        return [write(first, f"set_flags(c, {value})")]
    target = first[2:].rjust(8, "0")
    return {
        "mov": [write(first, read(second))],
        "movsx": [write(first, f"(uint32_t)(int8_t){read(second)}")],
        "lea": [write(first, place(second))],
        "cmp": [f"set_flags(c, {read(first)} - {read(second)});"],
        "jne": [f"if (!c->zf) goto L_{target};"],
        "push": [f"push32(c, {read(first)});"],
        "pop": [write(first, "pop32(c)")],
        "call": [f"push32(c, {following:#x});", f"sub_{target}(c);"],
        "ret": ["c->esp += 4;", "return;"],
        "fld": [f"fpush(c, rdf32(c, {place(first)}));"],
        "fmul": [f"*ftop(c) *= rdf32(c, {place(first)});"],
        "fadd": [f"*ftop(c) += rdf32(c, {place(first)});"],
        "fstp": [f"wrf32(c, {place(first)}, fpop(c));"],
        "rep": ["rep_stosd(c);"],
    }[mnemonic]


def main() -> None:
    lines = [line.strip() for line in Path(sys.argv[1]).read_text().splitlines()]
    lines = [line for line in lines if line and line[0] != "#"] + [""]
    addresses = assemble(lines)
    labels = {line[:-1]: at for line, at in zip(lines, addresses) if line.endswith(":")}
    functions: list[list[str]] = []
    for line, at, following in zip(lines[1:], addresses[1:], addresses[2:]):
        if line.endswith(":"):
            if not line.startswith(".L"):
                functions.append([f"void sub_{at:08x}(CPU *restrict c) {{",
                                  f"    goto L_{at:08x};"])
            functions[-1].append(f"L_{at:08x}:; /* --- block --- */")
            continue
        mnemonic, _, operands = line.partition(" ")
        operands = hex(labels[operands]) if operands in labels else operands
        body = [f"/* {at:08x}  {mnemonic} {operands} */", f"STEP({at:#x});",
                *translate(mnemonic, operands, following)]
        functions[-1] += ["    " + statement for statement in body]

    directory = Path(sys.argv[2])
    directory.mkdir(parents=True, exist_ok=True)
    declarations = "".join(function[0].replace(" {", ";\n") for function in functions)
    (directory / "decls.h").write_text('#include "../../cpu.h"\n\n' + declarations)
    for shard in range(SHARDS):
        bodies = ["\n" + "\n".join(function) + "\n}\n" for function in functions[shard::SHARDS]]
        (directory / f"shard_{shard:04}.c").write_text('#include "decls.h"\n' + "".join(bodies))


main()
