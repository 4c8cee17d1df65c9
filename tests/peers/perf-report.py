#!/usr/bin/python3
"""On fresh recordings, counts by dso and symbol equal those of perf report. So do the names of
all the functions in some libraries, which are rich in aliases and in C++.

perf 6.1 names PLT stubs by counting entries, which goes wrong for .plt.sec, .plt.got and IFUNCs.
So stubs count as unnamed here, and tests/peers/objdump.py checks their names instead.
"""
import collections
import csv
import io
import os
import pathlib
import re
import shutil
import subprocess
import sys

from made_up import write_capture

SCRATCH = pathlib.Path(os.environ["SCRATCH"])
ENVIRONMENT = dict(os.environ, HOME=str(SCRATCH), DEBUGINFOD_URLS="")
LIBRARIES = [f"/usr/lib/x86_64-linux-gnu/{name}.so.6" for name in ("libc", "libm", "libstdc++")]
UNKNOWN = "[unknown]"
Counts = collections.Counter[tuple[str, str]]

PYTHON = """
import json, re, time, zlib
for i in range(1500):
    text = json.dumps({str(n): [n, n / 7] for n in range(60)})
    re.findall(r"\\d+\\.\\d+", text), zlib.compress(text.encode()), time.time()
"""

CXX = """
#include <algorithm>
#include <chrono>
#include <map>
#include <sstream>
#include <string>
#include <vector>
namespace {
template <class T> struct Tally {
    std::map<T, long> counts;
    __attribute__((noinline)) void operator()(const T &key) { counts[key]++; }
};
}
int main()
{
    Tally<std::string> tally;
    std::vector<long> times;
    for (int i = 0; i < 400000; i++) {
        std::ostringstream text;
        text << i % 5000;
        tally(text.str());
        times.push_back(std::chrono::steady_clock::now().time_since_epoch().count() % 977);
        try { if (i % 50 == 0) throw i; } catch (int) {}
    }
    std::sort(times.begin(), times.end(), [](long a, long b) { return a > b; });
}
"""

RUST = """
use std::collections::BTreeMap;
#[inline(never)]
fn tally<T: Ord>(keys: impl Iterator<Item = T>) -> usize {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_insert(0) += 1);
    counts.len()
}
fn main() { println!("{}", tally((0..100000).map(|n| format!("{}", n % 5000)))); }
"""

PIPELINE = "for i in $(seq 15); do seq 9000 | sort -r | sed s/1/x/ | gzip | wc -c; done"


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], env=ENVIRONMENT, check=True, timeout=100,
                          stdout=subprocess.PIPE, text=True).stdout


def by_pdx(capture: pathlib.Path, *options: str) -> Counts:
    counts: Counts = collections.Counter()
    text = run(os.environ["PDX"], "mix", "-q", "--by", "dso,symbol", "--format", "csv",
               *options, capture)
    for row in csv.DictReader(io.StringIO(text)):
        counts[os.path.basename(row["dso"]), unless_stub(row["symbol"])] += int(row["count"])
    return counts


def by_perf(capture: pathlib.Path) -> Counts:
    counts: Counts = collections.Counter()
    text = run("perf", "report", "-i", capture, "--stdio", "-q", "-n", "--sort", "dso,symbol",
               "--field-separator", "\t")
    for line in filter(None, text.splitlines()):
        count, dso, symbol = (field.strip() for field in line.split("\t")[1:4])
        symbol = symbol[len("[.] "):]
        counts[dso, UNKNOWN if re.match("0x|0{16}", symbol) else unless_stub(symbol)] += int(count)
    return counts


def unless_stub(symbol: str) -> str:
    """perf also stretches _init, which has no size, over the stubs that follow it."""
    return UNKNOWN if symbol.endswith("@plt") or symbol == "_init" else symbol


def compare_functions(path: str) -> bool:
    capture = SCRATCH / "functions.data"
    table = run("readelf", "-sW", path)
    starts = re.findall(r"^ *\d+: (\w+) +[1-9]\d* I?FUNC +\w+ +\w+ +\d", table, re.MULTILINE)
    write_capture(capture, path, sorted({int(start, 16) for start in starts}))
    return agree(path, by_pdx(capture, "--symfs", "/"), by_perf(capture))


def compare(name: str, *command: object) -> bool:
    capture = SCRATCH / f"{name}.data"
    run("perf", "record", "-q", "-e", "cpu-clock", "-F", "10000", "-o", capture, "--", *command)
    return agree(name, by_pdx(capture), by_perf(capture))


def agree(name: str, ours: Counts, theirs: Counts) -> bool:
    wrong = sorted(key for key in ours.keys() | theirs.keys() if ours[key] != theirs[key])
    for key in wrong:
        print(f"{name}: {key}: pdx counts {ours[key]}, perf {theirs[key]}")
    print(f"{name}: {theirs.total()} samples in {len(theirs)} rows, {len(wrong)} rows differ")
    return len(theirs) > 10 and not wrong


def build(name: str, source: str, *compiler: str) -> pathlib.Path:
    (SCRATCH / name).write_text(source)
    program = (SCRATCH / name).with_suffix("")
    run(*compiler, "-o", program, SCRATCH / name)
    return program


def main() -> int:
    try:
        run("perf", "record", "-q", "-e", "cpu-clock", "-o", SCRATCH / "trial.data", "true")
    except (OSError, subprocess.CalledProcessError):
        print("perf is missing, or may not record")
        return 77
    results = [
        compare("python", "/usr/bin/python3", "-c", PYTHON),
        compare("c++", build("tally.cc", CXX, "g++", "-O2")),
        compare("pipeline", "bash", "-c", PIPELINE),
    ]
    results += [compare_functions(path) for path in LIBRARIES if os.path.exists(path)]
    if shutil.which("rustc"):
        source = SCRATCH / "crab.rs"
        source.write_text(RUST)
        subprocess.run(["rustc", "-Copt-level=1", "-o", SCRATCH / "crab", source], check=True)
        results.append(compare("rust", SCRATCH / "crab"))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
