"""Themes that a later wave raises, and that the frame leaves in "other"."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.anchored import AnchoredCoder
from surveytopics.analysis.coders.joint import JointCoder
from surveytopics.analysis.coders.semantic.searched import SMALLEST_SHARE
from surveytopics.analysis.estimation.estimate import Estimate, difference_table
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.waves.recoding import frame_repeats_fit
from surveytopics.preprocess.errors import InputError

_COLUMNS = ["label", "wave", "earlier_share", "later_share", "keywords"]


def emerged_themes(waves: Mapping[str, Result]) -> tuple[pd.DataFrame, Codebook]:
    """The themes, largest first, and the first wave's frame with them added. The waves have one coder.

    The latest wave is searched first, and each earlier one for what is still missing.
    """
    (_, first), *later = waves.items()
    if first.topic_model and not frame_repeats_fit(first):
        raise InputError(f"The method {first.coder.name!r} takes no codebook, so no theme can be added to it.")
    coder = first.coder.base if isinstance(first.coder, JointCoder) else first.coder
    frame, rows = replace(coder.frame, complete=True), list[tuple]()
    for name, wave in reversed(later):
        if wave.answers.weights @ _is_other(wave) < SMALLEST_SHARE * len(wave.answers):
            continue
        search = Pipeline.after(wave).run(_search_settings(first, wave, frame))
        places = np.flatnonzero(
            [entry.id not in {own.id for own in frame.flat.entries} for entry in search.coder.frame.entries]
        )
        if not len(places):
            continue
        now, before = _in_other(wave, search, places), _in_other(first, search.applied_to(first.respondents), places)
        rises = difference_table(now, before, independent=True, comparisons=len(places))
        emerged = rises[(rises["lower"] > 0) & (rises["share_1"] >= SMALLEST_SHARE)]
        themes = [replace(search.coder.frame.entries[place], automatic=False) for place in places[emerged.index]]
        frame = replace(frame, entries=(*frame.entries, *_with_true_nets(themes, search.coder.frame)))
        shares = zip(themes, emerged["share_2"], emerged["share_1"], strict=True)
        rows += [(theme.label, name, earlier, share, ", ".join(theme.keywords)) for theme, earlier, share in shares]
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values("later_share", ascending=False, ignore_index=True)
    table.attrs["note"] = (
        'Shares of all answers, to any question, that are in "other" and raise the theme. Its full share can be far '
        "larger, because answers that already have a code are not counted. Machine-coded."
    )
    return table, frame


def _search_settings(first: Result, wave: Result, frame: Codebook) -> Settings:
    """An ordinary fit with an incomplete codebook finds what the frame lacks."""
    own = wave.run.settings
    embeddings = False if isinstance(first.coder.underlying, AnchoredCoder) else first.run.settings.embeddings
    given = tuple(entry for entry in frame.underlying.entries if entry.keywords or embeddings is not False)
    codebook = Codebook(given) if given else None
    return Settings(
        weighted=own.weighted, language=own.language, cleaning=own.cleaning, codebook=codebook, embeddings=embeddings
    )


def _mentions(result: Result) -> np.ndarray:
    """Boolean (answers, codes), of every text column."""
    return np.vstack([coding.mentions for coding in result.codings])


def _is_other(result: Result) -> np.ndarray:
    return ~_mentions(result).any(axis=1)


def _in_other(wave: Result, search: Result, places: np.ndarray) -> Estimate:
    """The share of the wave's answers that have no code, and to which the `search` gives each of these themes."""
    rows, weights = wave.answers.rows, wave.answers.weights
    raised = np.zeros((len(search.respondents.ids), len(places)), bool)
    raised[search.answers.rows] = _mentions(search)[:, places]
    sample = Sample(weights, Variance(wave.respondents.design, rows), "design")
    return sample.mean(raised[rows] & _is_other(wave)[:, None], weights)


def _with_true_nets(themes: list[Entry], found: Codebook) -> list[Entry]:
    """A net is named after its themes, so it goes if one of them does."""
    broken = {entry.net for entry in found.entries if entry.id not in {theme.id for theme in themes}}
    return [replace(theme, net="") if theme.net in broken else theme for theme in themes]
