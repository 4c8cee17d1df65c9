"""The benchmarks of counting and listing Intel PT."""

import json
from collections.abc import Callable
from itertools import zip_longest
from statistics import geometric_mean

import inputs
from measure import BUILD, PDX, Command, lines, output, race, report, require, verdict

ONE_STREAM = ["sqlite-large", "lua-large", "zstd-large", "nbody-large"]
LIBIPT = "libipt, blocks"
PERF = "perf script --itrace=e"


def checked_mix(trace: inputs.Trace, jobs: int) -> Command:
    arguments = [f"-j{jobs}", *trace.arguments()]
    require(inputs.pdx_counts("pid,address", arguments) == trace.truth(),
            f"the counts of {trace.name} equal its truth")
    return [PDX, "mix", *arguments]


def checked_libipt(trace: inputs.Trace) -> Command:
    command: Command = [BUILD / "libipt_baseline", "block", trace.data, trace.symfs]
    require(int(output(command).split()[1]) == trace.instructions(), "libipt decodes all of it")
    return command


def checked_perf(trace: inputs.Trace) -> Command:
    command: Command = ["perf", "script", "--itrace=e", *trace.arguments()]
    require(not output(command), "perf decodes it without an error")
    return command


def pt_mix() -> None:
    times = {trace.name: race(checked_libipt(trace), checked_mix(trace, 1), checked_mix(trace, 2))
             for trace in map(inputs.trace, ONE_STREAM)}
    for jobs, goal in ((1, 40), (2, 65)):
        mean = geometric_mean(report(f"mix -j{jobs} {name}", LIBIPT, (each[jobs], each[0]))
                              for name, each in times.items())
        print(f"{f'mix -j{jobs}, geometric mean':<100} {mean:6.1f}x{verdict(mean, goal)}")


def start_up() -> None:
    trace = inputs.trace("sqlite-medium")
    report("mix -j1 sqlite-medium", LIBIPT, race(checked_mix(trace, 1), checked_libipt(trace)), 8)


def pt_irregular() -> None:
    trace = inputs.trace("cxx-large")
    report("mix -j2 cxx-large", LIBIPT, race(checked_mix(trace, 2), checked_libipt(trace)), 35)


def pt_multi() -> None:
    trace = inputs.trace("multi-large")
    report("mix -j2 multi-large", PERF, race(checked_mix(trace, 2), checked_perf(trace)), 25)


def pt_rough() -> None:
    for name, peer, command, goal in (("sqlite-rough", LIBIPT, checked_libipt, 16),
                                      ("lua-rough", PERF, checked_perf, 12),
                                      ("sqlite-filtered", LIBIPT, checked_libipt, 12)):
        trace = inputs.trace(name)
        report(f"mix -j1 {name}", peer, race(checked_mix(trace, 1), command(trace)), goal)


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
    "pt-rough": pt_rough, "pt-listing": pt_listing, "start-up": start_up,
}
