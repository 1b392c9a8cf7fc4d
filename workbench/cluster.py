"""A Dask cluster as a back end of joblib."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from distributed import Client, Future, KilledWorker
from joblib.parallel import ParallelBackendBase

import surveytopics
from surveytopics.preprocess.errors import InputError

SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 60


class _Cluster(ParallelBackendBase):
    """joblib's own Dask back end ignores a cluster of one core, and returns a cancelled task's error as its result."""

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(sum(self.client.nthreads().values()), 2)  # told 1, joblib would run the tasks here

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future) -> Any:
        try:
            return future.result()
        except KilledWorker as error:
            raise OSError("Several workers in turn died on the same task. Give each worker more memory.") from error
        except CancelledError as error:
            raise OSError("The cluster dropped a task, or its scheduler stopped. Check it, and run again.") from error


@contextmanager
def connected(address: str) -> Iterator[ParallelBackendBase]:
    """The cluster at `address`, once it has a worker and its workers have this version of the package."""
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` prints, "
            "such as tcp://HOST:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start some with: dask worker {address}") from error
        # A lambda travels as code, so it runs even where the package is missing.
        versions = client.run(lambda: import_module("surveytopics").__version__, on_error="return")
        if unfit := [worker for worker, version in versions.items() if version != surveytopics.__version__]:
            raise InputError(f"Install surveytopics {surveytopics.__version__} for the workers at {', '.join(unfit)}.")
        yield _Cluster(client)
