import subprocess
import sys
import warnings
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as some
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.text import Text

import surveytopics as st
from surveytopics.analysis import figures
from surveytopics.analysis.diagnostics.refits import numbered_like
from surveytopics.analysis.figures.areas import TILES
from surveytopics.analysis.figures.marks import round_ticks
from surveytopics.analysis.figures.palette import OTHER_COLOUR, topic_colour
from surveytopics.analysis.figures.style import WIDTH, wrapped
from surveytopics.analysis.pipeline.result import score_columns
from surveytopics.analysis.report.folder_figures import file_names

WOMEN, MEN = {"gender": "Woman"}, {"gender": "Man"}


@pytest.fixture(scope="module")
def fit():
    return st.HierarchicalMoU(3, fixed=["gender"], random=["state"]).fit(st.demo_survey(respondents=800))


def with_coder(fit, **changes):
    return st.Fit(replace(fit._result, coder=replace(fit.coder, **changes)))


def texts(page):
    return " ".join(text.get_text().replace("\n", " ") for text in page.findobj(Text))


def segments(axes):
    return np.concatenate([lines.get_segments() for lines in axes.findobj(LineCollection)])


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("shares", ()),
        ("shares", (["gender", "party"],)),
        ("group_shares", (WOMEN,)),
        ("compare", (WOMEN, MEN)),
        ("pairwise", ("party",)),
        ("test", ("party",)),
        ("weight_effects", ()),
        ("small_areas", ("state",)),
        ("mentions", ("gender",)),
        ("stability", (2,)),
    ],
)
def test_a_twin_holds_its_table_names_every_topic_and_says_that_the_data_are_synthetic(fit, method, arguments):
    page, table = getattr(fit, f"plot_{method}")(*arguments), getattr(fit, method)(*arguments)
    pd.testing.assert_frame_equal(page.table, table)
    assert all(label in texts(page) for label in table["label"])
    assert table.attrs["note"] in texts(page) and "Synthetic data" in texts(page)
    assert page._repr_png_().startswith(b"\x89PNG")


def test_shares_are_drawn_where_the_table_has_them_in_their_topics_colours(fit):
    table = fit.shares().assign(flag=["", "few answers", "", ""])
    (axes,) = figures.draw_shares(table).axes
    shown, marks = table.iloc[[1, 2, 3, 0]], axes.collections[-1]
    np.testing.assert_allclose(marks.get_offsets()[:, 0], shown["share"])
    np.testing.assert_allclose(segments(axes)[:, :, 0], shown[["lower", "upper"]])
    assert [to_hex(colour) for colour in marks.get_edgecolors()] == [topic_colour(n).lower() for n in (1, 2, 3, 0)]
    assert [to_hex(colour) == "#ffffff" for colour in marks.get_facecolors()] == [True, False, False, False]
    assert topic_colour(0) == OTHER_COLOUR


def test_a_small_panel_agrees_with_the_scale_printed_under_it(fit):
    table = fit.shares("party", sums={"first two": [1, 2]})
    page, table = figures.draw_shares(table), table.query("level != '(missing)'")
    ticks = {text.get_text(): text.get_position()[0] for text in page.texts}
    end = next(name for name in ticks if name.endswith("%"))
    drawn = page.axes[0].collections[3].get_offsets()[:, 0]
    np.testing.assert_allclose((drawn - ticks["0"]) / (ticks[end] - ticks["0"]) * float(end[:-1]), 100 * table["share"])


def test_a_comparison_draws_each_sides_bars_and_the_difference(fit):
    table = fit.compare(WOMEN, MEN).iloc[[1, 2, 3, 0]]
    bars, gaps = fit.plot_compare(WOMEN, MEN).axes
    widths = [bar.get_width() for bar in sorted(bars.patches, key=lambda bar: bar.get_y())]
    np.testing.assert_allclose(widths, table[["share_1", "share_2"]].to_numpy().ravel())
    np.testing.assert_allclose(segments(gaps)[:, :, 0], table[["lower", "upper"]])


def test_a_figure_says_where_its_estimates_come_from(fit):
    assert "Model estimates with 95% design-based" in texts(fit.plot_shares("gender"))
    assert "Direct estimates with 95% design-based" in texts(fit.plot_shares("gender", estimator="direct"))
    assert "from the model, not the design" in texts(fit.plot_small_areas("state"))
    assert "ignore the design" in texts(fit.with_intervals("posterior").plot_shares())
    assert "They wander" in texts(with_coder(fit, facts={"converged": False, "verdict": "They wander"}).plot_shares())


def test_only_states_get_a_map_and_they_may_be_spelled_out(fit):
    table = fit.small_areas("state", sums={"first": [1]}).head(4)

    def darkest_tile(levels):
        axes = figures.draw_small_areas(table.assign(level=levels, share=[0.1, 0.2, 0.4, 0.3])).axes
        return len(axes) > 1 and min(axes[1].patches, key=lambda tile: sum(tile.get_facecolor())).get_xy()

    assert len(TILES) == len(set(TILES.values())) == 51
    assert darkest_tile(["Ohio", "Utah", "West Virginia", "Iowa"]) == pytest.approx(TILES["WV"], abs=0.1)
    assert darkest_tile(["OH", "UT", "ak", "IA"]) == pytest.approx(TILES["AK"], abs=0.1)
    assert not darkest_tile(["WA", "NSW", "VIC", "QLD"])


def test_waves_validation_draws_and_the_choice_of_topics_have_figures(fit):
    assert "later wave" in texts(fit.plot_compare_waves(st.demo_survey(1, 400)))
    sample = fit.validation_sample(40)
    coded = sample.assign(code=sample["id"].map(fit.answers().set_index("id")["topic"]))
    assert "40 coded answers" in texts(fit.plot_validate(coded))
    choice = st.MoU().choose_topics(st.demo_survey(respondents=300), [2], folds=2)
    assert f"marks {choice.topics} topics" in texts(choice.plot()) and "Synthetic data" in texts(choice.plot())

    with pytest.raises(st.InputError, match="no draws"):
        fit.plot_trace()
    values = np.random.default_rng(0).dirichlet(np.ones(4), (2, 20))
    draws = xr.DataTree.from_dict({"posterior": xr.Dataset({"topic_shares": (("chain", "draw", "topic"), values)})})
    second_chain = with_coder(fit, draws=draws).plot_trace().axes[0].lines[1]
    np.testing.assert_allclose(second_chain.get_ydata(), values[1, :, 1])


def test_a_refit_takes_the_numbers_of_its_matches(fit):
    pooled = replace(fit._result, regression=None)
    coder = fit.coder.reordered(np.array([0, 3, 1, 2]))
    shuffled = st.Fit(replace(pooled, coder=coder, scorings=score_columns(coder, pooled.answers, pooled.respondents)))
    shuffled = shuffled.rename({1: "a", 2: "b", 3: "c"})
    match = fit.match_refit(shuffled)
    assert list(match["refit_topic"]) == [0, 2, 3, 1] and match["overlap"].min() > 0.9

    restored = st.Fit(numbered_like(shuffled._result, pooled.coding))
    pd.testing.assert_frame_equal(
        restored.shares().drop(columns="label"), st.Fit(pooled).shares().drop(columns="label")
    )
    assert restored.codebook.labels == ["b", "c", "a"]
    renumbered = st.Fit(numbered_like(fit._result, shuffled.coding))
    pd.testing.assert_frame_equal(
        renumbered.shares("gender").query("topic == 1").set_index("level")[["share", "se"]],
        fit.shares("gender").query("topic == 3").set_index("level")[["share", "se"]],
    )
    with pytest.raises(st.InputError, match="same answers"):
        fit.match_refit(st.MoU(3).fit(st.demo_survey(1, 300)))


def test_any_label_stays_text_on_the_page_and_the_users_settings_are_left_alone(fit, tmp_path):
    odd = fit.rename({1: "$x^$ \\frac{", 2: "物価の上昇と生活費" * 6, 3: "=SUM(A1) " + "very long " * 30})
    with mpl.rc_context({"text.usetex": True, "font.size": 30}), warnings.catch_warnings():
        warnings.simplefilter("error")
        before = dict(mpl.rcParams.items())
        for page in (odd.plot_top_words(3), odd.plot_shares("party"), odd.plot_compare(WOMEN, MEN)):
            figures.save_figure(page, tmp_path, "odd")
        assert dict(mpl.rcParams.items()) == before
    assert "$x^$" in texts(page) and "'=SUM(A1)" in (tmp_path / "odd.csv").read_text(encoding="utf-8")
    boxes = [text.get_window_extent() for text in page.texts if text.get_text().isascii()]
    assert all(box.x0 >= 0 and box.x1 <= WIDTH * page.dpi for box in boxes)


def test_the_same_table_gives_the_same_bytes(fit, tmp_path):
    for folder in "ab":
        figures.save_figure(fit.plot_shares(), tmp_path / folder, "shares")
    for kind in ("png", "pdf", "csv"):
        assert (tmp_path / "a" / f"shares.{kind}").read_bytes() == (tmp_path / "b" / f"shares.{kind}").read_bytes()


def test_a_results_folder_gets_its_figures_without_seaborn_or_pyplot(fit, tmp_path):
    tmp_path = fit.save(tmp_path) / "figures"
    names = {"shares", "top_words", "shares_by_gender", "shares_by_state", "shares_by_question"}
    assert {path.name for path in tmp_path.iterdir()} == {f"{name}.png" for name in names}
    code = "import sys; from surveytopics.analysis.figures import choice, shares, words; "
    code += "print({'seaborn', 'matplotlib.pyplot'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@given(some.lists(some.text(), unique=True))
def test_file_names_are_distinct_and_hold_no_path(columns):
    names = list(file_names(columns).values())
    assert len(set(names)) == len(columns) and all(name and not set(name) & set("/\\.:\0") for name in names)


@given(some.text(), some.floats(0.3, 7), some.integers(1, 3))
def test_wrapped_text_keeps_to_its_lines(text, inches, lines):
    assert wrapped(text, inches, lines=lines).count("\n") < lines


@given(some.floats(0, 1))
def test_a_scale_holds_its_largest_value(largest):
    ticks = round_ticks(largest)
    assert ticks[0] == 0 and largest - 1e-9 <= ticks[-1] <= min(max(1.51 * largest, 1e-3), 1)


def test_every_fit_is_drawn_side_by_side(fit):
    assert "fit 7" in texts(figures.draw_side_by_side(st.side_by_side({f"fit {n}": fit for n in range(8)})))
