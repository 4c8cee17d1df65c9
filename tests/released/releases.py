"""What the scripts share: the releases, running a pdx, and the verdict on each case."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PDX = Path(os.environ["PDX"])
BUILD = Path(os.environ["PDX_BUILD"])
SHARED = Path(os.environ["SHARED"])
SCRATCH = Path(os.environ["SCRATCH"])

# Neither the user's build-id cache nor their settings may decide a result.
ENVIRONMENT = {"PATH": os.environ["PATH"], "HOME": str(SCRATCH), "LC_ALL": "C"} | {
    name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}

# Those of test-data, each with its folder.
CAPTURES = {"fractal": "samples", "two-events": "samples", "ripple": "pt", "game": "lifted",
            "game-pt": "lifted"}
EVERY_KEY = ("capture,event,comm,pid,tid,cpu,dso,buildid,symbol,address,file,line,inline,insn,"
             "mnemonic,category,isa,width,vectors,level")

Words = list[str | Path]
Result = subprocess.CompletedProcess[bytes]
# Returns what differs, or None. It raises if the case itself is broken.
Case = Callable[[], str | None]
Cases = Iterator[tuple[str, Case]]


@dataclass(frozen=True)
class Release:
    version: str
    tree: Path

    @property
    def pdx(self) -> Path:
        return self.tree / "build/pdx"

    # Inputs come from the release, so that later ones cannot ask of it what it never offered.
    @property
    def data(self) -> Path:
        return self.tree / "test-data"

    @property
    def ptsynth(self) -> Path:
        return self.tree / "build/ptsynth"

    def scratch(self, name: str) -> Path:
        folder = SCRATCH / self.version / name
        folder.mkdir(parents=True)
        return folder

    def stored(self, name: str) -> Words:
        """The arguments that read a capture of CAPTURES."""
        folder = self.data / CAPTURES[name]
        return ["--symfs", folder / "symfs", folder / f"{name}.data"]

    def generate(self, name: str, *options: str) -> Words:
        """Makes a trace, and returns the arguments that read it."""
        folder = self.scratch(name)
        must_run(self.ptsynth, *options, "--name", name, "-o", folder)
        return ["--symfs", folder / "symfs", folder / f"{name}.data"]


def read_list(name: str) -> dict[str, str]:
    """Maps the first word of each line to the rest."""
    lines = [line.split(None, 1) for line in (HERE / name).read_text().splitlines()
             if line.strip() and not line.startswith("#")]
    for words in lines:
        if len(words) < 2:
            sys.exit(f"tests/released/{name}: nothing follows {words[0]}")
    return {first: rest for first, rest in lines}


def run(*words: str | Path, **variables: str) -> Result:
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=120,
                          env=ENVIRONMENT | variables)


def must_run(*words: str | Path, **variables: str) -> bytes:
    result = run(*words, **variables)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))} exits with {result.returncode}: "
                           + result.stderr.decode(errors="replace"))
    return result.stdout


def check(cases_of: Callable[[Release], Cases]) -> None:
    """Runs the cases of every release, and exits."""
    script = Path(sys.argv[0]).stem
    cases: dict[str, Case] = {}
    for commit, version in read_list("commits").items():
        for name, case in cases_of(Release(version, Path(os.environ["RELEASED_BUILDS"], commit))):
            name = f"{script}/{version}/{name}"
            assert name not in cases and " " not in name, name
            cases[name] = case
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        futures = {name: pool.submit(case) for name, case in cases.items()}

    # Where a release was wrong, today's pdx must differ. A line has the case, then the reason.
    corrected = {case: reason for path in (HERE / "corrected").iterdir()
                 for case, reason in read_list(f"corrected/{path.name}").items()}
    failures = []
    for name, future in futures.items():
        if error := future.exception():
            failures.append(f"{name}: cannot be compared: {error!r}")
        elif future.result() and name not in corrected:
            failures.append(f"{name}: {future.result()}")
        elif not future.result() and name in corrected:
            failures.append(f"{name}: is listed as corrected, but does not differ")
    for name in corrected.keys() - cases.keys():
        owner = name.split("/")[0]
        ours = owner == script or not os.access(HERE / f"{owner}.py", os.X_OK)
        if ours and (SHARED.is_dir() or "/shared-" not in name):
            failures.append(f"{name}: is listed as corrected, but is no case")
    for failure in failures:
        print(failure)
    print(f"{script}: {len(cases)} cases, {len(failures)} failed")
    if failures:
        print("If the release was wrong, list the case in a file of tests/released/corrected.")
    sys.exit(bool(failures) or not cases)
