"""NUTS for any PyMC mixture model, with topic labels matched while it runs."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from surveytopics.models.mixture.matching import RunningMatch
from surveytopics.models.parallel import local_cores
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.nuts.density import Density

type Draw = Mapping[str, np.ndarray]

WORDS = "word_probabilities"
KEPT_WORD_PROBABILITIES = 60_000_000  # numbers of four bytes
STATISTICS = ("diverging", "energy", "logp", "n_steps", "step_size", "maxdepth_reached", "mean_tree_accept")


@dataclass(frozen=True)
class Sampling:
    """`draws` and `tune` are per chain. `cores` changes only the speed. `progress` is told (done, total).

    A draw takes fewer than 2^`max_depth` steps. Unless given, that and `target_accept` are chosen to suit the model.
    """

    chains: int = 4
    draws: int = 500
    tune: int = 150
    target_accept: float | None = None
    max_depth: int | None = None
    cores: int | None = None
    progress: Callable[[int, int], None] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.chains < 1 or self.draws < 8 or self.tune < 10:
            raise InputError("Sampling needs at least 1 chain, 8 draws and 10 tuning steps.")
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1, and is {self.target_accept}.")


@dataclass(frozen=True, eq=False)
class Samples:
    draws: "xr.DataTree"  # posterior and sample_stats
    word_probabilities: np.ndarray | None  # (chain, draw, topic, word) in float32, thinned if they would fill memory
    seconds: dict[str, float]  # compile and sampling

    @property
    def divergences(self) -> int:
        return int(self.draws["sample_stats"]["diverging"].sum())


@dataclass(frozen=True, eq=False)
class _Run:
    """What the chains share. Each fills its own row of the arrays in `values`."""

    density: "Density"
    settings: Sampling
    target_accept: float
    values: dict[str, np.ndarray]
    strides: dict[str, int]
    topic_axes: dict[str, int]
    fingerprint: Callable[[Draw], np.ndarray] | None
    finished: count = field(default_factory=lambda: count(1))
    stopped: Event = field(default_factory=Event)


def sample(
    model: "pm.Model",
    starts: Sequence[Draw],
    settings: Sampling,
    seed: int,
    *,
    names: Sequence[str] | None = None,
    fingerprint: Callable[[Draw], np.ndarray] | None = None,
) -> Samples:
    """Run one chain from each start, which gives every free variable a value on its own scale.

    `names` are the variables to keep, by default all. If `fingerprint` turns a draw into a non-negative table with a
    row for each topic, every variable with a `topic` dimension is relabelled so that these tables agree across draws
    and chains.
    """
    from surveytopics.models.nuts.density import compile_density

    began = time.perf_counter()
    names = names or [variable.name for variable in (*model.free_RVs, *model.deterministics)]
    density = compile_density(model, names, starts)
    compiled = time.perf_counter()

    dims = {name: model.named_vars_to_dims.get(name, ()) for name in names}
    values, strides = _allocate(density.values(density.starts[0]), len(starts), settings.draws)
    topic_axes = {name: dims[name].index("topic") for name in names if "topic" in dims[name]}
    target_accept = settings.target_accept or (0.95 if "fixed_effects" in model else 0.9)
    run = _Run(density, settings, target_accept, values, strides, topic_axes, fingerprint)
    seeds = np.random.SeedSequence(seed).generate_state(len(starts))
    with ThreadPoolExecutor(settings.cores or local_cores()) as pool:
        try:
            chains = list(pool.map(lambda chain: _run_chain(run, chain, int(seeds[chain])), range(len(starts))))
        finally:
            run.stopped.set()  # so that an interrupt need not wait for the chains

    across_chains = RunningMatch()
    for chain, (_, total) in enumerate(chains):
        if total is not None:
            order = across_chains.order(total)
            for name, axis in topic_axes.items():
                values[name][chain] = values[name][chain].take(order, axis + 1)
    seconds = {"compile": compiled - began, "sampling": time.perf_counter() - compiled}
    words = values.pop(WORDS, None)
    return Samples(_tree(model, values, [statistics for statistics, _ in chains]), words, seconds)


def _allocate(example: Draw, chains: int, draws: int) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    values, strides = {}, dict.fromkeys(example, 1)
    for name, value in example.items():
        if name == WORDS:
            strides[name] = -(-chains * draws * value.size // KEPT_WORD_PROBABILITIES)
        kept = len(range(0, draws, strides[name]))
        values[name] = np.empty((chains, kept, *value.shape), np.float32 if name == WORDS else np.float64)
    return values, strides


def _run_chain(run: _Run, chain: int, seed: int) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    settings, start = run.settings, run.density.starts[chain]
    draws, match = count(-settings.tune), RunningMatch()

    def record(point: np.ndarray) -> dict:
        if run.stopped.is_set():
            raise RuntimeError("Sampling was stopped.")
        if (draw := next(draws)) >= 0:
            values = run.density.values(point)
            if run.fingerprint is not None:
                order = match.order(run.fingerprint(values))
                values |= {name: values[name].take(order, axis) for name, axis in run.topic_axes.items()}
            for name, value in values.items():
                if draw % run.strides[name] == 0:
                    run.values[name][chain, draw // run.strides[name]] = value
        if settings.progress is not None:
            settings.progress(next(run.finished), len(run.density.starts) * (settings.tune + settings.draws))
        return {}

    target = from_pyfunc(
        len(start),
        lambda: run.density.log_density,
        lambda *_: record,
        [],
        [],
        [],
        make_initial_point_fn=lambda _: start,
    )
    trace = nutpie.sample(
        target,
        chains=1,
        tune=settings.tune,
        draws=settings.draws,
        seed=seed,
        target_accept=run.target_accept,
        progress_bar=False,
        save_warmup=False,
        maxdepth=settings.max_depth or 6,
        # Integrates the normal part of the density exactly, which is most of it in these coordinates.
        exact_normal_trajectory=True,
    )
    return {name: trace.sample_stats[name].values[0] for name in STATISTICS}, match.total


def _tree(model: "pm.Model", values: Draw, statistics: list[dict[str, np.ndarray]]) -> "xr.DataTree":
    from arviz_base import from_dict

    stacked = {name: np.stack([chain[name] for chain in statistics]) for name in STATISTICS}
    stacked["lp"] = stacked.pop("logp")
    return from_dict(
        {"posterior": dict(values), "sample_stats": stacked},
        coords={dim: list(labels) for dim, labels in model.coords.items() if labels is not None},
        dims={name: list(dims) for name, dims in model.named_vars_to_dims.items()},
    )
