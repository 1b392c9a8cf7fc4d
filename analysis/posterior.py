"""The PyMC form of a mixture, and its draws by NUTS."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.finding import concentrations
from surveytopics.analysis.regression import regression_weights
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.topics import Topics
from surveytopics.models.anchored import AnchoredFit
from surveytopics.models.patterns import Patterns, merge_identical
from surveytopics.models.regressors import Regressors
from surveytopics.models.sampling import Sampling, sample
from surveytopics.models.word_model import WordModel

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.graphs import Prior


@dataclass(frozen=True, eq=False)
class Sampled:
    topics: Topics  # with posterior means
    draws: "xr.DataTree"
    word_bounds: np.ndarray | None
    diagnostics: dict[str, Any]


def graph(settings: Settings, answers: Answers, topics: Topics, regressors: Regressors | None) -> "pm.Model":
    from surveytopics.models.anchored_graph import anchored_mixture
    from surveytopics.models.graphs import mixture_of_unigrams

    patterns, offsets = _patterns(settings, answers, topics, regressors)
    if settings.method == "anchored":
        return anchored_mixture(patterns, _mode(topics), regressors, offsets)
    vocabulary, priors = list(answers.corpus.vocabulary), concentrations(settings)
    return mixture_of_unigrams(
        patterns,
        len(topics.shares),
        regressors,
        **priors,
        prior=_prior(settings),
        vocabulary=vocabulary,
    )


def sample_topics(
    settings: Settings, answers: Answers, topics: Topics, regressors: Regressors | None, seed: int, stages: Stages
) -> Sampled:
    """Draw from around the mode `topics`."""
    stages.progress("sampling", 0, 1)
    sampling = replace(settings.sampling, progress=partial(stages.progress, "sampling"))
    draw = _sample_anchored if settings.method == "anchored" else _sample_paper
    return draw(settings, answers, topics, regressors, sampling, seed, stages)


def reorder_draws(draws: "xr.DataTree", order: np.ndarray) -> "xr.DataTree":
    posterior, reordered = draws["posterior"].to_dataset(), draws.copy()
    reordered["posterior"] = posterior.isel(topic=order).assign_coords(topic=posterior["topic"].values)
    return reordered


def renumber_diagnostics(diagnostics: Mapping[str, Any], numbers: np.ndarray, order: np.ndarray) -> dict[str, Any]:
    """The verdict names topics by their numbers before `order` was applied."""
    old = diagnostics.get("unsettled_topics", ())
    if not old:
        return dict(diagnostics)
    new = tuple(numbers[np.isin(numbers[order], old)].tolist())
    before, after = (f" {', '.join(map(str, topics))} (R-hat" for topics in (old, new))
    return {**diagnostics, "unsettled_topics": new, "verdict": diagnostics["verdict"].replace(before, after)}


def _sample_paper(
    settings: Settings,
    answers: Answers,
    topics: Topics,
    regressors: Regressors | None,
    sampling: Sampling,
    seed: int,
    stages: Stages,
) -> Sampled:
    from surveytopics.models.paper import sample_paper

    priors = concentrations(settings)
    drawn = sample_paper(
        answers.corpus.counts,
        answers.weights,
        len(topics.shares),
        regressors,
        **priors,
        seed=seed,
        settings=sampling,
        prior=_prior(settings),
    )
    stages.seconds |= drawn.seconds
    means = Topics(WordModel.plain(drawn.word_probabilities, **priors), _mean_shares(drawn.draws))
    diagnostics = asdict(drawn.convergence) | {"converged": drawn.convergence.converged}
    return Sampled(means, drawn.draws, np.array([drawn.word_lower, drawn.word_upper]), diagnostics)


def _sample_anchored(
    settings: Settings,
    answers: Answers,
    topics: Topics,
    regressors: Regressors | None,
    sampling: Sampling,
    seed: int,
    stages: Stages,
) -> Sampled:
    """Keywords pin the labels, so the draws need no matching. Answers are coded by the mode, as without NUTS."""
    from surveytopics.models.anchored_graph import anchored_mixture, anchored_starts
    from surveytopics.models.convergence import diagnose

    topics = topics.reorder(topics.by_falling_share(topics.shares))
    patterns, offsets = _patterns(settings, answers, topics, regressors)
    model = anchored_mixture(patterns, _mode(topics), regressors, offsets)
    starts = anchored_starts(patterns, _mode(topics), regressors, offsets, sampling.chains, seed)
    names = [name for name in ("topic_shares", "fixed_effects", "random_effects", "random_sd") if name in model]
    samples = sample(model, starts, sampling, seed, names=names)
    stages.seconds |= samples.seconds
    shares = samples.draws.children["posterior"].dataset["topic_shares"].values
    divergences = int(samples.draws.children["sample_stats"].dataset["diverging"].sum())
    convergence = diagnose({topic: [shares[..., [topic]]] for topic in range(shares.shape[-1])}, divergences)
    return Sampled(topics, samples.draws, None, asdict(convergence) | {"converged": convergence.converged})


def _patterns(
    settings: Settings, answers: Answers, topics: Topics, regressors: Regressors | None
) -> tuple[Patterns, np.ndarray | None]:
    """Distinct answers within the covariates' cells, and their offsets."""
    weights, cells = answers.weights, np.zeros(len(answers.weights), int)
    if regressors is not None:
        weights, cells = regression_weights(weights, regressors, paper=settings.method == "paper"), regressors.cells
    patterns = merge_identical(answers.corpus.counts, weights, answers.patterns.of_answer * (cells.max() + 1) + cells)
    examples, offsets = np.unique(patterns.of_answer, return_index=True)[1], answers.log_offsets(topics.meaning)
    return replace(patterns, cells=cells[examples]), None if offsets is None else offsets[examples].astype(float)


def _mode(topics: Topics) -> AnchoredFit:
    assert isinstance(topics.words, WordModel)
    return AnchoredFit(topics.words, topics.shares, converged=True)


def _prior(settings: Settings) -> "Prior":
    return "paper_per_topic" if settings.variance_per_topic else "paper"


def _mean_shares(draws: "xr.DataTree") -> np.ndarray:
    return draws.children["posterior"].dataset["topic_shares"].mean(("chain", "draw")).values
