"""Which part of a capture a byte belongs to, and why a change there can go unnoticed."""

import struct
from collections.abc import Iterator

# perf.data has no checksum. A silent change in any part that is not listed here is a fault.
UNDETECTABLE = {
    "attr": "any flag could have been set, and not every capture repeats the rest",
    "feature": "free text and numbers, or a section that may be absent",
    "record type": "it became another type that fits its bytes",
    "record flags": "any mode could have been sampled",
    "sample": "any address, thread, period or chain, and any time within the recording",
    "sideband": "any name, mapping or time, and the settings of a trace",
    "trace": "other packets that fit the code",
    "compressed": "perf's zstd stream has no checksum",
    "unparsed": "a container that this script does not take apart",
}
SAMPLE, ATTR, TRACING_DATA, AUXTRACE, FEATURE = 9, 64, 66, 71, 80
BODIES = {SAMPLE: "sample", ATTR: "attr", TRACING_DATA: "feature", FEATURE: "feature",
          81: "compressed", 83: "compressed"}


def records(data: bytes, at: int, end: int) -> Iterator[tuple[int, str]]:
    while at + 8 <= min(end, len(data)):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if size < 8 or at + size > len(data):
            break
        yield at + 4, "record type"
        yield at + 6, "record flags"
        yield at + 8, "record size"
        yield at + size, BODIES.get(kind, "sideband")
        payload = int.from_bytes(data[at + 8:at + 12], "little")
        at += size
        if kind in (AUXTRACE, TRACING_DATA):
            at += payload
            yield at, "trace" if kind == AUXTRACE else "feature"
    yield end, "unparsed"


def regions(data: bytes) -> Iterator[tuple[int, str]]:
    """The end and the name of each part, in order."""
    if data.startswith(b"PERFILE2\x10\0"):
        yield 16, "header"
        yield from records(data, 16, len(data))
    elif data.startswith(b"PERFILE2\x68\0"):
        start, size = struct.unpack_from("<QQ", data, 40)
        yield 72, "header"
        yield 104, "feature"
        yield start, "attr"
        yield from records(data, start, start + size if size else len(data))
        yield len(data), "feature"
    yield len(data), "unparsed"


def changed_regions(original: bytes, at: int, patch: bytes) -> set[str]:
    ends = list(regions(original))
    return {next(name for end, name in ends if at + i < end)
            for i, (old, new) in enumerate(zip(original[at:], patch, strict=False)) if old != new}
