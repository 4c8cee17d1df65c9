#!/usr/bin/python3
"""Unwound stacks equal those that a program is known to have, and those of perf script."""
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from made_up import ATTR, MMAP, SAMPLE, record

SCRATCH, PDX = Path(os.environ["SCRATCH"]), os.environ["PDX"]
KNOWN = Path("tests/peers/programs/known_stacks.c").resolve()
SKIP = 77
RECORD = ["perf", "record", "-q", "-N", "-F", "2000", "-m", "2048", "-o", "perf.data", "-e"]

STACKS = [("main", "with_alloca", "under_alloca"), ("main", "realigned", "under_realigned"),
          ("main", "through_stubs"), ("main", "signalled", "handler", "under_handler"),
          ("thread", "under_thread")]
OWN = {function for stack in STACKS for function in stack}
FIRST = re.compile(r"_start|_*clone3?|runtime\.(goexit|mstart)(\.abi0)?")

NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
FRAME_POINTERS = "-fno-omit-frame-pointer"
# How to build the known program, and the least share of its stacks that is whole.
NATIVE = {
    "gcc": 0.99, "clang -fuse-ld=lld": 0.99, "gcc -static": 0.99,
    f"gcc -g -gz {NO_TABLES}": 0.99, f"gcc {FRAME_POINTERS} {NO_TABLES}": 0.99,
    f"gcc -g -gz=zlib-gnu {NO_TABLES}": 0.99, f"gcc {NO_TABLES}": 0,
    # Not every perf can record the vdso of a 32-bit process.
    "gcc -m32": 0.8, "clang -m32 -fuse-ld=lld": 0.8,
}
ARM64 = "clang --target=aarch64-linux-gnu -fuse-ld=lld"
SIGNED = "-mbranch-protection=standard"
EMULATED = [f"{ARM64} -fomit-frame-pointer", f"{ARM64} {SIGNED}",
            f"{ARM64} {SIGNED} -g {NO_TABLES}", f"{ARM64} {NO_TABLES}"]

CXX = """#include <stdexcept>
#include <thread>
__attribute__((noinline)) int f(int n)
{ if (!n) throw std::runtime_error(""); return f(n - 1) / n; }
void work() { for (int i = 0; i < 20000; i++) try { f(i % 5); } catch (const std::exception &) {} }
int main() { std::thread other(work); work(); other.join(); }"""
RUST = """fn main() { std::thread::spawn(|| { let mut map = std::collections::BTreeMap::new();
    for n in 0..4000000u64 { map.insert(n * 7919 % 1000, n.to_string()); } }).join().unwrap() }"""
GO = """package main
func f(n int) int { if n < 2 { return n }; return f(n-1) + f(n-2) }
func main() { f(38) }"""
OTHERS = [("a.cpp", CXX, "g++ -O2 -pthread"), ("a.cpp", CXX, "clang++ -O2 -pthread"),
          ("a.rs", RUST, "rustc -O"), ("a.go", GO, "go build")]

Sample = dict[str, Any]


def output(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, cwd=SCRATCH,
                          env={**os.environ, "GOCACHE": f"{SCRATCH}/go"})
    require(not done.returncode, f"{words[0]} succeeds: {done.stderr}")
    return done.stdout


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"expected: {claim}")


def our_samples(*options: str) -> list[Sample]:
    listing = output(PDX, "events", "-q", "--callchain", "--format", "jsonl", *options)
    return [line for line in map(json.loads, listing.splitlines()) if "callchain" in line]


def check_known(name: str, least_whole: float, *options: str) -> None:
    """A whole stack is the start of a known one, and a cut one is a piece of one."""
    samples, met = our_samples(*options), Counter[tuple[str, ...]]()
    for sample in samples:
        symbols = [frame["symbol"] for frame in reversed(sample["callchain"])]
        own = tuple(symbol for symbol in symbols if symbol in OWN)
        starts = range(4 if "cut" in sample else 1)
        require(any(stack[at:at + len(own)] == own for stack in STACKS for at in starts),
                f"{name}: {symbols} is known")
        met[own] += "cut" not in sample
    whole = sum(met.values()) / len(samples)
    print(f"{name}: {whole:.1%} of {len(samples)} stacks are whole")
    require(whole >= least_whole, f"{name}: {least_whole:.0%} are")
    require(not least_whole or all(met[stack] for stack in STACKS),
            f"{name}: each is met, not {met}")


def check_against_perf(name: str, compared: bool = True) -> None:
    """perf shows offsets in files, and a byte less than a return address.

    Not every perf unwinds static, 32-bit or Go programs, so those need not be compared.
    """
    script = output("perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", "1000",
                    "-F", "tid,ip,sym,dso")
    theirs = [re.findall(r"\t *([0-9a-f]+) (.*) \((.*)\)", sample)
              for sample in script.split("\n\n") if sample.strip()]
    ours, ended = our_samples(), 0
    require(len(ours) == len(theirs) > 50, f"{name}: the same samples")
    for sample, frames in zip(ours, theirs):
        # Alone, clone may be the parent's, which perf has failed to leave.
        if len(frames) > 1 and FIRST.fullmatch(frames[-1][1]):
            ended += 1
            require("cut" not in sample and len(frames) == len(sample["callchain"]) and all(
                own["dso"] == dso and (int(own["ip"], 16) - int(ip, 16)) % 4096 < 2
                for own, (ip, _, dso) in zip(sample["callchain"], frames)),
                f"{name}: {sample['callchain']} equals {frames}")
    require(ended or not compared, f"{name}: perf unwinds some to the end")
    whole = sum("cut" not in sample for sample in ours)
    print(f"{name}: of {len(ours)} stacks, perf ends {ended} and pdx {whole}")
    require(whole > len(ours) / 2, f"{name}: most are whole")


def record_dumps(*command: str, event: str = "cpu-clock:u") -> None:
    output(*RECORD, event, "--call-graph", "dwarf,16384", "--", *command)


def build_known(compiler: str) -> None:
    output(*compiler.split(), "-O2", "-pthread", KNOWN, "-o", "program")


def dump_under_qemu() -> None:
    run = subprocess.run(["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L",
                          "/usr/aarch64-linux-gnu", SCRATCH / "program"],
                         capture_output=True, check=True, timeout=300)
    registers, size, fields = 33, 16384, 3 | 3 << 12
    attr = struct.pack("<IIQQQ48xQI", 1, 128, 0, 1, fields, (1 << registers) - 1, size)
    records = [b"PERFILE2", struct.pack("<Q", 16), record(ATTR, attr.ljust(136, b"\0"))]
    for first, end, offset, path in re.findall(rb"(?m)^(\w+)-(\w+) r-xp (\w+) \S+ \S+ *(.*)",
                                               run.stderr):
        start = int(first, 16)
        records.append(record(MMAP, struct.pack("<IIQQQ", 1, 1, start, int(end, 16) - start,
                                                int(offset, 16)) + (path or b"//anon") + b"\0"))
    for state, filled, stack in struct.iter_unpack(f"<{8 * registers}sQ{size}s", run.stdout):
        records.append(record(SAMPLE, state[-8:] + struct.pack("<IIQ", 1, 1, 2) + state
                              + struct.pack("<Q", size) + stack + struct.pack("<Q", filled)))
    (SCRATCH / "perf.data").write_bytes(b"".join(records))


def check_chains(compiler: str, end: str, warned: bool) -> None:
    build_known(compiler)
    output(*RECORD, "cpu-clock:u", "-g", "--", "./program")
    report = json.loads(output(PDX, "mix", "-q", "--by", "stack", "--format", "json"))
    codes = {each["code"] for each in report["diagnostics"] if each["severity"] == "warning"}
    require(report["rows"][0]["stack"] == end, f"{compiler}: most are {end}: {report['rows']}")
    require(("stacks_without_frame_pointers" in codes) == warned, f"{compiler}: {report['rows']}")


def main() -> int:
    for compiler in EMULATED:
        build_known(f"{compiler} -DSECONDS=0.6")
        dump_under_qemu()
        check_known(compiler, 0.95, "--symfs", "/")
    if not shutil.which("perf") or subprocess.run([*RECORD, "cpu-clock:u", "true"],
                                                  cwd=SCRATCH).returncode:
        print("perf cannot record here")
        return SKIP
    for compiler, least_whole in NATIVE.items():
        build_known(compiler)
        record_dumps("./program")
        check_known(compiler, least_whole)
        if NO_TABLES not in compiler:
            check_against_perf(compiler, "-m32" not in compiler and "-static" not in compiler)
    for file, source, compiler in OTHERS:
        (SCRATCH / file).write_text(source)
        output(*compiler.split(), "-o", "program", file)
        record_dumps("./program")
        check_against_perf(compiler, file != "a.go")
    # With the kernel's part, where that is allowed.
    record_dumps("/usr/bin/python3", str(Path("tests/bench/workload.py").resolve()), "0.3",
                 event="cpu-clock")
    check_against_perf("Python")
    check_chains("gcc", "no_frame_pointer", True)
    check_chains(f"gcc {FRAME_POINTERS}", "whole", False)
    return 0


if __name__ == "__main__":
    sys.exit(main())
