"""The commands whose allocations are failed, and the inputs that have to be made for them."""

import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

DATA = Path("test-data").resolve()
MADE = Path(os.environ["SCRATCH"]) / "inputs"


@dataclass
class Case:
    words: str
    program: str = "pdx"
    # A fork would lose the other threads or processes, or share the files being written.
    restart: bool = False
    also_says: bytes = b"(?!)"  # a pattern for the lines that may come with "out of memory"


def stored(folder: str, name: str) -> str:
    return f"--symfs {DATA}/{folder}/symfs {DATA}/{folder}/{name}.data"


SAMPLES = stored("samples", "two-events")
CHAINS = stored("samples", "fractal")
TRACE = stored("lifted", "game-pt")
SYSTEM = f"--symfs {MADE}/system/symfs {MADE}/system/system.data"
BRANCHES = f"--symfs {MADE}/branches/symfs {MADE}/branches/cycles.data"
LONG_NAMES = f"--symfs {MADE}/long {DATA}/samples/fractal.data"
SAVED = f"{DATA}/profile/version-1.pdx"
SEEDS = f"{DATA}/fuzz"

CASES = {
    "mix-samples": Case(f"mix -j1 --by comm,dso,symbol,mnemonic {SAMPLES}"),
    "mix-children": Case(f"mix -j1 --children --by symbol --format json {CHAINS}"),
    "mix-trace": Case(f"mix -j1 --by symbol,isa --format csv {TRACE}"),
    "mix-query": Case(
        f"mix -j1 --metrics calls,executed --by function --where mnemonic=mov* {TRACE}"),
    "mix-libipt": Case(f"mix -j1 --decoder libipt {TRACE}"),
    "mix-system": Case(f"mix -j1 --by dso,symbol,line {SYSTEM}"),
    "mix-kcore": Case(f"mix -j1 --by symbol --kallsyms {MADE}/system/kcore_dir/kallsyms {SYSTEM}"),
    "mix-threads": Case(f"mix -j2 --by tid {SYSTEM}", restart=True),
    "mix-saved": Case(f"mix -j1 --by symbol {SAVED}"),
    "mix-bundle": Case(f"mix -j1 --by symbol {MADE}/bundle.tar.zst", restart=True),
    "mix-mini-debug-info": Case(
        f"mix -j1 --by symbol --symfs {MADE}/mini {DATA}/samples/two-events.data"),
    "mix-estimate": Case(f"mix -j1 --by symbol --metrics executed,calls {BRANCHES}"),
    "mix-estimate-threads": Case(f"mix -j2 --event branch-records {BRANCHES}", restart=True),
    "mix-memory": Case(f"mix -j1 --by memory,dso --metrics latency,count {MADE}/memory.data"),
    "lines": Case(f"lines -j1 {SAMPLES}"),
    "lines-debug-file": Case(f"lines -j1 --symfs {MADE}/debug {DATA}/samples/two-events.data"),
    "lines-split": Case(f"lines -j1 --chains --symfs {MADE}/split {DATA}/samples/two-events.data"),
    "lines-dwz": Case(f"lines -j1 --chains --symfs {MADE}/dwz {DATA}/samples/two-events.data"),
    "lines-threads": Case(
        f"lines -j2 --chains --symfs {MADE}/units {DATA}/samples/two-events.data", restart=True),
    "annotate-unreached": Case(f"annotate -j1 shade --symbols start {stored('pt', 'ripple')}"),
    "annotate": Case(f"annotate -j1 checksum {stored('pt', 'ripple')}"),
    "calls": Case(f"calls -j1 --bottom-up {CHAINS}"),
    "calls-function": Case(f"calls -j1 draw_row {CHAINS}"),
    "calls-durations": Case(f"calls -j1 function_0 --metrics time --format json {SYSTEM}"),
    "mix-times": Case(f"mix -j1 --by symbol --metrics time,offcpu,calls --time 10%-60% {SYSTEM}"),
    "loops": Case(f"loops -j1 {stored('pt', 'ripple')}"),
    "lifted": Case(f"lifted -j1 {TRACE}"),
    "lifted-wait": Case(f"lifted -j1 --wait ^(nanosleep|poll)$ {TRACE}"),
    "guest-keys": Case(f"mix -j1 --by guest_kind --where guest_function=sub* {TRACE}"),
    "guest-calls": Case(f"calls -j1 --by guest_function sub_00401061 {TRACE}"),
    "lifted-html": Case(f"analyze -j1 --format html {TRACE}"),
    "analyze-text": Case(f"analyze -j1 {TRACE}"),
    "analyze-timed": Case(f"analyze -j1 {stored('pt', 'ripple')}"),
    "analyze-json": Case(f"analyze -j1 --format json {SAMPLES}"),
    "analyze-estimate": Case(f"analyze -j1 {BRANCHES}"),
    "analyze-memory": Case(f"analyze -j1 {MADE}/memory.data"),
    "analyze-html": Case(f"analyze -j1 --format html {SAMPLES}"),
    "export-folded": Case(f"export -j1 {TRACE}"),
    "export-threads": Case(f"export -j2 {TRACE}", restart=True),
    "export-svg": Case(f"export -j1 --inline --format svg {CHAINS}"),
    "export-pprof": Case(f"export -j1 --format pprof {SAMPLES}"),
    "export-callgrind": Case(f"export -j1 --format callgrind {TRACE}"),
    "export-perfetto": Case(f"export -j1 --format perfetto {TRACE}"),
    "diff": Case(f"diff -j1 {SAMPLES} {DATA}/samples/fractal.data"),
    "diff-runs": Case(f"diff -j1 --by event,symbol {SAMPLES} {DATA}/samples"),
    "diff-repeats": Case(f"diff -j1 --symfs {MADE} {DATA}/samples {DATA}/samples/fractal.data "
                         "--by event,symbol"),
    "names-mix": Case(f"mix -j1 --by symbol {LONG_NAMES}"),
    "names-calls": Case(f"calls -j1 box<2…>::run {LONG_NAMES}"),
    "diff-metrics": Case(
        f"diff -j1 --metrics calls,executed --by function {TRACE} {DATA}/lifted/game-pt.data"),
    "diff-estimates": Case(
        f"diff -j1 --metrics executed,calls {BRANCHES} {MADE}/branches/branches.data"),
    "pt": Case(f"pt -j1 {SYSTEM}"),
    "events": Case(f"events --callchain {SAMPLES}"),
    "events-branches": Case(f"events -j1 --branches {BRANCHES}"),
    "events-tracepoints": Case(f"events {SEEDS}/capture/tracepoints", restart=True),
    "info": Case(f"info {SAMPLES}"),
    "info-gzip": Case(f"info {SEEDS}/capture/gzip"),
    "info-xz": Case(f"info {SEEDS}/capture/xz"),
    "info-zstd": Case(f"info {SEEDS}/capture/zstd"),
    "pack": Case(f"pack -j1 --sources {SAMPLES} -o run.tar.zst", restart=True),
    "pack-directory": Case(f"pack -j1 {MADE}/folder --symfs {DATA}/samples/symfs -o run.tar.zst",
                           restart=True),
    "batch": Case(f"batch -j1 {SAMPLES} -o profiles", restart=True,
                  also_says=rb"pdx: \[1/1\] failed: "),
    "merge": Case(f"merge {SAVED} {MADE}/saved -o all.pdx", restart=True),
    "bandwidth": Case(f"bandwidth {SEEDS}/perf_stat/csv"),
    "comm": Case(f"comm {SEEDS}/pincomm/every-record.gz"),
    "libpdx": Case(f"{DATA}/lifted/game-pt.data {DATA}/lifted/symfs", "example", restart=True),
}

# The stored program again: with a compressed debug file, MiniDebugInfo, dwz, as split C++, and
# in many units with enough entries for two threads.
RECIPE = f"""
program={DATA}/samples/symfs/opt/demo/fractal
mkdir -p {{debug,mini,dwz,split,long,units}}/opt/demo
objcopy --only-keep-debug --compress-debug-sections=zlib $program debug/opt/demo/fractal.debug
objcopy -S --add-gnu-debuglink=debug/opt/demo/fractal.debug $program debug/opt/demo/fractal
xz -0 <debug/opt/demo/fractal.debug >mini.xz
objcopy -S --add-section .gnu_debugdata=mini.xz $program mini/opt/demo/fractal
objcopy --redefine-sym "draw_row=box<$(seq -s, 40)>::run" \\
    --redefine-sym "checksum=box<$(seq -s, 2 41)>::run" $program long/opt/demo/fractal
id=$(readelf -n $program | sed -n 's/.*Build ID: //p')
build() {{
    "$@" -O2 -g -Wno-psabi -nostdlib -static -Wl,--build-id=0x$id,-e0 -o fractal \\
        ${{program%/*}}/src/fractal.c
}}
(cd dwz/opt/demo && build gcc && cp fractal twin && dwz -m shared fractal twin)
(cd split/opt/demo && build g++ -gsplit-dwarf)
echo "enum {{ $(seq -s, -f e%.0f 200000) }} ballast;" >ballast.c
(cd units/opt/demo && build gcc -flto=1 -flto-partition=max -Wl,-u,main \\
    -fno-eliminate-unused-debug-types ../../../ballast.c)
$PDX_BUILD/ptsynth --scenario jitdump --instructions 3000 --functions 6 --psb-bytes 256 \\
    --kernel --vdso --name system -o system
dump=$(basename system/symfs/opt/demo/jit-*.dump .dump)
mkdir system/symfs/tmp && echo "1000 20 other" >system/symfs/tmp/perf-${{dump#jit-}}.map
branches() {{ $PDX_BUILD/ptsynth --instructions 3000 --functions 6 -o branches "$@"; }}
branches --branch-period 31 --name branches
branches --branch-period 211 --by-cycles --compress --name cycles
mkdir -p folder/kcore_dir && touch folder/kcore_dir/{{kallsyms,modules}}
cp {DATA}/samples/fractal.data folder/data
$PDX pack -q {SAMPLES} -o bundle.tar.zst
$PDX batch -q {SAMPLES} -o saved
"""


def memory_capture() -> bytes:
    """In pipe mode. Its samples hold an address, a thread, a weight and a data source."""
    attr_record, sample_record, user = 64, 9, 2
    fields, hit, first_level, level_shift = 1 | 1 << 1 | 1 << 14 | 1 << 15, 2, 8, 5
    attr = struct.pack("<IIQQQ", 4, 128, 0x1cd, 1, fields).ljust(136, b"\0")
    return b"PERFILE2" + struct.pack("<QIHH", 16, attr_record, 0, 8 + len(attr)) + attr + b"".join(
        struct.pack("<IHHQIIQQ", sample_record, user, 40, 0x401000 + n, 7, 7, 4 + n,
                    (hit | first_level << n % 5) << level_shift) for n in range(40))


def make_inputs() -> None:
    MADE.mkdir()
    (MADE / "memory.data").write_bytes(memory_capture())
    subprocess.run(["bash", "-euc", RECIPE], cwd=MADE, stdout=subprocess.DEVNULL, check=True)
