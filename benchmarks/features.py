"""What run.py measures, and the command that runs each."""

import csv
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOPICS, PAPER_TOPICS = 15, 6
PAPER_SAMPLING = {"chains": 2, "tune": 150, "draws": 150}
GROUPS = ["gender", "age_group", "race"]
QUESTIONS = WAVES = 10


@dataclass(frozen=True)
class Feature:
    cli: str | None = (
        None  # the arguments of `surveytopics`; FIT, FILE, SAVED, FRAME, SHEET, WAVES and OUT are filled in
    )
    most_answers: float = math.inf  # unless the run is --full
    saved: bool = False  # if so, it starts from a saved default fit, and a filled check sample of it
    out: str = "out"
    real: bool = True  # whether a real file has the columns that it needs


_PAPER = f"--topics {PAPER_TOPICS} --method paper " + " ".join(f"--{k} {v}" for k, v in PAPER_SAMPLING.items())
FEATURES = {
    "reading": Feature("inspect FILE"),
    "cleaning": Feature(),
    "default": Feature("FIT"),
    "anchored": Feature(f"FIT --topics {TOPICS} --no-embeddings"),
    "intervals": Feature(saved=True),
    "prediction": Feature("predict SAVED FILE --text text --out OUT", saved=True, out="out.csv"),
    "saving": Feature(saved=True),
    "loading": Feature(saved=True),
    "report": Feature("report SAVED", saved=True),
    "lda": Feature(f"FIT --topics {TOPICS} --method lda"),
    "hierarchical": Feature(f"FIT --topics {TOPICS} " + " ".join(f"--fixed {name}" for name in GROUPS)),
    "choosing": Feature("FIT --compare-topics"),
    "sample": Feature("sample SAVED --teach --out OUT", saved=True, out="out.csv"),
    "teaching": Feature("FIT --codebook FRAME --coded SHEET", saved=True),
    "corrected": Feature("validate SAVED SHEET", saved=True),
    "banner": Feature("tables SAVED --out OUT", saved=True, out="out.xlsx"),
    "regression": Feature("regress SAVED 1 " + " ".join(f"--on {name}" for name in GROUPS[:2]), saved=True),
    "tone": Feature("FIT --tone"),
    "questions": Feature("FIT --question-column question", real=False),
    "waves": Feature("waves WAVES --no-panel --of mentions", saved=True),
    "areas": Feature("FIT --codebook FRAME --checked SHEET --random stratum", saved=True),
    "paper": Feature(f"FIT {_PAPER}", most_answers=50_000),
    "notebooks": Feature("reproduce --quick --out OUT"),
}
_BARE_TYPER = "import typer; app = typer.Typer(rich_markup_mode=None); app.command()(lambda: None); app()"


def design_columns(file: Path) -> dict[str, str]:
    with file.open(encoding="utf-8") as lines:
        header = next(csv.reader(lines))
    roles = {"text": "text", "id": "id", "weight": "weight", "strata": "stratum", "psu": "psu"}
    return {role: column for role, column in roles.items() if column in header}


def command(feature: str, interface: str, file: Path, saved: Path, out: Path) -> list[str | Path]:
    """`interface` is api, cli or a peer's name."""
    if feature == "help":
        return [sys.executable, *(["-c", _BARE_TYPER] if interface == "typer" else ["-m", "surveytopics"]), "--help"]
    if interface == "api":
        return [sys.executable, HERE / "api_jobs.py", feature, file, saved, out]
    if interface != "cli":
        python = os.environ["SURVEYTOPICS_BERTOPIC_PYTHON"] if interface == "bertopic" else sys.executable
        return [python, HERE / "peers.py", f"{interface}_{feature}", file, out]
    options = [f"--{role}={column}" for role, column in design_columns(file).items()]
    fit = ["fit", file, *options, *(f"--by={name}" for name in GROUPS), "--out", out]
    filled = {"FIT": fit, "FILE": [file], "SAVED": [saved], "OUT": [out]}
    filled |= {"FRAME": [saved / "codebook.csv"], "SHEET": [saved.with_suffix(".csv")], "WAVES": [saved] * WAVES}
    words = str(FEATURES[feature].cli).split()
    return [sys.executable, "-m", "surveytopics", *(part for word in words for part in filled.get(word, [word]))]
