#!/usr/bin/python3
"""Copies a perf.data file without what describes the recording host.

usage: scrub.py IN OUT
"""
import struct
import sys
from pathlib import Path

BUILD_ID, ARCH, NRCPUS, EVENT_DESC, SAMPLE_TIME = 2, 6, 7, 12, 21
MMAP, MMAP2, KSYMBOL, BPF_EVENT, TIME_CONV = 1, 10, 17, 18, 79
KERNEL = 1


def records(data: bytes) -> list[tuple[int, int, bytes]]:
    """The type, the CPU mode and the bytes of each record."""
    found = []
    offset = 0
    while offset < len(data):
        kind, misc, size = struct.unpack_from("<IHH", data, offset)
        found.append((kind, misc & 7, data[offset:offset + size]))
        offset += size
    return found


def is_private(kind: int, mode: int) -> bool:
    return kind in (KSYMBOL, BPF_EVENT, TIME_CONV) or (kind in (MMAP, MMAP2) and mode == KERNEL)


def main() -> None:
    file = Path(sys.argv[1]).read_bytes()
    start, size = struct.unpack_from("<QQ", file, 40)
    present = int.from_bytes(file[72:104], "little")
    features = {}
    for index, bit in enumerate(bit for bit in range(256) if present >> bit & 1):
        offset, length = struct.unpack_from("<QQ", file, start + size + 16 * index)
        if bit in (BUILD_ID, ARCH, NRCPUS, EVENT_DESC, SAMPLE_TIME):
            features[bit] = file[offset:offset + length]
    features[BUILD_ID] = b"".join(
        entry for _, _, entry in records(features[BUILD_ID]) if b"/opt/demo/" in entry)
    data = b"".join(record for kind, mode, record in records(file[start:start + size])
                    if not is_private(kind, mode))

    out = bytearray(file[:start] + data)
    struct.pack_into("<Q", out, 48, len(data))
    out[72:104] = sum(1 << bit for bit in features).to_bytes(32, "little")
    offset = len(out) + 16 * len(features)
    for body in features.values():
        out += struct.pack("<QQ", offset, len(body))
        offset += len(body)
    Path(sys.argv[2]).write_bytes(out + b"".join(features.values()))


if __name__ == "__main__":
    main()
