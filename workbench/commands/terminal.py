"""Progress bars and tables in the terminal. Users' text is never read as markup or as a control code."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.estimation.returning import is_unsteady
from surveytopics.analysis.inputs import stages
from surveytopics.preprocess.files.columns import printable


def say(message: str) -> None:
    Console(soft_wrap=True).print(_plain(message))


@contextmanager
def progress_bars() -> Iterator[stages.Progress]:
    console, tasks = Console(stderr=True), dict[str, TaskID]()
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total if done else None)

        yield show


def show_table(table: pd.DataFrame, title: str = "") -> None:
    """Floats are shown as percentages."""
    shown = Table(title=_plain(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name, column in table.items():
        shown.add_column(
            _plain(name),
            justify="right" if column.dtype.kind in "iuf" else "left",
            overflow="fold",
            no_wrap=(column.dtype.kind in "iuf" and len(str(name)) < 16) or "interval" in str(name),
        )
    for row in table.itertuples(index=False):
        cells = ("" if pd.isna(cell) else percent(cell) if isinstance(cell, float) else cell for cell in row)
        shown.add_row(*map(_plain, cells))
    console = Console()
    if title:  # a table without one has a blank first line
        console.print()
    Console(width=console.width if console.is_terminal else 120).print(shown)


def topic_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's number and label. A net has no number of its own to show."""
    is_code = table.get("kind", pd.Series("code", table.index)) == "code"
    labels = table["label"].where(is_code, "Net: " + table["label"])
    labels = labels.where(~is_unsteady(table), labels + " ‡")
    return pd.DataFrame({"topic": table["topic"].astype("Int64").where(is_code), "label": labels})


def intervals(table: pd.DataFrame) -> pd.Series:
    """Each interval as text, with a star if the estimate is flagged."""
    ends = zip(table["lower"], table["upper"], table["flag"], strict=True)
    return pd.Series([f"{low:.1%} to {high:.1%}{' *' if flag else ''}" for low, high, flag in ends], table.index)


def explain(table: pd.DataFrame) -> None:
    say(table.attrs["note"])
    if flags := sorted(set(table["flag"]) - {""}):
        say(f"* Rests on {' or '.join(flags)}.")
    if is_unsteady(table).any():
        say("‡ Independent searches do not reliably find this topic, so do not publish its share.")


def _plain(value: object) -> Text:
    return Text(printable(value))
