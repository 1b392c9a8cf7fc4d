"""The default's time from a file to a report, beside coding from words alone and BERTopic. Run it on a quiet machine.

    SURVEYTOPICS_TEST_DATA=DIR SURVEYTOPICS_BERTOPIC_PYTHON=PYTHON python benchmarks/theme_speed.py [anes] [million]

Each run is a fresh process that starts with no kept vectors, except "refit". Run it twice after installing,
since a first run downloads and compiles. BERTopic goes from the file to a table of shares, with no report.
The million answers are synthetic.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers
from generated_text import generated_survey
from processes import KEEP_BYTECODE

DESIGN = ["--text", "text", "--weight", "weight", "--strata", "stratum", "--psu", "psu", "--by", "gender"]


def measure(name: str, command: list, folder: Path) -> None:
    environment = os.environ | KEEP_BYTECODE | {"SURVEYTOPICS_VECTORS": str(folder / "vectors")}
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds, on_cores = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"{name:<18}{seconds:7.1f} s {on_cores:7.1f} CPU s {usage.ru_maxrss / 2**20:5.1f} GB", flush=True)


def fit(file: Path, folder: Path, *options: str) -> list:
    return [sys.executable, "-m", "surveytopics", "fit", file, *DESIGN, "--out", folder / "results", *options]


def anes(folder: Path) -> None:
    file = Path(os.environ["SURVEYTOPICS_TEST_DATA"], "anes2024_problem.csv")
    measure("ANES words", fit(file, folder, "--no-embeddings"), folder)
    measure("ANES default", fit(file, folder, "--embeddings"), folder)
    measure("ANES refit", fit(file, folder, "--embeddings"), folder)
    if python := os.environ.get("SURVEYTOPICS_BERTOPIC_PYTHON"):
        measure("ANES BERTopic", [python, peers.__file__, "bertopic_shares", file, folder / "peer.csv"], folder)


def million(folder: Path) -> None:
    generated_survey(1_000_000).to_csv(file := folder / "survey.csv", index=False)
    measure("million default", fit(file, folder, "--embeddings"), folder)
    measure("million words", fit(file, folder, "--no-embeddings"), folder)


def main() -> None:
    studies = {"anes": anes, "million": million}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", choices=list(studies))
    for name in parser.parse_args().studies or studies:
        with tempfile.TemporaryDirectory() as folder:
            studies[name](Path(folder))


if __name__ == "__main__":
    main()
