#!/usr/bin/python3
"""The JSON lines of `pdx pt` fit their schemas, which describe each member that is written."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import jsonschema

SCRATCH = Path(os.environ["SCRATCH"])
RIPPLE = ["test-data/pt/ripple.data", "--symfs", "test-data/pt/symfs"]
SCENARIOS = ["plain", "cyc", "cpu-wide", "overflow", "truncated", "transactions", "ptwrite-fup",
             "power", "event-trace", "samples", "guest-sideband"]

Line = dict[str, Any]


def generate(name: str) -> list[str]:
    generator = Path(os.environ["PDX_BUILD"]) / "ptsynth"
    subprocess.run([generator, "--scenario", name, "-o", SCRATCH / name], check=True,
                   capture_output=True)
    return [str(SCRATCH / name / f"{name}.data"), "--symfs", str(SCRATCH / name / "symfs")]


def shapes(runs: list[list[str]]) -> list[Line]:
    """One line for each set of members that each kind of event comes with."""
    found: dict[tuple[object, ...], Line] = {}
    for words in runs:
        output = subprocess.run([os.environ["PDX"], "pt", "--format", "jsonl", *words], check=True,
                                capture_output=True, timeout=120).stdout
        for line in map(json.loads, output.splitlines()):
            kind = (line.get("event"), line.get("flags"), line.get("packet"), line.get("cpu"))
            found.setdefault((*kind, *line), line)
    return list(found.values())


def problems(name: str, lines: list[Line]) -> list[str]:
    schema = json.loads(Path(f"formats/{name}.schema.json").read_text(encoding="utf-8"))
    validator = jsonschema.Draft202012Validator(schema)
    described = {*schema["properties"],
                 *schema.get("$defs", {}).get("place", {}).get("properties", {})}
    written = {member for line in lines for member in line}
    return [*(f"{line}: {error.message}" for line in lines for error in validator.iter_errors(line)),
            *(f"{name}: {member} is not described" for member in written - described),
            *(f"{name}: {member} was never written" for member in described - written)]


def main() -> None:
    captures = [generate(name) for name in SCENARIOS]
    listings = [[*capture, "--itrace=i50ibepwxIg4", "--all-switch-events"] for capture in captures]
    listings += [[*RIPPLE, "--src-trace", "--itrace=i500i"], [*RIPPLE, "--call-trace"]]
    found = problems("pt", shapes(listings))
    found += problems("pt-packet", shapes([[*capture, "--packets"] for capture in captures]))
    if found:
        sys.exit("\n".join(found[:20]))


if __name__ == "__main__":
    main()
