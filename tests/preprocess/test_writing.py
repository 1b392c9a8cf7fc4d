from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.writing import WRITTEN, write_file, write_files
from surveytopics.store.folders import publish


def saying(text):
    return lambda path: path.write_text(text)


def test_only_its_own_unchanged_output_is_replaced(tmp_path):
    path = tmp_path / "new" / "out.csv"
    write_file(path, saying("first"), "sample")
    write_file(path, saying("second"), "sample")
    with pytest.raises(InputError, match="holds the output of `sample`"):
        write_file(path, saying("third"), "export")
    assert path.read_text() == "second"
    path.write_text("second, coded")
    with pytest.raises(InputError, match="has been changed"):
        write_file(path, saying("third"), "sample")
    assert path.read_text() == "second, coded"
    assert sorted(file.name for file in path.parent.iterdir()) == [WRITTEN, "out.csv"]


@pytest.mark.parametrize("listing", [None, "", "[]", '{"format_version": 1, "files": {"wave1.csv": 3}}'])
def test_a_users_file_stays_theirs(tmp_path, listing):
    (tmp_path / "wave1.csv").write_text("survey")
    if listing is not None:
        (tmp_path / WRITTEN).write_text(listing)
    write_file(tmp_path / "wave1.csv", saying("survey"), "predict")
    with pytest.raises(InputError, match="not written by this command"):
        write_files(tmp_path, {"other.csv": saying("codes"), "wave1.csv": saying("codes")}, "predict")
    assert (tmp_path / "wave1.csv").read_text() == "survey"
    assert not (tmp_path / "other.csv").exists()


def test_a_run_that_was_cut_short_can_be_repeated(tmp_path, monkeypatch):
    path, replace = tmp_path / "out.csv", Path.replace
    write_file(path, saying("first"), "predict")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda old, new: replace(old, new) if new != path else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            write_file(path, saying("second"), "predict")
    assert path.read_text() == "first"
    write_file(path, saying("second"), "predict")
    assert path.read_text() == "second"


def test_a_batch_can_be_run_again_in_parallel_after_its_folder_moves(tmp_path):
    def run(folder, text):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: write_file(folder / name, saying(text), "export"), "abcdefgh"))

    run(tmp_path / "here", "first")
    run((tmp_path / "here").rename(tmp_path / "there"), "second")
    assert {(tmp_path / "there" / name).read_text() for name in "abcdefgh"} == {"second"}


def test_a_results_folder_keeps_what_was_edited(tmp_path):
    def results(staging):
        for name in ("fit.nc", "report.html", "topics.csv"):
            write_file(staging / name, saying("fitted"), "fit")
        return {"format_version": 1}

    publish(tmp_path, results)
    with pytest.raises(InputError, match="not written by this command"):
        write_file(tmp_path / "topics.csv", saying("answers"), "export")
    write_file(tmp_path / "report.html", saying("public"), "report")
    (tmp_path / "fit.nc").write_text("with the user's draws")
    publish(tmp_path, results)
    assert (tmp_path / "fit-edited.nc").read_text() == "with the user's draws"
