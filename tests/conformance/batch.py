#!/usr/bin/python3
"""A batch over the public captures, interrupted and resumed, adds up to the single results."""
import collections
import csv
import io
import json
import os
import random
import signal
import subprocess
from pathlib import Path

from schemas import validator

PDX = os.environ["PDX"]
SCRATCH = Path(os.environ["SCRATCH"])
CAPTURES = Path(os.environ["SHARED"]) / "captures"
KEYS = "capture,event,comm,pid,tid,cpu,dso,buildid,symbol,address,mnemonic"
SEARCH = ["--symfs", str(SCRATCH)]

Totals = collections.Counter[tuple[str, ...]]


def pdx(*arguments: object) -> bytes:
    done = subprocess.run([PDX, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == 0, (arguments, done.stderr[-2000:])
    return done.stdout


def totals(*arguments: object) -> Totals:
    text = pdx("mix", "--by", KEYS, "--format", "csv", *arguments).decode()
    found: Totals = collections.Counter()
    for *keys, count, weight, _ in list(csv.reader(io.StringIO(text)))[1:]:
        found[("count", *keys)] += int(count)
        found[("weight", *keys)] += int(weight)
    return found


def interrupt(out: Path, after: int, number: signal.Signals) -> None:
    """Stops a batch once it has saved some more profiles. Its log is then left unread."""
    command = [PDX, "batch", str(CAPTURES), "-o", str(out), "-j", "2", *SEARCH]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as batch:
        assert batch.stderr
        for line in batch.stderr:
            after -= b"] saved: " in line
            if not after:
                break
        batch.send_signal(number)
    for profile in out.iterdir():
        pdx("merge", profile, "-o", "/dev/null")


def merge_at_random(profiles: list[Path], seed: int) -> bytes:
    chance = random.Random(seed)
    pile = list(profiles)
    for step in range(len(profiles)):
        chance.shuffle(pile)
        size = chance.randint(2, 20)
        merged = SCRATCH / f"step-{step}"
        pdx("merge", *pile[:size], "-o", merged)
        pile[:size] = [merged]
        if len(pile) == 1:
            break
    return pile[0].read_bytes()


def main() -> None:
    with open(CAPTURES / "MANIFEST.tsv", encoding="utf-8") as manifest:
        names = {str(CAPTURES / row["file"]) for row in csv.DictReader(manifest, delimiter="\t")}

    whole, resumed = SCRATCH / "whole", SCRATCH / "resumed"
    pdx("batch", CAPTURES, "-o", whole, *SEARCH)
    interrupt(resumed, 3, signal.SIGINT)
    interrupt(resumed, 5, signal.SIGKILL)
    report = json.loads(pdx("batch", CAPTURES, "-o", resumed, "--format", "json", *SEARCH))
    validator("batch").validate(report)
    assert {row["capture"] for row in report["captures"]} == names
    assert report["current"] >= 8 and report["failed"] == 0, report

    profiles = sorted(whole.iterdir())
    assert len(profiles) == len(names)
    for profile in profiles:
        assert profile.read_bytes() == (resumed / profile.name).read_bytes(), profile

    merged = SCRATCH / "all.pdx"
    pdx("merge", resumed, "-o", merged)
    for seed in range(3):
        assert merge_at_random(profiles, seed) == merged.read_bytes(), seed

    singles: Totals = collections.Counter()
    for name in names:
        singles.update(totals(name, *SEARCH))
    assert singles and totals(merged) == singles


main()
