#!/usr/bin/python3
"""Today's pdx gives each release's status, CSV, folded stacks, listings and JSON members."""

from collections.abc import Collection
from pathlib import Path

from compare import same
from releases import CAPTURES, EVERY_KEY, SHARED, Cases, Release, Words, check, must_run

# A name for the cases, then the command and its formats.
Views = dict[str, tuple[str, str]]

ANY_CAPTURE: Views = {
    "analyze": ("analyze", "json"),
    "info": ("info --all", "json"),
    "mix-keys": (f"mix --by {EVERY_KEY}", "csv"),
    "mix-strict": ("mix --strict --by comm,dso,symbol", "json"),
    "export": ("export", "folded"),
    "events": ("events --callchain", "text jsonl"),
}
ANY_TRACE: Views = {
    "pt": ("pt --all-switch-events", "text"),
    "pt-events": ("pt --itrace=i1usbxwpeIg4 --interleave", "text jsonl"),
    "pt-packets": ("pt --packets", "text jsonl"),
    "pt-calls": ("pt --call-trace", "text"),
    "pt-insns": ("pt --insn-trace", "text"),
    "mix-libipt": ("mix --decoder libipt --by tid,dso,address", "csv"),
}
WITH_SOURCES: Views = {
    "analyze-report": ("analyze", "text html"),
    "analyze-top": ("analyze --top 2", "json"),
    "info-hit": ("info", "text json"),
    "mix": ("mix", "text csv json folded svg"),
    "mix-json": (f"mix --by {EVERY_KEY}", "json"),
    "mix-children": ("mix --children", "csv json"),
    "mix-nested": ("mix --by comm,symbol,isa", "folded"),
    "mix-top": ("mix --by symbol,mnemonic --top 3 -j1", "csv json"),
    "lines": ("lines", "text csv json"),
    "lines-inline": ("lines --by inline,file,line", "csv json"),
    "lines-children": ("lines --children", "csv json"),
    "lines-chains": ("lines --chains", "csv json"),
    "export-inline": ("export --inline", "folded svg"),
    "export-top": ("export --top 2", "folded"),
    "export-profile": ("export", "pprof"),
    **{f"mix-by-{key}": (f"mix --by {key}", "csv") for key in EVERY_KEY.split(",")},
}
# Slices, since all of ripple is millions of lines.
RIPPLE: Views = {
    "pt": ("pt --time 10%-14%", "text jsonl"),
    "pt-periods": ("pt --itrace=i500tg8s3", "text jsonl"),
    "pt-calls-returns": ("pt --itrace=cr --time 0%-30%", "text jsonl"),
    "pt-call-trace": ("pt --call-trace --time 40%-60%", "text jsonl"),
    "pt-insn-trace": ("pt --insn-trace --time 50%-50.3%", "text jsonl"),
    "pt-intel": ("pt --insn-trace --syntax intel --symbols drop_stone,start", "text"),
    "pt-src-trace": ("pt --src-trace --time 20%-20.3%", "text jsonl"),
    "pt-cpu": ("pt --cpu 1 --itrace=c --all-switch-events", "text"),
    "pt-packets": ("pt --packets", "text"),
    "mix-libipt": ("mix --decoder libipt --by symbol,address", "csv"),
    "export-timeline": ("export --time 40%-45%", "perfetto"),
}
LIFTED: Views = {
    "lifted": ("lifted", "text csv json"),
    "lifted-top": ("lifted --top 3", "csv json"),
    "lifted-wait": ("lifted --wait mix_.*", "csv json"),
    "lifted-no-wait": ("lifted --wait '' --lifter nfsu2", "csv"),
}
FUNCTIONS = {"fractal": "draw_row", "two-events": "checksum", "ripple": "step_wave",
             "game": "sub_00401074", "game-pt": "sub_00401044"}
# Each keeps a part of fractal.data.
FILTERS = {"pid": "24371", "tid": "24370", "comms": "summarise", "cpu": "0", "dsos": "fractal",
           "symbols": "checksum", "time": "2244.5,2244.65", "event": "cpu-clock"}
TRACE_FILTERS = {"pid": "4101", "tid": "4102", "comms": "alpha", "cpu": "0,2-3", "dsos": "alpha",
                 "time": "10%/2,50%-70%"}
FILTERED: Views = {
    "mix": ("mix --by comm,tid,cpu,dso,symbol", "csv json"),
    "export": ("export", "folded"),
}
BANDWIDTH: Views = {
    "bandwidth": ("bandwidth", "text csv json jsonl"),
    "bandwidth-pmem": ("bandwidth --pmem", "csv json"),
    "bandwidth-no-dram": ("bandwidth --pmem --no-dram", "csv"),
    "analyze": ("analyze", "json"),
}
COMM: Views = {
    **{f"comm-{group}": (f"comm --groupby {group}", "csv json")
       for group in ("tf", "ts", "s", "tr", "r", "t", "tt:5")},
    "comm": ("comm", "text dot"),
    "comm-minlen": ("comm --minlen 20", "csv"),
    "comm-mincomm": ("comm --mincomm 25", "csv"),
    "comm-insidelibs": ("comm --insidelibs", "csv"),
    "comm-ignorelibs": ("comm --ignorelibs /usr", "csv"),
    "comm-objects": ("comm --objects", "csv"),
    "comm-regionmerge": ("comm --groupby r --regionmerge 'r / 2'", "csv"),
    "comm-allocations": ("comm --allocations", "csv json"),
    "comm-mallocmerge": ("comm --allocations --groupby r --mallocmerge 'r % 2'", "csv"),
    "analyze": ("analyze", "json"),
}
SHARED_CAPTURES = [
    *(f"google+perf_data_converter/perf.data.{name}" for name in (
        "intel_pt-4.14", "piped.intel_pt-4.14", "hybrid_topology", "group_desc-4.14",
        "ctx_switch_namespaces-4.14", "piped.lost_samples-4.4", "branch-4.14", "i686-3.4",
        "callgraph-3.8")),
    "GrapheneOS+platform_system_extras/perf_with_tracepoint_event_dynamic_field.data",
    "llvm+llvm-lnt/fib2-aarch64.perf_data",
    "microsoft+LinuxTracepoints/perf.data",
    "mstange+linux-perf-data/sleep.compressed2.data",
]
# For inputs that cannot serve every view: pdx refuses those with 1.
MAY_FAIL = (0, 1)


def views(release: Release, name: str, table: Views, source: Words,
          statuses: Collection[int] = (0,)) -> Cases:
    for view, (command, formats) in table.items():
        for form in formats.split():
            yield f"{name}/{view}.{form}", same(release, command, "--format", form, *source,
                                                statuses=statuses)


def stored(release: Release) -> Cases:
    for name in CAPTURES:
        function = FUNCTIONS[name]
        annotate = {"annotate": (f"annotate {function}", "text json"),
                    "annotate-att": (f"annotate --syntax att --context 1 {function}", "json")}
        yield from views(release, name, ANY_CAPTURE | WITH_SOURCES | annotate, release.stored(name))
    yield from views(release, "ripple", RIPPLE, release.stored("ripple"))
    for name in "game", "game-pt":
        yield from views(release, name, LIFTED, release.stored(name))
    yield from views(release, "game-time", LIFTED, ["--time", "0%-50%", *release.stored("game")])
    sampled = FILTERED | {"lines": ("lines", "csv"), "events": ("events", "text")}
    for option, value in FILTERS.items():
        yield from views(release, f"fractal-{option}", sampled,
                         [f"--{option}", value, *release.stored("fractal")])
    yield from views(release, "page-faults", sampled,
                     ["--event", "page-faults", *release.stored("two-events")])


def damaged(release: Release) -> Cases:
    nothing = release.scratch("nothing")
    for name in "fractal", "ripple":
        *symfs, capture = release.stored(name)
        whole = Path(capture).read_bytes()
        cut = release.scratch(f"{name}-cut") / "cut.data"
        cut.write_bytes(whole[:len(whole) // 2])
        yield from views(release, f"{name}-cut", ANY_CAPTURE, [*symfs, cut], MAY_FAIL)
        yield from views(release, f"{name}-no-binaries", ANY_CAPTURE,
                         ["--symfs", nothing, capture], MAY_FAIL)
    for seed in sorted((release.data / "fuzz/capture").iterdir()):
        yield from views(release, f"seed-{seed.name}", ANY_CAPTURE, ["--symfs", nothing, seed],
                         MAY_FAIL)


def refusals(release: Release) -> Cases:
    fractal = release.stored("fractal")
    saved = release.data / "profile/version-1.pdx"
    wrong: dict[str, tuple[int, str, Words]] = {
        "command": (2, "no-such-command", []),
        "option": (2, "mix --no-such-option", fractal),
        "key": (2, "mix --by no-such-key", fractal),
        "format": (2, "mix --format no-such-format", fractal),
        "time": (2, "mix --time never", fractal),
        "file": (1, "mix no-such-file", []),
        "contents": (1, "mix", [release.tree / "Makefile"]),
        "event": (1, "mix --event no-such-event", fractal),
        "function": (1, "annotate no_such_function", fractal),
        "no-trace": (1, "pt", fractal),
        "no-stacks": (1, "export", [saved]),
    }
    for name, (status, command, source) in wrong.items():
        yield f"refused/{name}", same(release, command, *source, statuses=[status])


def diffs(release: Release) -> Cases:
    table = {"diff": ("diff", "text csv json"),
             "diff-keys": ("diff --by comm,file,line,mnemonic,isa", "csv json"),
             "diff-top": ("diff --by mnemonic --top 4", "csv"),
             "diff-fail": ("diff --fail-above 1", "csv json")}
    for a, b in ("fractal", "two-events"), ("game-pt", "ripple"), ("ripple", "ripple"):
        yield from views(release, f"{a}-to-{b}", table, release.stored(a) + release.stored(b),
                         (0, 3))


def generated(release: Release) -> Cases:
    for line in must_run(release.ptsynth, "--list").decode().splitlines():
        name = line.split()[0]
        source = release.generate(name, "--scenario", name)
        yield from views(release, f"synth-{name}", ANY_CAPTURE | ANY_TRACE, source, MAY_FAIL)
        if name == "plain":
            folder = Path(source[-1]).parent
            yield from views(release, "synth-raw", {"pt-packets": ANY_TRACE["pt-packets"]},
                             ["--raw", folder / "plain.0.pt"])
        if name == "per-cpu":
            for option, value in TRACE_FILTERS.items():
                yield from views(release, f"synth-{name}-{option}",
                                 FILTERED | {"pt": ("pt", "text")}, [f"--{option}", value, *source])
    for seed in "1234":
        source = release.generate(f"random-{seed}", "--random", seed)
        yield from views(release, f"synth-random-{seed}", ANY_CAPTURE | {"pt": ANY_TRACE["pt"]},
                         source, MAY_FAIL)
    # Over 1 MiB of trace for each thread, or fewer would start.
    source = release.generate("busy", *"--instructions 2000000 --processes 3 --libraries 2 --cpus 3"
                              " --slice-us 50 --noretcomp --cyc".split())
    yield from views(release, "synth-busy",
                     {"mix": ("mix -j3 --by tid,cpu,dso,address,insn", "csv")}, source)


def memory(release: Release) -> Cases:
    for log in sorted((release.data / "fuzz/perf_stat").iterdir()):
        yield from views(release, f"stat-{log.name}", BANDWIDTH, [log])
    yield from views(release, "pincomm", COMM, [release.data / "fuzz/pincomm/every-record.gz"])


def shared(release: Release) -> Cases:
    nothing = release.scratch("shared-nothing")
    for capture in SHARED_CAPTURES:
        trace = {view: ANY_TRACE[view] for view in ("pt", "pt-packets") if "intel_pt" in capture}
        yield from views(release, f"shared-{capture.split('+')[1]}", ANY_CAPTURE | trace,
                         ["--symfs", nothing, present(f"captures/{capture}")], MAY_FAIL)
    yield from views(release, "shared-lossy", ANY_CAPTURE,
                     ["--symfs", present("pt/symfs"), present("pt/lossy.data")], MAY_FAIL)
    for log in ("logs/all-tasks", "logs/pmem", "logs/german", "public/imc-interval.csv",
                "public/per-socket-interval.txt", "public/amd-df-multiplexed.txt"):
        yield from views(release, f"shared-{log}", BANDWIDTH, [present(f"bandwidth/{log}")],
                         MAY_FAIL)
    for name in "calls", "threads", "zone":
        yield from views(release, f"shared-{name}", COMM, [present(f"pincomm/traces/{name}.pcs")])


def present(name: str) -> Path:
    """An absent input would fail alike in both."""
    return (SHARED / name).resolve(strict=True)


def cases(release: Release) -> Cases:
    for group in stored, damaged, refusals, diffs, generated, memory:
        yield from group(release)
    if SHARED.is_dir():
        yield from shared(release)


check(cases)
