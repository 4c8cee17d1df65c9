#!/usr/bin/python3
"""Other programs read what pdx bandwidth and pdx comm write, and agree with what they read."""
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import xml.etree.ElementTree as xml
from pathlib import Path
from typing import Any

SCRATCH = Path(os.environ["SCRATCH"])
SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = 'operator"" <a, b>&\\N é'


def run(*command: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def pdx(*arguments: str, stdin: bytes) -> bytes:
    return run(os.environ["PDX"], *arguments, "-q", "-", stdin=stdin)


def document(*arguments: str, stdin: bytes) -> Any:
    return json.loads(pdx(*arguments, "--format", "json", stdin=stdin))


def encode(item: object) -> bytes:
    if isinstance(item, list):
        return b"".join(map(encode, item)) + b"\n"
    if isinstance(item, tuple):
        return b"(" + b"".join(map(encode, item)) + b")"
    if isinstance(item, str):
        return b"s" + struct.pack("<I", len(item.encode()) + 1) + item.encode() + b"\0"
    return b"l" + struct.pack("<q", item)


def check_graph() -> None:
    trace = b"".join(map(encode, [
        ["F", 1, "/opt/demo/a", AWKWARD, "a.c", 1], ["F", 2, "/opt/demo/a", "sink", "a.c", 2],
        ["E", 0, 1, 1, 0, 0], ["E", 1, 2, 1, 0, 0], ["M", 0, 0, 0, 64, 8],
        ["C", 1, 1, 1, (0, 0, 1, 4096)]]))
    for grouping in "tf", "ts", "s", "tr", "r", "t", "tt:5":
        graph = pdx("comm", "--groupby", grouping, "--format", "dot", stdin=trace)
        texts = [node.text for node in xml.fromstring(run("dot", "-Tsvg", stdin=graph)).iter()]
        assert "4,096 B" in texts and (grouping != "s" or AWKWARD in texts), (grouping, texts)
        assert document("comm", "--groupby", grouping, stdin=trace)["total"] == 4096
    assert document("comm", "--allocations", stdin=trace)["allocations"]


def check_plot() -> None:
    """The heights of the steps, read against the axis, are the rates."""
    log = (b"1.0,100.00,MiB,uncore_imc/data_reads/,1,100.00\n1.0,a-5,64,,OCR_READ_DRAM\n"
           b"3.0,500.00,MiB,uncore_imc/data_reads/,1,50.00\n")
    svg = xml.fromstring(pdx("bandwidth", "--format", "svg", stdin=log))
    paths = {path.get("class"): path.attrib["d"] for path in svg.iter(SVG + "path")}
    ticks = [(float(text.attrib["y"]) - 4, float(text.text or ""))
             for text in svg.iter(SVG + "text") if text.get("text-anchor") == "end"]
    (bottom, _), (top, most) = ticks[0], ticks[-1]
    heights = re.findall(r"([\d.]+)H", paths["read"])
    assert [round((bottom - float(y)) / (bottom - top) * most) for y in heights] == [100, 250]
    assert "multiplexed" in paths and "write" not in paths
    assert len(document("bandwidth", stdin=log)["intervals"]) == 2


def random_expression(rng: random.Random, depth: int) -> str:
    if not depth:
        return rng.choice(["r", "r", "-r", "~r", "1", "2", "3", "7"])
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    operator = rng.choice("+ - * // % & | ^ >> < <= == != > and or".split())
    return rng.choice([f"{a} {operator} {b}", f"({a}) {operator} {b}", f"{a} {operator} ({b})",
                       f"({a} if {b} else {c})", f"(not {a})"])


def check_expressions() -> None:
    """Python evaluates the expressions that this script made up."""
    rng = random.Random(1)
    trace = b"".join(encode(["G", 0, r, 0]) + encode(["M", 0, 0, 0, r + 1, 1 << r])
                     for r in range(8))
    for _ in range(100):
        text = random_expression(rng, 5)
        expected: dict[str, int] = {}
        try:
            for r in range(8):
                group = str(int(eval(text, {"r": r})))
                expected[group] = expected.get(group, 0) + (1 << r)
        except (ZeroDivisionError, ValueError):
            continue
        rows = json.loads(pdx("comm", "--allocations", "--groupby=r", "--format=json",
                              f"--regionmerge={text}", stdin=trace))["allocations"]
        assert {row["group"]: row["bytes"] for row in rows} == expected, text


def check_stat_record() -> None:
    """A recording gives what perf stat report prints of it. Page faults stand in for reads."""
    data = str(SCRATCH / "stat.data")
    record = ["perf", "stat", "record", "-o", data, "-I", "50",
              "-e", "software/config=2,name=unc_m_cas_count.rd/", "--", "sleep", "0.12"]
    if not shutil.which("perf") or subprocess.run(record, capture_output=True).returncode:
        print("perf cannot record here, so perf stat record was not compared")
        return
    report = subprocess.run(["perf", "stat", "report", "-i", data], capture_output=True).stderr
    ours, perfs = ([(interval["end_time"], interval["read_mib"])
                    for interval in document("bandwidth", stdin=log)["intervals"]]
                   for log in (Path(data).read_bytes(), report))
    assert ours and ours == perfs, (ours, perfs)


if not shutil.which("dot"):
    print("Graphviz is not installed")
    sys.exit(77)
check_graph()
check_plot()
check_expressions()
check_stat_record()
