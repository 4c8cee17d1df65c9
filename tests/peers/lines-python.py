#!/usr/bin/python3
"""On a recording of Debian's Python, lines and inline chains must equal llvm-symbolizer's."""

import re
import sys
from pathlib import Path

import symbolizer as peer

PYTHON = Path("/usr/bin/python3.11")
WORK = """
import json, re, time
while time.process_time() < 2:
    table = {str(i): [i, i / 2, "x" * (i % 9)] for i in range(3000)}
    text = json.dumps(table)
    json.loads(text), re.findall(r"[0-9]+[.]5", text), sorted(table, key=len)
"""


def main() -> int:
    peer.need("llvm-symbolizer", str(PYTHON))
    build_id = re.findall(r"Build ID: (\w+)", peer.run("readelf", "-n", PYTHON))[0]
    if not Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists():
        print("python3.11-dbg is not installed")
        return 77
    if not peer.can_record("-e", "cpu-clock:u"):
        print("perf cannot record here")
        return 77
    capture = peer.SCRATCH / "perf.data"
    peer.run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", capture, PYTHON, "-c", WORK)
    ours = peer.pdx_chains(capture, PYTHON)[0]
    theirs = peer.llvm_chains(PYTHON, list(ours))
    return peer.differences("python3.11", ours, theirs) != 0 or len(ours) < 100


sys.exit(main())
