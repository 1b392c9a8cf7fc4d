import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.analysis.pipeline import steps
from surveytopics.cli import app
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError
from surveytopics.series import cache, output
from surveytopics.series.cells import readable
from surveytopics.series.pages import index_html
from surveytopics.series.parameters import read_parameters
from surveytopics.series.runner import notebooks, run_series
from surveytopics.series.study import Study

PAPER_FIGURES = [
    *("figure_01_words_unweighted", "figure_02_words_weighted", "figure_03_words_hierarchical", "figure_04_age"),
    *("figure_05_gender", "figure_06_race", "figure_07_state", "figure_08_two_groups"),
]


@pytest.fixture
def params(tmp_path):
    """A small survey without a state, and the file that describes it."""
    st.synthetic_survey(0, 400).frame.drop(columns="state").to_csv(tmp_path / "survey.csv", index=False)
    (tmp_path / "params.yaml").write_text("file: survey.csv\ntext: text\nweight: weight\nsynthetic: true\n")
    return tmp_path / "params.yaml"


def forbid_fitting(monkeypatch):
    monkeypatch.setattr(steps, "searched", lambda *_: pytest.fail("A model was fitted."))


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


@pytest.mark.long
def test_the_quick_series_samples_and_gives_every_figure_and_they_can_be_drawn_again(tmp_path, monkeypatch):
    """The survey has the demo's shape. Few people, states and topics make the fits and the figures cheap."""
    out, frame = tmp_path / "a {b}", st.synthetic_survey(0, 400).frame
    frame["state"] = frame["state"].where(frame["state"].isin(["CA", "GA", "TX"]), "NY")
    frame.to_csv(tmp_path / "survey.csv", index=False)
    design = {"id": "id", "weight": "weight", "strata": "stratum", "psu": "psu", "synthetic": True}
    params = {"file": "survey.csv", "text": ["text", "mention2"], **design, "topics": 3, "by": "party", "samples": 2}
    (tmp_path / "params.json").write_text(json.dumps(params))
    options = ["--quick", "--params", tmp_path / "params.json", "--out", out]
    subprocess.run([sys.executable, "-m", "surveytopics", "reproduce", *options], check=True)
    drawn, index = contents(out / "figures"), (out / "index.html").read_text(encoding="utf-8")
    for name in (*PAPER_FIGURES, "simulation", "topics_by_prior", "trace_weighted", "anchored_shares", "own_shares"):
        assert {f"{name}.{kind}" for kind in ("png", "pdf", "csv")} <= drawn.keys() and f"{name}.png" in index
    assert {"table_1_simulation.csv", "table_3_answers.csv"} <= contents(out / "tables").keys()
    assert "Pais, Holan and Parker" in index and "quick trial" in index and "unfinished" not in index
    assert "Do not publish this fit" in index and "Figures 3 to 8" in index and "max_r_hat" not in index
    assert "failed their checks" in index and 'href="#table_1_simulation"' in index
    assert "notebooks/06_groups.html#figure_07_state" in index
    assert 'id="figure_07_state"' in (out / "notebooks" / "06_groups.html").read_text(encoding="utf-8")
    assert "<math" in (page := (out / "notebooks" / "04_word_distributions.html").read_text(encoding="utf-8"))
    assert "Potential" in page and "<script" not in page
    assert "published" not in (out / "tables" / "corpus_size.csv").read_text()
    for path in notebooks():
        cells = nbformat.read(out / "notebooks" / path.name, 4).cells
        assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    for name in ("weighted", "unweighted", "hierarchical"):
        (folder,) = (out / "fits").glob(f"{name}-*")
        assert st.load(folder).draws["posterior"]["topic_shares"].std("draw").min() > 0

    shutil.rmtree(out / "figures")
    forbid_fitting(monkeypatch)
    # The same PNG and CSV show the same figure. That a figure's PDF repeats too is tested with the figures.
    monkeypatch.setattr(FigureCanvasPdf, "print_pdf", lambda _, path, **__: Path(path).write_bytes(b"%PDF"))
    assert output.redraw(out) == len(drawn) / 3
    again = contents(out / "figures")
    assert again.keys() == drawn.keys()
    assert [name for name in drawn if again[name] != drawn[name] and not name.endswith(".pdf")] == []


def test_notebooks_are_kept_without_output_and_have_a_parameters_cell():
    assert [path.name[:2] for path in notebooks()][:8] == [f"{number:02}" for number in range(1, 9)]
    for path in notebooks():
        code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert not any(cell.outputs or cell.execution_count for cell in code)
        assert sum("parameters" in cell.metadata.get("tags", ()) for cell in code) == 1


def test_plain_papermill_refuses_a_mistyped_parameter(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match=r"no parameter 'datset'.*'dataset'"):
        papermill.execute_notebook(notebooks()[0], None, {"datset": "demo", "out": str(tmp_path)}, progress_bar=False)


def test_a_mistake_in_a_notebook_is_reported_as_one_and_the_notebook_is_kept(params, tmp_path):
    cells = [nbformat.v4.new_code_cell("out = None", metadata={"tags": ["parameters"]})]
    cells.append(nbformat.v4.new_code_cell("import sys, surveytopics as st\nraise st.InputError(sys.executable + out)"))
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=nbformat.read(notebooks()[0], 4).metadata)
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    series = st.Series(params, tmp_path / "out")
    with pytest.raises(st.InputError) as raised:
        run_series(series, [tmp_path / "mine.ipynb"], print)
    assert str(raised.value) == f"{sys.executable}{series.out}"
    assert (series.out / "notebooks" / "mine.ipynb").exists()
    assert "unfinished" in (series.out / "index.html").read_text(encoding="utf-8")


def test_a_quick_run_keeps_the_values_that_were_given():
    sampling = Study({"quick": True, "draws": 70}).paper["sampling"]
    assert (sampling.draws, sampling.chains) == (70, 2)


def test_a_skip_says_whether_the_survey_or_the_model_lacks_the_column(params):
    assert "no column called state" in Study(read_parameters(params, {})).why_no("state", "random")
    assert "not among the model's random effects" in Study({"random": []}).why_no("state", "random")


@pytest.mark.parametrize(("name", "advice"), [("ethnicity", ""), ("Ethnicity 5", "Add it"), ("origin", "without the")])
def test_figure_6_takes_ethnicity_and_the_advice_leads_to_a_figure(params, name, advice):
    file = params.with_name("survey.csv")
    pd.read_csv(file).rename(columns={"race": name}).to_csv(file, index=False)
    study = Study(read_parameters(params, {}))
    assert (study.group_figures(study.fixed)[6] == ("race", name)) == (not advice)
    assert advice in study.why_no("race", "fixed")
    assert (study.group_figures([name])[6][1] is None) == (name == "origin")


def test_the_worst_verdict_on_a_figure_leads_the_index():
    doubts = {"good": 0, "unused": 0.9, "shaky": 0.4}
    verdicts = {
        name: {"name": name, "verdict": f"On {name}.", "doubt": doubts[name], "failed": False} for name in doubts
    }
    fits = {"figure_02_a": "good", "figure_03_b": "shaky", "figure_04_c": "shaky", "figure_05_d": "shaky"}
    figures = {name: {"fit": fit, "attrs": {"title": ""}} for name, fit in fits.items()}
    index = index_html({"figures": figures, "verdicts": verdicts})
    assert index.index("Figures 3 to 5") < index.index("On shaky.") < index.index("<details") < index.index("On good.")
    assert "On unused." not in index


def test_tables_are_shown_in_words_and_percentages():
    table = pd.DataFrame({"max_r_hat": [1.0123], "share": 0.4602, "mine": 0.5, "mean_length": 1234.5678})
    shown = {"highest R-hat": "1.01", "share": "46.0%", "mine": "50.0%", "mean length": "1,235"}
    assert readable(table, ["mine"]).iloc[0].to_dict() == shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file: a.csv\ntext: t\nwieght: w", "no parameter 'wieght'. The nearest names are 'weight'"),
        ("seed: soon", "'seed' is 'soon', but must be a whole number"),
        ("eta: .nan", "must be a number"),
        ("quick: perhaps", "true or false"),
        ("first_group: women", "columns with their values"),
        ("dataset: anes2012", "must be one of"),
        ("dataset: anes2020\nfile: a.csv\ntext: t", "not both"),
        ("weight: w", "Name the survey `file`"),
        ("data: raw", "needs a `dataset`"),
        ("file: a.csv", "needs `text`"),
        ("- text", "names with values"),
        ("text: [a", "not valid YAML"),
        ("fixed: [gendr]", "'gendr'.*'gender'"),
        ("samples: 10001", "limit of 10,000"),
        pytest.param("id,text\n" + "1,a survey file\n" * 70_000, "limit of 1,000,000", id="a survey file"),
        ("topics: many", "number of topics"),
        ("dataset: anes2020\ndata: raw", "electionstudies.org"),
    ],
)
def test_a_mistake_in_the_parameters_is_named_before_anything_is_written(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(st.InputError, match=message):
        st.Series(tmp_path / "params.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_yaml_and_json_give_the_same_parameters(tmp_path):
    (tmp_path / "a.yaml").write_text("file: s.csv\ntext: q\nlanguage: no\neta: 1e-2\nlonely-psu: fail\nid:\nseed: 3")
    written = {"file": "s.csv", "text": ["q"], "language": "no", "eta": 0.01, "lonely_psu": "fail", "seed": 3}
    (tmp_path / "a.json").write_text(json.dumps(written, indent="\t"))
    expected = written | {"file": str(tmp_path.resolve() / "s.csv"), "seed": 4}
    assert all(read_parameters(tmp_path / name, {"seed": 4, "eta": None}) == expected for name in ("a.yaml", "a.json"))
    assert read_parameters(expected, {}) == expected
    assert read_parameters(notebooks()[0].with_name("parameters.yaml"), {})["first_group"]["age_group"] == ["35-50"]


def test_the_papers_values_and_numbers_go_with_their_own_year_and_question(params, tmp_path):
    assert Study({"dataset": "anes2016"}).published.topics == 8
    assert Study({"dataset": "anes2020"}).published.topics == 6
    others = ({}, {"dataset": "anes2024"}, {"dataset": "anes2020", "question": "V201107"})
    assert all(Study(parameters).published is None for parameters in others)
    series = st.Series(params, tmp_path / "out")
    assert series.random == [] and "state" not in series.two_groups[0]
    series.year = 2016
    series.skip("state", "It has no <state>.", paper=7)
    assert "figure_15_state: It has no &lt;state&gt;." in (series.out / "index.html").read_text()


def test_a_fit_is_made_again_only_if_its_data_settings_or_code_changed(params, tmp_path, monkeypatch):
    def stored(topics=2, **changes):
        st.Series(params, tmp_path / "out", **changes).fit(st.MoU(topics, method="paper", inference="mode"), "fit")
        return len(list((tmp_path / "out" / "fits").iterdir()))

    assert stored() == 1
    with monkeypatch.context() as patch:
        forbid_fitting(patch)
        assert stored() == stored(eta=0.5) == 1
    assert [stored(3), stored(seed=1), stored(where={"gender": "Woman"}, population="all")] == [2, 3, 4]
    assert stored(where={"gender": "Man"}, population="all") == 5
    frame = pd.read_csv(tmp_path / "survey.csv")
    frame.assign(weight=frame["weight"] + 1).to_csv(tmp_path / "survey.csv", index=False)
    assert stored() == 6
    monkeypatch.setattr(cache, "code_version", lambda: "later")
    assert stored() == 7
    for path in (tmp_path / "out").rglob("fit.nc"):
        path.write_bytes(b"damaged")
    assert stored() == 7


def test_a_fit_that_could_not_fetch_the_encoder_is_not_reused(params, tmp_path, monkeypatch):
    def unavailable(*_):
        raise EncoderUnavailableError("There is no network.")

    with monkeypatch.context() as patch:
        patch.setattr(PinnedEncoder, "named", unavailable)
        assert st.Series(params, tmp_path / "out").fit(st.MoU(3), "own").coder.name == "anchored"
    assert st.Series(params, tmp_path / "out").fit(st.MoU(3), "own").coder.name == "themes"


def test_other_parameters_remove_the_old_figures_but_never_a_users_file(params, tmp_path):
    out = tmp_path / "out"
    first = st.Series(params, out)
    page = first.fit(st.MoU(2, method="paper", inference="mode"), "fit").plot_shares()
    first.figure(page, "old", "<script>")
    first.table(pd.DataFrame({"text": ["a secret"]}), "answers", "Answers", verbatim=True)
    index = (out / "index.html").read_text()
    assert "&lt;script&gt;" in index and "<script>" not in index and "a secret" not in index
    (out / "figures" / "mine.png").write_text("mine")
    (out / "figures" / "old.csv").write_text("edited")

    st.Series(params, out)
    assert (out / "figures" / "old.png").exists()
    second = st.Series(params, out, seed=1)
    assert contents(out / "figures") == {"mine.png": b"mine", "old-edited.csv": b"edited"}
    with pytest.raises(st.InputError, match=r"mine\.png"):
        second.figure(page, "mine", "Mine")
    with pytest.raises(st.InputError, match="other parameters"):
        first.figure(page, "late", "Late")


def test_figures_draws_a_single_fits_folder_and_the_next_fit_clears_them(tmp_path):
    fit = st.MoU(2).fit(st.demo_survey(respondents=300), by="gender")
    folder = fit.save(tmp_path / "results", report=False)
    assert CliRunner().invoke(app, ["figures", str(folder)]).exit_code == 0
    names = {"shares", "top_words", "shares_by_gender", "shares_by_question", "mentions", "weight_effects", "stability"}
    assert contents(folder / "figures").keys() == {f"{name}.{kind}" for name in names for kind in ("png", "pdf", "csv")}
    assert pd.read_csv(folder / "figures" / "shares.csv")["share"].to_numpy() == pytest.approx(fit.shares()["share"])
    with pytest.raises(st.InputError, match="single fit"):
        st.Series(out=folder)
    fit.save(folder, report=False)
    assert not contents(folder / "figures") and not (folder / "index.html").exists()
    with pytest.raises(st.InputError, match="holds no results"):
        output.redraw(tmp_path)
