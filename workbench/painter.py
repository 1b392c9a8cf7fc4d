"""Draws a fit's figures in a second process, which loads matplotlib while the first is still fitting."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surveytopics.analysis.figures.summary import Sketch

# Takes the sketches, and returns a function that waits for their PNGs.
type Painter = Callable[[list["Sketch"]], Callable[[], dict[str, bytes]]]


def paint(sketches: list["Sketch"]) -> dict[str, bytes]:
    from surveytopics.analysis import figures
    from surveytopics.analysis.figures.style import save_png

    images = {name: BytesIO() for name, _, _ in sketches}
    for name, drawer, table in sketches:
        save_png(getattr(figures, drawer)(table), images[name], quick=True)
    return {name: image.getvalue() for name, image in images.items()}


def paint_here(sketches: list["Sketch"]) -> Callable[[], dict[str, bytes]]:
    return partial(paint, sketches)


@contextmanager
def second_process() -> Iterator[Painter]:
    """It writes no file, and ends when its input closes, so it cannot outlive a command that is killed."""
    command = [sys.executable, "-P", "-m", __name__]
    # In a session of its own it does not also print a traceback on Ctrl-C.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdin is not None and process.stdout is not None
        requests, replies = process.stdin, process.stdout

        def send(sketches: list["Sketch"]) -> Callable[[], dict[str, bytes]]:
            pickle.dump(sketches, requests)
            requests.close()
            return partial(pickle.load, replies)

        try:
            yield send
        finally:
            process.kill()


if __name__ == "__main__":
    import gc

    gc.disable()
    from surveytopics.analysis.figures import shares, words  # noqa: F401

    if request := sys.stdin.buffer.read():
        sys.stdout.buffer.write(pickle.dumps(paint(pickle.loads(request))))
