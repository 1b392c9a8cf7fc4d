"""The commands that run the notebook series and draw figures again."""

from pathlib import Path
from typing import Annotated

import typer

from surveytopics.commands.options import OutFolder, option


def reproduce(
    out: OutFolder,
    dataset: Annotated[str | None, option("demo (the default), anes2016, anes2020 or anes2024.", "NAME")] = None,
    params: Annotated[Path | None, option("A YAML or JSON file that describes any survey.", "FILE")] = None,
    data: Annotated[Path | None, option("The folder of ANES files. By default data/raw.", "DIR")] = None,
    topics: Annotated[str | None, option("The number of topics. By default the 1% rule's.", "N|auto")] = None,
    draws: Annotated[int | None, option("Draws per chain. By default chains run until they pass.", "N")] = None,
    quick: Annotated[
        bool, option("Try the series out, with few draws unless they are given.", None, "--quick")
    ] = False,
    seed: Annotated[int | None, option("The same seed gives the same tables.", "N")] = None,
) -> None:
    """Run the notebooks that give the paper's tables and figures."""
    from surveytopics.commands.terminal import say
    from surveytopics.series.notebook import Series
    from surveytopics.series.runner import notebooks, run_series

    series = Series(params, out, dataset=dataset, data=data, topics=topics, draws=draws, quick=quick or None, seed=seed)
    say(repr(series.survey))
    run_series(series, notebooks(), say)
    say(f"Open {out / 'index.html'}")


def figures(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by reproduce, fit or demo.")],
) -> None:
    """Draw a folder's figures again as PNG, PDF and CSV, without fitting."""
    from surveytopics.commands.terminal import say
    from surveytopics.series.output import redraw

    say(f"Drew {redraw(folder)} figures. Open {folder / 'index.html'}")
