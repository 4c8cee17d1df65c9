"""The comments "LOOP entries iterations simd width element" in a program, by their lines."""
import re
from pathlib import Path
from typing import Any

Loops = list[tuple[str, int, tuple[Any, ...]]]


def marked_loops(program: Path, tests_first: bool) -> Loops:
    """Without optimisation the header is the test, which runs once more than the body."""
    return sorted(
        (str(source), number,
         (int(mark[1]), int(mark[2]) + tests_first * int(mark[1]), *mark.groups()[2:]))
        for source in (program, program.with_name("dispatch.h"))
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if (mark := re.search(r"LOOP (\d+) (\d+) (\w+) (\w+) (\w+)", line)))


def found_loops(rows: Any) -> Loops:
    """The same of the rows of `pdx loops`."""
    members = "entries", "iterations", "simd", "width", "element"
    return sorted((row["file"], row["line"], tuple(row[member] for member in members))
                  for row in rows)
