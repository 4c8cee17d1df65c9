"""pdx beside its peers: each result is checked, then both are timed. usage: speed.py [NAME...]"""

import csv
import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from itertools import zip_longest

import inputs
import stacks
import traces
from measure import PDX, Command, lines, output, race, report, require


def perf_symbols(summary: Command) -> Counter[str]:
    counts: Counter[str] = Counter()
    for count, name in re.findall(r"(?m)^ *\S+% +(\d+) +\[.\] (\S+)",
                                  output([*summary, "-n", "--sort", "symbol"])):
        counts[name] += int(count)
    return counts


def samples() -> None:
    data = inputs.python_samples()
    script: Command = ["perf", "script", "-i", data, "-F", "comm,pid,insn"]
    summary: Command = ["perf", "report", "-i", data, "--stdio"]
    folded: Command = [PDX, "mix", "--format", "folded", data]
    total = sum(1 for _ in lines(script))
    require(sum(int(line.split()[-1]) for line in lines(folded)) == total,
            "the folded counts add up to perf's samples")
    theirs = perf_symbols(summary)
    ours = inputs.pdx_counts("symbol", [data])
    require(all(ours[(name,)] == count for name, count in theirs.most_common(20)) and bool(theirs),
            "the hot symbols equal perf's")
    print(f"({total:,} samples of Python)")
    report("mix --format folded", "perf script -F comm,pid,insn", race(folded, script), 15)
    report("mix --by comm,dso,symbol", "perf report --stdio",
           race([PDX, "mix", "--by", "comm,dso,symbol", data], summary), 10)


def analyze() -> None:
    """pdx also reads the DWARF for its hot lines, if there is any. perf report never does."""
    data = inputs.python_samples(1_700_000)
    symbols_only: Command = ["--symfs", inputs.without_dwarf(data)]
    for files, options in (("with DWARF", list[str]()), ("without DWARF", symbols_only)):
        summary: Command = ["perf", "report", "-i", data, "--stdio", *options]
        overview: Command = [PDX, "analyze", *options, data]
        theirs = perf_symbols(summary)
        ours = json.loads(output([*overview, "--format", "json"]))
        hottest = ours["sections"]["functions"]["rows"][0]
        require(ours["total"] == theirs.total()
                and theirs.most_common(1) == [(hottest["symbol"], hottest["count"])],
                "the samples and the hottest function equal perf's")
        report(f"analyze, {theirs.total():,} samples, {files}", "perf report --stdio",
               race(overview, summary), 15)


def small_capture() -> None:
    """Starting up must not grow with the features, such as arm64's disassembler."""
    release = inputs.first_release()
    capture: Command = ["--symfs", "test-data/samples/symfs", "test-data/samples/fractal.data"]
    table: Command = ["mix", "--by", "symbol,mnemonic", "--format", "csv", *capture]
    require(output([PDX, *table]) == output([release, *table]), "the mix equals the release's")
    for command in ("mix", "analyze"):
        report(f"{command}, 743 samples", "pdx 0.1.0",
               race([PDX, command, *capture], [release, command, *capture], turns=100), 1)


def tracepoints() -> None:
    data = inputs.tracepoints(3_000_000)
    count = 0
    for ours, theirs in zip_longest(lines([PDX, "events", data]),
                                    lines(["perf", "script", "-i", data, "--ns"]), fillvalue=b""):
        count += 1
        # From the time on. With its plugins installed, perf words sched_switch in its own way.
        words = 2 if b"sched_switch" in theirs and b"prev_comm=" not in theirs else None
        own, peers = (line.partition(b"] ")[2].split()[:words] for line in (ours, theirs))
        require(bool(own) and own == peers, "the times, events and texts equal perf's")
    require(count > 0, "there are lines")
    report(f"events, {count:,} tracepoints", "perf script",
           race([PDX, "events", data], ["perf", "script", "-i", data]), 5)


def stack_dumps() -> None:
    data = inputs.python_dumps()
    script: Command = ["perf", "script", "-i", data, "--no-inline", "-F", "ip,sym"]
    export: Command = [PDX, "export", data]
    theirs = Counter(stack.count("\t") for stack in output(script).split("\n\n")
                     if stack.rstrip().endswith(" _start"))
    ours: Counter[int] = Counter()
    for line in output(export).splitlines():
        if ";_start;" in line:
            ours[line.count(";")] += int(line.split()[-1])
    require(bool(theirs) and not theirs - ours, "as many stacks of each depth are whole as perf's")
    print(f"({ours.total():,} whole stacks of Python, {data.stat().st_size / 1e6:.0f} MB)")
    report("export, of stack dumps", "perf script -F ip,sym", race(export, script), 12)
    if shutil.which("samply"):
        report("export, of stack dumps", "samply import",
               race(export, ["samply", "import", data, "-s", "-o", inputs.KEPT / "samply.json.gz"]),
               4)
    else:
        print("samply is not on PATH, so its row is left out; conda-forge has it")


def branch_records() -> None:
    trace = inputs.trace("sqlite-medium")
    data = inputs.branch_samples(trace, 100_000)
    arguments: Command = ["--symfs", trace.symfs, "--event", "branch-records", data]
    estimate = inputs.pdx_counts("mnemonic", arguments).total()
    require(abs(estimate / trace.instructions() - 1) < 0.05, "the total is within 5% of the truth")
    report("mix, of 100,000 branch samples", "perf script -F brstack",
           race([PDX, "mix", *arguments], ["perf", "script", "-i", data, "-F", "brstack"]), 15)


def source_lines() -> None:
    data = inputs.python_recording(3, 250)
    table = output([PDX, "lines", "--by", "address,line", "--dsos", inputs.PYTHON,
                    "--format", "csv", data])
    ours = {row["address"]: row["line"] for row in csv.DictReader(table.splitlines())}
    addresses = inputs.KEPT / "python-addresses"
    addresses.write_text("".join(address + "\n" for address in ours))
    peer: Command = ["llvm-symbolizer", "--obj", inputs.PYTHON]
    answers = [json.loads(line) for line in
               output([*peer, "--output-style=JSON"], addresses.read_text()).splitlines()]
    require(bool(ours) and list(ours.values()) == [str(answer["Symbol"][0]["Line"] or "[unknown]")
                                                   for answer in answers],
            "the lines equal llvm-symbolizer's")
    report(f"lines, {len(ours):,} addresses of python3.11", "llvm-symbolizer",
           race([PDX, "lines", data], peer, stdin=addresses), 1)


def comm() -> None:
    trace, crossed = inputs.comm_trace(10_000_000)
    require(sum(int(line.split(b",")[2])
                for line in lines([PDX, "comm", "-i", trace, "--groupby", "t"])) == crossed,
            "the bytes between threads equal the generator's")
    report("comm, 10 million records", "gzip -dc of the same file",
           race([PDX, "comm", "-i", trace], ["gzip", "-dc", trace]))


BENCHMARKS: dict[str, Callable[[], None]] = {
    **traces.BENCHMARKS,
    "pt-stacks": stacks.folded, "pt-html": stacks.html, "pt-times": stacks.times,
    "samples": samples, "stacks": stack_dumps,
    "branches": branch_records, "lines": source_lines, "comm": comm,
    "analyze": analyze, "tracepoints": tracepoints, "small": small_capture,
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        if chosen not in BENCHMARKS:
            sys.exit(f"no benchmark is called {chosen}; there are: {' '.join(BENCHMARKS)}")
        BENCHMARKS[chosen]()
