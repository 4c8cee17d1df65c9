#!/usr/bin/python3
"""Time off the CPU equals a program's own clocks, perf's records, and Perfetto's reading."""
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import trace_processor

PDX, SCRATCH = (Path(os.environ[name]) for name in ("PDX", "SCRATCH"))
SKIP = 77
RECORD = ["perf", "record", "-q", "-N", "-o", "perf.data"]
SCRIPT = ["perf", "script", "-i", "perf.data"]
SWITCHES = ["-g", "-e", "sched:sched_switch", "--switch-events"]


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=SCRATCH)
    assert not result.returncode, (command, result.stderr)
    return result.stdout


def record(*options: str, program: tuple[str, ...] = ("./waits",)) -> dict[str, int]:
    lines = run(*RECORD, *options, *program).splitlines()
    return {name: int(time) for name, time in map(str.split, lines)}


def mix(metric: str, keys: str, *options: str) -> Counter[str]:
    rows = json.loads(run(PDX, "mix", "--format", "json", "--metrics", metric, "--by", keys,
                          *options))["rows"]
    return +Counter({":".join(str(row[key]) for key in keys.split(",")): row[metric]
                     for row in rows})


def waits_by_perf_script() -> Counter[str]:
    left: dict[str, int] = {}
    sums: Counter[str] = Counter()
    text = run(*SCRIPT, "--ns", "-G", "--show-switch-events", "-F", "tid,time")
    for tid, time, way in re.findall(r"(\d+) +([\d.]+): +PERF_RECORD_SWITCH (IN|OUT)", text):
        if way == "OUT":
            left[tid] = int(time.replace(".", ""))
        elif tid in left:
            sums[tid] += int(time.replace(".", "")) - left.pop(tid)
    return sums


def check_recording(sleeping: str, *options: str) -> None:
    truth = record(*options)
    assert mix("offcpu", "tid") == waits_by_perf_script()
    # Without frame pointers in libc, a chain skips the function that calls it.
    naps = mix("offcpu", "wait,symbol", "--children")
    slept = max(time for key, time in naps.items() if re.match(f"{sleeping}:.*nanosleep", key))
    assert 300e6 <= slept <= 1.05 * (truth["long_nap"] + truth["short_naps"]), (slept, truth)
    assert mix("offcpu", "wait")["preempted"] >= truth["compete"] / 2 > 0


def check_perfetto() -> None:
    run(PDX, "export", "-o", "waits.pftrace")
    found = trace_processor.ask(
        (SCRATCH / "waits.pftrace").read_bytes(),
        errors="select json_quote(name) row from stats where value and severity != 'info'",
        states="""select json_array(tid || ':' || slice.name, sum(dur)) row from slice
                  join thread_track on track_id = thread_track.id join thread using (utid)
                  where category = 'state' and slice.name != 'running' group by tid, slice.name""",
        running="""select json_array(category, sum(dur)) row from slice
                   where 'running' in (name, category) group by category""",
        sessions="select count(*) row from perf_sample group by perf_session_id",
        stacks="""with recursive walk(tid, site, stack) as (
                      select tid, callsite_id, '' from perf_sample join thread using (utid)
                      union all
                      select tid, parent_id, ';' || name || stack from walk
                      join stack_profile_callsite on site = stack_profile_callsite.id
                      join stack_profile_frame on frame_id = stack_profile_frame.id)
                  select json_array(tid, stack) row from walk where site is null""")
    assert not found["errors"], found["errors"]
    assert dict(found["states"]) == mix("offcpu", "tid,wait")
    assert dict(found["running"])["state"] == dict(found["running"])["running"] > 0
    events = Counter(run(*SCRIPT, "-G", "-F", "event").split())
    assert sorted(found["sessions"]) == sorted(events.values())
    assert Counter(tid for tid, _ in found["stacks"]) == Counter(
        map(int, run(*SCRIPT, "-G", "-F", "tid").split()))
    folded: Counter[str] = Counter()
    for event in events:
        for line in run(PDX, "export", "--event", event.rstrip(":")).splitlines():
            stack, count = line.rsplit(" ", 1)
            folded[stack[stack.index(";"):].replace("_[k]", "")] += int(count)
    assert Counter(stack for _, stack in found["stacks"]) == folded


def check_timehist() -> None:
    """perf takes the latest switch on a CPU for a return, which holds if no stranger ran."""
    record("-e", "sched:sched_switch", program=("./waits", "turns"))
    lines = run(*SCRIPT, "-F", "trace").splitlines()
    times = run(*SCRIPT, "--ns", "-F", "time").replace(":", "").split()
    own = set(re.findall(r"prev_pid=(\d+)", "\n".join(lines)))
    turns = "".join("y" if line.split("next_pid=")[1].split()[0] in own else " " for line in lines)
    longest = max(re.finditer("y+", turns), key=lambda found: len(found[0]), default=None)
    if not longest or len(longest[0]) < 5:
        print("other programs came between the threads: perf sched timehist is not compared")
        return
    # The line of a thread's next switch gives its wait, in milliseconds cut to three decimals.
    rows = re.findall(r"^ *[\d.]+ +\[\d+\] +.*?\[(\d+)\S*\] +([\d.]+)",
                      run("perf", "sched", "-i", "perf.data", "timehist"), re.MULTILINE)
    assert len(rows) == len(lines)
    first, last = longest.start(), longest.end() - 2
    theirs = sum(float(wait) * 1e6 for _, wait in rows[first + 2:last + 2])
    ours = mix("offcpu", "tid", "--time", f"{times[first]},{times[last]}").total()
    assert 0 <= ours - round(theirs) <= 1000 * (last - first), (ours, theirs)


def main() -> None:
    if not shutil.which("perf") or subprocess.run([*RECORD, *SWITCHES, "true"],
                                                  cwd=SCRATCH).returncode:
        print("perf cannot record sched:sched_switch here")
        sys.exit(SKIP)
    run("cc", "-O0", "-D_GNU_SOURCE", "-pthread", "-o", "waits",
        Path("tests/peers/programs/waits.c").resolve())
    check_timehist()
    check_recording("blocked", "-g", "-e", "context-switches", "-c", "1", "--switch-events")
    check_recording("sleeping", *SWITCHES, "-e", "task-clock", "--sample-cpu")
    if not shutil.which("node") or not trace_processor.engine():
        print("Perfetto's trace processor needs node and micromamba")
        sys.exit(SKIP)
    check_perfetto()


main()
