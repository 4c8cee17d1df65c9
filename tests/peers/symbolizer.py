"""What the comparisons with llvm-symbolizer share."""

import csv
import io
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PDX = os.environ["PDX"]
SCRATCH = Path(os.environ["SCRATCH"])
UNKNOWN = "[unknown]"


class Frame(NamedTuple):
    function: str
    file: str
    line: int


Chains = dict[int, list[Frame]]


def run(*command: object, stdin: str = "", cwd: Path = SCRATCH) -> str:
    result = subprocess.run([str(word) for word in command], input=stdin, cwd=cwd, text=True,
                            capture_output=True, timeout=120)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return result.stdout


def need(*tools: str) -> None:
    for tool in tools:
        if not shutil.which(tool):
            print(f"{tool} is not installed")
            sys.exit(77)


def can_record(*options: str) -> bool:
    command = ["perf", "record", "-N", "-o", str(SCRATCH / "probe.data"), *options, "true"]
    return bool(shutil.which("perf")) and not subprocess.run(
        command, capture_output=True, timeout=60).returncode


def instructions(binary: Path) -> list[int]:
    """The address of each instruction but for padding."""
    listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    found = re.findall(r"^ *([0-9a-f]+):\t(?!.*nop|int3|xchg +%ax,%ax)", listing, re.MULTILINE)
    return [int(address, 16) for address in found]


def write_capture(path: Path, binary: Path, addresses: list[int]) -> None:
    """A pipe-mode capture with one sample on each address of the binary."""
    def record(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, 2, len(body) + 8) + body

    load = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R.E", run("readelf", "-lW", binary))[0]
    offset, start, size = (int(field, 16) for field in load)
    bias = 0 if start >= 0x200000 else 0x10000000
    status = binary.stat()
    cpu_clock = struct.pack("<IIQQQ", 1, 64, 0, 1, 3).ljust(64, b"\0")
    mapping = struct.pack("<IIQQQIIQQII", 7, 7, start + bias, size, offset,
                          os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0, 5, 2)
    samples = (record(9, struct.pack("<QII", address + bias, 7, 7)) for address in addresses)
    path.write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + record(64, cpu_clock + bytes(8)) +
                     record(10, mapping + bytes(binary) + b"\0") + b"".join(samples))


def pdx_chains(capture: Path, binary: Path) -> tuple[Chains, dict[int, int]]:
    """The chain and the count of each sampled address."""
    text = run(PDX, "lines", "--chains", "--format", "csv", "--dsos", binary, capture)
    chains: Chains = {}
    counts = {}
    csv.field_size_limit(1 << 30)
    for row in csv.DictReader(io.StringIO(text)):
        frames = [re.fullmatch(r"(.*) at (.*):(\d+)", part) for part in row["chain"].split(" <- ")]
        address = int(row["address"], 16)
        chains[address] = [Frame(part[1], part[2], int(part[3])) for part in frames if part]
        counts[address] = int(row["count"])
    return chains, counts


def llvm_chains(binary: Path, addresses: list[int]) -> Chains:
    """With names as the debug information has them, demangled by c++filt without parameters."""
    # Where there is a symbol table, llvm-symbolizer takes the outermost name from that.
    bare = binary.with_name("bare")
    if " .debug_info " in run("readelf", "-SW", binary):
        run("objcopy", "--strip-all", "--keep-section=.debug_*", "--keep-section=.gnu_debug*",
            binary, bare)
        binary = bare
    text = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", binary,
               stdin="".join(f"{address:#x}\n" for address in addresses))
    answers = [json.loads(line)["Symbol"] for line in text.splitlines()]
    mangled = sorted({frame["FunctionName"] for answer in answers for frame in answer
                      if frame["FunctionName"].startswith(("_Z", "_R"))})
    names = dict(zip(mangled, run("c++filt", "-p", "-i", stdin="\n".join(mangled)).splitlines()))
    return {address: [Frame(names.get(frame["FunctionName"], frame["FunctionName"]),
                            frame["FileName"] or UNKNOWN, frame["Line"])
                      for frame in answer if frame["FileName"] or len(answer) > 1]
            for address, answer in zip(addresses, answers)}


def differences(name: str, ours: Chains, theirs: Chains) -> int:
    """Prints the first few. Where DWARF names no function, pdx gives the symbol."""
    count = 0
    for address, expected in theirs.items():
        got = ours.get(address, [])
        if expected and got and not expected[-1].function:
            expected = expected[:-1] + [expected[-1]._replace(function=got[-1].function)]
        if got != expected:
            count += 1
            if count <= 3:
                print(f"{name}: {address:#x}:\n  pdx:  {got}\n  llvm: {expected}")
    inlined = sum(len(chain) > 1 for chain in theirs.values())
    print(f"{name}: {len(theirs)} addresses, {inlined} inlined, {count} differ")
    return count + (inlined == 0)
