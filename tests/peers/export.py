#!/usr/bin/python3
"""pprof, an XML parser and Perfetto's trace processor read what pdx export writes."""
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as xml
from collections import Counter
from pathlib import Path
from typing import Any

import awkward
import trace_processor

PDX, BUILD, SCRATCH = (Path(os.environ[name]) for name in ("PDX", "PDX_BUILD", "SCRATCH"))
SKIP = 77
Input = list[str | Path]

RIPPLE: Input = ["--symfs", "test-data/pt/symfs", "test-data/pt/ripple.data"]
FRACTAL: Input = ["--symfs", "test-data/samples/symfs", "test-data/samples/fractal.data"]

# What programs/unwinding.cpp has on its stack at each probe, by its source.
PROBES = {
    "after_tail_call": "main;jumped_to",
    "after_longjmp": "main;set_landing",
    "in_destructor": "main;catcher;guarded",
    "in_handler": "main;catcher",
    "after_catch": "main;catcher",
    "in_the_depths": "main" + ";descend" * 301,
    "at_the_end": "main",
}


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, timeout=300)
    assert not result.returncode, (command, result.stderr)
    return result.stdout.decode()


def export(form: str, source: Input) -> Path:
    run(PDX, "export", "--format", form, "-o", SCRATCH / form, *source)
    return SCRATCH / form


def mix(source: Input, keys: str, *options: str, column: str = "count") -> Counter[str]:
    rows = json.loads(run(PDX, "mix", "--format", "json", "--by", keys, *options, *source))["rows"]
    return Counter({":".join(str(row[key]) for key in keys.split(",")): row[column]
                    for row in rows})


def pprof(profile: Path, *options: str | Path) -> str:
    return run("go", "tool", "pprof", "-nodefraction=0", *options, profile)


def pprof_top(profile: Path, *options: str, column: int = 0) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in pprof(profile, "-top", *options).split("cum%\n")[1].splitlines():
        words = line.split(maxsplit=5)
        counts[words[5].removesuffix(" (inline)")] += int(words[column].removesuffix("ns"))
    return +counts


def expect_equal(what: str, theirs: Any, ours: Any) -> None:
    assert theirs and theirs == ours, f"{what}: read back\n{theirs!s:.900}\nand not\n{ours!s:.900}"


def check_pprof(source: Input, lines: bool) -> None:
    profile = export("pprof", source)
    expect_equal("own counts", pprof_top(profile, "-noinlines"), mix(source, "symbol"))
    expect_equal("with callees", pprof_top(profile, "-noinlines", column=3),
                 mix(source, "symbol", "--children"))
    for tid, count in mix(source, "tid").items():
        expect_equal("a thread", pprof_top(profile, f"-tagfocus=tid=^{tid}$").total(), count)
    raw = pprof(profile, "-raw")
    for mapping in mix(source, "dso,buildid"):
        assert " ".join(mapping.rsplit(":", 1)) in raw, mapping
    if lines:
        expect_equal("lines", pprof_top(profile, "-lines"),
                     {name.replace(":", " ", 1).removesuffix(":[unknown]"): count
                      for name, count in mix(source, "inline,file,line").items()})


def check_pprof_weights_and_code() -> None:
    profile = export("pprof", FRACTAL)
    expect_equal("weights", pprof_top(profile, "-noinlines", "-sample_index=1", "-unit=ns"),
                 mix(FRACTAL, "symbol", column="weight"))
    listing = pprof(export("pprof", RIPPLE), "-disasm=checksum",
                    "test-data/pt/symfs/opt/demo/ripple")
    counts = {f"0x{address}": int(count)
              for count, address in re.findall(r"^ +(\d+) +\d+ +([0-9a-f]+):", listing, re.M)}
    ours = mix([*RIPPLE, "--symbols", "checksum"], "address")
    counts.setdefault(max(ours), ours[max(ours)])  # Go's disassembler omits a function's last byte
    expect_equal("instructions", counts, ours)


def check_pprof_of_time() -> None:
    source = generate("timed", "--scenario", "cyc")
    for metric, unit in ("cycles", "count"), ("time", "nanoseconds"):
        profile = export("pprof", [*source, "--metrics", metric])
        assert f"instructions/count {metric}/{unit}[dflt]" in pprof(profile, "-raw")
        theirs = pprof_top(profile, "-noinlines", *["-unit=ns"] * (metric == "time"))
        ours = mix(source, "symbol", "--metrics", metric, column=metric)
        assert ours and all(abs(theirs[name] - value) <= max(value / 100, 10)
                            for name, value in ours.items()), (metric, theirs, ours)


def check_svg(source: Input) -> None:
    """One row of frames is the threads, and no row holds more than they do."""
    rows: dict[str, Counter[str]] = {}
    for title, box, *_ in xml.parse(export("svg", source)).iterfind(".//{*}g[{*}title]"):
        match = re.fullmatch(r"(.*) \(([\d,]+) (?:sample|instruction)s?, .*\)", title.text or "")
        assert match, title.text
        rows.setdefault(box.attrib["y"], Counter())[match[1]] += int(match[2].replace(",", ""))
    threads = mix(source, "comm")
    assert threads in rows.values(), (threads, rows)
    expect_equal("total", max(row.total() for row in rows.values()), threads.total())


TIMELINE = {
    "faults": "select json_array(name, value) row from stats where value and severity != 'info'",
    "unfinished": "select json_quote(name) row from slice where dur < 0",
    "threads": "select json_array(tid, thread.name, process.name) row "
               "from thread join process using (upid) where tid",
    "counts": "select json_array(name, count(*)) row from slice group by name",
    "payloads": "select json_quote(display_value) row from slice join args using (arg_set_id) "
                "where key = 'debug.hex' order by ts, slice.id",
    "speeds": "select count(*) row from counter",
    "roots": "select json_quote(slice.name) row from slice "
             "where depth = 0 and category glob '/*' group by 1",
}


def read_timeline(source: Input, **more: str) -> dict[str, list[Any]]:
    found = trace_processor.ask(export("perfetto", source).read_bytes(), **TIMELINE, **more)
    assert not found["faults"] and not found["unfinished"], (found["faults"], found["unfinished"])
    return found


def generate(name: str, *options: str, replays: tuple[str, ...] = ()) -> Input:
    run(BUILD / "ptsynth", *options, "--name", name, "-o", SCRATCH / name, *replays)
    return ["--symfs", SCRATCH / name / "symfs", SCRATCH / name / f"{name}.data"]


def check_timeline() -> None:
    source = generate("busy", "--scenario", "exec", "--ptwrite", "--power-events",
                      "--cbr-changes", "--threads", "1")
    found = read_timeline(source)
    counts = Counter(dict(found["counts"]))
    with open(SCRATCH / "busy/busy.events.tsv", encoding="utf-8") as file:
        events = list(csv.reader(file, delimiter="\t"))
    with open(SCRATCH / "busy/busy.truth.tsv", encoding="utf-8") as file:
        threads = list(csv.DictReader(file, delimiter="\t"))
    for name in "ptwrite", "pwre", "exstop", "pwrx":
        expect_equal(name, counts[name], sum(event[0] == name for event in events))
    expect_equal("frequencies", found["speeds"], [sum(event[0] == "cbr" for event in events)])
    expect_equal("payloads", Counter(int(payload, 16) for payload in found["payloads"]),
                 Counter(int(event[5], 16) for event in events if event[0] == "ptwrite"))
    expect_equal("threads", sorted(found["threads"]),
                 sorted([int(thread["tid"]), *[Path(thread["path"]).name] * 2]
                        for thread in threads))
    expect_equal("switches", counts["switch in"], sum(int(thread["slices"]) for thread in threads))
    expect_equal("system calls", counts["[system call]"],
                 sum(int(thread["syscalls"]) for thread in threads))
    expect_equal("outermost functions", found["roots"], ["main"])
    check_pprof(source, lines=False)

    # Without loops to a function's start, each execution of its first instruction is a call.
    counts = Counter(dict(read_timeline(RIPPLE)["counts"]))
    executions = mix(RIPPLE, "address")
    symbols = map(str.split, run("nm", "test-data/pt/symfs/opt/demo/ripple").splitlines())
    calls = +Counter({name: executions[hex(int(address, 16))] for address, _, name in symbols})
    expect_equal("calls", {name: counts[name] for name in calls}, calls)

    read_timeline(generate("lossy", "--scenario", "kernel", "--overflow-every", "3000"))
    read_timeline([*generate("gaps", "--scenario", "snapshots"), "--time", "10%-40%,60%-90%"])


def check_unwinding() -> None:
    """A real run, through the C library's longjmp and the C++ library's unwinder."""
    program = SCRATCH / "real/symfs/opt/demo/unwinding"
    program.parent.mkdir(parents=True)
    run("g++", "-O2", "-g", "-static", "tests/peers/programs/unwinding.cpp", "-o", program)
    run("qemu-x86_64", "-plugin", f"{BUILD}/execlog.so,out={SCRATCH}/log", program)
    source = generate("real", "--cpus", "2", "--irq-us", "5",
                      replays=(f"/opt/demo/unwinding={SCRATCH}/log",))

    stacks = {line.rsplit(" ", 1)[0].replace(".cold", "")
              for line in run(PDX, "export", "--symbols", ",".join(PROBES), *source).splitlines()}
    start = "_start;__libc_start_main;__libc_start_call_main"
    expect_equal("stacks", {re.sub("start_main_impl", "start_main", stack) for stack in stacks},
                 {f"unwinding;{start};{callers};{probe}" for probe, callers in PROBES.items()})

    nested = read_timeline(source, probes=f"""
        select json_array(name, (select group_concat(name, ';') from
            (select name from ancestor_slice(slice.id) where depth >= 3 order by depth))) row
        from slice where name in {tuple(PROBES)}""")["probes"]
    expect_equal("slices", Counter((probe, stack.replace(".cold", "")) for probe, stack in nested),
                 {(probe, callers): 1 if probe == "at_the_end" else 3
                  for probe, callers in PROBES.items() if probe != "in_the_depths"})
    strict = subprocess.run([PDX, "export", "--format=perfetto", "--strict", *source],
                            capture_output=True, check=False)
    assert strict.returncode == 1 and b"more than 250 deep" in strict.stderr, strict.stderr


def check_names() -> None:
    source: Input = [*awkward.disguise(SCRATCH / "awkward", "pt/ripple.data", b"ripple", b"median")]
    comm, symbol = awkward.as_text(awkward.COMM), awkward.as_text(awkward.SYMBOL)
    expect_equal("pprof", pprof_top(export("pprof", source), "-noinlines")[symbol],
                 mix(RIPPLE, "symbol")["median"])
    texts = "".join(xml.parse(export("svg", source)).getroot().itertext())
    assert comm in texts and symbol in texts
    found = read_timeline(source)
    assert found["threads"][0][1:] == [comm, comm] and symbol in dict(found["counts"]), found


def main() -> int:
    missing = [tool for tool in ("go", "node", "qemu-x86_64") if not shutil.which(tool)]
    if missing:
        print("not installed:", *missing)
        return SKIP
    for source in RIPPLE, FRACTAL:
        check_pprof(source, lines=True)
        check_svg(source)
    check_pprof_weights_and_code()
    check_pprof_of_time()
    if not trace_processor.engine():
        print("pprof and SVG agree; Perfetto is unchecked, since it takes micromamba to install")
        return SKIP
    check_timeline()
    check_unwinding()
    check_names()
    return 0


if __name__ == "__main__":
    sys.exit(main())
