"""The command that compares the waves of a survey."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surveytopics.commands.options import OptionalOut, csv_name, option
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.limits import refuse_too_many_waves

if TYPE_CHECKING:
    import pandas as pd

    from surveytopics.api.waves import Waves

_WAVES_ACROSS = 5  # of a table in the terminal


def _figure_name(path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"The figure {path.name!r} should end in .png, .pdf or .svg.")
    return path


def waves(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR DIR [DIR]...", help="The waves' results folders, earliest first.")
    ],
    of: Annotated[str, option("main for the main topics, or mentions.", "MEASURE")] = "main",
    out: OptionalOut = None,
    figure: Annotated[Path | None, option("The trend, as .png, .pdf or .svg.", "FILE", callback=_figure_name)] = None,
    top: Annotated[int | None, option("Draw only so many of the largest topics.", "N", min=1)] = None,
    new_codebook: Annotated[
        Path | None, option("Write the frame with the themes that have emerged.", "FILE", callback=csv_name)
    ] = None,
    panel: Annotated[
        bool | None,
        option("Whether equal ids are the same people. By default the data decide.", None, "--panel/--no-panel"),
    ] = None,
    since: Annotated[str, option("Measure change from the first wave, or from the previous.", "WAVE")] = "first",
    only_question: Annotated[str | None, option("One of the fits' several questions.", "NAME")] = None,
    allow: Annotated[
        list[str] | None,
        option("A difference that is meant: weights, where, questions, base, language or nonanswers.", "KIND"),
    ] = None,
) -> None:
    """Show how the shares changed over the waves, under the first wave's frame, and which themes have emerged."""
    from surveytopics.api.fit import load
    from surveytopics.api.waves import Waves
    from surveytopics.commands.output import write_table
    from surveytopics.preprocess.files.writing import write_file
    from surveytopics.store.folders import refuse_inputs

    files = [path for path in (out, figure, new_codebook) if path is not None]
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("--out and --new-codebook name the same file. Give each its own.")
    refuse_too_many_waves(len(folders))
    for path in files:
        refuse_inputs(path, folders)
    fits = dict(zip(_names(folders), map(load, folders), strict=True))
    series = Waves(fits, panel=panel, allow=[kind.lower() for kind in allow or ()])
    changes = series.changes(of=of.lower(), question=only_question, since=since.lower())
    _show(changes)
    write_table("waves", changes, out)
    if figure is not None:
        write_file(figure, series.plot_shares(of=of.lower(), question=only_question, top=top).savefig, "waves")
    _show_emerged(series, new_codebook)


def _names(folders: list[Path]) -> list[str]:
    """The folders' own names if those tell them apart, or else their paths, or else their places too."""
    for names in ([folder.resolve().name for folder in folders], list(map(str, folders))):
        if len(set(names)) == len(names):
            return names
    return [f"{folder} ({place})" for place, folder in enumerate(folders, 1)]


def _show(changes: "pd.DataFrame") -> None:
    """Every wave's shares, and the last wave's change."""
    import pandas as pd

    from surveytopics.commands.terminal import explain, intervals, say, show_table, topic_columns

    later = [rows.reset_index(drop=True) for _, rows in changes.groupby("wave", sort=False)]
    first, last = later[0], later[-1]
    shares = [first["earlier_share"].rename(first["earlier_wave"][0])]
    shares += [rows["later_share"].rename(rows["wave"][0]) for rows in later]
    change = [last["difference"].rename("change"), intervals(last).rename("95% interval")]
    for start in range(0, len(shares), _WAVES_ACROSS):
        end = start + _WAVES_ACROSS
        show_table(pd.concat([topic_columns(last), *shares[start:end], *change * (end >= len(shares))], axis=1))
    earlier, unseen = last["earlier_wave"][0], last["unseen_word_rate"][0]
    say(f"The change is from {earlier!r} to {last['wave'][0]!r}. Of that wave's words, {unseen:.1%} are new.")
    last.attrs = changes.attrs
    explain(last)


def _show_emerged(series: "Waves", new_codebook: Path | None) -> None:
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import say, show_table

    try:
        themes = series.emerged()
    except InputError as error:  # The changes stand without it, as on a machine that lacks the encoder.
        if new_codebook is not None:
            raise
        say(f'"Other" was not searched for new themes. {error}')
        return
    write_table("waves", series.new_codebook().table(), new_codebook)
    if themes.empty:
        say('No theme has emerged in "other".')
        return
    columns = ["theme", "found in", "first wave", "that wave", "keywords"]
    show_table(themes.set_axis(columns, axis=1), 'Themes that have emerged in "other":')
    say(themes.attrs["note"])
    step = f"The frame with these themes is in {new_codebook}" if new_codebook else "Save them with --new-codebook FILE"
    say(f"{step}. To see their trend, fit the first wave with that --codebook, and run `waves` again.")
