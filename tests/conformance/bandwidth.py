#!/usr/bin/python3
"""The tables of bandwidth/CASES.tsv, the totals of public logs, and every layout of perf 6.1."""
import csv
import json
import math
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

DATA = Path(os.environ["SHARED"], "bandwidth")
LINES_PER_MIB = 16384
results: list[bool] = []


def check(name: str, got: object, expected: object) -> None:
    results.append(got == expected)
    if got != expected:
        print(f"{name}: got {got!r}, expected {expected!r}")


def bandwidth(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([os.environ["PDX"], "bandwidth", *arguments], cwd=DATA, input=stdin,
                          capture_output=True)


def intervals(log: bytes, *arguments: str) -> Any:
    result = bandwidth("-", "--format", "json", *arguments, stdin=log)
    return json.loads(result.stdout)["intervals"] if result.returncode == 0 else []


def rows(name: str) -> list[dict[str, str]]:
    with open(DATA / name) as listing:
        return list(csv.DictReader(listing, delimiter="\t"))


def check_tables() -> None:
    for case in rows("CASES.tsv"):
        options = [] if case["options"] == "-" else shlex.split(case["options"])
        check(case["expected"], bandwidth(case["input"], *options).stdout,
              (DATA / case["expected"]).read_bytes())


def check_totals() -> None:
    totals = rows("public/TOTALS.tsv")
    for name in sorted({row["file"] for row in totals}):
        wanted = [row for row in totals if row["file"] == name]
        got = intervals((DATA / "public" / name).read_bytes())
        check(f"{name}: intervals", len(got), len(wanted))
        for row, interval in zip(wanted, got):
            prefix = "pmem_" if row["memory"] == "pmem" else ""
            check(f"{name}: seconds", f"{interval['seconds']:.9f}", row["seconds"])
            for kind in "read", "write", "combined":
                mib = interval.get(f"{prefix}{kind}_mib")
                check(f"{name}: {kind}", "-" if mib is None else f"{mib:.2f}", row[f"{kind}_MiB"])


def page_faults(log: str) -> int:
    """Sums the digits before each page-faults, knowing only that a count has no fraction."""
    if re.search(r"^#\s+time ", log):
        log = log.split("Performance")[0]
    counts = re.findall(r'"counter-value" : "(\d+)[^}]*page-faults', log)
    counts += re.findall(r"^(?!\s*summary).*?(\d+)[,;]{2}page-faults", log, re.MULTILINE)
    counts += re.findall(r" ([\d,.\u202f\u2019]+) +page-faults", log)
    return sum(int(re.sub(r"\D", "", count)) for count in counts)


def check_layout(path: Path) -> None:
    """Page faults stand in for memory events, which that machine could not count."""
    log = path.read_text()
    for alias in "OCR_READ_DRAM", "software/config=2,period=1000/", "MEM_INST_RETIRED.ALL_STORES":
        log = log.replace(alias, "page-faults" if "page-faults" not in log else "other")
    name = "uncore_imc/event=0x04,umask=0x03/" if "raw" in path.name else "unc_m_cas_count.rd"
    got = intervals(log.replace("page-faults", name).encode(), "--duration", "1", "-q")
    lines = sum(interval["read_mib"] for interval in got) * LINES_PER_MIB
    check(path.name, (bool(got), round(lines)), (True, page_faults(log)))


def check_records() -> None:
    folder = DATA / "perf-6.1"
    recorded, reported = (intervals((folder / f"stat-record-interval.{suffix}").read_bytes())
                          for suffix in ("data", "report.txt"))
    check("stat record: intervals", (len(recorded), len(reported)), (3, 3))
    for ours, perfs in zip(recorded, reported):
        check("stat record: tasks", [(t["pid"], t["name"]) for t in ours["tasks"]],
              [(19069, "pool-io-2"), (19070, "Web Content"), (19071, 'a,b "q"')])
        for a, b in zip(ours["tasks"], perfs["tasks"]):
            check("stat record: rate", math.isclose(a["read_mib_s"], b["read_mib_s"]), True)
    for name in "stat-record.data", "plain.txt":
        result = bandwidth(str(folder / name))
        check(name, (result.returncode, b"page-faults" in result.stderr), (1, True))


check_tables()
check_totals()
for layout in sorted((DATA / "perf-6.1").iterdir()):
    if layout.suffix in (".txt", ".csv", ".json") and ".script." not in layout.name:
        check_layout(layout)
check_records()
print(f"{sum(results)} of {len(results)} checks pass")
sys.exit(not all(results))
