#!/usr/bin/python3
"""Today's pdx accepts every command, option and format that a release's --help names."""

import re
from functools import partial

from compare import run_released, statuses_differ
from releases import PDX, Cases, Release, Words, check, must_run, run

# The spellings, and the argument if one must follow.
OPTION = re.compile(r"^ {2,6}(?:(-\w), )?(--[\w-]+)(?:\[=\w+\]| (\S+))?(.*)", re.MULTILINE)

# By the option, or else by its argument's name in the help.
VALUES = {
    "--by": "symbol", "--event": "intel_pt", "--comms": "game-short", "--dsos": "game-short",
    "--symbols": "start", "--time": "0%-50%", "--cpu": "0", "--decoder": "libipt",
    "--source-map": "/a=/b", "--syntax": "att", "--lifter": "nfsu2", "--wait": "poll",
    "--frame-marker": "intel_pt", "--itrace": "cr", "--shard": "1/1", "--groupby": "s",
    "--ignorelibs": "/usr", "--pid": "4101", "--tid": "4101",
    "N": "1", "PERCENT": "1", "SECONDS": "1", "EXPR": "r",
}
# What an option makes no sense without.
NEEDS = {
    "--start": "--frame-marker intel_pt", "--end": "--frame-marker intel_pt",
    "--regionmerge": "--groupby r", "--mallocmerge": "--allocations", "--no-dram": "--pmem",
}


def accepted(release: Release, words: Words) -> str | None:
    # 2 is a usage error. 1 is an option that was understood, but does not suit the input.
    return statuses_differ(run_released(release, words, (0, 1)), run(PDX, *words))


def arguments(release: Release, command: str, spelling: str, option: str, argument: str) -> Words:
    """A whole command line, so that the option is not only parsed but also used."""
    scratch = release.scratch(f"{command}{spelling}")
    _, symfs, capture = release.stored("game-pt")
    inputs: dict[str, Words] = {
        "annotate": ["start", capture],
        "diff": [capture, capture],
        "merge": [release.data / "profile/version-1.pdx"],
        "bandwidth": [release.data / "fuzz/perf_stat/csv"],
        "comm": [release.data / "fuzz/pincomm/every-record"],
    }
    source = inputs.get(command, [capture])
    if command == "bandwidth" and option in ("--interval", "--time"):
        # These follow a directory, by default for 1,000 seconds.
        return [command, "--time", "0.1", spelling, "0.1", scratch]
    words: Words = [command, *NEEDS.get(option, "").split(), spelling]
    if option == "--input":
        words.append(source.pop())
    elif option == "--output":
        words.append(scratch / "out")
    elif option in ("--raw", "--elf"):
        must_run(release.ptsynth, "--scenario", "plain", "-o", scratch)
        return [command, "--raw", scratch / "plain.0.pt", "--elf", scratch / "symfs/opt/demo/alpha"]
    elif option == "--print-command":
        source = []
    elif argument in ("DIR", "FILE"):
        words.append(symfs if argument == "DIR" else "/dev/null")
    elif argument:
        words.append(VALUES[argument if argument in VALUES else option])
    if command in ("pack", "batch", "merge") and option != "--output":
        words += ["-o", scratch / "out"]
    if command not in ("merge", "bandwidth", "comm"):
        words += ["--symfs", symfs]
    return words + source


def cases(release: Release) -> Cases:
    for word in "--help", "--version", "help":
        yield word, partial(accepted, release, [word])
    overview = must_run(release.pdx, "--help").decode()
    commands = re.findall(r"^  (\S+)", overview.split("Commands:")[1].split("\n\n")[0], re.M)
    assert "mix" in commands
    for command in commands:
        options = OPTION.findall(must_run(release.pdx, command, "--help").decode())
        assert options, command
        for short, option, argument, rest in options:
            spellings = [short, option] if short else [option]
            if option == "--format":
                forms = re.findall(r"\w+", rest.replace("(default)", ""))
                spellings, argument = [f"--format={form}" for form in forms], ""
            for spelling in spellings:
                words = arguments(release, command, spelling, option, argument)
                yield f"{command}/{spelling}", partial(accepted, release, words)


check(cases)
