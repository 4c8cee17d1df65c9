#!/usr/bin/python3
"""Nameless functions must be bounded as readelf's frames are, and as the unstripped symbols."""

import csv
import io
import re
import shutil
import sys
from pathlib import Path

import symbolizer as peer
from symbolizer import SCRATCH, run

FULL, STRIPPED, CAPTURE = SCRATCH / "full", SCRATCH / "stripped", SCRATCH / "perf.data"
SOURCE = Path("tests/peers/programs/templates.cpp").resolve()
COMPILERS = ["g++", "g++ -m32", "g++ -no-pie -mcmodel=large", "clang++ -fuse-ld=lld"]

Extents = list[tuple[int, int]]


def check(name: str, binary: Path, extents: Extents) -> int:
    """Asks about the first and the last byte of each."""
    starts = {address: start for start, end in extents for address in (start, end - 1)}
    peer.write_capture(CAPTURE, binary, list(starts))
    rows = csv.DictReader(io.StringIO(
        run(peer.PDX, "mix", "--by", "address,symbol,function", "--format", "csv", CAPTURE)))
    nameless = {int(row["address"], 16): row["function"] for row in rows
                if row["symbol"] == peer.UNKNOWN}
    wrong = [f"{address:#x} is in {function}" for address, function in nameless.items()
             if function != f"{binary.name}+{starts[address]:#x}"]
    print(f"{name}: {len(wrong)} of {len(nameless)} nameless addresses differ", *wrong[:3])
    return len(wrong) + (not nameless)


def frames(binary: Path) -> Extents:
    listing = run("readelf", "--debug-dump=frames,no-follow-links", binary)
    return [(int(start, 16), int(end, 16))
            for start, end in re.findall(r"FDE cie=\w+ pc=(\w+)\.\.(\w+)", listing) if start != end]


def check_build(compiler: str) -> int:
    run("sh", "-ec", f"{compiler} -std=c++17 -O2 {SOURCE} -o {FULL}; strip -o {STRIPPED} {FULL}")
    symbols = re.findall(r"^(\w+) (\w+) [tTW] _Z", run("nm", "-S", FULL), re.MULTILINE)
    extents = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size in symbols]
    return (check(f"{compiler}, by symbols", STRIPPED, extents) +
            check(f"{compiler}, by frames", STRIPPED, frames(STRIPPED)))


def check_installed(binary: Path) -> int:
    """A copy without its build id, so that no debug package names its functions."""
    copy = SCRATCH / binary.name
    run("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", binary, copy)
    return check(binary.name, copy, frames(copy))


def main() -> int:
    peer.need("g++", "clang++", "ld.lld", "zstd")
    installed = [Path(str(shutil.which("zstd"))), *Path("/usr/lib").glob("x86_64*/libcrypto.so.*")]
    return sum(map(check_build, COMPILERS)) + sum(map(check_installed, installed)) != 0


sys.exit(main())
