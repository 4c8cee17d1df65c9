"""Captures and programs whose every sample and symbol is known, for inputs too large to record."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from measure import output

COMM, SAMPLE, MMAP2, ATTR, FINISHED_ROUND = 3, 9, 10, 64, 68
USER, HAS_BUILD_ID = 2, 1 << 14
IP_TID_TIME, CALLCHAIN, PERIOD = 0x7, 0x20, 0x100
SOFTWARE, ATTR_SIZE, USER_CONTEXT = 1, 112, (1 << 64) - 512
READ_EXECUTE, PRIVATE = 5, 2

FIRST_FUNCTION, FUNCTION_SIZE = 0x1000, 16
MODEL_ID = bytes(range(0xa0, 0xb4))


class Capture:
    """A pipe-mode capture of cpu-clock, written to a file as it is described."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.time = file, 0
        attr = struct.pack("<IIQQQ", SOFTWARE, ATTR_SIZE, 0, 1000, IP_TID_TIME | CALLCHAIN | PERIOD)
        file.write(b"PERFILE2" + struct.pack("<Q", 16))
        self.record(ATTR, 0, attr.ljust(ATTR_SIZE, b"\0") + struct.pack("<Q", 1))

    def record(self, kind: int, misc: int, body: bytes) -> None:
        body += bytes(-len(body) % 8)
        self.file.write(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def process(self, pid: int, name: str) -> None:
        self.record(COMM, 0, struct.pack("<II", pid, pid) + name.encode() + b"\0")

    def map(self, pid: int, start: int, size: int, path: str, build_id: bytes = b"") -> None:
        self.record(MMAP2, USER | (HAS_BUILD_ID if build_id else 0),
                    struct.pack("<IIQQQB3x20sII", pid, pid, start, size, 0, len(build_id), build_id,
                                READ_EXECUTE, PRIVATE) + path.encode() + b"\0")

    def sample(self, pid: int, stack: Sequence[int]) -> None:
        """The stack is innermost first."""
        self.time += 1000
        self.record(SAMPLE, USER,
                    struct.pack(f"<QII{4 + len(stack)}Q", stack[0], pid, pid, self.time, 1000,
                                1 + len(stack), USER_CONTEXT, *stack))
        if self.time % 1_000_000 == 0:
            self.record(FINISHED_ROUND, 0, b"")


@dataclass
class Program:
    """Function N is called fN, lies at address(N), and starts on line N + 1 of functions.c."""

    image: bytes
    functions: int

    @staticmethod
    def address(function: int) -> int:
        return FIRST_FUNCTION + FUNCTION_SIZE * function

    def size(self) -> int:
        return self.address(self.functions)

    def install(self, path: Path, build: int) -> bytes:
        """Writes a copy that has a build id of its own, and returns that."""
        build_id = MODEL_ID[:-4] + build.to_bytes(4, "big")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.image.replace(MODEL_ID, build_id, 1))
        return build_id


def program(scratch: Path, functions: int) -> Program:
    source, binary = scratch / "functions.s", scratch / "functions"
    with source.open("w") as file:
        file.write('.file 1 "functions.c"\n')
        for n in range(functions):
            file.write(f".type f{n}, @function\nf{n}:\n.loc 1 {n + 1}\nnop\n"
                       f".fill {FUNCTION_SIZE - 2}, 1, 0x90\nret\n.size f{n}, {FUNCTION_SIZE}\n")
    output(["cc", "-shared", "-nostdlib", f"-Wl,-Ttext={FIRST_FUNCTION:#x}",
            f"-Wl,--build-id=0x{MODEL_ID.hex()}", "-o", binary, source])
    return Program(binary.read_bytes(), functions)
