#!/usr/bin/python3
"""Under qemu, a pdx for arm64 writes the same bytes as the native one."""

import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, "tests/peers")
from made_up import write_capture  # noqa: E402

BUILD, SCRATCH = Path(os.environ["PDX_BUILD"]), Path(os.environ["SCRATCH"])
ROOT = BUILD / "arm64/root"
NATIVE = [os.environ["PDX"]]
EMULATED = ["qemu-aarch64", "-L", str(ROOT), str(BUILD / "arm64/pdx")]
SAMPLES = "--symfs test-data/samples/symfs test-data/samples/fractal.data"
TRACE = "--symfs test-data/pt/symfs test-data/pt/ripple.data"
LIFTED = "--symfs test-data/lifted/symfs test-data/lifted/game-pt.data"
ARM64 = f"--symfs / {SCRATCH}/arm64.data"
EVERY_KEY = "symbol,address,file,line,insn,mnemonic,category,isa,vectors,level,simd,element"
COMMANDS = [
    *(f"{view} {source}" for source in (SAMPLES, TRACE, ARM64) for view in (
        "analyze", "analyze --format json", f"mix -j2 --format csv --by {EVERY_KEY}", "loops")),
    f"lines {SAMPLES}", f"export {SAMPLES}", f"export --format pprof {SAMPLES}",
    f"annotate step_wave {TRACE}", f"calls {TRACE}", f"mix --metrics flops,calls {TRACE}",
    f"pt {LIFTED}", f"lifted {LIFTED}", f"annotate qsort_r {ARM64}",
    "mix --by symbol,mnemonic test-data/profile/version-2.pdx",
    "mix test-data/bundle/version-1.tar.zst",
]


def agrees(command: str) -> bool:
    native, emulated = (subprocess.run([*pdx, *command.split()], capture_output=True)
                        for pdx in (NATIVE, EMULATED))
    if native.returncode or not native.stdout:
        print(f"pdx {command} gives nothing to compare: {native.stderr!r}")
    elif emulated.returncode or emulated.stdout + emulated.stderr != native.stdout + native.stderr:
        print(f"pdx {command} differs on arm64: status {emulated.returncode}, {emulated.stderr!r}")
    else:
        return True
    return False


def refuses_libipt() -> bool:
    run = subprocess.run([*EMULATED, *f"mix --decoder libipt {TRACE}".split()], capture_output=True)
    if run.returncode != 1 or b"built without libipt" not in run.stderr:
        print(f"--decoder libipt is not refused: {run.stderr!r}")
        return False
    return True


write_capture(SCRATCH / "arm64.data", str(ROOT / "lib/aarch64-linux-gnu/libc.so.6"),
              list(range(0x30000, 0x130000, 0x100)))
sys.exit(not all([*map(agrees, COMMANDS), refuses_libipt()]))
