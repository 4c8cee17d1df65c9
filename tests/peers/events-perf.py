#!/usr/bin/python3
"""`pdx events` against `perf script`, on fresh recordings of many shapes and on public captures."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Optional

PDX = os.environ["PDX"]
SCRATCH = Path(os.environ["SCRATCH"])
CAPTURES = Path(os.environ["SHARED"]) / "captures"

PIPELINE = ["sh", "-c", "seq 60000 | sort -r | gzip | wc -c; sleep 0.01; ls /usr/bin"]
THREADS = ["/usr/bin/python3", "-c", """
import threading, time
def work():
    time.sleep(0.01)
    sum(i * i for i in range(400000))
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads: thread.start()
"""]
TRACEPOINTS = ["sched:sched_switch", "sched:sched_process_exec", "sched:sched_process_fork",
               "raw_syscalls:sys_enter", "syscalls:sys_enter_openat", "kmem:kmalloc"]
CLOCK = ["-e", "cpu-clock"]
RECORDINGS = {
    "plain": CLOCK + PIPELINE,
    "threads": CLOCK + ["--switch-events"] + THREADS,
    "switches with a CPU": CLOCK + ["--switch-events", "--sample-cpu"] + PIPELINE,
    "compressed": CLOCK + ["-z", "-g"] + PIPELINE,
    "directory": CLOCK + ["--threads"] + PIPELINE,
    "build ids in MMAP2": CLOCK + ["--buildid-mmap"] + PIPELINE,
    "data mappings": ["-e", "page-faults/period=7/", "-d"] + PIPELINE,
    "registers and stack": CLOCK + ["--call-graph", "dwarf,512", "-I", "-W"] + PIPELINE,
    "leader": ["-e", "{cpu-clock,page-faults}:S"] + THREADS,
    "no times": CLOCK + ["--no-timestamp", "--per-thread"] + THREADS,
    "tracepoints": CLOCK + ["-e", ",".join(TRACEPOINTS)] + PIPELINE,
    "pipe": CLOCK + ["-e", "sched:sched_switch", "-o", "-"] + PIPELINE,
}

# perf looks an address up only on the side, user or kernel, that the sample's flags name, and only
# in a kernel that the capture maps. Here it therefore leaves out some dsos that pdx gives.
PERF_KNOWS_LESS = ("lost_samples-4.4", "armv7-3.4", "perf_with_jit_symbol.data")

START = r" *(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +(?:(?P<time>\d+\.\d{9}): +)?"
SAMPLE = re.compile(START + r"(?P<period>\d+) +(?P<event>\S.*?): +"
                    r"(?P<ip>[0-9a-f]+) \((?P<dso>.*)\)$")
SWITCH = re.compile(START + r"PERF_RECORD_SWITCH\S* (?P<way>IN|OUT) *(?P<preempt>preempt)?")
Key = tuple[Any, ...]


def output(*command: str | Path) -> Optional[str]:
    done = subprocess.run(command, capture_output=True, timeout=60, check=False)
    return None if done.returncode else done.stdout.decode(errors="replace")


def perf_script(path: Path, *options: str) -> Optional[list[str]]:
    text = output("perf", "script", "-f", "-i", path, "--ns", "--no-itrace", *options)
    return None if text is None else text.splitlines()


def pdx_events(path: Path, *options: str) -> list[dict[str, Any]]:
    text = output(PDX, "events", "--format", "jsonl", *options, path)
    if text is None:
        sys.exit(f"pdx events fails on {path}")
    return [json.loads(line) for line in text.splitlines()]


def place(dso: str, ip: int) -> str:
    """perf renames the kernel's parts and JIT code after the files that it finds."""
    if dso == "[unknown]":
        return dso
    if ip >> 63 or re.search(r"kallsyms|vmlinux|\.ko|^\[(?!vdso|vectors|sigpage)\w+\]$", dso):
        return "kernel"
    return "anonymous" if re.match(r"/tmp/perf-\d+\.map|//anon|\[anon|/dev/zero", dso) else dso


def key_of_perf(line: str) -> Optional[Key]:
    found = SWITCH.match(line) or SAMPLE.match(line)
    if not found:
        return None
    time = int(found["time"].replace(".", "")) if found["time"] else None
    start = (time, found["comm"], int(found["pid"]), int(found["tid"]))
    if found.re is SWITCH:
        return start + (found["way"].lower(), bool(found["preempt"]))
    ip = int(found["ip"], 16)
    return start + (found["event"], int(found["period"]), ip, place(found["dso"], ip))


def key_of_pdx(event: dict[str, Any]) -> Key:
    start = (event["time"], event["comm"],
             *(-1 if event[name] is None else event[name] for name in ("pid", "tid")))
    if event["kind"] == "switch":
        return start + (event["direction"], event["preempted"])
    ip = int(event["ip"], 16)
    return start + (event["event"], event["period"], ip, place(event["dso"], ip))


def agree(name: str, ours: list[Key], theirs: list[Key]) -> bool:
    only_ours, only_theirs = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    if ours and not only_ours and not only_theirs:
        return True
    print(f"{name}: of {len(ours)} lines, {only_ours.total()} are only pdx's and "
          f"{only_theirs.total()} only perf's")
    print("  pdx: ", *list(only_ours)[:2], "\n  perf:", *list(only_theirs)[:2])
    return False


def compare_lines(name: str, path: Path) -> Optional[bool]:
    """None if perf cannot list this capture."""
    events = pdx_events(path)
    timed = bool(events) and events[0]["time"] is not None
    fields = "comm,pid,tid,period,event,ip,dso" + (",time" if timed else "")
    lines = perf_script(path, "-G", "--show-switch-events", "-F", fields)
    if not lines:
        return None
    ours = [key_of_pdx(event) for event in events]
    theirs = [key for key in map(key_of_perf, lines) if key]
    if name.endswith(PERF_KNOWS_LESS):
        unknown = {key[:-1] + ("[unknown]",) for key in ours} & set(theirs)
        ours = [key[:-1] + ("[unknown]",) if key[:-1] + ("[unknown]",) in unknown else key
                for key in ours]
    return agree(name, ours, theirs)


def compare_tracepoints(path: Path) -> bool:
    lines = perf_script(path, "-F", "trace:event,trace", "-F", "sw:") or []
    ours = [(event["event"], event["trace"]) for event in pdx_events(path) if "trace" in event]
    theirs = [tuple(line.strip().split(": ", 1)) for line in lines if line.strip()]

    # With its plugins installed, perf has a form of its own for sched_switch.
    if not any("prev_comm=" in line for line in lines):
        ours = [key for key in ours if key[0] != "sched:sched_switch"]
        theirs = [key for key in theirs if key[0] != "sched:sched_switch"]
    return agree("tracepoint texts", list(ours), theirs)


def compare_chains(path: Path) -> bool:
    """perf shows user addresses as file offsets, so of those only the number is compared."""
    text = "\n".join(perf_script(path, "-F", "ip,dso", "--max-stack", "1000") or [])
    theirs = [re.findall(r"\t *([0-9a-f]+) \((.*)\)", chain) for chain in text.split("\n\n")]
    ours = [[(frame["ip"], frame["dso"]) for frame in event["callchain"]]
            for event in pdx_events(path, "--callchain")]

    def key(chain: list[tuple[str, str]]) -> Key:
        kernel = [int(ip, 16) for ip, dso in chain if dso == "[kernel.kallsyms]"]
        return (len(chain), *kernel)

    return agree("call chains", [key(chain) for chain in ours if chain],
                 [key(chain) for chain in theirs if chain])


def record(name: str, options: list[str]) -> Optional[Path]:
    path = SCRATCH / name
    with open(path if "-" in options else os.devnull, "wb") as out:
        done = subprocess.run(["perf", "record", "-q", "-N", "-m", "8M", "-o", path, *options],
                              stdout=out, stderr=subprocess.DEVNULL, timeout=60, check=False)
    return None if done.returncode else path


def check_recordings() -> list[Optional[bool]]:
    results: list[Optional[bool]] = []
    for name, options in RECORDINGS.items():
        path = record(name, options)
        results.append(compare_lines(name, path) if path else None)
        if results[-1] is None:
            print(f"*** SKIPPED: {name}, since perf cannot record or list it here ***")
        elif path and name == "tracepoints":
            results.append(compare_tracepoints(path))
        elif path and name == "compressed":
            results.append(compare_chains(path))
    return results


def check_public_captures() -> list[Optional[bool]]:
    if not CAPTURES.is_dir():
        return []
    with open(CAPTURES / "MANIFEST.tsv", newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    return [compare_lines(row["file"], CAPTURES / row["file"]) for row in rows
            if row["counted_by"] == "perf 6.1" and int(row["samples"])]


def main() -> int:
    if not shutil.which("perf"):
        print("perf is not installed")
        return 77
    results = check_recordings() + check_public_captures()
    print(f"{results.count(True)} comparisons agree, and {results.count(False)} differ")
    return 1 if False in results else 0 if True in results else 77


if __name__ == "__main__":
    sys.exit(main())
