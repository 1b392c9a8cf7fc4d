"""Drawing a folder's figures in a second process, while the fit goes on.

Importing matplotlib and setting text are plain Python, which threads could not share out.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from surveytopics.analysis import figures
from surveytopics.models.parallel import local_cores

if TYPE_CHECKING:
    from surveytopics.analysis.figures.style import Page


@dataclass(frozen=True, eq=False)
class Sketch:
    """A figure that is not drawn yet."""

    kind: str
    table: pd.DataFrame
    top: int | None = None

    def page(self) -> "Page":
        return getattr(figures, f"draw_{self.kind}")(self.table, **({"top": self.top} if self.top else {}))


type Painter = Callable[[Mapping[Path, Sketch]], AbstractContextManager[None]]  # the files are there when it ends


@contextmanager
def painting_here(sketches: Mapping[Path, Sketch]) -> Iterator[None]:
    yield
    _paint(sketches)


@contextmanager
def painter_aside() -> Iterator[Painter]:
    """For one use. Enter it early, so that the process has made its imports by then."""
    if local_cores() == 1:
        yield painting_here
        return
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    @contextmanager
    def painting(sketches: Mapping[Path, Sketch]) -> Iterator[None]:
        assert process.stdin
        with suppress(OSError), process.stdin:
            pickle.dump(sketches, process.stdin)
        try:
            yield
        except BaseException:
            process.kill()  # before its folder is removed
            raise
        if process.wait():
            _paint(sketches)  # here, where any error is shown

    with process:
        try:
            yield painting
        finally:
            process.kill()


def serve() -> None:
    for module in ("shares", "words"):
        import_module(f"{figures.__name__}.{module}")
    import_module("matplotlib.backends.backend_agg")
    _paint(pickle.load(sys.stdin.buffer))


def _paint(sketches: Mapping[Path, Sketch]) -> None:
    for path, sketch in sketches.items():
        figures.save_png(sketch.page(), path, quick=True)
