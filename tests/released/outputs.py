#!/usr/bin/python3
"""Today's pdx writes the CSV, folded stacks and listings of each release, with its status."""

from collections.abc import Iterator
from functools import partial

from releases import PDX, Case, Release, bytes_differ, check, run

CAPTURES = {"fractal": "samples", "two-events": "samples", "ripple": "pt", "game": "lifted",
            "game-pt": "lifted"}
VIEWS = {
    "mix": "mix --format csv",
    "mix-threads": "mix --format csv --by event,comm,pid,tid,cpu,dso,buildid,symbol",
    "mix-code": "mix --format csv --by address,file,line,inline,insn,category,isa,width,level",
    "lines": "lines --format csv",
    "lifted": "lifted --format csv",
    "export": "export",
    "events": "events --callchain",
    "pt": "pt --time 0%-10%",
}


def compare(release: Release, words: list[str]) -> str | None:
    old, new = run(release.pdx, *words), run(PDX, *words)
    if old.returncode != new.returncode:
        return f"the status was {old.returncode}, is {new.returncode}"
    return bytes_differ(old.stdout, new.stdout)


def cases(release: Release) -> Iterator[tuple[str, Case]]:
    for capture, folder in CAPTURES.items():
        data = release.tree / "test-data" / folder
        for name, view in VIEWS.items():
            words = [*view.split(), "--symfs", f"{data}/symfs", f"{data}/{capture}.data"]
            yield f"{capture}/{name}", partial(compare, release, words)


check(cases)
