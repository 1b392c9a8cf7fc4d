"""Where independent tasks run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from surveytopics.models.parallel import blas_libraries
from surveytopics.preprocess.errors import InputError


@contextmanager
def using_workers(cores: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Use at most `cores` cores of this machine, and send independent fits to the Dask `scheduler` if one is named.

    Parameters
    ----------
    cores, scheduler
        Results are the same whatever they are. A cluster's workers receive the answers, and need this package.

    Examples
    --------
    >>> with st.using_workers(cores=1):
    ...     table = fit.stability(resamples=2)
    """
    from joblib import parallel_config

    if cores is not None and (not isinstance(cores, int) or cores < 1):
        raise InputError(f"The number of cores is {cores!r}, but must be a whole number from 1.")
    with ExitStack() as stack:
        stack.enter_context(blas_libraries().limit(limits=1))  # the cores go to tasks
        stack.enter_context(parallel_config(n_jobs=cores))
        if scheduler is not None:
            if find_spec("distributed") is None:
                raise InputError("A scheduler needs Dask. In the project's folder, run: pip install '.[cluster]'")
            from surveytopics.cluster import connected

            stack.enter_context(parallel_config(stack.enter_context(connected(scheduler)), n_jobs=cores))
        yield
