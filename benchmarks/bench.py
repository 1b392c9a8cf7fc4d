"""Measure each combination of feature, interface, input and cache once, and record it as soon as it is known."""

import csv
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from features import FEATURES, command
from processes import Outcome, run_process

SMALLEST = "500"
REAL_FILES = {"anes2024": "anes2024_problem.csv", "anes2008": "anes2008_problem.csv"}
_SECONDS_FOR_REPEATS = 40


@dataclass
class Bench:
    """An input is a number of generated answers, or one of REAL_FILES."""

    out: Path
    scratch: Path
    seconds: float
    megabytes: float
    known: dict[tuple[str, str, str, bool], Outcome] = field(default_factory=dict)
    warmed: set[tuple[str, bool]] = field(default_factory=set)

    def record(self, table: str, row: dict[str, object]) -> None:
        path = self.out / f"{table}.csv"
        with path.open("a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(row))
            if file.tell() == 0:
                writer.writeheader()
            writer.writerow(row)

    def file(self, source: str) -> Path:
        if source in REAL_FILES:
            return Path(os.environ["SURVEYTOPICS_TEST_DATA"], REAL_FILES[source])
        path = self.scratch / f"{source}.csv"
        if not path.exists():
            made = run_process(command("generate", "api", Path(source), path, path), {}, self.seconds, self.megabytes)
            if made.problem:
                raise SystemExit(f"Generating {source} answers: {made.problem}")
        return path

    def answers(self, source: str) -> int:
        if source not in REAL_FILES:
            return int(source)
        with self.file(source).open(encoding="utf-8", newline="") as lines:
            return sum(1 for _ in csv.reader(lines)) - 1

    def measure(self, feature: str, interface: str, source: str, *, cold: bool = False, repeats: int = 1) -> Outcome:
        """The median run. Slow jobs are repeated less often."""
        key = feature, interface, source, cold
        if key in self.known:
            return self.known[key]
        if not cold:
            self._warm(feature, interface)
        runs = [self._run(*key)]
        while len(runs) < repeats and sum(run.seconds for run in runs) < _SECONDS_FOR_REPEATS:
            runs.append(self._run(*key))
        failed = [run for run in runs if run.problem]
        self.known[key] = failed[0] if failed else sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        self.report(*key, self.known[key])
        return self.known[key]

    def report(self, feature: str, interface: str, source: str, cold: bool, outcome: Outcome) -> None:
        inner = round(float(outcome.last_line), 3) if interface == "api" and not outcome.problem else ""
        cache, stages = "cold" if cold else "warm", "" if interface == "api" else outcome.last_line
        names = {"feature": feature, "interface": interface, "input": source, "cache": cache}
        numbers = {"process_seconds": round(outcome.seconds, 3), "peak_mb": round(outcome.megabytes, 0)}
        self.record("features", names | numbers | {"own_seconds": inner, "stages": stages, "problem": outcome.problem})
        shown = f"{outcome.seconds:7.2f} s {outcome.megabytes:6.0f} MB  " + (f"itself {inner} s" if inner else stages)
        print(f"{feature:18} {interface:8} {source:>8} {cache}  {outcome.problem or shown}", flush=True)

    def _warm(self, feature: str, interface: str) -> None:
        """One untimed run fills the caches. The notebooks run last, when the methods that they use are warm."""
        key = feature, interface in ("api", "cli")
        if interface == "bertopic":
            key = ("warm_up", False)
        if key not in self.warmed and feature != "notebooks":
            self.warmed.add(key)
            has_cli = interface == "api" and feature in FEATURES and FEATURES[feature].cli
            self._run(key[0], "cli" if has_cli else interface, SMALLEST, False)

    def _run(self, feature: str, interface: str, source: str, cold: bool) -> Outcome:
        if interface == "bertopic" and not os.environ.get("SURVEYTOPICS_BERTOPIC_PYTHON"):
            return Outcome("not run: SURVEYTOPICS_BERTOPIC_PYTHON is not set")
        saved = self.scratch / f"fit-{source}"
        if feature in FEATURES and FEATURES[feature].saved and self.measure("default", "cli", source).problem:
            return Outcome("not run: there is no saved fit")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            out = Path(folder, FEATURES[feature].out if feature in FEATURES else "out")
            arguments = command(feature, interface, self.file(source), saved, out)
            # No vectors are kept between runs, so that every run encodes, as a user's first does.
            variables = {"SURVEYTOPICS_VECTORS": "off"} | (_empty_caches(folder) if cold else {})
            outcome = run_process(arguments, variables, self.seconds, self.megabytes)
            if interface == "api" or outcome.problem:
                return outcome
            record = out / "run.json"
            seconds = json.loads(record.read_text(encoding="utf-8")).get("seconds", {}) if record.is_file() else {}
            if feature == "default" and not saved.exists():
                shutil.move(out, saved)
                run_process(command("sheet", "api", saved, saved, out), {}, self.seconds, self.megabytes)
        stages = ", ".join(f"{stage} {value:.2f}" for stage, value in seconds.items())
        return Outcome("", outcome.seconds, outcome.megabytes, stages)


def _empty_caches(folder: str) -> dict[str, str]:
    """Those of numba, PyTensor, matplotlib and this package. A downloaded encoder stays."""
    downloads = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")
    return {
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
        "XDG_CACHE_HOME": f"{folder}/cache",
        "HF_HOME": os.environ.get("HF_HOME", str(downloads)),
    }
