"""The commands that make further tables of a saved fit."""

from pathlib import Path
from typing import Annotated

import typer

from surveytopics.commands.options import OptionalOut, Results, conditions, option


def tables(
    results: Results,
    out: Annotated[Path, option("The Excel workbook to write.", "FILE.xlsx")],
    by: Annotated[
        list[str] | None, option("A column of groups; 'a*b' nests b in a. By default those that the fit named.", "COL")
    ] = None,
    of: Annotated[str, option("mentions, main (topics), praise or complaint.", "MEASURE")] = "mentions",
    adjust: Annotated[
        str | None, option("holm or bonferroni, to adjust the letters for the number of tests.", "METHOD")
    ] = None,
) -> None:
    """Write a banner table: nets and codes by groups, with bases and significance letters."""
    from surveytopics.api.fit import load
    from surveytopics.commands.terminal import say

    say(str(load(results).tables(out, by, of=of.lower(), adjust=adjust and adjust.lower())))


def regress(
    results: Results,
    topic: Annotated[str, typer.Argument(metavar="TOPIC", help="A code's or a net's label, or a code's number.")],
    on: Annotated[list[str], option("A covariate; a:b is an interaction.", "COL")],
    reference: Annotated[list[str] | None, option("The level to compare the others with.", "COL=VALUE")] = None,
    out: OptionalOut = None,
) -> None:
    """Survey-weighted logistic regression of mentioning a code or net."""
    from surveytopics.api.fit import load
    from surveytopics.commands.output import write_table
    from surveytopics.commands.terminal import explain, show_table

    levels = {name: values[-1] for name, values in conditions("--reference", reference or []).items()}
    table = load(results).regress(topic, on, reference=levels)
    shown = {name: table[name].map("{:z.3f}".format) for name in ("estimate", "se", "lower", "upper", "odds_ratio")}
    stars = table["flag"].map(lambda flag: " *" if flag else "")
    show_table(table[["term"]].assign(**shown, p=table["p_value"].map("{:.2g}".format) + stars))
    explain(table)
    write_table("regress", table, out, results)
