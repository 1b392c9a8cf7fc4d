"""Every benchmark, each measurement in a fresh process. Results are printed and stored as they come.

    SURVEYTOPICS_TEST_DATA=DIR SURVEYTOPICS_BERTOPIC_PYTHON=PYTHON python benchmarks/run.py

Both variables are optional: DIR holds the real surveys, and PYTHON has BERTopic. The other peers come with the
`benchmarks` extra. Peers have their default settings and the same cores.

peers     --help, a file to shares with intervals, and a ready matrix to the same, against typer, topica and BERTopic
scale     time and memory as the answers grow, by default and from words at 15 topics
features  each feature through the API and the command line, warm and cold
quality   coded_quality.py: agreement with human coders, against topica, scikit-learn and BERTopic
lda       lda_peers.py: time to a held-out perplexity, against tomotopy, topica and scikit-learn
stan      against_stan.py: effective draws per second, against Stan

It takes about an hour on two cores. Without --full, the paper's model skips a million answers, the notebooks are not
run cold, and peers get only small inputs. A cold run has empty compilation caches, and uses the smallest input.
"""

import argparse
import math
import os
import platform
import sys
import tempfile
from itertools import pairwise, product
from pathlib import Path

from bench import REAL_FILES, SMALLEST, Bench
from features import FEATURES, HERE
from processes import Outcome, run_process

SECTIONS = ["peers", "scale", "features", "quality", "lda", "stan"]
MILLION = "1000000"
_MOST_FOR_PEERS = 5000
_MINUTES_FOR_A_SCRIPT = 30


def target(bench: Bench, name: str, value: float, *, least: float = 0, most: float = math.inf) -> None:
    verdict = "not run" if math.isnan(value) else "met" if least <= value <= most else "MISSED"
    goal = f"at least {least:g}" if least else f"at most {most:g}"
    bench.record("targets", {"target": name, "value": round(value, 2), "goal": goal, "verdict": verdict})
    print(f"TARGET {name}: {value:.2f} ({goal}: {verdict})", flush=True)


def own_seconds(outcome: Outcome) -> float:
    return math.nan if outcome.problem else float(outcome.last_line)


def peers(bench: Bench, inputs: list[str], full: bool) -> None:
    ours, bare = (bench.measure("help", program, SMALLEST, repeats=9).seconds for program in ("cli", "typer"))
    target(bench, "--help, over a bare typer program", ours / bare, most=2)
    compared = sorted(
        (source for source in inputs if full or bench.answers(source) <= _MOST_FOR_PEERS), key=bench.answers
    )
    if not full:
        compared = compared[-2:]
    for source in compared:
        # Each peer against the method of its own kind: topica reads words, and BERTopic has an encoder.
        goals = {"topica": ("anchored", 2)}
        if full or source == compared[0]:
            goals["bertopic"] = "default", 5
        for peer, (feature, least) in goals.items():
            theirs = bench.measure("shares", peer, source, repeats=7).seconds
            for face in ("api", "cli"):
                ratio = theirs / bench.measure(feature, face, source, repeats=7).seconds
                target(bench, f"file to shares, {source}: {peer}'s time over our {feature} {face}", ratio, least=least)
        ours, theirs = (
            own_seconds(bench.measure(job, "api", source, repeats=7)) for job in ("from-matrix", "topica-from-matrix")
        )
        target(bench, f"ready matrix to intervals, {source}: topica's time over ours", theirs / ours, least=2)


def scale(bench: Bench, inputs: list[str]) -> None:
    """A step other than tenfold is converted to one, as a power law."""
    sizes = sorted((source for source in inputs if source not in REAL_FILES), key=int)
    for feature, face in product(("default", "anchored"), ("cli", "api")):
        runs = {size: bench.measure(feature, face, size) for size in sizes}
        for fewer, more in pairwise(sizes):
            for cost, name in (("seconds", "time"), ("megabytes", "memory")):
                growth = getattr(runs[more], cost) / getattr(runs[fewer], cost)
                tenfold = growth ** (1 / math.log10(int(more) / int(fewer)))
                target(
                    bench, f"{name} for ten times the answers, {feature} {face}, {fewer} to {more}", tenfold, most=12
                )
        if face == "cli" and MILLION in runs:
            target(
                bench, f"a million answers from file to report, {feature}, GB", runs[MILLION].megabytes / 1000, most=4
            )


def features(bench: Bench, inputs: list[str], names: list[str], faces: list[str], full: bool, cold: bool) -> None:
    for name in (name for name in FEATURES if name in names):
        for face in (face for face in faces if face == "api" or FEATURES[name].cli):
            for source in [SMALLEST] if name == "notebooks" else inputs:
                if source in REAL_FILES and not FEATURES[name].real:
                    continue
                if full or bench.answers(source) <= FEATURES[name].most_answers:
                    bench.measure(name, face, source)
                else:
                    bench.report(name, face, source, False, Outcome("not run: needs --full"))
            if cold and (full or name != "notebooks"):
                bench.measure(name, face, SMALLEST, cold=True)


def script(bench: Bench, name: str, *arguments: str | Path) -> None:
    """Run another benchmark, and keep a copy of what it prints."""
    keep = 'set -o pipefail; "${@:2}" | tee "$1"'
    command = ["bash", "-c", keep, name, bench.out / f"{name}.txt", sys.executable, "-u", HERE / f"{name}.py"]
    outcome = run_process([*command, *arguments], {}, 60 * _MINUTES_FOR_A_SCRIPT, bench.megabytes, show=True)
    if outcome.problem:
        print(f"{name}: {outcome.problem}", flush=True)


def _input(text: str) -> str:
    return text if text in REAL_FILES else str(int(text))


def main() -> None:
    data = os.environ.get("SURVEYTOPICS_TEST_DATA")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument(
        "--inputs", nargs="+", type=_input, help=f"numbers of generated answers, {', '.join(REAL_FILES)}"
    )
    parser.add_argument("--features", nargs="+", choices=list(FEATURES), default=list(FEATURES))
    parser.add_argument("--interfaces", nargs="+", choices=("api", "cli"), default=["api", "cli"])
    parser.add_argument("--warm", action="store_true", help="leave out the cold runs")
    parser.add_argument("--full", action="store_true", help="measure every combination")
    parser.add_argument("--seconds", type=float, default=300, help="stop a measurement that takes longer")
    parser.add_argument("--gigabytes", type=float, default=8, help="stop a measurement that needs more")
    parser.add_argument("--out", type=Path, default=HERE / "results", help="tables here are added to")
    options = parser.parse_args()
    real = list(REAL_FILES)[: None if options.full else 1] if data else []
    inputs = options.inputs or [SMALLEST, "5000", *real, "50000", MILLION]
    if not data and set(inputs) & set(REAL_FILES):
        parser.error("the real files need SURVEYTOPICS_TEST_DATA")
    options.out.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.out, Path(scratch), options.seconds, 1000 * options.gigabytes)
        sections = {
            "peers": lambda: peers(bench, inputs, options.full),
            "scale": lambda: scale(bench, inputs),
            "features": lambda: features(
                bench, inputs, options.features, options.interfaces, options.full, not options.warm
            ),
            "quality": lambda: script(bench, "coded_quality", "--out", options.out),
            "lda": lambda: script(bench, "lda_peers", *(["--data", data] if data else [])),
            "stan": lambda: script(bench, "against_stan"),
        }
        for section in options.sections:
            print(f"\n== {section}", flush=True)
            if section in ("quality", "stan") and not data:
                print("not run: SURVEYTOPICS_TEST_DATA is not set")
            else:
                sections[section]()


if __name__ == "__main__":
    main()
