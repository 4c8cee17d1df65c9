#!/usr/bin/python3
"""Every kind of JSON that pdx writes is strict JSON in UTF-8, and fits its schema in formats/.

It fails too if no command here gives a document for some schema, or if pdx offers JSON from a
command that is not run here.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import jsonschema

import awkward

PDX, BUILD, SCRATCH = (Path(os.environ[name]) for name in ("PDX", "PDX_BUILD", "SCRATCH"))
Words = list[str | Path]
EVERY_KEY = ("capture,event,comm,pid,tid,cpu,dso,buildid,symbol,address,file,line,inline,insn,"
             "mnemonic,category,isa,width,vectors,level,function,outer_file,outer_line,"
             "simd,element")
SCENARIOS = ("plain", "no-timing", "kernel-wide", "guest-sideband", "event-trace", "power", "cbr",
             "ptwrite-fup", "transactions", "overflow", "truncated", "samples", "jitdump", "pebs",
             "trig", "no-branch", "aux-samples", "pipe", "cyc", "cpu-wide")

validators: dict[str, Any] = {}
validated: Counter[str] = Counter()
members_written: defaultdict[str, set[str]] = defaultdict(set)
shapes_seen: set[object] = set()
formats_run: set[tuple[str, str]] = set()
problems: list[str] = []


def refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def unique_members(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(members)) < len(members):
        raise ValueError(f"a member comes twice among {[name for name, _ in members]}")
    return dict(members)


def validate(text: bytes, origin: str) -> None:
    try:
        document = json.loads(text.decode(), parse_constant=refuse,
                              object_pairs_hook=unique_members)
        json.dumps(document, ensure_ascii=False).encode()  # fails on a lone surrogate
    except ValueError as error:
        problems.append(f"{origin}: {error}")
        return
    kind = document.get("schema")
    if kind not in validators:
        problems.append(f"{origin}: formats/ has no schema for {kind}")
        return
    validated[kind] += 1
    members_written[kind].update(document)
    problems.extend(f"{origin}: {error.json_path}: {error.message[:200]}"
                    for error in validators[kind].iter_errors(document))


def check(form: str, *words: str | Path, stdin: bytes = b"") -> bytes:
    origin = " ".join(map(ascii, map(str, words)))
    result = subprocess.run([PDX, *words, "--format", form], input=stdin, capture_output=True,
                            timeout=120, check=False)
    formats_run.add((str(words[0]), form))
    if result.returncode not in (0, 3):
        problems.append(f"{origin}: {result.stderr[-300:]!r}")
    elif form == "json":
        validate(result.stdout, origin)
    for line in result.stdout.splitlines() if form == "jsonl" else ():
        # The validator is slow, and lines that differ only in their digits fare alike.
        shape = re.sub(rb"0x[0-9a-f]+|\d+|\"(?:insn|bytes|source)\":\"[^\"\\]*\"", b"", line)
        if shape not in shapes_seen:
            shapes_seen.add(shape)
            validate(line, origin)
    return result.stdout


def check_capture(source: Words) -> None:
    check("json", "analyze", *source)
    check("json", "info", "--all", *source)
    check("json", "mix", "--by", "event,comm,cpu,dso,buildid,width", *source)
    check("jsonl", "events", "--callchain", "--branches", *source)


def check_views(source: Words, symbol: str) -> None:
    check_capture(source)
    check("json", "mix", "--by", EVERY_KEY, "--top", "40", *source)
    check("json", "mix", "--children", *source)
    check("json", "report", *source)
    check("json", "mix", "--children", "--by", "caller,stack,wait", "--through", symbol, *source)
    check("json", "calls", *source)
    check("json", "calls", "--bottom-up", "--metrics", "weight", *source)
    check("json", "calls", "--comms", "absent", *source)
    check("json", "calls", symbol, *source)
    check("json", "mix", "--comms", "absent", *source)
    check("json", "analyze", "--comms", "absent", *source)
    check("json", "lines", "--children", *source)
    check("json", "lines", "--chains", "--top", "40", *source)
    check("json", "annotate", symbol, *source)
    check("json", "loops", *source)
    check("json", "mix", "--by", "loop,memory", *source)
    check("json", "diff", "--by", EVERY_KEY, "--top", "40", *source, source[-1])

    bundle = SCRATCH / "bundle.tar"
    subprocess.run([PDX, "pack", "--sources", "-o", bundle, *source], check=True,
                   capture_output=True)
    with tarfile.open(bundle) as archive:
        manifest = archive.extractfile("manifest.json")
        validate(manifest.read() if manifest else b"", f"the bundle of {source[-1]}")
    check("json", "info", bundle)


def check_metrics(source: Words, symbol: str, metrics: str) -> None:
    """Each row has the members that its document's list of metrics promises."""
    views: list[tuple[Words, list[str]]] = [
        (["mix", "--by", "function,outer_line"], ["{}"]),
        (["mix", "--by", "comm,inline", "--children"], ["{}", "self_{}"]),
        (["lines"], ["{}"]),
        (["annotate", symbol], ["{}"]),
        (["diff", source[-1]], ["{}_a", "{}_b"]),
    ]
    for words, forms in views:
        document = json.loads(check("json", *words, "--metrics", metrics, *source))
        wanted = {form.format(name) for form in forms for name in metrics.split(",")}
        rows = document.get("rows") or document["functions"][0]["instructions"]
        if document["metrics"] != metrics.split(",") or any(wanted - row.keys() for row in rows):
            problems.append(f"{words[0]} --metrics {metrics}: a metric is missing")


def check_trace(source: Words) -> None:
    check("jsonl", "pt", "--all-switch-events", "--itrace=i1usbxwpeIg2", *source)
    check("jsonl", "pt", "--packets", *source)


def check_lifted_names() -> None:
    copy = shutil.copytree("test-data/lifted", SCRATCH / "lifted")
    for path in copy.glob("symfs/opt/demo/lifted/game*"):
        awkward.replace(path, b"mix_sound", awkward.SYMBOL)
    report = check("json", "lifted", "--symfs", copy / "symfs", copy / "game-pt.data")
    assert rb"=\\xc3'" in report


def check_test_data() -> None:
    def stored(capture: str) -> Words:
        return ["--symfs", Path("test-data", capture).with_name("symfs"), f"test-data/{capture}"]

    odd_symbol = os.fsdecode(awkward.SYMBOL)
    odd_trace = awkward.disguise(SCRATCH / "odd-trace", "pt/ripple.data", b"ripple", b"median")
    odd_samples = awkward.disguise(SCRATCH / "odd", "samples/fractal.data", b"fractal", b"checksum")
    check_views(stored("samples/fractal.data"), "draw_row")
    check_views(stored("samples/two-events.data"), "draw_row")
    check_views(stored("pt/ripple.data"), "step_wave")
    check_metrics(stored("samples/two-events.data"), "draw_row", "time/page-faults,time,share")
    check_metrics(stored("pt/ripple.data"), "step_wave", "calls,executed/calls")
    check_views(odd_trace, odd_symbol)
    check_views(odd_samples, odd_symbol + odd_symbol[:2])
    for capture in sorted(Path("test-data").glob("*/*.data")):
        check_capture(["--symfs", SCRATCH / "nothing", capture])
    for capture in sorted(Path("test-data/fuzz/capture").iterdir()):
        check_capture(["--symfs", SCRATCH / "nothing", capture])
    for source in stored("pt/ripple.data"), odd_trace:
        for view in "--call-trace", "--src-trace":
            check("jsonl", "pt", view, "--time", "50%-52%", *source)
    for source in stored("lifted/game.data"), stored("lifted/game-pt.data"):
        check("json", "lifted", *source)
        check("json", "mix", "--by", "guest_address,guest_mnemonic,guest_kind,guest_function",
              *source)
        check("json", "calls", "--by", "guest_function", *source)
        check("json", "analyze", *source)
    check_lifted_names()
    check("json", "diff", "--fail-above", "1", *stored("samples/fractal.data"), *odd_samples)

    broken = SCRATCH / os.fsdecode(b"cut\xff\x1b.data")
    broken.write_bytes(Path("test-data/samples/fractal.data").read_bytes()[:20000])
    check_capture(["--symfs", SCRATCH / "nothing", broken])
    for _ in "analysed", "current":
        check("json", "batch", "-o", SCRATCH / "saved", *odd_trace, broken)
    for saved in [*Path("test-data/profile").glob("*.pdx"), *(SCRATCH / "saved").glob("*.pdx")]:
        keys = EVERY_KEY.split(",simd")[0] if saved.name == "version-1.pdx" else EVERY_KEY
        check("json", "mix", "--by", keys, "--top", "40", saved)


def check_generated() -> None:
    for name in SCENARIOS:
        subprocess.run([BUILD / "ptsynth", "--scenario", name, "--instructions", "8000",
                        "--functions", "3", "-o", SCRATCH / name], check=True)
        source: Words = ["--symfs", SCRATCH / name / "symfs", SCRATCH / name / f"{name}.data"]
        check_capture(source)
        check_trace(source)
    check_trace(["--symfs", SCRATCH / "nothing", SCRATCH / "plain/plain.data"])
    check_trace(["--raw", SCRATCH / "plain/plain.0.pt"])


def check_memory() -> None:
    odd_log = (b"1.0,100.00,MiB,uncore_imc/data_reads/,1,100.00\n"
               b"1.0,\xff\x1b\\-5,64,,OCR_READ_DRAM\n"
               b"3.0,500.00,MiB,uncore_imc/data_reads/,1,50.00\n")
    for log in odd_log, *map(Path.read_bytes, Path("test-data/fuzz/perf_stat").iterdir()):
        check("json", "bandwidth", "--pmem", "-", stdin=log)
        check("jsonl", "bandwidth", "-", stdin=log)
    (SCRATCH / "stat.log").write_bytes(odd_log)
    check("json", "analyze", SCRATCH / "stat.log")

    trace = Path("test-data/fuzz/pincomm/every-record").read_bytes()
    check("json", "analyze", "test-data/fuzz/pincomm/every-record")
    for stdin in trace, trace.replace(b"main", awkward.COMM[:4]):
        for grouping in "tf", "ts", "s", "tr", "r", "t", "tt:5":
            check("json", "comm", "--groupby", grouping, "-", stdin=stdin)
            check("json", "comm", "--groupby", grouping, "--allocations", "-", stdin=stdin)


def compare_members(kind: str) -> None:
    """A schema describes each outermost member. For the PT listings, each is also seen."""
    schema = validators[kind].schema
    included = schema["$defs"][schema["$ref"].rsplit("/")[-1]] if "$ref" in schema else schema
    described = {*schema["properties"], *included["properties"]}
    problems.extend(f"{kind}: {member} is not described"
                    for member in members_written[kind] - described)
    if kind.startswith("pdx.pt"):
        problems.extend(f"{kind}: {member} was never written"
                        for member in described - members_written[kind])


def formats_offered() -> set[tuple[str, str]]:
    def help_of(*words: str) -> str:
        return subprocess.run([PDX, "help", *words], capture_output=True, text=True).stdout

    commands = [page.stem for page in Path("docs").glob("*.md") if f"\n  {page.stem} " in help_of()]
    assert "mix" in commands
    return {(command, form) for command in commands
            for line in re.findall(r"--format FORMAT.*", help_of(command))
            for form in re.findall(r"jsonl?", line)}


def main() -> int:
    for path in Path("formats").glob("*.schema.json"):
        schema = json.loads(path.read_bytes())
        jsonschema.Draft202012Validator.check_schema(schema)
        name = f"pdx.{path.name.removesuffix('.schema.json')}/1"
        resolver = jsonschema.RefResolver(path.resolve().as_uri(), schema)
        validators[name] = jsonschema.Draft202012Validator(schema, resolver=resolver)
    (SCRATCH / "nothing").mkdir()
    for preset in Path("formats/lifters").glob("*.json"):
        if not preset.name.endswith(".guest.json"):
            validate(preset.read_bytes(), str(preset))
    check_test_data()
    check_generated()
    check_memory()
    for kind in validators:
        compare_members(kind)
    problems.extend(f"no document of {kind} was seen" for kind in validators.keys() - validated)
    problems.extend(f"pdx {command} --format {form} was not run"
                    for command, form in formats_offered() - formats_run)
    print(*list(dict.fromkeys(problems))[:40],
          f"{validated.total()} documents of {len(validated)} schemas, {len(problems)} problems",
          sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
