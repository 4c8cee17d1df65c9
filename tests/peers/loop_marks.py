"""The comments "LOOP entries iterations simd width element" in a program, by their lines."""
import re
from pathlib import Path
from typing import Any


def marked_loops(source: Path, tests_first: bool) -> list[tuple[int, tuple[Any, ...]]]:
    """Without optimisation the header is the test, which runs once more than the body."""
    marks = (re.search(r"LOOP (\d+) (\d+) (\w+) (\w+) (\w+)", line)
             for line in source.read_text().splitlines())
    return [(number, (int(mark[1]), int(mark[2]) + tests_first * int(mark[1]), *mark.groups()[2:]))
            for number, mark in enumerate(marks, 1) if mark]


def found_loops(rows: Any) -> list[tuple[int, tuple[Any, ...]]]:
    """The same of the rows of `pdx loops`."""
    members = "entries", "iterations", "simd", "width", "element"
    return sorted((row["line"], tuple(row[member] for member in members)) for row in rows)
