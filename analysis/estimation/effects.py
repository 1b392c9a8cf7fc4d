"""What the hierarchical model says of its covariates: coefficients, and average marginal effects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING, Covariates
from surveytopics.analysis.estimation.estimate import coefficient_table
from surveytopics.analysis.estimation.groups import sampled_group
from surveytopics.analysis.estimation.measures import Base, MainTopics, Measure
from surveytopics.analysis.estimation.shares import differences
from surveytopics.preprocess.errors import InputError


def coefficients(measure: MainTopics, reference: int) -> pd.DataFrame:
    """`reference` is a position among the topics."""
    covariates, model = _covariates(measure.base), measure.model
    tables = [
        pd.concat([measure.keys, coefficient_table(estimate)], axis=1).drop(index=reference).assign(term=term)
        for term, estimate in zip(model.regressors.terms, model.coefficients(reference), strict=True)
    ]
    table = pd.concat(tables)
    table = measure.described(table[["term", *table.columns[:-1]]])
    against = [f"{name}[{levels[0]}]" for name, levels in covariates.levels.items() if name not in covariates.random]
    slopes = [f"{name} is per {scale:.3g}" for name, (_, scale, _) in covariates.scales.items()]
    sentences = [f"Effects on the log odds of each topic against {measure.keys['label'][reference]}."]
    if against:
        sentences.append(f"Levels are compared with {', '.join(against)}.")
    if slopes:
        sentences.append(f"Slopes are per two standard deviations: {', '.join(slopes)}.")
    table.attrs["note"] = " ".join([*sentences, table.attrs["note"]])
    return table


def marginal_effects(measure: Measure) -> pd.DataFrame:
    """The shares if everyone had one value of a covariate, less those if everyone had another, all else as it is."""
    base, pairs, variables = measure.base, [], []
    everyone = np.ones(len(base.rows), bool)
    for name, labels, values in _contrasts(base):
        groups = [
            replace(sampled_group(base, everyone, everyone, {name: value}), counterfactual=True) for value in values
        ]
        first, second = measure.model_estimates(groups, small_area=False)
        pairs.append((labels[0], first, labels[1], second))
        variables.append(name)
    if not pairs:
        raise InputError("Marginal effects are those of fixed effects, and this model has only random ones.")
    table = differences(measure, pairs)
    table.insert(0, "variable", np.repeat(variables, len(measure.keys)))
    return table


def _contrasts(base: Base) -> Iterator[tuple[str, tuple[str, str], tuple[Any, Any]]]:
    """Each level against the reference level, and for a number a rise of one standard deviation around its value."""
    covariates = _covariates(base)
    for name, (reference, *levels) in covariates.levels.items():
        if name not in covariates.random:
            yield from ((name, (level, reference), (level, reference)) for level in levels if level != MISSING)
    for name, (_, two_sds, _) in covariates.scales.items():
        values, half = base.model_columns[name].to_numpy(), two_sds / 4
        yield name, (f"{half:.3g} higher", f"{half:.3g} lower"), (values + half, values - half)


def _covariates(base: Base) -> Covariates:
    if base.covariates is None:
        raise InputError("This fit has no covariates. Fit a HierarchicalMoU, or use `regress` for one topic.")
    return base.covariates
