"""The commands that draw answers for a person to code, and say what their codes show."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from surveytopics.commands.options import File, OptionalOut, OutFile, Results, Seed, option
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from surveytopics.api.fit import Fit


def sample(
    results: Results,
    out: OutFile,
    size: Annotated[int | None, option("How many answers: 300, or with --again all of the check.", "N")] = None,
    teach: Annotated[bool, option("Choose the answers that would teach the coder most.", None, "--teach")] = False,
    again: Annotated[bool, option("Copy the check without its codes, for a second person.", None, "--again")] = False,
    coder: Annotated[str, option("The name of the person who is to code the sheet.", "NAME")] = "",
    seed: Seed = 0,
) -> None:
    """Draw answers for a person to check or to teach with."""
    from surveytopics.analysis.human.draws import signed
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import say

    if teach and again:
        raise InputError("--again copies the check, and --teach chooses new answers. Give one of them.")
    fitted, count = load(results), 300 if size is None else size
    if again:
        drawn = fitted.blind_copy(coder, size, seed)
    else:
        drawn = signed(fitted.teaching_sample(count) if teach else fitted.check_sample(count, seed), coder)
    write_table("sample", drawn, out, results)
    say(f"Wrote {len(drawn):,} answers to {out}.")
    say(f"Fill in `code` with labels from {results / 'codebook.csv'}, joined by |, or with `other` if none applies.")
    if "tone" in drawn:
        say("Fill in `tone` with positive, negative, mixed or neutral: one for all codes, or each code's, joined by |.")
    if again:
        say(f"Then add {_option_for(fitted)} {out} to the same `fit` command, and run it again.")
        return
    say(f"Then add --codebook {results / 'codebook.csv'} --coded {out} to the same `fit` command, and run it again.")
    if not teach:
        say("Give it with --checked in place of --coded to correct the shares and leave the coder as it is.")


def agreement(
    results: Results,
    out: Annotated[Path | None, option("Write the disagreements here, as a sheet to settle.", "FILE")] = None,
) -> None:
    """Show how far the people who coded agree, and list their disagreements."""
    import pandas as pd

    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import say, show_table
    from surveytopics.preprocess.files.columns import counted

    fitted = load(results)
    if (table := fitted.agreement()).empty:
        raise InputError("No two people coded the same answers. Copy the check for a second with `sample --again`.")
    for (first, second), pair in table.groupby(["first", "second"], sort=False):
        shown = pair[["topic", "label"]].assign(
            kappa=_figures("{:5.2f}", pair["kappa"]),
            gap=_figures("{:+z5.1f}", 100 * pair["gap"]),
            **{"95% interval": _figures("{:+z.1f} to {:+z.1f}", 100 * pair["lower"], 100 * pair["upper"])},
        )
        counts = pair[["by_first", "by_second", "both"]].set_axis([f"by {first}", f"by {second}", "by both"], axis=1)
        show_table(pd.concat([shown.iloc[:, :2], counts, shown.iloc[:, 2:]], axis=1))
        say(f"On {pair['coded'].iloc[-1]:,} answers. The gap is {first}'s share less {second}'s, in points.")
    disputed = fitted.disagreements()
    if disputed.empty:
        say("No disagreement is left to settle.")
    elif out is None:
        say(f"They disagree on {counted(len(disputed), 'answer')} not yet settled. Add --out FILE for a sheet of them.")
    else:
        write_table("agreement", disputed, out, results)
        say(f"Wrote {counted(len(disputed), 'answer')} to {out}. Fill in `code` with the codes that you settle on.")
        say(f"Then add {_option_for(fitted)} {out} to the same `fit` command, and run it again.")


def _figures(form: str, *columns: "pd.Series") -> list[str]:
    return ["" if math.isnan(values[0]) else form.format(*values) for values in zip(*columns, strict=True)]


def _option_for(fitted: "Fit") -> str:
    """For a further sheet, so that it teaches only if the others do."""
    sheets = [sheet for column in fitted.coding.questions for sheet in column.human_codes.sheets]
    checks = [sheet for sheet in sheets if sheet.chances is not None]
    return "--coded" if any(sheet.teaches for sheet in checks or sheets) else "--checked"


def validate(
    results: Results,
    file: File,
    out: OptionalOut = None,
    width: Annotated[float | None, option("Say how many more checks give intervals this wide, as 0.04.", "X")] = None,
) -> None:
    """Read a coded sample back, for agreement and corrected shares."""
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import explain, intervals, say, show_table, topic_columns

    checked = load(results).validate(file, width=width)
    table = checked.table
    shown = topic_columns(table).join(table[["coded", "precision", "recall", "f1", "model_share"]])
    shown = shown.assign(corrected=table["share"], **{"95% interval": intervals(table)})
    show_table(shown if width is None else shown.assign(**{"more checks": table["more_checks"]}))
    explain(table)
    if width is not None and table["more_checks"].isna().any():
        say("Where `more checks` is empty, even coding every answer would leave a wider interval.")
    say(f"On {checked.coded:,} answers, weighted agreement is {checked.agreement:.1%} and kappa {checked.kappa:.2f}.")
    if table.attrs["measure"] == "mentions":
        say("The table is of mentions. An answer agrees if the machine's main topic is among the person's codes.")
    for note in checked.notes:
        say(note)
    write_table("validate", table, out, results, file)


def summarise_people(fitted: "Fit") -> None:
    """After a fit with people's codes: the mentions, how good the coder is, and how far people agree."""
    from surveytopics.analysis.codings.stamp import Stamp
    from surveytopics.commands.terminal import explain, intervals, say, show_table, topic_columns

    coding, overall = fitted.coding, fitted.accuracy().iloc[-1]
    is_checked, columns = overall["basis"] == "random check", coding.checked_columns
    if is_checked and (coding.headline != "mentions" or (columns and len(coding.text_columns) > 1)):
        table = fitted.mentions(columns=columns)
        show_table(topic_columns(table).assign(share=table["share"], **{"95% interval": intervals(table)}), "Mentions")
        explain(table)
    judged = f"{'a random sample of ' if is_checked else ''}{overall['coded']:,} answers"
    say(f"The machine's F1 is {overall['f1']:.2f} on {judged}, each predicted without its codes.")
    say(
        f"It gave {overall['by_both']:,} of the person's {overall['mentions']:,} codes, "
        f"and {overall['by_machine'] - overall['by_both']:,} others."
    )
    if not is_checked and not coding.is_coded_by_people:
        say("These answers only teach, so the shares are not corrected. To correct them, draw a check with `sample`.")
        if not all(Stamp.read(sheet.draw) for sheet in coding.human_codes.sheets):
            say("If a sheet is a random sample that you drew yourself, give it with --checked too.")
    for pair in fitted.agreement().query("topic.isna()").itertuples():
        say(f"{pair.first} and {pair.second} share {pair.coded:,} answers: F1 {pair.f1:.2f}, kappa {pair.kappa:.2f}.")
    if disputed := len(fitted.disagreements()):
        say(f"Answers in dispute: {disputed:,}. Each person's codes count for an equal part of them.")
        say("To settle them, run `surveytopics agreement DIR --out FILE`.")
    for note in coding.human_codes.notes:
        say(note)
