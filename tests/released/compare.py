"""What "the same" means for each format."""

import itertools
import json
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from releases import PDX, Case, Release, Result, Words, run

# Sentences for people keep only their presence and type.
SENTENCES = re.compile("|".join([
    r"pdx\.analyze/1\.trust\[\d+\]\.(text|remedy)",
    r"pdx\.analyze/1\.sections\.\w+\.(title|summary)",
    r"pdx\.info/1\.binaries\[\d+\]\.(tried|problem|remedy)",
    r"pdx\.batch/1\.captures\[\d+\]\.error",
    r"pdx\.pt/1\.cause",
]))
# Remarks, to which a later pdx may add.
GROWING = "pdx.analyze/1.trust"

DEFAULT_FORMATS = {"pt": "listing", "events": "listing", "export": "folded", "comm": "csv"}


def bytes_differ(old: bytes, new: bytes) -> str | None:
    if old == new:
        return None
    pairs = itertools.zip_longest(old.splitlines(True), new.splitlines(True), fillvalue=b"")
    for number, (was, now) in enumerate(pairs, 1):
        if was != now:
            return f"line {number} was {was[:300]!r}, is {now[:300]!r}"
    return "the bytes differ"


def values_differ(old: Any, new: Any, path: str) -> str | None:
    if type(old) is not type(new):
        return f"{path} was {old!r:.200}, is of another type: {new!r:.200}"
    if SENTENCES.fullmatch(path):
        return None
    if isinstance(old, dict):
        found = (values_differ(value, new[name], f"{path}.{name}") if name in new
                 else f"{path}.{name} is gone" for name, value in old.items())
    elif path == GROWING:
        rest = iter(new)
        found = (f"{path}[{index}] is gone or changed" for index, item in enumerate(old)
                 if all(values_differ(item, other, f"{path}[{index}]") for other in rest))
    elif isinstance(old, list):
        if len(old) != len(new):
            return f"{path} had {len(old)} items, has {len(new)}"
        found = (values_differ(item, new[index], f"{path}[{index}]")
                 for index, item in enumerate(old))
    else:
        return f"{path} was {old!r:.200}, is {new!r:.200}" if old != new else None
    return next(filter(None, found), None)


def json_differs(old: bytes, new: bytes) -> str | None:
    if old == new or not old:
        return bytes_differ(old, new)
    was = json.loads(old)
    try:
        now = json.loads(new.decode())
    except ValueError as error:
        return f"it is no longer JSON: {error}"
    return values_differ(was, now, was["schema"])


def jsonl_differs(old: bytes, new: bytes) -> str | None:
    was, now = old.splitlines(), new.splitlines()
    if len(was) != len(now):
        return f"it had {len(was)} lines, has {len(now)}"
    for number, pair in enumerate(zip(was, now), 1):
        if what := json_differs(*pair):
            return f"line {number}: {what}"
    return None


def format_of(words: Words) -> str:
    default = DEFAULT_FORMATS.get(str(words[0]), "text")
    form = str(words[words.index("--format") + 1]) if "--format" in words else default
    return "listing" if (form, default) == ("text", "listing") else form


def statuses_differ(old: Result, new: Result) -> str | None:
    if old.returncode == new.returncode:
        return None
    return f"the status was {old.returncode}, is {new.returncode}: {new.stderr[-300:]!r}"


def outputs_differ(form: str, old: bytes, new: bytes) -> str | None:
    if form == "json":
        return json_differs(old, new)
    if form == "jsonl":
        return jsonl_differs(old, new)
    if form in ("csv", "folded", "listing"):
        return bytes_differ(old, new)
    # Reports, pictures and other tools' formats may change; the peers check the latter.
    return "nothing is written" if old and not new else None


def run_released(release: Release, words: Words, statuses: Collection[int]) -> Result:
    """Checks the status, since a mistyped case would fail alike in both and prove nothing."""
    old = run(release.pdx, *words)
    if old.returncode not in statuses:
        raise RuntimeError(f"the release exits with {old.returncode}: {old.stderr[-300:]!r}")
    return old


def same(release: Release, command: str, *rest: str | Path,
         statuses: Collection[int] = (0,)) -> Case:
    """The case that both give the same status and output for `pdx COMMAND REST...`."""
    words: Words = [*shlex.split(command), *rest]

    def case() -> str | None:
        old, new = run_released(release, words, statuses), run(PDX, *words)
        what = statuses_differ(old, new) or outputs_differ(format_of(words), old.stdout, new.stdout)
        return what and f"{what}\n    pdx {shlex.join(map(str, words))}"

    return case
