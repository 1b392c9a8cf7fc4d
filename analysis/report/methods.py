"""A methods paragraph that follows a fit's settings and design, and the works that it cites."""

import re
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from surveytopics.analysis.coders.prose import Prose, series
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.report.check_sentences import describe_check
from surveytopics.analysis.report.comparisons import Comparison
from surveytopics.analysis.report.content import Content
from surveytopics.preprocess.respondents import Source
from surveytopics.preprocess.text.languages import LANGUAGES, stop_words, word_list

_REPLICATES = {
    "brr": "balanced repeated replication",
    "fay": "Fay's balanced repeated replication",
    "jk1": "delete-one jackknife",
    "jkn": "stratified jackknife",
    "bootstrap": "bootstrap",
    "sdr": "successive difference replication",
    "other": "with the survey's published factor",
}
_CONDITIONAL = "They are conditional on the chosen topics, and do not reflect the uncertainty of choosing them."


def methods(content: Content, groups: list[Comparison]) -> tuple[str, list[str]]:
    """The paragraph and its references."""
    result, coding, study = content.result, content.coding, anes_study(content.coding.respondents.source)
    writing = Prose(result.search, result.run.seed, not np.ptp(result.answers.weights), content.public)
    headline = content.headline
    rate = headline.answer_rate if writing.equal_weights else f"{headline.answer_rate}, weighted"
    sentences = [
        "The data are synthetic." if content.source.synthetic else "",
        f"The data are from the {study} (American National Election Studies)." if study else "",
        f"We analysed {_answers(content)} with surveytopics {version('surveytopics')}.",
        _cleaning(coding),
        result.coder.describe(writing),
        _hierarchy(coding),
        _mentions(coding),
        result.tone_coder.describe() if result.tone_coder else "",
        *_bases(content, rate),
        _intervals(coding, writing),
        _CONDITIONAL if result.coder.finds_topics else "",
        _pairing(content),
        describe_check(coding, writing, content.team),
        *_groups(groups, writing),
    ]
    if study:
        writing.references.add(
            f"American National Election Studies. {study} [dataset and documentation]. www.electionstudies.org"
        )
    return " ".join(filter(None, sentences)), sorted(writing.references)


def _answers(content: Content) -> str:
    answers = "open-ended answers" if content.answers is None else f"{content.answers:,} open-ended answers"
    if len(content.questions) == 1:
        question = content.source.wording(content.coding.text_columns[0])
        return f"{answers} to “{question}”" if question else answers
    people = f", from {content.respondents:,} respondents," * content.is_paired
    return f"{answers} to {len(content.questions)} questions{people} under one code frame"


def _bases(content: Content, rate: str) -> Iterator[str]:
    headline = content.headline
    whom, refer = headline.base.whom, f"refer to {headline.population}"
    if len(content.questions) == 1:
        yield f"Shares are among {whom} ({'answer rate ' * content.coding.of_all}{rate}), and {refer}."
        return
    yield f"Shares by question are among {whom} that question, and all shares {refer}."
    if not content.is_wide:
        yield f"Other shares pool the questions, so a person counts once for each question (answer rate {rate})."
    elif headline.of == "mentions":
        yield (
            f"Other shares are among {whom} any of the questions (answer rate {rate}), and count a person once for a "
            "topic, wherever they raised it."
        )
    else:
        yield f"Other shares of main topics are of the first question alone (answer rate {rate})."


def _pairing(content: Content) -> str:
    if not content.is_paired or content.coding.intervals == "posterior":
        return ""
    paired = "differences between questions are paired"
    if content.source.columns["psu"] or content.coding.respondents.design.replicates:
        return f"A respondent’s answers were kept together, so {paired}."
    return f"The respondent, with all their answers, is the sampling unit, so {paired}."


def anes_study(source: Source) -> str | None:
    """The study's title, if the name of an input file shows it to be ANES's."""
    names = " ".join(source.checksums)
    found = re.search(r"(?i)(?<![a-z])anes(?![a-z])[\W_]*(time\W?series)?[\W_]*(\d{4})?", names)
    return found and " ".join(filter(None, ["ANES", found[2], found[1] and "Time Series", "Study"]))


def _cleaning(coding: Coding) -> str:
    cleaning, terms = coding.answers.corpus.lexicon.cleaning, len(coding.answers.corpus.vocabulary)
    removed = {
        "punctuation": True,
        "numbers": cleaning.remove_numbers,
        "stop words": cleaning.stop_words and stop_words(cleaning.language),
        "filler words": cleaning.filler and word_list("filler", cleaning.language),
        "a list of further words": cleaning.extra_stop_words,
        f"words found in fewer than {cleaning.min_answers} answers": cleaning.min_answers > 1,
        f"words found in over {cleaning.max_share:.0%} of the answers": cleaning.max_share < 1,
    }
    steps = {
        "repaired spelling": cleaning.spelling or cleaning.corrections,
        "merged the forms of each word": cleaning.families,
        "kept negated words apart": cleaning.negates,
        "joined frequent pairs of words": cleaning.phrases,
    }
    left_out = "Blank answers and non-answers" if cleaning.nonanswers else "Blank answers"
    if not coding.has_other:
        left_out += ", and answers that cleaning left without words,"
    removals, further = (series([what for what, done in kind.items() if done]) for kind in (removed, steps))
    return (
        f"{left_out} were left out. Cleaning removed {removals} from the {LANGUAGES[cleaning.language].title()} text."
        f"{f' It also {further}.' if further else ''} The vocabulary had {terms:,} terms."
    )


def _mentions(coding: Coding) -> str:
    sentences = []
    if coding.headline == "mentions":
        sentences.append("An answer can have several topics, so we report the share who mention each.")
    if coding.frame.nets:
        sentences.append("A net is the share who mention any of its topics.")
    return " ".join(sentences)


def _hierarchy(coding: Coding) -> str:
    if coding.regression is None:
        return ""
    covariates = coding.regression.covariates
    label = coding.respondents.source.label
    effects = {
        "fixed": [" × ".join(map(label, term)) for term in covariates.terms],
        "random": list(map(label, covariates.random)),
    }
    parts = [f"{kind} effects of {series(names)}" for kind, names in effects.items() if names]
    text = f"The topic shares followed a multinomial logit with {', and '.join(parts)}"
    if coding.draws is None:
        text += ", fitted with the topics held fixed"
    if np.allclose(coding.regression.weights, coding.answers.weights):
        return f"{text}."
    within = " within each level of the finest random effect" if covariates.random else ""
    return f"{text}. For it the weights were scaled to sum to Kish's effective sample size{within}."


def _intervals(coding: Coding, writing: Prose) -> str:
    overall, design, columns = (
        coding.measure(coding.headline).overall,
        coding.respondents.design,
        coding.respondents.source.columns,
    )
    if coding.intervals == "posterior":
        kind = "central intervals of the pseudo-posterior"
        if not overall.from_draws:
            kind = f"Wilson intervals {writing.cite('Wilson, 1927')} at the pseudo-posterior's approximate variance"
        return f"The 95% intervals are {kind}, and take no account of the sample design."
    if design.replicates is not None:
        kind = _REPLICATES[design.replicates.method]
        variance = f"applying {len(design.replicates.factors)} replicate weights ({kind}) to the linearised estimates"
    else:
        strata, psus = len(design.sampling_fractions), design.psus.max() + 1
        units = f"{psus:,} primary sampling units" if columns["psu"] else "respondents as the sampling units"
        variance = f"Taylor linearisation {writing.cite('Binder, 1983')}, with {units}"
        if strata > 1:
            variance += f" in {strata:,} strata"
        if design.sampling_fractions.any():
            variance += " and a finite-population correction"
        if design.later_stages:
            variance += f", over {len(design.stages)} stages of sampling"
    fitting = "allow for the estimation of" if coding.evidence.allows_for_fitting else "hold fixed"
    allowance = (
        " Topics fit best the answers in which they were found, so each share's interval was extended on one side by "
        "that bias, as estimated from searches in two halves of the sample."
    )
    return (
        f"Standard errors come from {variance}; they {fitting} the model's parameters. The 95% intervals are Wilson "
        f"intervals {writing.cite('Wilson, 1927')} at the effective sample size, with {overall.df:,.0f} degrees of "
        f"freedom overall.{allowance if np.any(overall.allowance) else ''}"
    )


def _groups(groups: list[Comparison], writing: Prose) -> Iterator[str]:
    if direct := series([group.name for group in groups if not group.from_model]):
        yield f"Shares by {direct} were estimated directly, from each group's own answers."
    if modelled := series([group.name for group in groups if group.from_model and not group.is_corrected]):
        yield f"Shares by {modelled} are the model's, averaged over each group's members."
    if corrected := series([group.name for group in groups if group.from_model and group.is_corrected]):
        yield (
            f"Corrected shares by {corrected} come from hierarchical logistic regressions of the machine's codes, and "
            "of the person's given the machine's, with the same effects. They were fitted by Laplace's approximation, "
            "and adjusted to average to the corrected shares of everyone."
        )
    if areas := series([group.name for group in groups if group.interval == "model"]):
        yield f"The intervals by {areas} come from the model, not from the design."
    if tested := series([group.name for group in groups if group.test]):
        yield (
            f"Direct estimates by {tested} were compared by second-order Rao–Scott tests "
            f"{writing.cite('Rao and Scott, 1984')}, with no adjustment for multiple comparisons."
        )
