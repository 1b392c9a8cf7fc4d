"""The paper's model in a user's hands: the PyMC model with a starting point, and their own trace of it as draws."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.nuts.convergence import Convergence, diagnose
from surveytopics.models.priors import Priors
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.mixture.em import Mode

_LEADING_WORDS = 5
_STARTING_VARIANCE = 0.1


def started_model(
    counts: csr_array,
    weights: np.ndarray,
    words: list[str],
    mode: "Mode",
    priors: Priors,
    regressors: Regressors | None,
) -> "pm.Model":
    """From PyMC's own start, each chain would find other topics."""
    from surveytopics.models.hierarchical import hierarchical_mixture
    from surveytopics.models.mou import mixture_of_unigrams

    topics = len(mode.shares)
    if regressors is None:
        model = mixture_of_unigrams(counts, weights, words, topics, priors)
        start = {"topic_shares": mode.shares}
    else:
        # As in a fit, the largest topic is the effects' reference, which is the last.
        mode = mode.reorder(np.roll(np.argsort(-mode.shares, kind="stable"), -1))
        model = hierarchical_mixture(counts, weights, words, topics, priors, regressors)
        start = {"beta": np.zeros((len(regressors.terms), topics - 1))}
        start["beta"][0] = np.log(mode.shares[:-1] / mode.shares[-1])
        if regressors.factors:
            shape = (len(regressors.factors), *[topics - 1] * priors.variance_per_topic)
            start["variance"] = np.full(shape, _STARTING_VARIANCE)
    for name, value in (start | {"word_probabilities": mode.word_probabilities}).items():
        model.set_initval(model[name], value)
    return model


def draws_of(
    trace: Any, words: list[str], regressors: Regressors | None
) -> tuple["xr.DataTree", np.ndarray, Convergence]:
    """As a fit keeps them, with the word probabilities apart, in (chains, draws, topics, words).

    Each chain's topics are matched to the first chain's, and then numbered by falling share.
    """
    from arviz_base import from_dict

    if "posterior" not in getattr(trace, "children", ()):
        raise InputError("The trace has no group `posterior`. Give what `pm.sample` returns.")
    posterior = trace["posterior"]
    phi = _values(posterior, "word_probabilities", topic=None, word=words)
    found = {"topic_shares": _values(posterior, "topic_shares", topic=None)}
    if min(phi.min(), found["topic_shares"].min()) < 0 or not all(
        np.allclose(each.sum(axis=-1), 1, atol=1e-4) for each in (phi, found["topic_shares"])
    ):
        raise InputError("In every draw `topic_shares`, and each topic's `word_probabilities`, must add up to 1.")
    spreads, labels = _effects(posterior, regressors, found)

    means = phi.mean(axis=1)
    orders = np.array([match_topics(means[0], own) for own in means])
    shares = np.take_along_axis(found["topic_shares"].mean(axis=1), orders, axis=1).mean(axis=0)
    orders = orders[:, np.argsort(-shares, kind="stable")]
    phi = np.array([own[:, order] for own, order in zip(phi, orders, strict=True)])
    for name, values in found.items():
        values = np.array([own[..., order] for own, order in zip(values, orders, strict=True)])
        found[name] = values - values[..., :1] if name.endswith("effects") else values

    diverging = np.zeros(phi.shape[:2], bool)
    if "sample_stats" in trace.children and "diverging" in trace["sample_stats"]:
        diverging = trace["sample_stats"]["diverging"].values
    dims = {"topic_shares": ["topic"], "fixed_effects": ["term", "topic"], "random_effects": ["level", "topic"]}
    dims["random_sd"] = ["factor", "topic"] if "random_sd" in found else ["factor"]
    draws = from_dict(
        {"posterior": found | spreads, "sample_stats": {"diverging": diverging}},
        coords={"topic": list(range(1, len(shares) + 1)), **labels},
        dims=dims,
    )
    watched = {}
    for topic in range(len(shares)):
        leading = np.argsort(-phi[:, :, topic].mean(axis=(0, 1)))[:_LEADING_WORDS]
        own = [each[..., topic].reshape(*phi.shape[:2], -1) for each in found.values() if np.ptp(each[..., topic])]
        watched[topic + 1] = [phi[:, :, topic, leading], *own]
    convergence = diagnose(watched, int(diverging.sum()), spreads=list(spreads.values()))
    return draws, phi, convergence


def _effects(
    posterior: "xr.DataTree", regressors: Regressors | None, by_topic: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """Adds to `by_topic`. Gives any spread that all topics share, and the labels of the effects."""
    if regressors is None:
        return {}, {}

    def with_reference(name: str, **dims: list[str]) -> np.ndarray:
        values = _values(posterior, name, **dims, free_topic=list(range(1, posterior.sizes["topic"])))
        return np.pad(values, ((0, 0), (0, 0), (0, 0), (0, 1)))

    labels = {"term": list(regressors.terms)}
    by_topic["fixed_effects"] = with_reference("beta", term=labels["term"])
    if not regressors.factors:
        return {}, labels
    labels |= {"level": list(regressors.levels), "factor": list(regressors.factors)}
    by_topic["random_effects"] = with_reference("gamma", level=labels["level"])
    if "variance" in posterior and "free_topic" in posterior["variance"].dims:
        by_topic["random_sd"] = np.sqrt(with_reference("variance", factor=labels["factor"]))
        return {}, labels
    return {"random_sd": np.sqrt(_values(posterior, "variance", factor=labels["factor"]))}, labels


def _values(posterior: "xr.DataTree", name: str, **dims: list | None) -> np.ndarray:
    """Each dimension must have the labels that are given for it."""
    if name not in posterior or set(posterior[name].dims) != {"chain", "draw", *dims}:
        raise InputError(
            f"The trace needs `{name}` with the dims {tuple(dims)}, as in `to_pymc`. It may be a pm.Deterministic."
        )
    for dim, labels in dims.items():
        if labels is not None and np.asarray(posterior[dim]).tolist() != labels:
            raise InputError(
                f"The trace's `{dim}` has other labels than this model gives it. Use the survey and the model that "
                "`to_pymc` was given."
            )
    values = posterior[name].transpose("chain", "draw", *dims).values.astype(float)
    if not np.isfinite(values).all():
        raise InputError(f"Some draws of `{name}` are not finite numbers.")
    return values
