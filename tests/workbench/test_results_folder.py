import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import surveytopics as st
from surveytopics.store import folders


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def writer(text):
    def write(folder):
        for name in ("a.csv", "b.csv", f"{text}.txt"):
            (folder / name).write_text(text)
        return {"format_version": 1}

    return write


@pytest.fixture
def saved(demo_fit, tmp_path):
    return demo_fit.save(tmp_path / "results", report=False)


def test_the_files_have_their_documented_shape(saved, demo):
    topics, answers, groups = (pd.read_csv(saved / f"{name}.csv") for name in ("topics", "answers", "groups"))
    assert ",".join(topics) == "topic,label,share,se,lower,upper,top_words"
    assert topics["share"].sum() == pytest.approx(1)
    assert ",".join(groups) == "variable,level,topic,share,se,lower,upper,n,n_eff,df,estimator,flag"
    assert ",".join(answers) == "id,status,topic,probability" and list(answers["id"].astype(str)) == list(demo.ids)
    assert answers["topic"].isna().equals(answers["status"] != "coded")
    data = xr.load_datatree(saved / "fit.nc")["constant_data"]
    assert len(data["indptr"]) - 1 == answers["topic"].count() == pytest.approx(data["weights"].sum())


@pytest.mark.parametrize(
    "model",
    [
        st.MoU(8),
        st.HierarchicalMoU(4, fixed="gender*party", random="state"),
        st.HierarchicalMoU(4, fixed="gender", random="state", method="paper", sampling=st.Sampling(2, 50, 50)),
        st.MoU(method="paper", inference="mode", weighted=False),
        st.LDA(4),
    ],
    ids=["themes", "hierarchical", "paper with draws", "paper", "lda"],
)
def test_a_loaded_fit_answers_as_the_original_does(model, demo, tmp_path):
    fit = model.fit(demo, seed=2)
    loaded = st.load(fit.save(tmp_path, report=False))
    for question in (
        lambda f: f.shares(),
        lambda f: f.shares(by="race"),
        lambda f: f.compare({"gender": "Woman", "state": "GA"}, {"gender": "Man", "state": "CA"}),
        lambda f: f.mentions(),
        lambda f: f.top_words(),
    ):
        pd.testing.assert_frame_equal(question(loaded), question(fit))
    pd.testing.assert_frame_equal(loaded.predict(demo).iloc[:, :5], fit.answers())
    predicted, codes = loaded.predict(demo).filter(like="code_"), fit.codes(question="text").iloc[:, 1:]
    pd.testing.assert_frame_equal(predicted, codes.set_axis(predicted.columns, axis=1))
    assert (loaded.draws is None) == (fit.draws is None)


def test_columns_that_identify_people_are_not_stored(tmp_path):
    frame = st.synthetic_survey(respondents=300).frame
    survey = st.Survey(frame.assign(email=[f"person{row}@example.org" for row in frame.index]), "text")
    st.MoU(3).fit(survey).save(tmp_path)
    assert not any(b"example.org" in content for content in contents(tmp_path).values())


def test_formulas_stay_text(tmp_path):
    frame = pd.DataFrame(
        {"id": [f"=A{n}" for n in range(80)], "text": ["apple", "hammer"] * 40, "g": ["@x", "-1+1"] * 40}
    )
    fit = st.MoU(2).fit(st.Survey(frame, "text", "id"), by="g").rename({1: "=SUM(A1)"})
    fit.save(tmp_path, report=False)
    cells = np.concatenate(
        [pd.read_csv(file, dtype=str).fillna("").to_numpy().ravel() for file in tmp_path.glob("*.csv")]
    )
    assert "'=SUM(A1)" in cells and not any(cell.startswith(("=", "@", "-1+")) for cell in cells)
    assert st.Codebook.read(tmp_path / "codebook.csv").entries[0].label == "=SUM(A1)"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "fit.nc").write_bytes((folder / "fit.nc").read_bytes()[:-9]), "damaged: fit.nc"),
        (lambda folder: (folder / "fit.nc").unlink(), "damaged: fit.nc"),
        (lambda folder: (folder / "run.json").write_text("{"), "damaged: run.json"),
        (lambda folder: (folder / "run.json").unlink(), "holds no results"),
        (lambda folder: (folder / "run.json").write_text(json.dumps({"format_version": 99})), "newer format 99"),
    ],
)
def test_a_damaged_or_newer_folder_is_named_so(saved, damage, message):
    damage(saved)
    with pytest.raises(st.InputError, match=message):
        st.load(saved)


def test_a_new_run_replaces_earlier_results_and_keeps_the_users_work(tmp_path):
    folders.publish(tmp_path, writer("old"))
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "a.csv").write_text("edited")
    folders.publish(tmp_path, writer("new"))
    found = {str(name): text for name, text in contents(tmp_path).items() if name.suffix != ".json"}
    assert found == {
        "a.csv": b"new",
        "b.csv": b"new",
        "new.txt": b"new",
        "notes.txt": b"mine",
        "a-edited.csv": b"edited",
    }


def test_a_file_that_no_run_wrote_is_never_replaced(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(st.InputError, match=r"a\.csv"):
        folders.publish(tmp_path, writer("new"))
    assert list(contents(tmp_path).values()) == [b"mine"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_failed_run_leaves_things_as_they_were(tmp_path, failure):
    def fail(folder):
        writer("new")(folder)
        raise failure

    folders.publish(tmp_path / "earlier", writer("old"))
    before = contents(tmp_path)
    for name in ("earlier", "fresh"):
        with pytest.raises((KeyboardInterrupt, OSError)):
            folders.publish(tmp_path / name, fail)
    assert contents(tmp_path) == before and not (tmp_path / "fresh").exists()


def test_a_file_that_windows_holds_open_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    def refusing(change):
        def changed(path, *rest):
            if path == tmp_path / "b.csv":
                raise PermissionError(13, "The file is being used by another process")
            return change(path, *rest)

        return changed

    folders.publish(tmp_path, writer("old"))
    before = contents(tmp_path)
    monkeypatch.setattr(folders, "_OPEN_FILES_ARE_LOCKED", True)
    with monkeypatch.context() as patch, pytest.raises(st.InputError, match=r"b\.csv' is open in another program"):
        for name in ("rename", "unlink"):
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        folders.publish(tmp_path, writer("new"))
    assert contents(tmp_path) == before
    folders.publish(tmp_path, writer("new"))
    assert (tmp_path / "b.csv").read_bytes() == b"new"


KILLED = """
import os, sys
from pathlib import Path
from surveytopics.store import folders
renames = iter(range(int(sys.argv[2]), -1, -1))
def dying(rename):
    return lambda *paths: rename(*paths) if next(renames) else os._exit(9)
os.rename, os.replace = dying(os.rename), dying(os.replace)
def write(folder):
    for name in ("a.csv", "b.csv", "new.txt"):
        (folder / name).write_text("new")
    return {"format_version": 1}
folders.publish(Path(sys.argv[1]), write)
"""


@pytest.mark.parametrize("renames", [0, 1, 3, 4])
def test_a_run_killed_at_any_rename_leaves_one_whole_set(tmp_path, renames):
    folders.publish(tmp_path, writer("old"))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(renames)]).returncode == 9
    with folders.opened(tmp_path):
        texts = [path.read_text() for path in tmp_path.iterdir() if path.suffix in (".csv", ".txt")]
    assert texts == ["new" if renames else "old"] * 3


def test_runs_into_one_folder_do_not_mix(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda run: folders.publish(tmp_path / "out", writer(f"run{run}")), range(12)))
    texts = [text for name, text in contents(tmp_path).items() if name.suffix != ".json"]
    assert len(texts) == 3 and len(set(texts)) == 1
