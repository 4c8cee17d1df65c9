"""The benchmarks of counting and listing Intel PT."""

import json
from collections.abc import Callable
from itertools import zip_longest
from statistics import geometric_mean

import inputs
from measure import BUILD, PDX, Command, lines, output, race, report, require, verdict

ONE_STREAM = ["sqlite-large", "lua-large", "zstd-large", "nbody-large"]
LIBIPT = "libipt, blocks"


def checked_mix(trace: inputs.Trace, jobs: int) -> Command:
    arguments = [f"-j{jobs}", *trace.arguments()]
    require(inputs.pdx_counts("pid,address", arguments) == trace.truth(),
            f"the counts of {trace.name} equal its truth")
    return [PDX, "mix", *arguments]


def checked_libipt(trace: inputs.Trace) -> Command:
    command: Command = [BUILD / "libipt_baseline", "block", trace.data, trace.symfs]
    require(int(output(command).split()[1]) == trace.instructions(), "libipt decodes all of it")
    return command


def pt_mix() -> None:
    times = {trace.name: race(checked_libipt(trace), checked_mix(trace, 1), checked_mix(trace, 2))
             for trace in map(inputs.trace, ONE_STREAM)}
    for jobs, goal in ((1, 25), (2, 40)):
        mean = geometric_mean(report(f"mix -j{jobs} {name}", LIBIPT, (each[jobs], each[0]))
                              for name, each in times.items())
        print(f"{f'mix -j{jobs}, geometric mean':<100} {mean:6.1f}x{verdict(mean, goal)}")


def start_up() -> None:
    trace = inputs.trace("sqlite-medium")
    report("mix -j1 sqlite-medium", LIBIPT, race(checked_mix(trace, 1), checked_libipt(trace)), 8)


def pt_irregular() -> None:
    trace = inputs.trace("cxx-large")
    report("mix -j2 cxx-large", LIBIPT, race(checked_mix(trace, 2), checked_libipt(trace)), 20)


def pt_multi() -> None:
    trace = inputs.trace("multi-large")
    report("mix -j2 multi-large", "perf script --itrace=e",
           race(checked_mix(trace, 2), ["perf", "script", "--itrace=e", *trace.arguments()]), 25)


def pt_listing() -> None:
    trace = inputs.trace("sqlite-medium")
    ours: Command = [PDX, "pt", *trace.arguments()]
    theirs: Command = ["perf", "script", *trace.arguments()]
    branches = (json.loads(line) for line in lines([*ours, "--itrace=b", "--format", "jsonl"])
                if b'"event":"branches' in line)
    require(all(branch and line and int(branch["ip"], 16) == int(line.split()[0], 16)
                for branch, line in zip_longest(branches,
                                                lines([*theirs, "--itrace=b", "-F", "ip"]))),
            "the branches equal perf's")
    require(sum(b"/opt/demo/" in line and b" psb " not in line and b" cbr " not in line
                for line in lines([*ours, "--insn-trace"])) == trace.instructions(),
            "there is a line for each instruction")
    for option in ("--itrace=b", "--insn-trace"):
        report(f"pt {option} sqlite-medium", f"perf script {option}",
               race([*ours, option], [*theirs, option]), 25)


BENCHMARKS: dict[str, Callable[[], None]] = {
    "pt-mix": pt_mix, "pt-irregular": pt_irregular, "pt-multi": pt_multi,
    "pt-listing": pt_listing, "start-up": start_up,
}
