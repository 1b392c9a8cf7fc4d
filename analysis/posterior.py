"""The PyMC form of a mixture, and its draws by NUTS."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.estimation.hierarchy import regression_weights
from surveytopics.analysis.finding import Found, concentrations
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.topics import Topics
from surveytopics.models.anchored.em import AnchoredFit
from surveytopics.models.logit.priors import Prior
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.models.nuts.sampling import sample

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.nuts.convergence import Convergence


@dataclass(frozen=True, eq=False)
class Sampled:
    topics: Topics
    draws: "xr.DataTree"
    word_bounds: np.ndarray | None
    convergence: "Convergence"
    seconds: dict[str, float]

    @property
    def diagnostics(self) -> dict[str, Any]:
        return asdict(self.convergence) | {"converged": self.convergence.converged}


def graph(settings: Settings, answers: Answers, topics: Topics, regressors: Regressors | None) -> "pm.Model":
    from surveytopics.models.anchored.graph import anchored_mixture
    from surveytopics.models.mou import mixture_of_unigrams

    patterns = _patterns(settings, answers, regressors)
    if settings.method == "anchored":
        return anchored_mixture(patterns, _mode(topics), regressors, answers.log_offsets(topics.meaning, patterns))
    vocabulary, priors = list(answers.corpus.vocabulary), concentrations(settings)
    return mixture_of_unigrams(
        patterns, len(topics.shares), regressors, **priors, prior=_prior(settings), vocabulary=vocabulary
    )


def sample_topics(
    settings: Settings, answers: Answers, found: Found, regressors: Regressors | None, seed: int, stages: Stages
) -> Sampled:
    """Draw from around the mode that was found."""
    with stages("import"):
        for library in ("nutpie", "surveytopics.models.mou"):
            import_module(library)
    stages.progress("sampling", 0, 1)
    settings = replace(settings, sampling=replace(settings.sampling, progress=partial(stages.progress, "sampling")))
    draw = _sample_anchored if settings.method == "anchored" else _sample_paper
    sampled = draw(settings, answers, found, regressors, seed)
    stages.seconds |= sampled.seconds
    return sampled


def _sample_paper(
    settings: Settings, answers: Answers, found: Found, regressors: Regressors | None, seed: int
) -> Sampled:
    """The topics are the posterior means."""
    from surveytopics.models.nuts.paper import sample_paper

    assert found.modes is not None
    patterns, priors = _patterns(settings, answers, regressors), concentrations(settings)
    drawn = sample_paper(
        patterns, found.modes, regressors, **priors, seed=seed, settings=settings.sampling, prior=_prior(settings)
    )
    shares = np.asarray(drawn.draws["posterior"]["topic_shares"]).mean(axis=(0, 1))
    means = Topics(WordModel.plain(drawn.word_probabilities, **priors), shares)
    return Sampled(means, drawn.draws, np.array([drawn.word_lower, drawn.word_upper]), drawn.convergence, drawn.seconds)


def _sample_anchored(
    settings: Settings, answers: Answers, found: Found, regressors: Regressors | None, seed: int
) -> Sampled:
    """Keywords pin the labels, so the draws need no matching. Answers are coded by the mode, as without NUTS."""
    from surveytopics.models.anchored.graph import anchored_mixture, anchored_starts
    from surveytopics.models.nuts.convergence import diagnose

    topics = found.topics.reorder(found.topics.by_falling_share(found.topics.shares))
    patterns = _patterns(settings, answers, regressors)
    problem = patterns, _mode(topics), regressors, answers.log_offsets(topics.meaning, patterns)
    model, starts = anchored_mixture(*problem), anchored_starts(*problem, settings.sampling.chains, seed)
    names = [name for name in ("topic_shares", "fixed_effects", "random_effects", "random_sd") if name in model]
    samples = sample(model, starts, settings.sampling, seed, names=names)
    shares = np.asarray(samples.draws["posterior"]["topic_shares"])
    convergence = diagnose({topic: [shares[..., [topic]]] for topic in range(shares.shape[-1])}, samples.divergences)
    return Sampled(topics, samples.draws, None, convergence, samples.seconds)


def _patterns(settings: Settings, answers: Answers, regressors: Regressors | None) -> Patterns:
    """Distinct answers within the covariates' cells."""
    if regressors is None:
        return replace(answers.patterns, cells=np.zeros_like(answers.patterns.cells))
    weights = regression_weights(answers.weights, regressors, paper=settings.method == "paper")
    pairs = answers.patterns.of_answer * len(regressors.fixed) + regressors.cells
    patterns = merge_identical(answers.corpus.counts, weights, pairs)
    return replace(patterns, cells=regressors.cells[patterns.examples])


def _mode(topics: Topics) -> AnchoredFit:
    assert isinstance(topics.words, WordModel)
    return AnchoredFit(topics.words, topics.shares, converged=True)


def _prior(settings: Settings) -> Prior:
    return "paper_per_topic" if settings.variance_per_topic else "paper"
