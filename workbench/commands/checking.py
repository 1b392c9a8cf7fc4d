"""The commands that draw answers for a person to code, and say what their codes show."""

from typing import TYPE_CHECKING, Annotated

from surveytopics.commands.options import File, OptionalOut, OutFile, Results, Seed, option

if TYPE_CHECKING:
    from surveytopics.api.fit import Fit


def sample(
    results: Results,
    out: OutFile,
    size: Annotated[int, option("How many answers.", "N")] = 300,
    teach: Annotated[bool, option("Choose the answers that would teach the coder most.", None, "--teach")] = False,
    seed: Seed = 0,
) -> None:
    """Draw answers that nobody has coded, for a person to check or to teach with."""
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import say

    drawn = load(results).teaching_sample(size) if teach else load(results).check_sample(size, seed)
    write_table("sample", drawn, out, results)
    say(f"Wrote {len(drawn):,} answers to {out}.")
    say(f"Fill in `code` with labels from {results / 'codebook.csv'}, joined by |, or with `other` if none applies.")
    say(f"Then add --codebook {results / 'codebook.csv'} --coded {out} to the same `fit` command, and run it again.")
    if not teach:
        say("Give it with --checked in place of --coded to correct the shares and leave the coder as it is.")


def validate(
    results: Results,
    file: File,
    out: OptionalOut = None,
    width: Annotated[float | None, option("Say how many more checks give intervals this wide, as 0.04.", "X")] = None,
) -> None:
    """Read a coded sample back, for agreement and corrected shares."""
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import explain, intervals, say, show_table

    checked = load(results).validate(file, width=width)
    table = checked.table
    shown = table[["topic", "label", "coded", "precision", "recall", "f1", "model_share"]]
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
        say("They came without chances, so they only teach, and the shares are not corrected.")
        say("If a sheet is a random sample, give it with --checked too. Otherwise draw a check with `sample`.")
    for pair in fitted.agreement().query("topic.isna()").itertuples():
        say(f"{pair.first} and {pair.second} share {pair.coded:,} answers: F1 {pair.f1:.2f}, kappa {pair.kappa:.2f}.")
    for note in coding.human_codes.notes:
        say(note)
