import json
import subprocess
import sys

import pandas as pd
import pytest

import surveytopics as st
from surveytopics.cli import main

DESIGN = ["--id", "id", "--text", "text", "--weight", "weight", "--strata", "stratum", "--psu", "psu"]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in a folder that holds survey.csv, and gives its exit status and output."""
    monkeypatch.chdir(tmp_path)
    st.synthetic_survey(respondents=900).frame.to_csv("survey.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["surveytopics", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_fit_predict_sample_validate_and_waves(run, tmp_path):
    status, output = run(
        "fit", "survey.csv", *DESIGN, "--by", "party", "--fixed", "gender", "--topics", "8", "--out", "r"
    )
    assert status == 0 and "95% interval" in output and "potholes" in output
    assert (tmp_path / "r/report.html").exists() and list((tmp_path / "r/figures").glob("*.png"))
    assert pd.read_csv("r/groups.csv").groupby("variable")["estimator"].first().to_dict() == {
        "gender": "model",
        "party": "direct",
    }
    assert json.loads((tmp_path / "r/run.json").read_text())["command"].startswith("surveytopics fit survey.csv")

    assert run("predict", "r", "survey.csv", "--text", "text", "--out", "coded.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("coded.csv").iloc[:, :4], pd.read_csv("r/answers.csv"))
    assert run("predict", "r", "survey.csv", "--text", "text", "--out", "survey.csv")[0] == 2

    assert run("sample", "r", "--size", "100", "--out", "check.csv")[0] == 0
    sample = pd.read_csv("check.csv")
    sample.assign(code=sample["id"].map(pd.read_csv("coded.csv").set_index("id")["label"])).to_csv(
        "check.csv", index=False
    )
    assert "agreement is 100.0%" in run("validate", "r", "check.csv")[1]
    assert run("sample", "r", "--out", "check.csv")[0] == 2

    assert run("waves", "r", "r", "--out", "change.csv")[0] == 0
    assert pd.read_csv("change.csv")["difference"].abs().max() < 1e-6


def test_an_edited_spelling_table_is_fed_back(run):
    run("fit", "survey.csv", *DESIGN, "--topics", "4", "--out", "r")
    table = pd.read_csv("r/spelling.csv")
    table.assign(correction=["zebra", *table["correction"][1:]]).to_csv("mine.csv", sep=";", index=False)
    assert run("fit", "survey.csv", *DESIGN, "--topics", "4", "--spelling", "mine.csv", "--out", "r")[0] == 0
    assert "zebra" in st.load("r").coding.answers.corpus.vocabulary


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda frame: frame.rename(columns={"weight": "wieght"}), [], "wieght"),
        (lambda frame: frame.assign(weight=frame["weight"].mask(frame.index == 4, -1)), [], "row 5"),
        (lambda frame: frame.assign(weight=frame["weight"].mask(frame.index == 4)), [], "row 5"),
        (lambda frame: frame.assign(id=frame["id"].clip(2)), [], "rows 1, 2"),
        (lambda frame: frame.assign(text="dk"), [], "no usable text in any of its 900 rows"),
        (lambda frame: frame.assign(text=["apple", "pear"] * 450), ["--topics", "3"], "2 distinct answers"),
        (lambda frame: frame, ["--by", "prty"], "party"),
        (lambda frame: frame, ["--skip", "grammar"], "no cleaning step"),
        (lambda frame: frame, ["--out", "survey.csv"], "is a file"),
    ],
)
def test_a_mistake_ends_with_status_2_and_its_cause(run, tmp_path, change, arguments, message):
    change(pd.read_csv("survey.csv")).to_csv("survey.csv", index=False)
    status, output = run("fit", "survey.csv", *DESIGN, "--out", "r", *arguments)
    assert status == 2 and message in output and not (tmp_path / "r").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo --seed -1", "--seed"),
        ("{fit} --workers 1025", "--workers"),
        ("{fit} --question {essay}", "limit of 10,000"),
        ("{fit} --encoder other --no-embeddings", "one of the two"),
        ("report absent --population {essay}", "limit of 10,000"),
        ("predict absent absent.csv --text text --out coded.xlsx", "should end in .csv"),
    ],
)
def test_an_option_beyond_its_limit_is_refused_before_any_file_is_read(run, command, message):
    parts = {"fit": "fit absent.csv --text text --out r", "essay": "a" * 10_001}
    status, output = run(*command.format(**parts).split())
    assert status == 2 and message in output


def test_the_help_of_fit_leads_with_the_common_options_and_ends_with_the_samplers(run):
    status, output = run("fit", "--help")
    places = [output.index(f"\n{start}") for start in ("Start here:", "  --by ", "  --llm ", "  --seed ", "Priors and")]
    assert status == 0 and places == sorted(places)
    assert "--chains" in output[places[-1] :] and "--chains" not in output[: places[-1]]


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "pandas"}),
        (
            ["demo", "--out", "r"],
            {"pymc", "pytensor", "numba", "sklearn", "nutpie", "arviz", "torch", "seaborn", "dask", "fastapi"},
        ),
    ],
)
def test_a_command_imports_only_what_it_uses(tmp_path, arguments, unused):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from surveytopics.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not unused & set(done.stdout.splitlines()[-1].split())
