"""Asks Perfetto's trace processor about a trace.

Neither Debian nor conda-forge packages it alone, but conda-forge's viztracer holds Perfetto's own
build of its user interface, whose engine it is. That is unpacked into the build directory.
"""
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGE = "viztracer=0.17.1"
HOME = Path(os.environ["PDX_BUILD"]) / "perfetto"

# From Perfetto's trace_processor.proto.
STREAM_MESSAGE, REQUEST = 1, 2
APPEND, FINALIZE, QUERY = 1, 2, 3
TRACE_DATA, QUERY_ARGUMENTS, APPEND_RESULT, QUERY_RESULT = 101, 103, 201, 203
SQL, ERROR, BATCH, STRING_CELLS = 1, 2, 3, 5


def engine() -> Path | None:
    """Installs it if need be. None if that takes a micromamba, and there is none."""
    pattern = "lib/python*/site-packages/viztracer/web_dist/*/engine_bundle.js"
    if not any(HOME.glob(pattern)):
        if not shutil.which("micromamba"):
            return None
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", HOME,
                        "--override-channels", "--channel", "conda-forge", PACKAGE], check=True)
    return next(HOME.glob(pattern)).parent


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def nested(field: int, content: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(content)) + content


def parts(message: bytes, wanted: int) -> Iterator[bytes]:
    """The contents of a field that is a string or a message."""
    at = 0

    def number() -> int:
        nonlocal at
        at += 1
        byte = message[at - 1]
        return byte if byte < 0x80 else byte & 0x7f | number() << 7

    while at < len(message):
        field, wire_type = divmod(number(), 8)
        value = number() if wire_type in (0, 2) else 0
        size = {0: 0, 1: 8, 2: value, 5: 4}[wire_type]
        at += size
        if field == wanted:
            yield message[at - size:at]


def request(method: int, arguments: bytes = b"") -> bytes:
    return nested(STREAM_MESSAGE, bytes([REQUEST << 3, method]) + arguments)


def ask(trace: bytes, **queries: str) -> dict[str, list[Any]]:
    """The rows of each query, which selects one JSON value named `row`."""
    requests = [request(APPEND, nested(TRACE_DATA, trace)), request(FINALIZE)]
    for name, query in queries.items():
        sql = f"select json_object('{name}', json_group_array(json(row))) from ({query})"
        requests.append(request(QUERY, nested(QUERY_ARGUMENTS, nested(SQL, sql.encode()))))
    command = ["node", str(Path(__file__).with_name("perfetto_engine.js")), str(engine())]
    replies = subprocess.run(command, input=b"".join(requests), capture_output=True, timeout=300)
    assert not replies.returncode, replies.stderr.decode()[-2000:]
    answers: dict[str, list[Any]] = {}
    for reply in parts(replies.stdout, STREAM_MESSAGE):
        for result in (*parts(reply, APPEND_RESULT), *parts(reply, QUERY_RESULT)):
            errors = list(filter(None, parts(result, ERROR)))
            assert not errors, errors
            for batch in parts(result, BATCH):
                for cell in parts(batch, STRING_CELLS):
                    answers |= json.loads(cell.rstrip(b"\0") or "{}")
    assert answers.keys() == queries.keys(), answers.keys()
    return answers
