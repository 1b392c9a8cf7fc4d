"""Praise and complaint in the terminal."""

import pandas as pd

from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.tables.tones import are_opinions, has_persons_tones
from surveytopics.api.fit import Fit
from surveytopics.commands.terminal import explain, intervals, say, show_table, topic_columns


def summarise_tones(fitted: Fit) -> None:
    """Or suggest them, if the answers are plainly opinions."""
    if not fitted.coding.has_tones:
        if are_opinions(fitted.coding):
            say("Many answers praise or complain. Add --tone to count the two apart for each topic.")
        return
    table = fitted.praise_and_complaint()
    sides = [table[table["side"] == side].reset_index(drop=True) for side in SIDES]
    shown = [
        pd.DataFrame({side: own["share"], "95% interval": intervals(own)})
        for side, own in zip(SIDES, sides, strict=True)
    ]
    show_table(pd.concat([topic_columns(sides[0]), *shown], axis=1), "Praise and complaint")
    explain(table)
    if has_persons_tones(fitted.coding):
        say(fitted.tone_accuracy().attrs["note"])
