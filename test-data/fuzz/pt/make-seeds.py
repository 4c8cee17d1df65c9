#!/usr/bin/python3
"""Writes the seeds of tests/fuzz/pt_fuzz.c beside itself: one small program, and traces of it."""

from pathlib import Path

CODE = b"".join(bytes.fromhex(function).ljust(size, b"\x90") for function, size in [
    ("e81b000000 90 74f8 ffe0 0f05 f30faee0 90 ffd0 ebfe 06 0f01c2 48cf", 0x20),
    ("90 ffd0 c3", 0x10),
    ("ffe0 c3", 0x10),
    ("90 c3", 0x10),
    ("eb10 0f0b" + b"perf,ptwrite  ".hex() + "7200 ebfc", 0x20),
])
PSB = "0282" * 8
TIME = "19 00100000000000 0273 1000 00 0500 0203 2400"
START = PSB + TIME + "0223 9901 71001040000000"
TRACES = {
    "flow": START + "2d4010 1c 2d0a10 01 310c10 3d1010 01 311010 2d1310 06",
    "time": START + "0b5903 2d4010 170259041c 0203 1e00 2b5905 2d0010" + 4 * (
        PSB + "0b" + TIME + "9901 7d001040000000 0223 2d4010 1c 2d0010"),
    "events": START + "2d4010 1c 2d0c10 0292 41424344 3d0c10 02c2 2100000001000000 0222 8061"
    "02e2 3d1010 02a2 6601000000 0253 01 0010000000000000 0213 010e 3d1010 9905 2d2010",
    "damage": START + "2d3010 02f3 3d0810 2d1510 06 05" + PSB + "0223 310a10 0243 010000000000"
    "2d0010 06 0283",
    "blocks": START + "9921 3d0010 0263 01 0c0102030405060708 02b3 3d2010 d9c0010200 3d2010"
    "9922 3d2110 2d5010" + 2 * "02a3 aa55aa55aa95",
}

for number, (name, trace) in enumerate(TRACES.items()):
    choices = bytes([0x0c, 0x23, number * 0x15 & 0x3f, 40 * (number & 1), len(CODE)])
    (Path(__file__).parent / name).write_bytes(choices + CODE + bytes.fromhex(trace))
