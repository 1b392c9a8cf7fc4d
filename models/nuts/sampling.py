"""The settings of sampling, and NUTS for any PyMC model whose topics cannot swap labels."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from surveytopics.models.parallel import local_cores
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.nuts.density import Density

type Draw = Mapping[str, np.ndarray]

STATISTICS = ("diverging", "energy", "logp", "n_steps", "step_size", "maxdepth_reached", "mean_tree_accept")


@dataclass(frozen=True)
class Sampling:
    """How a posterior is sampled.

    Parameters
    ----------
    chains, draws, tune
        The number of chains, and each one's draws and warm-up iterations. Unless `draws` is given, 500 are kept, and
        the chains of the paper's model run on until they pass the checks, to at most 8,000 iterations.
    target_accept
        The acceptance rate to which the step size is tuned. Raise it if the sampler diverges.
    max_depth
        An iteration takes fewer than 2^`max_depth` gradients.
    cores
        How many chains run at once. It changes only the speed.
    progress
        A function that is told (done, total).
    restrict
        Whether the paper's model may be kept to one mode, if its chains do not mix otherwise.

    Examples
    --------
    >>> model = st.MoU(6, method="paper", sampling=st.Sampling(draws=1000, restrict=False))
    """

    chains: int = 4
    draws: int | None = None
    tune: int = 150
    target_accept: float | None = None
    max_depth: int | None = None
    cores: int | None = None
    progress: Callable[[int, int], None] | None = field(default=None, compare=False, repr=False)
    restrict: bool = True

    @property
    def kept_draws(self) -> int:
        """Of each chain."""
        return 500 if self.draws is None else self.draws

    def __post_init__(self) -> None:
        if self.chains < 1 or self.kept_draws < 8 or self.tune < 10:
            raise InputError("Sampling needs at least 1 chain, 8 draws and 10 tuning steps.")
        iterations = self.chains * (self.kept_draws + self.tune)
        limits.refuse_beyond(limits.MAX_ITERATIONS, iterations, "iterations in all chains", "Take fewer draws.")
        limits.require_count("max_depth", self.max_depth or 1, 1, 30)
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1, and is {self.target_accept}.")


@dataclass(frozen=True, eq=False)
class Samples:
    draws: "xr.DataTree"  # posterior and sample_stats
    seconds: dict[str, float]  # compile and sampling

    @property
    def divergences(self) -> int:
        return int(self.draws["sample_stats"]["diverging"].sum())


@dataclass(frozen=True, eq=False)
class _Sampled:
    """What the chains share. Each fills its own row of the arrays in `values`."""

    density: "Density"
    settings: Sampling
    target_accept: float
    values: dict[str, np.ndarray]
    finished: count = field(default_factory=lambda: count(1))
    stopped: Event = field(default_factory=Event)


def sample(model: "pm.Model", starts: Sequence[Draw], settings: Sampling, seed: int, names: Sequence[str]) -> Samples:
    """Run one chain from each start, which gives every free variable a value on its own scale.

    `names` are the variables to keep.
    """
    from surveytopics.models.nuts.density import compile_density

    began = time.perf_counter()
    density = compile_density(model, names, starts)
    compiled = time.perf_counter()

    lengths, example = (len(starts), settings.kept_draws), density.values(density.starts[0])
    values = {name: np.empty((*lengths, *value.shape)) for name, value in example.items()}
    target_accept = settings.target_accept or (0.95 if "fixed_effects" in model else 0.9)
    run = _Sampled(density, settings, target_accept, values)
    seeds = np.random.SeedSequence(seed).generate_state(len(starts))
    with ThreadPoolExecutor(settings.cores or local_cores()) as pool:
        try:
            chains = list(pool.map(lambda chain: _run_chain(run, chain, int(seeds[chain])), range(len(starts))))
        finally:
            run.stopped.set()  # so that an interrupt need not wait for the chains

    seconds = {"compile": compiled - began, "sampling": time.perf_counter() - compiled}
    return Samples(_tree(model, values, chains), seconds)


def _run_chain(run: _Sampled, chain: int, seed: int) -> dict[str, np.ndarray]:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    settings, start = run.settings, run.density.starts[chain]
    draws = count(-settings.tune)

    def record(point: np.ndarray) -> dict:
        if run.stopped.is_set():
            raise RuntimeError("Sampling was stopped.")
        if (draw := next(draws)) >= 0:
            for name, value in run.density.values(point).items():
                run.values[name][chain, draw] = value
        if settings.progress is not None:
            settings.progress(next(run.finished), len(run.density.starts) * (settings.tune + settings.kept_draws))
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
        draws=settings.kept_draws,
        seed=seed,
        target_accept=run.target_accept,
        progress_bar=False,
        save_warmup=False,
        maxdepth=settings.max_depth or 6,
        # Integrates the normal part of the density exactly, which is most of it in these coordinates.
        exact_normal_trajectory=True,
    )
    return {name: trace.sample_stats[name].values[0] for name in STATISTICS}


def _tree(model: "pm.Model", values: Draw, statistics: list[dict[str, np.ndarray]]) -> "xr.DataTree":
    from arviz_base import from_dict

    stacked = {name: np.stack([chain[name] for chain in statistics]) for name in STATISTICS}
    stacked["lp"] = stacked.pop("logp")
    return from_dict(
        {"posterior": dict(values), "sample_stats": stacked},
        coords={dim: list(labels) for dim, labels in model.coords.items() if labels is not None},
        dims={name: list(dims) for name, dims in model.named_vars_to_dims.items()},
    )
