import numpy as np
import pandas as pd
import pytest

from surveytopics.analysis import figures
from surveytopics.analysis.corpus_diagnostics import zipf
from surveytopics.models.simulate import dirichlet_draws, simulate_lda, topic_correlations

CORPUS = simulate_lda(documents=50, words=40, topics=3, seed=0)
ODD = ["$x^$", "_hidden", "<b>"]
TABLES = {
    "proportions": dirichlet_draws([0.5], topics=3, draws=2, seed=0),
    "pairs": pd.DataFrame({"word": ODD, "x": [0.0, 1, 2], "y": [3.0, 0, 1]}),
    "histogram": pd.DataFrame({"word": range(4), "share_of_texts": [0.01, 0.1, 0.1, 1]}),
    "zipf": zipf(CORPUS.counts, [f"w{n}" for n in range(40)]).table.assign(corpus=ODD[0]),
    "curves": pd.DataFrame({"author": ODD * 2, "x": [1] * 3 + [2] * 3, "y": range(6)}),
    "topic_correlations": topic_correlations(CORPUS.proportions, CORPUS.proportions[:, ::-1]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_stored_table_is_drawn_again_alike(name, tmp_path):
    draw = getattr(figures, f"draw_{name}")
    TABLES[name].to_parquet(tmp_path / "table")
    assert draw(pd.read_parquet(tmp_path / "table"))._repr_png_() == draw(TABLES[name])._repr_png_()


def test_the_marks_are_the_tables_numbers():
    bars = [bar.get_height() for axes in figures.draw_proportions(TABLES["proportions"]).axes for bar in axes.patches]
    np.testing.assert_allclose(bars, TABLES["proportions"]["proportion"])
    assert sum(bar.get_height() for bar in figures.draw_histogram(TABLES["histogram"]).axes[0].patches) == 4
    (axes,) = figures.draw_pairs(TABLES["pairs"]).axes
    assert {text.get_text(): text.xy for text in axes.texts} == dict(zip(ODD, [(0, 3), (1, 0), (2, 1)], strict=True))
