"""The stages of a run: how long each took, and who is told about them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Progress = Callable[[str, int, int], None]  # the stage, the steps done, and the steps in all


class Stages:
    def __init__(self, progress: Progress | None = None) -> None:
        self.seconds: dict[str, float] = {}
        self.progress: Progress = progress or (lambda *_: None)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        self.progress(stage, 0, 1)
        began = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + time.perf_counter() - began
        self.progress(stage, 1, 1)
