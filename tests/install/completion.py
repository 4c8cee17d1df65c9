#!/usr/bin/python3
"""Presses Tab in a real bash, and reads the line that comes of it."""
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

# What is typed before Tab, and the line after it.
CASES = [
    ("pdx ana", "pdx analyze "),
    ("pdx help ba", "pdx help ba"),
    ("pdx help ban", "pdx help bandwidth "),
    ("pdx mix --chi", "pdx mix --children "),
    ("pdx pt --chi", "pdx pt --chi"),
    ("pdx mix --format j", "pdx mix --format json "),
    ("pdx pt --format=j", "pdx pt --format=jsonl "),
    ("pdx pt --syntax i", "pdx pt --syntax intel "),
    ("pdx mix --by dso,mn", "pdx mix --by dso,mnemonic "),
    ("pdx mix --symfs r", "pdx mix --symfs root/"),
    ("pdx mix --symfs=r", "pdx mix --symfs=root/"),
    ("pdx mix -i ru", r"pdx mix -i run\ 1.data "),
    ("pdx mix --strict ru", r"pdx mix --strict run\ 1.data "),
    ("pdx mix --top ru", "pdx mix --top ru"),
    ("pdx bandwidth -i ru", "pdx bandwidth -i ru"),
]


def read_until(terminal: int, mark: bytes) -> None:
    seen = b""
    while mark not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"bash stopped after {seen!r}")
        seen += os.read(terminal, 4096)


def main() -> int:
    scratch = Path(os.environ["SCRATCH"])
    (scratch / "root").mkdir()
    (scratch / "run 1.data").touch()
    (scratch / "bashrc").write_text(
        'PS1="ready> "\n'
        '. "$PDX_BUILD/completion.bash"\n'
        "keep() { printf '%s\\n' \"$READLINE_LINE\" >>lines; READLINE_LINE=; echo kept; }\n"
        "bind -x '\"\\C-t\": keep'\n")
    terminal, other_end = pty.openpty()
    with subprocess.Popen(["bash", "--rcfile", "bashrc", "-i"], cwd=scratch, stdin=other_end,
                          stdout=other_end, stderr=other_end, start_new_session=True,
                          env={**os.environ, "HOME": str(scratch), "INPUTRC": os.devnull}) as bash:
        try:
            read_until(terminal, b"ready> ")
            for typed, _ in CASES:
                os.write(terminal, f"{typed}\t\x14".encode())
                read_until(terminal, b"kept")
        finally:
            bash.kill()

    lines = (scratch / "lines").read_text().splitlines()
    wrong = [f"{typed!r} became {line!r}, not {wanted!r}"
             for (typed, wanted), line in zip(CASES, lines, strict=True) if line != wanted]
    print(*wrong, sep="\n", end="\n" if wrong else "")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
