"""The methods paragraph's sentences on people's codes."""

from surveytopics.analysis.coders.prose import Writing
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation.corrected import covered
from surveytopics.analysis.human.accuracy import accuracy

_SARNDAL = "Särndal, C.-E., Swensson, B., and Wretman, J. (1992). Model Assisted Survey Sampling. Springer."
_TANGO = (
    "Tango, T. (1998). Equivalence test and confidence interval for the difference in proportions for the "
    "paired-sample design. Statistics in Medicine, 17(8), 891–908."
)


def describe_check(coding: Coding, writing: Writing) -> str:
    if not coding.human_codes:
        return ""
    placed = coding.placed_codes
    if coding.is_coded_by_people:
        return "People coded every answer, and the shares count their codes."
    if not placed.draws:
        return f"People coded {len(placed.coded.rows):,} answers, but no random sample to correct the shares."
    what = "mentions" if len(coding.respondents.texts) == 1 else "mentions in the first text column alone"
    if placed.has_single_codes:
        what += " and of main topics"
    if not covered(placed.draws).all():
        what += ", but for codes that were added since,"
    return (
        f"A person coded a random sample of {placed.checked:,} answers, on which the "
        f"machine's F1 was {accuracy(coding)['f1'].iloc[-1]:.2f}. The shares of {what} were corrected by the two-phase "
        f"regression estimator {writing.cite('Särndal et al., 1992', _SARNDAL)}. Their standard errors include both "
        "phases, and their intervals are score intervals that allow for errors which the sample did not show "
        f"{writing.cite('Tango, 1998', _TANGO)}."
    )
