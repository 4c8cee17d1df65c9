#!/usr/bin/python3
"""File, line and inline chain must equal llvm-symbolizer's, for each compiler and packaging.

Every instruction of each program is compared. llvm-symbolizer reads the program before it is
packaged, because version 14 cannot read zstd or dwz, and loses some inline chains in .dwo files.
"""

import subprocess
import sys
from pathlib import Path

import symbolizer as peer
from symbolizer import SCRATCH, run

PROGRAM = SCRATCH / "program"
CAPTURE = SCRATCH / "perf.data"
GAME = Path("test-data/lifted/symfs/opt/demo/lifted").resolve()
C = f"-O2 -ffreestanding -nostdlib -static -Wl,-e,start {GAME}/runtime.c {GAME}/gen/prof/*.c"
CXX = f"-std=c++17 -O2 {Path('tests/peers/programs/templates.cpp').resolve()}"
RUST = f"rustc -g -O {Path('tests/peers/programs/words.rs').resolve()}"
DWZ = "cp program twin; dwz -m shared.dwz program twin"
DWP = "llvm-dwp *.dwo -o program.dwp; rm *.dwo"
# So many entries that the units are read on several threads.
BALLAST = "-fno-eliminate-unused-debug-types ballast.c"
MOST_ADDRESSES = 20000

# The compiler's command, and then what is done to its output.
CASES = [
    (f"g++ -g {CXX}", ""),
    (f"clang++ -g {CXX}", ""),
    (f"clang++ -gdwarf-4 -gsplit-dwarf {CXX}", ""),
    (f"gcc -g -flto {C}", ""),
    (f"gcc -g -m32 -fno-pie {C.replace(f'{GAME}/runtime.c', '')}", ""),
    (f"gcc -gdwarf-4 {C}", f"gcc -gdwarf-4 -gsplit-dwarf {C} -o program"),
    (f"gcc -g {C}", f"gcc -g -gsplit-dwarf {C} -o program"),
    (f"clang -gdwarf-4 {C}", f"clang -gdwarf-4 -gsplit-dwarf {C} -o program"),
    (f"gcc -gdwarf-4 {C}", ""),
    (f"clang -gdwarf-4 {C}", ""),
    (f"clang -gline-tables-only {C}", ""),
    (f"clang -g {C}", f"clang -g -gsplit-dwarf {C} -o program"),
    (f"clang -g -gsplit-dwarf -ffunction-sections {C}", ""),
    (f"clang -g -flto -fuse-ld=lld {C}", ""),
    (f"clang -g -flto=thin -fuse-ld=lld {C}", ""),
    (f"gcc -g {C}", "objcopy --compress-debug-sections=zlib program"),
    (f"gcc -g {C}", "objcopy --compress-debug-sections=zstd program"),
    (f"gcc -g {C}", "objcopy --only-keep-debug program program.debug;"
                    "objcopy -S --add-gnu-debuglink program.debug program"),
    (f"gcc -g {C}", DWZ),
    (f"gcc -gdwarf-4 {C}", DWZ),
    (f"gcc -g {C} {BALLAST}", f"gcc -g {C} -o twin; dwz -m shared.dwz program twin"),
    (f"gcc -g -flto -flto-partition=max {C} {BALLAST}", ""),
    (f"clang -g {C} {BALLAST}", ""),
    (f"clang -g {C}", f"clang -g -gsplit-dwarf {C} -o program; {DWP}"),
    (f"clang -gdwarf-4 {C}", f"clang -gdwarf-4 -gsplit-dwarf {C} -o program; {DWP}"),
    (RUST, ""),
]
# Packagings that lose the names of inlined functions, and what pdx must say of them.
PARTIAL = [
    (f"gcc -g {C}", DWZ.replace("dwz -m", "dwz --dwarf-5 -m"), ".debug_sup"),
    (f"gcc -g {C}", f"{DWZ}; rm shared.dwz", "dwz file shared.dwz"),
]


def build(compiler: str, packaging: str) -> peer.Chains:
    run("sh", "-ec", f"rm -f program* *.dwo *.dwz; {compiler} -o program")
    addresses = peer.instructions(PROGRAM)
    addresses = addresses[::len(addresses) // MOST_ADDRESSES + 1]
    expected = peer.llvm_chains(PROGRAM, addresses)
    run("sh", "-ec", packaging)
    peer.write_capture(CAPTURE, PROGRAM, addresses)
    return expected


def check_whole(compiler: str, packaging: str) -> int:
    expected = build(compiler, packaging)
    name = " ".join(word for word in f"{compiler} {packaging}".replace(C, "").split()
                    if "/" not in word)
    return peer.differences(name, peer.pdx_chains(CAPTURE, PROGRAM)[0], expected)


def check_partial(compiler: str, packaging: str, cause: str) -> bool:
    expected = build(compiler, packaging)
    got = peer.pdx_chains(CAPTURE, PROGRAM)[0]
    said = subprocess.run([peer.PDX, "lines", "--by", "inline", CAPTURE], capture_output=True,
                          text=True).stderr
    same = all(got[address][0][1:] == chain[0][1:] for address, chain in expected.items() if chain)
    print(f"{cause}: lines {'agree' if same else 'DIFFER'}; {said.strip() or 'NOTHING SAID'}")
    return same and cause in said


def main() -> int:
    peer.need("llvm-symbolizer", "llvm-dwp", "clang", "clang++", "g++", "ld.lld", "dwz", "rustc")
    (SCRATCH / "ballast.c").write_text(
        f"enum {{ {', '.join(f'e{number}' for number in range(200_000))} }} ballast;\n")
    failures = sum(check_whole(*case) for case in CASES)
    failures += sum(not check_partial(*case) for case in PARTIAL)
    return failures != 0


sys.exit(main())
