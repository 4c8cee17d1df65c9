#!/usr/bin/python3
"""A stripped Go program must have the symbols, lines and inline chains of the unstripped one.

Symbols come from readelf, lines from go tool addr2line, and chains from llvm-symbolizer.
It tests the go on PATH. Arguments select builds by name.
"""

import csv
import io
import json
import os
import re
import shutil
import sys
from pathlib import Path

import symbolizer as peer
from symbolizer import SCRATCH, run

FULL, STRIPPED, CAPTURE = SCRATCH / "full", SCRATCH / "stripped", SCRATCH / "perf.data"
CGO = 'package main\n\n// int twice(int x) { return 2 * x; }\nimport "C"\n\nvar _ = C.twice(1)\n'

# A name, the environment, and the options of go build.
BUILDS = [
    ("plain", "CGO_ENABLED=0", "main.go"),
    ("pie", "CGO_ENABLED=0", "-buildmode=pie main.go"),
    ("386", "CGO_ENABLED=0 GOARCH=386", "main.go"),
    ("arm64", "CGO_ENABLED=0 GOARCH=arm64", "main.go"),
    ("cgo", "CGO_ENABLED=1", "main.go cgo.go"),
    ("cgo-pie", "CGO_ENABLED=1", "-buildmode=pie main.go cgo.go"),
    ("cgo-lld", "CGO_ENABLED=1", "-buildmode=pie main.go cgo.go"),
]


def go_functions() -> dict[int, str]:
    """The names at the start, middle and last byte of each function that the runtime knows."""
    symbols = [(int(start, 16), int(size, 0), name) for start, size, name in re.findall(
        r": (\w+) +(\w+) FUNC +\w+ +\w+ +\d+ (.*)", run("readelf", "-sW", FULL))]
    marks = {name: start for start, _, name in symbols}
    # The table of Go 1.18 to 1.20 leaves out what is between brackets.
    short = re.search(r"go1\.(18|19|20)\b", run("go", "version"))
    return {address: re.sub(r"\[.*\]", "[...]", name) if short else name
            for start, size, name in symbols
            if size and marks["runtime.text"] <= start < marks["runtime.etext"]
            and name not in ("go.buildid", "go:buildid")
            for address in (start, start + size // 8 * 4, start + size - 1)}


def report(what: str, ours: dict[int, object], theirs: dict[int, object]) -> int:
    wrong = [address for address in theirs if ours.get(address) != theirs[address]]
    for address in wrong[:6]:
        print(f"  {address:#x}: pdx has {ours.get(address)}, not {theirs[address]}")
    print(f"{what}: {len(wrong)} of {len(theirs)} differ")
    return len(wrong) + (not theirs)


def llvm_chains(addresses: list[int]) -> peer.Chains:
    text = run("llvm-symbolizer", "--output-style=JSON", "-e", FULL, *map(hex, addresses))
    return {address: [peer.Frame(frame["FunctionName"], frame["FileName"], frame["Line"])
                      for frame in answer["Symbol"]]
            for address, answer in zip(addresses, json.loads(text))}


def check(name: str, environment: str, options: str) -> int:
    linker = "-extldflags=-fuse-ld=lld" if name.endswith("lld") else ""
    for binary, flags in (FULL, linker), (STRIPPED, f"{linker} -s -w"):
        run("sh", "-ec", f"CC=gcc {environment} go build -ldflags='{flags}' -o {binary} {options}")
    functions = go_functions()
    peer.write_capture(CAPTURE, STRIPPED, list(functions))
    rows = csv.DictReader(io.StringIO(
        run(peer.PDX, "mix", "--by", "address,symbol", "--format", "csv", CAPTURE)))
    failures = report(f"{name}: symbols", {int(row["address"], 16): row["symbol"] for row in rows},
                      dict(functions))

    chains = {address: chain for address, chain in peer.pdx_chains(CAPTURE, STRIPPED)[0].items()
              if chain}
    if name in ("plain", "386", "arm64"):  # linked by Go itself, at a fixed address
        places = run("go", "tool", "addr2line", FULL,
                     stdin="".join(f"{address:#x}\n" for address in functions)).splitlines()[1::2]
        failures += report(
            f"{name}: lines",
            {address: f"{chain[0].file}:{chain[0].line}" for address, chain in chains.items()},
            {address: place for address, place in zip(functions, places)
             if not place.endswith((":0", ":-1"))})

    # Chains are compared at every byte of the function that has the inlined calls.
    own = {symbol: [address for address in functions if functions[address] == symbol]
           for symbol in functions.values() if symbol.startswith("main.churn")}
    addresses = [address for ends in own.values() for address in range(min(ends), max(ends))]
    peer.write_capture(CAPTURE, STRIPPED, addresses)
    return failures + peer.differences(f"{name}: chains", peer.pdx_chains(CAPTURE, STRIPPED)[0],
                                       llvm_chains(addresses))


def main() -> int:
    peer.need("go", "gcc", "ld.lld", "llvm-symbolizer")
    os.environ.update(GOPROXY="off", GOTOOLCHAIN="local", GO111MODULE="off")
    os.environ.setdefault("GOCACHE", str(SCRATCH / "cache"))
    shutil.copy(Path("tests/peers/programs/stripped.go"), SCRATCH / "main.go")
    (SCRATCH / "cgo.go").write_text(CGO)
    return sum(check(*build) for build in BUILDS if build[0] in sys.argv or not sys.argv[1:]) != 0


sys.exit(main())
