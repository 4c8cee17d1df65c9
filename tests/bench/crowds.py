"""Peak memory where there is much of something: builds, captures, stacks, binaries, perf maps."""

import os
import random
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import PDX, Command, output, peak_mib, require
from synthetic import Capture, program

BASE = 0x10000000
Counts = Counter[tuple[str, ...]]


def report(work: str, command: Command, most_mb: int, most_seconds: float = 0) -> None:
    """Unlike the heap, the resident size takes in the mapped files, which are the point here."""
    start = time.perf_counter()
    peak = peak_mib(command, "VmHWM") * (1 << 20) / 1e6
    taken = time.perf_counter() - start
    missed = (f"   MISSED: over {most_mb} MB" if peak > most_mb else "") + (
        f"   MISSED: over {most_seconds} s" if most_seconds and taken > most_seconds else "")
    print(f"{work:<56} {taken:6.2f} s, exact     resident {peak:6.1f} MB{missed}", flush=True)


def builds(scratch: Path) -> None:
    """Each file has 500,000 functions with lines, and is padded with a hole."""
    model, chance = program(scratch, 500_000), random.Random(1)
    truth: Counts = Counter()
    (scratch / "runs").mkdir()
    for build in range(20):
        path = scratch / f"symfs/opt/{build}/app"
        build_id = model.install(path, build)
        os.truncate(path, 588_000_000)
        with (scratch / f"runs/{build}.data").open("wb") as file:
            capture = Capture(file)
            capture.map(1, BASE, model.size(), f"/opt/{build}/app", build_id)
            for n in chance.choices(range(model.functions), k=5000):
                capture.sample(1, [BASE + model.address(n)])
                truth[build_id.hex(), f"f{n}", str(n + 1)] += 1
    batch: Command = ["prlimit", f"--as={4 << 30}", PDX, "batch", "-j2", "--force", "--symfs",
                      scratch / "symfs", scratch / "runs", "-o", scratch / "profiles"]
    output(batch)
    output([PDX, "merge", scratch / "profiles", "-o", scratch / "all.pdx"])
    require(inputs.pdx_counts("buildid,symbol,line", [scratch / "all.pdx"]) == truth,
            "every sample of every build has its function and line")
    report("batch -j2, 20 builds of 588 MB, in 4 GiB of addresses", batch, 512)


def captures(scratch: Path) -> None:
    trace, copies, merged = inputs.trace("multi"), 289, scratch / "all.pdx"
    truth: Counts = Counter()
    for (_, address), count in trace.truth().items():
        truth[(address,)] += copies * count
    (scratch / "runs").mkdir()
    for copy in range(copies):
        shutil.copyfile(trace.data, scratch / f"runs/{copy}.data")
    output([PDX, "batch", "--symfs", trace.symfs, scratch / "runs", "-o", scratch / "profiles"])
    choices: list[list[str]] = [["--drop", "capture,tid,cpu"], []]
    for options in choices:
        merge: Command = [PDX, "merge", *options, scratch / "profiles", "-o", merged]
        output(merge)
        require(inputs.pdx_counts("address", [merged]) == truth, "a merge adds up the truth")
        report(" ".join(["merge", *options]) + ", 289 traces", merge, 512)
    require(list(inputs.pdx_counts("capture", [merged]).values()) ==
            copies * [trace.instructions()], "each capture keeps its instructions")
    report("mix, their merge", [PDX, "mix", merged], 512)
    report("mix --by capture,isa, the same", [PDX, "mix", "--by", "capture,isa", merged], 512)


def wide_frames(stacks: list[list[int]], depth: int, least: int) -> Iterator[tuple[str, int]]:
    """The name and count of each frame that has at least so many of these stacks."""
    callees: dict[int, list[list[int]]] = {}
    for stack in stacks:
        callees.setdefault(stack[depth], []).append(stack)
    for function, through in callees.items():
        if len(through) >= least:
            yield f"f{function}", len(through)
            yield from wide_frames(through, depth + 1, least)


def count_frames(stacks: list[list[int]]) -> int:
    """In order, each adds the frames from its first difference to the one before."""
    ordered = sorted(stacks)
    return len(ordered[0]) + sum(
        len(stack) - next(i for i, (a, b) in enumerate(zip(before, stack)) if a != b)
        for before, stack in zip(ordered, ordered[1:]))


def deep_stacks(scratch: Path) -> None:
    model, chance = program(scratch, 2000), random.Random(1)
    functions = list(range(model.functions))
    stacks = [[0, n % 7, *chance.choices(functions, k=98)] for n in range(124_000)]
    build_id = model.install(scratch / "symfs/opt/app", 0)
    with (scratch / "perf.data").open("wb") as file:
        capture = Capture(file)
        capture.process(1, "app")
        capture.map(1, BASE, model.size(), "/opt/app", build_id)
        for stack in stacks:
            capture.sample(1, [BASE + model.address(n) + 4 for n in reversed(stack)])
    source: Command = ["--symfs", scratch / "symfs", scratch / "perf.data"]
    svg: Command = [PDX, "export", "--format", "svg", *source]
    html: Command = [PDX, "analyze", "--format", "html", *source]
    # A tenth of a pixel, of 1,180, is 10.5 samples.
    wide, frames, picture = Counter(wide_frames(stacks, 0, 11)), count_frames(stacks), output(svg)
    drawn = Counter((name, int(count.replace(",", "")))
                    for name, count in re.findall(r"<title>(f\d+) \(([\d,]+) ", picture))
    require(drawn == wide and f"; {frames - wide.total():,} frames too narrow" in picture,
            "the picture has every frame that can be seen, and counts the others")
    require(f'"rowCount":{frames + 1},' in output(html), "the page counts a thread and its frames")
    report("export --format svg, 124,000 stacks 100 deep", svg, 500, 4)
    report("analyze --format html, the same", html, 500, 4)


def binaries(scratch: Path) -> None:
    model = program(scratch, 20)
    truth: Counts = Counter()
    with (scratch / "perf.data").open("wb") as file:
        capture = Capture(file)
        for pid in range(1, 20_001):
            path, n = f"/opt/{pid}.so", pid % model.functions
            capture.map(pid, BASE, model.size(), path, model.install(scratch / f"symfs{path}", pid))
            capture.sample(pid, [BASE + model.address(n)])
            truth[path, f"f{n}", str(n + 1), "nop"] += 1
    source: Command = ["--symfs", scratch / "symfs", scratch / "perf.data"]
    keys = "dso,symbol,line,mnemonic"
    require(inputs.pdx_counts(keys, source) == truth, "each binary names its own sample")
    report(f"mix --by {keys}, 20,000 binaries", [PDX, "mix", "--by", keys, *source], 300)
    report("analyze, the same", [PDX, "analyze", *source], 300)


def perf_maps(scratch: Path) -> None:
    chance, functions = random.Random(1), 3000
    truth: Counts = Counter()
    (scratch / "symfs/tmp").mkdir(parents=True)
    with (scratch / "perf.data").open("wb") as file:
        capture = Capture(file)
        for pid in range(1, 2001):
            names = [f"JS:*function{n} /srv/app/module{pid}.js:{n}" for n in range(functions)]
            (scratch / f"symfs/tmp/perf-{pid}.map").write_text(
                "".join(f"{BASE + 256 * n:x} f0 {name}\n" for n, name in enumerate(names)))
            capture.map(pid, BASE, 256 * functions, "//anon")
            for n in chance.choices(range(functions), k=20):
                capture.sample(pid, [BASE + 256 * n])
                truth[str(pid), names[n]] += 1
    source: Command = ["--symfs", scratch / "symfs", scratch / "perf.data"]
    require(inputs.pdx_counts("pid,symbol", source) == truth, "each map names its own samples")
    report("mix --by pid,symbol, 2,000 perf maps of 3,000 lines",
           [PDX, "mix", "--by", "pid,symbol", *source], 200)
