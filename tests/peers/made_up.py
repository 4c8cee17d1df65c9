"""A capture with one sample at each of some addresses of an ELF file."""
import pathlib
import struct
import subprocess

BASE = 0x10000000
MMAP, SAMPLE, ATTR = 1, 9, 64


def record(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def write_capture(capture: pathlib.Path, path: str, addresses: list[int]) -> None:
    """It is in pipe mode, and its samples hold only IP and TID."""
    headers = subprocess.check_output(["readelf", "-lW", path], text=True)
    records = [b"PERFILE2", struct.pack("<Q", 16),
               record(ATTR, struct.pack("<IIQQQ", 1, 128, 0, 1, 3).ljust(136, b"\0"))]
    for fields in map(str.split, headers.splitlines()):
        if fields[:1] == ["LOAD"]:
            offset, address, _, size = (int(field, 16) for field in fields[1:5])
            records.append(record(MMAP, struct.pack("<IIQQQ", 1, 1, BASE + address, size, offset)
                                  + path.encode() + b"\0"))
    records += [record(SAMPLE, struct.pack("<QII", BASE + address, 1, 1)) for address in addresses]
    capture.write_bytes(b"".join(records))
