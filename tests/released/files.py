#!/usr/bin/python3
"""Today's pdx reads a release's bundles, saved profiles and lifter presets, with equal results."""

import json
import re
from functools import partial
from pathlib import Path

from compare import bytes_differ, same, statuses_differ
from releases import CAPTURES, EVERY_KEY, PDX, Cases, Release, Words, check, must_run, run

# With --strict, a part that is skipped fails.
PROFILE_VIEWS = {
    "mix.csv": f"mix --strict --format csv --by {EVERY_KEY}",
    "mix.json": "mix --strict --format json --by capture,event,symbol",
    "lines.json": "lines --format json --chains",
    "analyze.json": "analyze --format json",
}
BUNDLE_VIEWS = PROFILE_VIEWS | {
    "lines-sources.json": "lines --format json",
    "export.folded": "export --strict --inline",
    "events.text": "events --strict --callchain",
}
# Their code is in a bundle's other folders.
SCENARIOS = ("kernel", "vdso", "jitdump", "libraries")


def bundles(release: Release) -> Cases:
    folder = release.scratch("bundles")
    packed = {f"{name}.tar.zst": release.stored(name) for name in CAPTURES}
    packed |= {f"fractal.{end}": release.stored("fractal")
               for end in ("tar", "tar.gz", "tar.xz", "tar.bz2")}
    for name, source in packed.items():
        must_run(release.pdx, "pack", "--sources", "-o", folder / name, *source)
        for view, command in BUNDLE_VIEWS.items():
            yield f"{name}/{view}", same(release, command, folder / name)
        if name.startswith("game"):
            yield f"{name}/lifted.json", same(release, "lifted --format json", folder / name)
    for name in SCENARIOS:
        bundle = folder / f"{name}.tar.zst"
        must_run(release.pdx, "pack", "-o", bundle, *release.generate(name, "--scenario", name))
        for view, command in {"mix.csv": "mix --format csv --by dso,symbol,address,insn",
                              "pt.text": "pt"}.items():
            yield f"{bundle.name}/{view}", same(release, command, "--strict", bundle)


def merged_differs(release: Release, parts: Words, ours: Path, theirs: Path) -> str | None:
    merge = run(PDX, "merge", "--strict", *parts, "-o", ours)
    if merge.returncode:
        return f"pdx merge exits with {merge.returncode}: {merge.stderr[-300:]!r}"
    view = PROFILE_VIEWS["mix.csv"].split()
    old, new = run(release.pdx, *view, theirs), run(PDX, *view, ours)
    return statuses_differ(old, new) or bytes_differ(old.stdout, new.stdout)


def profiles(release: Release) -> Cases:
    folder = release.scratch("profiles")
    saved = {}
    for name in CAPTURES:
        must_run(release.pdx, "batch", "--strict", "-o", folder / name, *release.stored(name))
        [saved[name]] = (folder / name).glob("*.pdx")
    parts: Words = list(saved.values())
    merged = saved["merged"] = folder / "merged.pdx"
    must_run(release.pdx, "merge", "-o", merged, *parts)
    for name, profile in saved.items():
        for view, command in PROFILE_VIEWS.items():
            yield f"{name}.pdx/{view}", same(release, command, profile)
    yield "merged.pdx/filtered.csv", same(
        release, "mix --format csv --by symbol,cpu --event cpu-clock --comms summarise", merged)
    yield "game-pt.pdx/lifted.json", same(
        release, "lifted --format json --src", generated_sources(release), saved["game-pt"])
    yield "diff.json", same(release, "diff --format json", saved["fractal"], saved["two-events"])
    yield "merge", partial(merged_differs, release, parts, folder / "ours.pdx", merged)
    yield "merge-merged", partial(merged_differs, release, [merged], folder / "again.pdx", merged)

    for form in "csv", "json":
        yield f"batch.{form}", same(release, f"batch --force --format {form} -o", folder / form,
                                    *release.stored("fractal"), *release.stored("ripple"))
    yield "batch-failed.json", same(release, "batch --format json -o", folder / "failed",
                                    release.tree / "Makefile", statuses=[1])


def generated_sources(release: Release) -> Path:
    return release.data / "lifted/symfs/opt/demo/lifted/gen/prof"


def presets(release: Release) -> Cases:
    game = release.stored("game")
    lifters = release.tree / "formats/lifters"
    for preset in sorted(lifters.glob("*.json")):
        if preset.name.endswith(".guest.json"):
            continue
        # The game's lines then fall in a source of this preset's shape, so its patterns matter.
        sources = release.scratch(f"preset-{preset.stem}")
        shape = re.sub(" @.*", "", (release.data / f"lifted/shapes/{preset.stem}.txt").read_text())
        for shard in generated_sources(release).glob("shard_*.c"):
            (sources / shard.name).write_text(shape * 30)
        members = json.loads(preset.read_text())
        if isinstance(members["guest"], str):
            members["guest"] = json.loads((lifters / f"{members['guest']}.guest.json").read_text())
        with_guest = sources / "with-guest.json"
        with_guest.write_text(json.dumps(members))
        ways: dict[str, str | Path] = {"file": preset, "guest": with_guest, "name": preset.stem}
        for way, lifter in ways.items():
            yield f"{preset.name}/{way}", same(release, "lifted --format json --lifter", lifter,
                                               "--src", sources, *game)


def cases(release: Release) -> Cases:
    for group in bundles, profiles, presets:
        yield from group(release)


check(cases)
