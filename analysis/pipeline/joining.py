"""The result that tables show, in which the codes that the coder cannot tell apart count as one."""

from dataclasses import replace

import numpy as np

from surveytopics.analysis.coders.joint import Groups, JointCoder
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.codings.scoring import Predictions, Scoring
from surveytopics.analysis.codings.tones import NO_TONE, joined
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.estimation.measures import unions
from surveytopics.analysis.pipeline.preparing import Prepared
from surveytopics.analysis.pipeline.result import Result

# A group is taught once people have given each of its codes a few times, or its codes together many times.
_EACH_TAUGHT, _ALL_TAUGHT = 2, 20


def as_reported(result: Result) -> Result:
    """Sheets, the codebook and what is stored keep the codes apart, so they take the result itself."""
    return with_joined(result, joint_groups(result))


def joint_groups(result: Result) -> Groups:
    """The untaught ones whose shares no person's codes correct."""
    groups, coding = untaught_groups(result), result.coding
    if not groups or not result.human_codes:
        return groups
    measure = coding.measure("mentions", None, coding.checked_columns)
    are_settled = measure.are_corrected | (measure.base.coded_by == "people")
    settled = {entry.id for entry, own in zip(coding.frame.entries, are_settled, strict=False) if own}
    return [group for group in groups if not settled.issuperset(group)]


def untaught_groups(result: Result) -> Groups:
    frame, coder = result.coder.frame, result.coder.underlying
    if not isinstance(coder, ThemeCoder | TaughtCoder) or not (joints := coder.frame.joints):
        return []
    given = result.human_codes.teaching(frame).mentions.sum(axis=0)
    times = {entry.id: count for entry, count in zip(frame.entries, given, strict=True)}
    ids, groups = [entry.id for entry in coder.frame.entries], []
    for joint in joints:
        counts = {ids[place]: times[ids[place]] for place in joint if ids[place] in times}
        if len(counts) > 1 and min(counts.values()) < _EACH_TAUGHT and sum(counts.values()) < _ALL_TAUGHT:
            groups.append(list(counts))
    return groups


def with_joined(result: Result, groups: Groups) -> Result:
    """It needs no encoder."""
    if not groups:
        return result
    coder, run = JointCoder.of(result.coder, groups), result.run
    if run.stability is not None:
        kept = np.r_[0, coder.parts.argmax(axis=0) + 1]
        run = replace(run, stability=run.stability.iloc[kept].assign(topic=range(len(kept))).reset_index(drop=True))
    scorings = [_joined_scoring(scoring, coder) for scoring in result.scorings]
    tones = None if result.tones is None else _joined_tones(result, result.tones, coder.parts)
    shown = replace(result, run=run, coder=coder, scorings=scorings, tones=tones, regression=None)
    if result.regression is None or not result.is_fitted:
        return shown
    covariates, coding = result.regression.covariates, shown.coding
    regressors = Prepared(result.respondents, result.answers, covariates).regressors_for(len(coding.numbers))
    assert regressors is not None
    evidence, weights = coding.evidence.as_mixture(), coding.answers.weights
    return replace(shown, regression=fit_regression(covariates, regressors, evidence, weights, None, paper=None))


def _joined_scoring(scoring: Scoring, coder: JointCoder) -> Scoring:
    if (own := scoring.predictions) is not None:
        chances = np.column_stack([own.probabilities[:, part].max(axis=1) for part in coder.parts.T])
        own = Predictions(chances, unions(own.mentions, coder.parts))
    return Scoring(coder.over(scoring.evidence), own)


def _joined_tones(result: Result, tones: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Those of the codes that an answer mentions, or else the first code's."""
    mentions = np.concatenate([coding.mentions for coding in result.codings])
    mentioned = joined(np.where(mentions, tones, NO_TONE), parts)
    return np.where(mentioned == NO_TONE, tones[:, parts.argmax(axis=0)], mentioned)
