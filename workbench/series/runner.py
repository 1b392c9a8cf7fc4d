"""Run the notebooks one after another in one kernel, so that libraries are imported and models compiled only once."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook
from papermill.inspection import inspect_notebook
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from surveytopics.analysis.language_model.options import AwaitingReplies
from surveytopics.preprocess.errors import InputError
from surveytopics.series.notebook import Series
from surveytopics.series.output import Entries, unassigned
from surveytopics.series.pages import notebook_html, title_of


def notebooks() -> list[Path]:
    return sorted(Path(str(files("surveytopics.notebooks"))).glob("*.ipynb"))


def run_series(series: Series, paths: list[Path], report: Callable[[str], None]) -> None:
    """Each notebook gets those of `params`, `out`, `quick` and `seed` that its parameters cell names."""

    async def run_all() -> None:
        async with _kernel() as client:
            for path in paths:
                report(f"Running {path.stem}")
                await _run(client, series, path)

    series.add(lambda _: {"planned": {path.stem: path.name for path in paths}})
    asyncio.run(run_all(), loop_factory=asyncio.SelectorEventLoop)  # ZeroMQ cannot use Windows's default loop


async def _run(client: NotebookClient, series: Series, path: Path) -> None:
    offered = {"params": series.parameters, "out": str(series.out), "quick": series.quick, "seed": series.seed}
    given = {name: offered[name] for name in inspect_notebook(str(path)) if name in offered}
    notebook = parameterize_notebook(load_notebook_node(str(path)), given)
    finished = False
    try:
        await _execute(client, new_notebook(cells=[new_code_cell("get_ipython().reset()")]))
        await _execute(client, notebook)
        finished = True
    except CellExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        if error.ename == AwaitingReplies.__name__:
            raise AwaitingReplies(error.evalue) from None
        saved = series.out / "notebooks" / path.name
        raise ChildProcessError(f"{error.ename}: {error.evalue}\nThe traceback is in {saved}.") from None
    except DeadKernelError:
        # nbclient reports Ctrl-C, which cancels this task, as a dead kernel too.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
        raise ChildProcessError(
            f"Python was stopped in {path.stem}, perhaps for lack of memory. The same command resumes the run."
        ) from None
    finally:
        series.add(partial(_write, notebook, path, series.out, finished))


async def _execute(client: NotebookClient, notebook: nbformat.NotebookNode) -> None:
    """Cell by cell, because the client's own loop takes over Ctrl-C and shuts down a kernel that it does not own."""
    client.nb = notebook
    client.reset_execution_trackers()
    for index, cell in enumerate(notebook.cells):
        await client.async_execute_cell(cell, index, execution_count=client.code_cells_executed + 1)


def _write(notebook: nbformat.NotebookNode, path: Path, out: Path, finished: bool, staging: Path) -> Entries:
    """The executed notebook and its page. What was drawn since the last notebook is this one's."""
    (staging / "notebooks").mkdir()
    nbformat.write(notebook, staging / "notebooks" / path.name)
    (staging / "notebooks" / f"{path.stem}.html").write_text(notebook_html(notebook), encoding="utf-8")
    claimed = {
        kind: {name: entry | {"notebook": path.stem} for name, entry in entries.items()}
        for kind, entries in unassigned(out).items()
    }
    return claimed | {"notebooks": {path.stem: {"title": title_of(notebook), "finished": finished}}}


@asynccontextmanager
async def _kernel() -> AsyncIterator[NotebookClient]:
    """With no folder of kernels to search, the only one is the running interpreter's. On POSIX it opens no port."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sockets = {"transport": "ipc", "ip": str(Path(folder) / "kernel")} if os.name == "posix" else {}
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **sockets)
        settings = {"resources": {"metadata": {"path": folder}}, "startup_timeout": 300, "record_timing": False}
        client = NotebookClient(new_notebook(), manager, **settings)
        try:
            await client.async_start_new_kernel()
            await client.async_start_new_kernel_client()
            yield client
        finally:
            if client.kc is not None:
                client.kc.stop_channels()
            if manager.has_kernel:
                await manager.shutdown_kernel()
