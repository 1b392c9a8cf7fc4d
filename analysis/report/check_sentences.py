"""The methods paragraph's sentences on people's codes."""

from math import isnan

from surveytopics.analysis.coders.prose import Prose
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation.corrected import covered
from surveytopics.analysis.human.accuracy import accuracy
from surveytopics.analysis.report.team import Team
from surveytopics.preprocess.files.columns import counted

_SARNDAL = "Särndal, C.-E., Swensson, B., and Wretman, J. (1992). Model Assisted Survey Sampling. Springer."
_TANGO = (
    "Tango, T. (1998). Equivalence test and confidence interval for the difference in proportions for the "
    "paired-sample design. Statistics in Medicine, 17(8), 891–908."
)


def describe_check(coding: Coding, writing: Prose, team: Team | None) -> str:
    return " ".join(filter(None, [_correction(coding, writing, team), _team(team) if team else ""]))


def _team(team: Team) -> str:
    kappas = sorted(
        {f"{pair['total']['kappa']:.2f}" for pair in team.pairs if not isnan(pair["total"]["kappa"])}, key=float
    )
    kappa = f", with a pooled Cohen's kappa of {' to '.join(kappas[:: max(len(kappas) - 1, 1)])}" if kappas else ""
    return f"More than one person coded {counted(team.shared, 'answer')}{kappa}. {team.outcome}".strip()


def _correction(coding: Coding, writing: Prose, team: Team | None) -> str:
    columns = [column for column in coding.questions if column.human_codes]
    if not columns:
        return ""
    if coding.measure("mentions").base.coded_by == "people":
        return "People coded every answer, and the shares count their codes."
    if not (checked := sum(column.placed_codes.checked for column in columns)):
        coded = sum(len(column.placed_codes.coded.rows) for column in columns)
        return f"People coded {coded:,} answers, but no random sample to correct the shares."
    placed = next(column.placed_codes for column in columns if column.placed_codes.draws)
    what = "mentions"
    if len(coding.text_columns) > 1 and coding.checked_columns:
        what += " in each question that was checked, but not in the questions together,"
    if placed.has_single_codes:
        what += " and of main topics"
    if not covered(placed.draws).all():
        what += ", but for codes that were added since,"
    return (
        f"{'People' if team else 'A person'} coded a random sample of {checked:,} answers, on which the "
        f"machine's F1 was {accuracy(coding)['f1'].iloc[-1]:.2f}. The shares of {what} were corrected by the two-phase "
        f"regression estimator {writing.cite('Särndal et al., 1992', _SARNDAL)}. Their standard errors include both "
        "phases, and their intervals are score intervals that allow for errors which the sample did not show "
        f"{writing.cite('Tango, 1998', _TANGO)}."
    )
