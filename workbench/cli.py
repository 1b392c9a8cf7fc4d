"""The command line."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from surveytopics import __version__
from surveytopics.analysis.language_model.options import AwaitingReplies
from surveytopics.commands import checking, fitting, results, review, series, sharing, tables, waves
from surveytopics.preprocess.errors import InputError

app = typer.Typer(
    help="Topics and population shares from the open-ended answers of a complex survey.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, which hold respondents' answers
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
for command in (
    fitting.demo,
    fitting.inspect,
    fitting.fit,
    results.predict,
    waves.waves,
    review.review,
    checking.sample,
    checking.validate,
    checking.agreement,
    series.reproduce,
    series.figures,
    sharing.report,
    sharing.export,
    tables.tables,
    tables.regress,
):
    summary = str(command.__doc__).splitlines()[0]  # which the list of commands would otherwise cut short
    app.command(cls=fitting.FitCommand if command is fitting.fit else None, short_help=summary)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"surveytopics {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects that live to the end. Collecting among them, or at exit, takes a tenth of a small fit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, redirected output lacks most alphabets.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(windows_expand_args=False)  # or `--replicates rep*` would become the names of files
    except AwaitingReplies as waiting:
        print(waiting)
        sys.exit(3)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
