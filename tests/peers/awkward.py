"""Copies of the captures in test-data whose names hold markup, controls and bytes not in UTF-8."""
import re
import shutil
from pathlib import Path

# Each is repeated or cut to the length of the name that it replaces.
COMM = b'<"\xff\x1b&\\'
SYMBOL = b"=\xc3'\n;>"


def as_text(name: bytes) -> str:
    """As the formats other than JSON spell it."""
    return re.sub(rb"[^ -~]", lambda byte: b"\\x%02x" % byte[0][0], name).decode()


def replace(path: Path, old: bytes, pattern: bytes) -> None:
    content = path.read_bytes()
    assert old in content, (path, old)
    path.write_bytes(content.replace(old, (pattern * len(old))[:len(old)]))


def disguise(directory: Path, capture: str, program: bytes, symbol: bytes) -> list[str | Path]:
    """Renames a program, its threads, its source file and a function. Returns pdx's arguments."""
    original = Path("test-data", capture)
    shutil.copytree(original.parent / "symfs", directory / "symfs")
    copy = Path(shutil.copy(original, directory))
    binary = directory / "symfs/opt/demo" / program.decode()
    source = binary.parent / "src" / f"{binary.name}.c"
    replace(copy, program, COMM)
    for path in binary, source:
        replace(path, symbol, SYMBOL)
    replace(binary, program, COMM)
    name = (COMM * len(program))[:len(program)].decode(errors="surrogateescape")
    source.rename(source.with_name(f"{name}.c"))
    binary.rename(binary.with_name(name))
    return ["--symfs", directory / "symfs", copy]
