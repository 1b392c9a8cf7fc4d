"""Run the notebooks one after another in one kernel, so that libraries are imported and models compiled only once."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from papermill.inspection import inspect_notebook
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from surveytopics.preprocess.errors import InputError
from surveytopics.series.notebook import Series
from surveytopics.series.output import Entries

_FORGET = "get_ipython().reset()"


def notebooks() -> list[Path]:
    return sorted(Path(str(files("surveytopics.notebooks"))).glob("*.ipynb"))


def run_series(series: Series, paths: list[Path], report: Callable[[str], None]) -> None:
    """Each notebook gets those of `params`, `out`, `quick` and `seed` that its parameters cell names."""
    offered = {"params": series.parameters, "out": str(series.out), "quick": series.quick, "seed": series.seed}
    with _kernel() as client:
        for path in paths:
            report(f"Running {path.stem}")
            declared = inspect_notebook(str(path))
            given = {name: value for name, value in offered.items() if name in declared}
            notebook = parameterize_notebook(load_notebook_node(str(path)), given)
            try:
                for client.nb in (nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(_FORGET)]), notebook):
                    client.execute()
            except CellExecutionError as error:
                if error.ename == InputError.__name__:
                    raise InputError(error.evalue) from None
                saved = series.out / "notebooks" / path.name
                raise ChildProcessError(f"{error.ename}: {error.evalue}\nThe traceback is in {saved}.") from None
            except DeadKernelError:
                raise ChildProcessError(
                    f"{path.stem} was interrupted, or ran out of memory. The same command resumes from the stored fits."
                ) from None
            finally:
                series.add(partial(_write, notebook, path))


def _write(notebook: nbformat.NotebookNode, path: Path, staging: Path) -> Entries:
    (staging / "notebooks").mkdir()
    nbformat.write(notebook, staging / "notebooks" / path.name)
    return {"notebooks": {path.stem: path.name}}


@contextmanager
def _kernel() -> Iterator[NotebookClient]:
    """With no folder of kernels to search, the only one is the running interpreter's. On POSIX it opens no port."""
    with tempfile.TemporaryDirectory() as folder:
        sockets = {"transport": "ipc", "ip": str(Path(folder) / "kernel")} if os.name == "posix" else {}
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **sockets)
        settings = {"resources": {"metadata": {"path": folder}}, "startup_timeout": 300, "record_timing": False}
        client = NotebookClient(nbformat.v4.new_notebook(), manager, **settings)
        try:
            yield client
        finally:
            if client.kc is not None:
                client.kc.stop_channels()
            if manager.has_kernel:
                run_sync(manager.shutdown_kernel)()
