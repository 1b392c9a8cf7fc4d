"""Independent tasks on local cores, or on whatever back end joblib is configured with."""

from collections.abc import Callable, Iterable


def run_tasks[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], *, processes: bool = False
) -> list[Result]:
    """Apply `work` to each task and keep the order. A task carries its own seed, so workers cannot change results.

    Threads start at once and suit kernels that release the GIL; `processes` suits long tasks in plain Python.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    prefer = "processes" if processes else "threads"
    _, configured_jobs = get_active_backend()
    return Parallel(n_jobs=configured_jobs or -1, prefer=prefer)(delayed(work)(task) for task in tasks)
