#!/usr/bin/python3
"""A program built against a release's libpdx runs alike with today's, which keeps every symbol."""

import os
import shlex
from functools import partial
from pathlib import Path

from compare import bytes_differ, statuses_differ
from releases import BUILD, CAPTURES, HERE, Cases, Release, Words, check, must_run, run

SCENARIOS = ("ptwrite", "overflow", "kernel", "guest", "transactions", "signals", "per-cpu",
             "no-timing", "far-calls")


def symbols(file: Path, which: str) -> set[str]:
    """Each is NAME@VERSION, whether or not that version is the default."""
    lines = must_run("nm", "--dynamic", which, file).decode().splitlines()
    return {line.split()[-1].replace("@@", "@") for line in lines if " A " not in line}


def symbols_differ(exported: set[str], library: Path) -> str | None:
    gone = exported - symbols(library, "--defined-only")
    return f"{', '.join(sorted(gone))} is gone" if gone else None


def client_differs(release: Release, client: Path, words: Words) -> str | None:
    old = run(client, *words, LD_LIBRARY_PATH=str(release.tree / "build"))
    if old.returncode:
        raise RuntimeError(f"the client exits with {old.returncode}: {old.stderr!r}")
    new = run(client, *words, LD_LIBRARY_PATH=str(BUILD))
    return statuses_differ(old, new) or bytes_differ(old.stdout, new.stdout)


def cases(release: Release) -> Cases:
    [library] = (release.tree / "build").glob("libpdx.so.*")
    exported = symbols(library, "--defined-only")
    yield "symbols", partial(symbols_differ, exported, BUILD / library.name)

    client = release.scratch("client") / "client"
    must_run(*shlex.split(os.environ["CC"]), "-std=c99", "-I", release.tree / "include",
             *(f"-DHAS_{symbol.split('@')[0]}" for symbol in sorted(exported)),
             "-o", client, HERE / "client.c", library)
    unused = exported - symbols(client, "--undefined-only")
    assert exported and not unused, f"client.c must call {unused}"
    # An installed libpdx must not stand in for today's.
    loaded = must_run("ldd", client, LD_LIBRARY_PATH=str(BUILD)).decode()
    assert f"=> {BUILD / library.name} " in loaded, loaded

    nothing = release.scratch("nothing")
    bundle = release.scratch("bundle") / "fractal.tar.zst"
    must_run(release.pdx, "pack", "-o", bundle, *release.stored("fractal"))
    inputs = {name: release.stored(name)[1:] for name in CAPTURES}
    inputs |= {name: release.generate(name, "--scenario", name)[1:] for name in SCENARIOS}
    inputs |= {
        "bundle": [nothing, bundle],
        "saved": [nothing, release.data / "profile/version-1.pdx"],
        "no-binaries": [nothing, release.stored("ripple")[-1]],
        "no-capture": [nothing, release.tree / "Makefile"],
        "no-file": [nothing, nothing / "absent"],
    }
    for name, words in inputs.items():
        yield name, partial(client_differs, release, client, words)


check(cases)
