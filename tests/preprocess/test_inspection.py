import shlex
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from surveytopics.preprocess.files import roles, shell
from surveytopics.preprocess.files.inspection import inspect_file
from surveytopics.preprocess.files.shell import shell_command


def people(**columns):
    rows = np.arange(40)
    answers = [f"the price of item {row}" for row in rows]
    return pd.DataFrame({"CaseID": rows + 1, "sex": ["f", "m"] * 20, "What's wrong? $HOME": answers} | columns)


def test_the_command_names_each_role_and_survives_the_shell(tmp_path):
    path = tmp_path / "my survey.csv"
    people(final_wt=np.linspace(10, 90, 40), VSTRATUM=[1, 2] * 20, psu=[1, 1, 2, 2] * 10).to_csv(path, index=False)
    found = inspect_file(path)
    design = "--id CaseID --weight final_wt --strata VSTRATUM --psu psu --out results"
    assert shlex.split(found.command) == [
        "surveytopics",
        "fit",
        str(path),
        "--text",
        "What's wrong? $HOME",
        *design.split(),
    ]
    assert found.columns.set_index("column").loc["sex"].tolist() == ["grouping", 40, 2]


def test_what_the_file_does_not_show_is_left_to_the_user(tmp_path):
    weights = np.linspace(10, 90, 40)
    frame = people(wt_pre=weights, wt_post=weights, **{f"repwt{number}": weights for number in range(1, 9)})
    frame.to_csv(tmp_path / "survey.csv", index=False)
    found = inspect_file(tmp_path / "survey.csv")
    assert "--weight COLUMN --replicates 'repwt*' --replicate-method METHOD" in found.command
    assert "'wt_pre', 'wt_post'." in found.notes[0]


def test_variable_labels_show_roles(tmp_path):
    frame = people(v1=np.linspace(10, 90, 40)).set_axis(["a", "b", "c", "d"], axis=1)
    pyreadstat.write_sav(frame, tmp_path / "survey.sav", column_labels={"d": "Design weight"})
    assert "--text c --id a --weight d " in inspect_file(tmp_path / "survey.sav").command


def test_no_period_of_the_rows_hides_the_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(roles, "_SAMPLE_ROWS", 30)
    frame = people().set_axis(["id", "sex", "q"], axis=1)
    frame.loc[::2, "q"] = ""
    frame.to_csv(tmp_path / "survey.csv", index=False)
    assert "--text q " in inspect_file(tmp_path / "survey.csv").command


@pytest.mark.parametrize(
    ("word", "cmd", "powershell"),
    [
        (r"C:\data\a.csv", r"C:\data\a.csv", r"C:\data\a.csv"),
        ("What's wrong?", '"What\'s wrong?"', '"What\'s wrong?"'),
        ("-x.y", '"-x.y"', '"-x.y"'),
        ("a,b&c", '"a,b&c"', '"a,b&c"'),
        ("it's $5", '"it\'s $5"', "'it''s $5'"),
        ('the "best"', '"the ""best"""', "'the \"best\"'"),
        ("%PATH%", '""^%"PATH"^%""', '"%PATH%"'),
    ],
)
def test_words_are_quoted_for_windows(word, cmd, powershell):
    assert (shell_command([word], "cmd"), shell_command([word], "powershell")) == (cmd, powershell)


def test_the_command_is_for_the_users_shell(tmp_path, monkeypatch):
    people().to_csv(tmp_path / "survey.csv", index=False)
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("PROMPT", "$P$G")
    monkeypatch.delenv("MSYSTEM", raising=False)
    assert '--text "What\'s wrong? $HOME" ' in inspect_file(tmp_path / "survey.csv").command
