"""Commands lose no file, and what they save gives the same numbers."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.figures import save_figure
from surveytopics.cli import main
from surveytopics.models.simulate import simulate_lda

TEXTS = ["potholes", "rent", "buses", "potholes", "rent", "potholes", "дороги"]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a command in a folder that holds a survey and its results, and gives the exit status."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"text": TEXTS * 20, "school": np.arange(140) % 10, "N1": 12, "N2": 300})
    frame.to_csv("survey.csv", index=False)
    st.LDA(3).fit(st.Survey(frame, "text")).save("results", report=False)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["surveytopics", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return run


def test_each_command_replaces_only_its_own_unedited_file(run):
    commands = ["predict results survey.csv --text text", "waves results results", "export results"]
    for number, command in enumerate(commands):
        own, users = Path(f"{number}.csv"), Path("wave1.csv")
        users.write_text("text\nrent\n")
        assert run(f"{command} --out {users}") == 2 and users.read_text() == "text\nrent\n"
        assert run(f"{command} --out {own}") == run(f"{command} --out {own}") == 0
        assert run(f"{commands[number - 1]} --out {own}") == 2
        own.write_text("edited")
        assert run(f"{command} --out {own}") == 2 and own.read_text() == "edited"
    assert run("sample results --size 20 --out sample.csv") == 0
    assert run("export results --out sample.csv") == 2


def test_the_api_keeps_the_same_rule(demo_fit, tmp_path):
    page = demo_fit.plot_shares()
    for name, write in {
        "a.html": demo_fit.report,
        "a.tex": demo_fit.export,
        "codes.csv": demo_fit.codebook.save,
        "figure.csv": lambda path: save_figure(page, path.parent, path.stem),
    }.items():
        (tmp_path / name).write_text("mine")
        with pytest.raises(st.InputError, match="left as it is"):
            write(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"] * 4


def test_a_terminal_without_the_alphabet_stops_nothing(run, monkeypatch):
    Path("russian.csv").write_text("id,ответ\n1,плохие дороги\n2,высокие цены\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert run("inspect russian.csv") == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_an_error_that_names_the_file(demo_fit, tmp_path):
    demo_fit.save(tmp_path / "results", report=False)
    program = """
import resource, surveytopics as st
fit = st.load("results")
fit.export("first.xlsx")
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
for name in ("a.xlsx", "a.dta", "a.sav"):
    try:
        fit.export(name)
    except OSError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [line.split("'")[1] for line in done.stdout.splitlines()] == ["a.xlsx", "a.dta", "a.sav"]
    assert not list(tmp_path.glob("a.*"))


def test_a_second_stage_is_saved(run):
    assert run("fit survey.csv --text text --topics 3 --psu school --fpc N1 --fpc N2 --workers 1 --out two") == 0
    fit = st.load("two")
    assert len(fit.coding.respondents.design.stages) == 2
    np.testing.assert_allclose(fit.shares()["se"], pd.read_csv("two/topics.csv")["se"], atol=1e-7)


def test_ldas_errors_allow_for_its_topics_also_after_saving(tmp_path):
    counts = simulate_lda(documents=400, words=300, topics=3, alpha=[0.2, 0.9, 0.5], mean_length=4, seed=0).counts
    words = np.array([f"z{a}{b}x" for a in "bcdfghjklmnpqrstvwxz" for b in "bcdfghjklmnpqrt"])
    frame = pd.DataFrame({"text": [" ".join(words.repeat(row.astype(int))) for row in counts.toarray()]})
    fit = st.LDA(3, cleaning=st.Cleaning(language="en", spelling=False)).fit(st.Survey(frame, "text"))
    table, fixed = fit.shares(), fit._result.held_fixed().coding.measure("main").overall
    assert (table["se"] > 1.05 * np.linalg.norm(fixed.deviations, axis=0))[1:].all()
    pd.testing.assert_frame_equal(st.load(fit.save(tmp_path, report=False)).shares(), table)
