"""The time and peak memory of a fresh process, within limits.

Linux counts a parent's memory in its child's peak, so the measuring process must import nothing large.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SECONDS_BETWEEN_LOOKS = 0.25
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # or a large peer compiles its sources in every run


@dataclass(frozen=True)
class Outcome:
    """`problem` is empty only if the process ran to its end without an error."""

    problem: str = ""
    seconds: float = float("nan")
    megabytes: float = float("nan")
    last_line: str = ""


def run_process(
    command: Sequence[str | Path], variables: Mapping[str, str], seconds: float, megabytes: float, *, show: bool = False
) -> Outcome:
    """The peak is the largest process's own, or the largest sum seen over it and its children."""
    finished, problem, peak = threading.Event(), "", 0.0

    def watch() -> None:
        nonlocal problem, peak
        while not finished.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error, ProcessLookupError):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family) / 1e6)
                if peak > megabytes or time.perf_counter() - began > seconds:
                    problem = "not run: stopped at " + (
                        f"{megabytes:.0f} MB" if peak > megabytes else f"{seconds:.0f} s"
                    )
                    os.killpg(process.pid, signal.SIGKILL)

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        streams = {} if show else {"stdout": output, "stderr": errors}
        began = time.perf_counter()
        child = subprocess.Popen(command, env=os.environ | KEEP_BYTECODE | variables, start_new_session=True, **streams)
        process = psutil.Process(child.pid)
        threading.Thread(target=watch, daemon=True).start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:  # the child has its own session, so the terminal does not tell it
            os.killpg(child.pid, signal.SIGKILL)
            raise
        elapsed, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        finished.set()
        stream = errors if child.returncode else output
        stream.seek(0)
        last_line = stream.read().strip().rpartition("\n")[2]
    if child.returncode:
        return Outcome(problem or f"failed with status {child.returncode}: {last_line}")
    own_peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Outcome("", elapsed, max(peak, own_peak), last_line)
