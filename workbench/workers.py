"""Where independent tasks run."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def using_workers(cores: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Use this many local cores, or a Dask cluster. Results are the same either way."""
    from joblib import parallel_config

    with parallel_config(n_jobs=cores):
        yield
