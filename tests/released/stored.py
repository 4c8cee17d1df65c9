#!/usr/bin/python3
"""Today's pdx finds the ground truth in the stored file of each format version."""

import json
import sys
from pathlib import Path
from typing import Any

from releases import PDX, SCRATCH, must_run

DATA = Path("test-data")


def pdx(*words: str | Path) -> Any:
    return json.loads(must_run(PDX, *words, "--format", "json"))


def expect(what: str, got: object, expected: object) -> bool:
    if got != expected:
        print(f"{what}: expected {expected!r:.400}, got {got!r:.400}")
    return got == expected


def counts_are_true(file: Path) -> bool:
    rows = map(str.split, (DATA / "profile/version-1.tsv").read_text().splitlines()[1:])
    truth = {(address, int(count)) for address, count in rows}
    # An empty --symfs leaves only what the file holds.
    profile = pdx("mix", "--strict", "--by", "address", "--symfs", SCRATCH, file)
    got = {(row["address"], row["count"]) for row in profile["rows"]}
    return expect(f"{file}: counts that are not in both", sorted(got ^ truth), [])


def source_is_true(bundle: Path) -> bool:
    path = "/opt/demo/src/ripple.c"
    source = (DATA / f"pt/symfs{path}").read_text().splitlines()
    rows = [row for row in pdx("lines", "--symfs", SCRATCH, bundle)["rows"] if row["file"] == path]
    return expect(f"{bundle}: has lines", bool(rows), True) and all(
        expect(f"{bundle}: line {row['line']}", (row["source"] or "").strip(),
               source[row["line"] - 1].strip()) for row in rows)


def guest_is_true(preset: Path) -> bool:
    report = pdx("lifted", "--strict", "--lifter", preset, "--symfs", DATA / "lifted/symfs",
                 DATA / "lifted/game-pt.data")
    got = {row["instruction"]: row.get("executions") for row in report["addresses"]}
    # From guest.s: in each of two frames, move and draw take 512 particles and hash 0x400 bytes.
    truth = {"fmul dword ptr [0x800]": 2 * 512, "push dword ptr [esi]": 2 * 512,
             "inc byte ptr [eax + 0x4000]": 2 * 512, "imul eax, 0x1000193": 2 * 0x400}
    branches = {row["name"]: row.get("executions") for row in report["kinds"]}.get("branch")
    return all([expect(f"{preset}: name", report["lifter"], preset.stem),
                expect(f"{preset}: executions", {name: got.get(name) for name in truth}, truth),
                expect(f"{preset}: branches", branches, 2 * (512 + 512 + 0x400))])


sys.exit(not all([
    counts_are_true(DATA / "profile/version-1.pdx"),
    counts_are_true(DATA / "bundle/version-1.tar.zst"),
    source_is_true(DATA / "bundle/version-1.tar.zst"),
    guest_is_true(DATA / "lifter/version-1.json"),
]))
