"""The docs' examples, run in order as a reader would, on synthetic files with the names that they use."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import surveytopics as st

ROOT = Path(__file__).parents[1]
# CI itself builds the environment, and the tests of the series and of the ANES loaders cover the rest.
RUN_ELSEWHERE = re.compile(r"^(make|git|pip|papermill) |reproduce|load_anes|benchmarks/", re.MULTILINE)


def examples(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in blocks if not RUN_ELSEWHERE.search(code)]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, demo_fit, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if any("anes2016.csv" in code for _, code in examples(page)):
        Path("anes2016.csv").symlink_to(request.getfixturevalue("real_data") / "anes2016_candidates.csv")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    frame = st.synthetic_survey(respondents=1000).frame
    frame = frame.assign(q7=frame["text"], w=frame["weight"], wt=frame["weight"], caseid=frame["id"])
    frame.to_csv("survey.csv", index=False)
    frame.to_csv("main.csv", index=False)
    st.synthetic_survey(1, 1000).frame.to_csv("wave2.csv", index=False)
    pyreadstat.write_sav(frame, "survey.sav")
    pd.DataFrame({"V240001": frame["id"], "V242171": frame["text"]}).to_excel(
        "openends.xlsx", sheet_name="V242171", index=False
    )
    demo_fit.save("results", report=False)
    demo_fit.codebook.save("codebook.csv")

    names = {"st": st, "fit": demo_fit, "frame": frame}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_the_reference_names_every_option_of_fit_and_every_command():
    from typer.main import get_command

    from surveytopics.cli import app

    reference, commands = (ROOT / "docs/reference.md").read_text(encoding="utf-8"), get_command(app).commands
    options = [option for parameter in commands["fit"].params for option in parameter.opts if option.startswith("--")]
    assert [name for name in (*options, *(f"`{command}" for command in commands)) if name not in reference] == []
