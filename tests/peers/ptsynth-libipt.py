#!/usr/bin/python3
"""Checks the generator of Intel PT captures: libipt must decode each trace to its ground truth.

libipt reads no perf.data, so it gets each buffer's bare trace and all the code that ran there.
Captures in which one address holds different code, or whose trace has gaps, are left out.
"""

import csv
import ctypes
import os
import struct
import subprocess
import sys
from pathlib import Path

PTSYNTH = Path(os.environ["PDX_BUILD"]) / "ptsynth"
SCRATCH = Path(os.environ["SCRATCH"])
RANDOM_CAPTURES = 60
MAX_STEPS = 500_000
EVENT_PENDING = 1
END_OF_TRACE = -7
GAPS = ("snapshots", "aux-samples")

Rows = list[dict[str, str]]
# The file, the offset and size of its code, and the address of that in memory.
Section = tuple[Path, int, int, int]


def read_table(path: Path) -> Rows:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def section_of(symfs: Path, dso: str, bias: int) -> Section:
    path = symfs / dso[1:]
    if dso.startswith("["):
        path = next((symfs / ".debug" / dso).glob("*/*"))
    elf = path.read_bytes()
    if elf[4] == 1:
        offset, address, _, size = struct.unpack_from("<4I", elf, 56)
    else:
        offset, address, _, size = struct.unpack_from("<4Q", elf, 72)
    return path, offset, size, address + bias


def sections_of(folder: Path, tids: set[str]) -> list[Section] | None:
    """The code that the threads ran, unless some of it overlaps."""
    mappings = {(row["dso"], int(row["ip"], 16) - int(row["elf_address"], 16))
                for row in read_table(folder / "perf.counts.tsv") if row["tid"] in tids}
    if any(dso == "//anon" for dso, _ in mappings):
        return None
    sections = sorted((section_of(folder / "symfs", *mapping) for mapping in mappings),
                      key=lambda section: section[3])
    overlap = any(a[3] + a[2] > b[3] for a, b in zip(sections, sections[1:]))
    return None if overlap else sections


def decode(libipt: ctypes.CDLL, trace: bytes, sections: list[Section]) -> list[str]:
    """The addresses of the instructions, and then the error if there was one."""
    data = ctypes.create_string_buffer(trace, len(trace))
    start = ctypes.addressof(data)
    config = struct.pack("<3Q", 24, start, start + len(trace))
    libipt.pt_insn_alloc_decoder.restype = libipt.pt_insn_get_image.restype = ctypes.c_void_p
    decoder = ctypes.c_void_p(libipt.pt_insn_alloc_decoder(config))
    image = ctypes.c_void_p(libipt.pt_insn_get_image(decoder))
    for path, offset, size, address in sections:
        libipt.pt_image_add_file(image, bytes(path), ctypes.c_uint64(offset),
                                 ctypes.c_uint64(size), None, ctypes.c_uint64(address))
    ips = []
    item = ctypes.create_string_buffer(40)  # no larger than struct pt_insn, or libipt overruns it
    room = ctypes.c_size_t(len(item))
    status = libipt.pt_insn_sync_forward(decoder)
    for _ in range(MAX_STEPS):  # once lost, libipt can circle for ever in a loop of direct jumps
        if status < 0:
            break
        if status & EVENT_PENDING:
            status = libipt.pt_insn_event(decoder, item, room)
            continue
        item.raw = bytes(len(item))
        status = libipt.pt_insn_next(decoder, item, room)
        ip, _, _, kind = struct.unpack_from("<Q3i", item)
        if kind:
            ips.append(f"{ip:x}")
    libipt.pt_insn_free_decoder(decoder)
    return ips if status == END_OF_TRACE else ips + [f"error {status}"]


def check(libipt: ctypes.CDLL, case: str) -> list[bool]:
    """Whether libipt agrees, for each buffer that it can be given."""
    folder = SCRATCH / case
    subprocess.run([PTSYNTH, "--random" if case.isdigit() else "--scenario", case,
                    "--processes", "1", "--raw", "--name", "perf", "-o", folder], check=True)
    all_steps = read_table(folder / "perf.steps.tsv")
    verdicts = []
    for buffer in sorted({step["buffer"] for step in all_steps}):
        steps = [step for step in all_steps if step["buffer"] == buffer]
        sections = sections_of(folder, {step["tid"] for step in steps})
        if not sections:
            continue
        got = decode(libipt, (folder / f"perf.{buffer}.pt").read_bytes(), sections)
        expected = [step["ip"] for step in steps]
        verdicts.append(got == expected)
        if got != expected:
            at = next(i for i, (a, b) in enumerate(zip(got + [""], expected + [""])) if a != b)
            print(f"{case}: buffer {buffer}, from instruction {at} of {len(expected)}: "
                  f"{got[at:at + 3]} against {expected[at:at + 3]}")
    return verdicts


def main() -> int:
    libipt = ctypes.CDLL("libipt.so.2")
    listing = subprocess.run([PTSYNTH, "--list"], check=True, capture_output=True, text=True)
    verdicts, unchecked = [], []
    for name, _, peer, _ in (line.split("\t") for line in listing.stdout.splitlines()):
        result = check(libipt, name) if peer == "libipt" and not name.startswith(GAPS) else []
        verdicts += result
        unchecked += [] if result else [name]
    for seed in range(RANDOM_CAPTURES):
        verdicts += check(libipt, str(seed))
    print("not checked by libipt:", *unchecked)
    print(f"libipt agrees on {sum(verdicts)} of {len(verdicts)} traces")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
