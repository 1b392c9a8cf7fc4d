"""Compile a PyMC model to functions of one flat vector.

nutpie can compile a model itself, but takes ten seconds over it in every process. Here data and sizes are arguments, so
that the machine code is cached on disk, serves every survey, and is ready in one second.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from threading import Lock
from typing import cast

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, clone_replace, rewrite_graph
from pytensor.graph.traversal import graph_inputs

_COMPILING = Lock()  # PyTensor's rewrites are not safe in threads


@dataclass(frozen=True)
class Density:
    log_density: Callable[[np.ndarray], tuple[float, np.ndarray]]  # up to a constant, with its gradient
    values: Callable[[np.ndarray], dict[str, np.ndarray]]
    starts: list[np.ndarray]


def compile_density(model: pm.Model, names: Sequence[str], starts: Sequence[Mapping[str, np.ndarray]]) -> Density:
    """`values` gives the variables in `names`. A start gives free variables their own, untransformed values."""
    with _COMPILING:
        points = _unconstrained(model, starts)
        outputs = [model.logp(), *model.replace_rvs_by_values([model[name] for name in names])]
        shared = [root for root in graph_inputs(outputs) if isinstance(root, SharedVariable)]
        with_gradient, values = _compile(model.value_vars, shared, outputs)
    layout = np.array([*np.cumsum([0, *(part.size for part in points[0])]), *(n for p in points[0] for n in p.shape)])
    data = (layout, *(np.asarray(variable.get_value()) for variable in shared))

    def log_density(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = with_gradient(point, *data)
        return float(value), gradient

    density = Density(
        log_density,
        lambda point: dict(zip(names, values(point, *data), strict=True)),
        [np.concatenate([part.ravel() for part in point]) for point in points],
    )
    # The first calls load or make the machine code.
    density.log_density(density.starts[0])
    density.values(density.starts[0])
    return density


def _unconstrained(model: pm.Model, starts: Sequence[Mapping[str, np.ndarray]]) -> list[list[np.ndarray]]:
    inputs, outputs = [rv.type() for rv in model.free_RVs], []
    for rv, value in zip(model.free_RVs, inputs, strict=True):
        transform = model.rvs_to_transforms[rv]
        outputs.append(value if transform is None else transform.forward(value, *rv.owner.inputs))
    outputs = clone_replace(outputs, dict(zip(model.free_RVs, inputs, strict=True)))
    forward = pytensor.function(inputs, outputs, mode=pytensor.compile.Mode("py", "None"))
    return [[np.array(part) for part in forward(*(start[rv.name] for rv in model.free_RVs))] for start in starts]


def _compile(
    free: Sequence[pt.TensorVariable], shared: Sequence[Variable], outputs: list[Variable]
) -> tuple[Callable, Callable]:
    # Rewriting merges repeated transforms, which would otherwise each get a gradient of their own.
    log_density = cast(Variable, rewrite_graph(outputs[0], include=["canonicalize", "stabilize"], clone=False))
    gradient = pt.concatenate([part.ravel() for part in cast(list, pt.grad(log_density, free))])

    # `layout` holds where each variable begins and ends in `point`, and then their shapes.
    point, layout, data = pt.dvector(), pt.lvector(), [variable.type() for variable in shared]
    replacements = dict(zip(shared, data, strict=True))
    axes = pairwise(np.cumsum([len(free) + 1, *(variable.ndim for variable in free)]))
    for place, (variable, (first, last)) in enumerate(zip(free, axes, strict=True)):
        part = point[layout[place] : layout[place + 1]].reshape([layout[axis] for axis in range(first, last)])
        replacements[variable] = pt.specify_shape(part, variable.type.shape)

    def jit(results: list[Variable]) -> Callable:
        mode = pytensor.compile.get_mode("NUMBA").including("local_remove_check_parameter")
        graph = pytensor.function(
            [point, layout, *data], clone_replace(results, replacements), mode=mode, on_unused_input="ignore"
        )
        # Without the GIL, chains run side by side in threads.
        return numba.njit(graph.vm.jit_fn.py_func, nogil=True, cache=graph.vm.jit_fn.stats.cache_path is not None)

    return jit([log_density, gradient]), jit(outputs[1:])
