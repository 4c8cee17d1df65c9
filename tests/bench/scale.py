"""Time and heap at ten times the size, and at the extremes. usage: scale.py [NAME...]"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import crowds
import inputs
from measure import BUILD, PDX, Command, output, peak_heap_mib, race, require, seconds

MOST_HEAP_MIB = 256
# Ten times the input, and room for the noise of a shared machine.
MOST_GROWTH = 13


def report(work: str, time: str, heap: float, linear: bool = True) -> None:
    missed = ("" if linear else "   MISSED: more than linear") + (
        "" if heap < MOST_HEAP_MIB else f"   MISSED: over {MOST_HEAP_MIB} MiB")
    print(f"{work:<44} {time:<36} heap {heap:6.1f} MiB{missed}", flush=True)


def growth(work: str, command: Command, small: Command, large: Command) -> None:
    once, tenfold = race([*command, *small], [*command, *large])
    report(work, f"{once:6.3f} s, then {tenfold:6.3f} s: {tenfold / once:4.1f}x",
           peak_heap_mib([*command, *large]), tenfold / once < MOST_GROWTH)


def generated(directory: Path, name: str, options: Command) -> inputs.Trace:
    output([BUILD / "ptsynth", *options, "--name", name, "-o", directory])
    return inputs.Trace(name, directory / f"{name}.data", directory / "symfs", directory)


def require_truth(trace: inputs.Trace) -> None:
    truth: Counter[tuple[str, ...]] = Counter()
    for row in inputs.read_tsv(trace.truth_directory / f"{trace.name}.counts.tsv"):
        truth[row["pid"], "0x" + row["elf_address"]] += int(row["count"])
    require(inputs.pdx_counts("pid,address", trace.arguments()) == truth,
            f"the counts of {trace.name} equal its truth")


def traces(scratch: Path) -> None:
    program = ["--instructions", "2000000", "--functions", "400", "--no-tsc", "--repeat"]
    sizes = [generated(scratch, f"times-{n}", [*program, str(n)]) for n in (5, 50, 500)]
    for trace in sizes:
        require_truth(trace)
    short, medium, long = (trace.arguments() for trace in sizes)
    growth("mix -j1, to a billion instructions", [PDX, "mix", "-j1"], medium, long)
    growth("mix -j2, to a billion instructions", [PDX, "mix", "-j2"], medium, long)
    growth("pt --itrace=b, to 100 million", [PDX, "pt", "--itrace=b"], short, medium)
    growth("pt --insn-trace, to 100 million", [PDX, "pt", "--insn-trace"], short, medium)


def samples(scratch: Path) -> None:
    recorded = inputs.python_samples()
    small, large = [recorded], [inputs.repeated(recorded, 10, scratch / "tenfold.data")]
    require(inputs.pdx_counts("dso,address", large) == Counter(
        {key: 10 * count for key, count in inputs.pdx_counts("dso,address", small).items()}),
        "ten times the samples give ten times the counts")
    require("without a time" not in output([PDX, "info", "--format", "json", *large]),
            "every sample of the longer capture has a time")
    growth("mix --format folded, to ten times the samples", [PDX, "mix", "--format", "folded"],
           small, large)
    growth("mix --by comm,dso,symbol, the same", [PDX, "mix", "--by", "comm,dso,symbol"],
           small, large)
    growth("lines, 3 s to 30 s of Python", [PDX, "lines"], [inputs.python_recording(3, 250)],
           [inputs.python_recording(30, 250)])


def stack_dumps(_: Path) -> None:
    growth("export, 6,000 to 60,000 stack dumps", [PDX, "export"], [inputs.python_dumps(0.6)],
           [inputs.python_dumps()])


def extreme(name: str) -> Callable[[Path], None]:
    def check(scratch: Path) -> None:
        trace = generated(scratch, name, ["--scenario", name])
        require_truth(trace)
        command: Command = [PDX, "mix", "-j2", *trace.arguments()]
        report(f"mix -j2 {name}, {trace.data.stat().st_size >> 20:,} MiB",
               f"{seconds(command):6.3f} s, exact", peak_heap_mib(command))
    return check


CHECKS: dict[str, Callable[[Path], None]] = {
    "traces": traces, "samples": samples, "stacks": stack_dumps,
    **{name: extreme(name) for name in ("many-processes", "huge-counts", "huge-file")},
    "builds": crowds.builds, "captures": crowds.captures, "deep-stacks": crowds.deep_stacks,
    "binaries": crowds.binaries, "perf-maps": crowds.perf_maps,
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or CHECKS:
        if chosen not in CHECKS:
            sys.exit(f"no check is called {chosen}; there are: {' '.join(CHECKS)}")
        with tempfile.TemporaryDirectory(dir=BUILD) as temporary:
            CHECKS[chosen](Path(temporary))
