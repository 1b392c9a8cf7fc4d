"""The differences between two fits that would pass for a change in what people say."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.corpus import NONANSWER, build_corpus
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import counted, fold, listed, matching_columns
from surveytopics.preprocess.text.cleaning import Cleaning

type Difference = tuple[str, str] | None  # what each of two fits has, or None if they are alike


def allowed_differences(waves: Mapping[str, Result], allow: Collection[str]) -> list[str]:
    """A sentence on each way in which a wave is unlike the first. Any that is not in `allow` is refused."""
    for kind in allow:
        require_choice("difference to allow", kind, list(KINDS))
    (first_name, first), *later = waves.items()
    found = [
        (kind, f"{first_name!r} {sides[0]}, but {name!r} {sides[1]}.")
        for name, wave in later
        for kind, difference in KINDS.items()
        if (sides := difference(first, wave))
    ]
    if refused := [(kind, sentence) for kind, sentence in found if kind not in allow]:
        options = " ".join(dict.fromkeys(f"--allow {kind}" for kind, _ in refused))
        raise InputError(
            f"The waves were not fitted alike, which could pass for a change. {' '.join(s for _, s in refused)} "
            f"Fit them alike or, if the difference is meant, add {options}."
        )
    return [f"Unlike fits: {sentence}" for _, sentence in found]


def asked_questions(result: Result) -> list[str]:
    """The text columns, or the questions of a file with a row for each answer."""
    people = result.respondents
    if not _is_long(result):
        return list(people.source.columns["text"])
    assert people.questions is not None
    return list(people.questions[people.eligible].drop_duplicates().sort_values())


def nonanswer_rule(result: Result) -> dict:
    cleaning = cleaning_of(result)
    words = {name: tuple(sorted(getattr(cleaning, name))) for name in ("extra_nonanswers", "keep_words")}
    return {"nonanswers": cleaning.nonanswers, **words}


def cleaning_of(result: Result) -> Cleaning:
    return result.answers.corpus.lexicon.cleaning


def _weights(one: Result, two: Result) -> Difference:
    def is_weighted(result: Result) -> bool:
        return bool(result.run.settings.weighted and result.respondents.source.columns["weight"])

    if is_weighted(one) == is_weighted(two):
        return None
    people = (one if is_weighted(one) else two).respondents
    if not np.ptp(people.design.weights[people.eligible]):  # equal weights are none
        return None
    return ("is weighted", "is unweighted") if is_weighted(one) else ("is unweighted", "is weighted")


def _where(one: Result, two: Result) -> Difference:
    return _conditions(one, two, "where", "--where") or _conditions(one, two, "asked", "`asked`")


def _conditions(one: Result, two: Result, option: str, shown: str) -> Difference:
    def conditions(result: Result) -> Mapping[str, list[str]]:
        source = result.respondents.source
        given = source.options.get(option, {})
        return {"of": [source.population]} if given is None else given  # format 1 kept only this wording

    def meaning(own: Result, other: Result) -> list:
        """A column that the other survey lacks may have been renamed, so there its values alone count."""
        known = [*other.respondents.covariates, *conditions(other)]
        return sorted(
            (fold(name) if matching_columns(known, name) else "", sorted(set(map(fold, values))))
            for name, values in conditions(own).items()
        )

    def described(result: Result) -> str:
        parts = [f"{name}={value}" for name, values in conditions(result).items() for value in values]
        return f"has {shown} {listed(parts)}" if parts else f"has no {shown}"

    return None if meaning(one, two) == meaning(two, one) else (described(one), described(two))


def _questions(one: Result, two: Result) -> Difference:
    def described(result: Result) -> str:
        names = asked_questions(result)
        kind = f"{counted(len(names), 'question')} in --question-column, where a person counts once for each"
        return f"has {kind if _is_long(result) else counted(len(names), 'text column')} ({listed(names)})"

    ours, theirs = ([fold(name) for name in asked_questions(each)] for each in (one, two))
    if _is_long(one) or _is_long(two):
        alike = _is_long(one) == _is_long(two) and set(ours) == set(theirs)
    else:  # Columns are matched by place. They may be renamed, but a name that both have must not have moved.
        alike = len(ours) == len(theirs) and all(
            a == b or (a not in theirs and b not in ours) for a, b in zip(ours, theirs, strict=True)
        )
    if not alike:
        return described(one), described(two)
    ours, theirs = (list(map(each.respondents.source.label, asked_questions(each))) for each in (one, two))
    if ours != theirs and sorted(ours) == sorted(theirs) and not _is_long(one):
        return f"asks {listed(ours)}", "asks them in another order"
    first, second = (each.respondents.source.options.get("question") for each in (one, two))
    return (f"asks {first!r}", f"asks {second!r}") if first and second and fold(first) != fold(second) else None


def _is_long(result: Result) -> bool:
    return bool(result.respondents.source.columns.get("question_column"))


def _base(one: Result, two: Result) -> Difference:
    first, second = (f"has --base {each.run.settings.base}" for each in (one, two))
    return None if first == second else (first, second)


def _language(one: Result, two: Result) -> Difference:
    first, second = (f"was read in the language {cleaning_of(each).language!r}" for each in (one, two))
    return None if first == second else (first, second)


def _nonanswers(one: Result, two: Result) -> Difference:
    """Two rules are alike if either of them leaves out the same answers as the other did."""

    def is_changed(result: Result, by: Result) -> bool:
        texts, own = result.respondents.main_text.iloc[result.respondents.asked].drop_duplicates(), cleaning_of(result)
        before, after = (build_corpus(texts, rule).status for rule in (own, replace(own, **nonanswer_rule(by))))
        return bool(((before == NONANSWER) != (after == NONANSWER)).any())

    def described(result: Result) -> str:
        rule = cleaning_of(result)
        if not rule.nonanswers:
            return "keeps the non-answers"
        added = f" and {listed(rule.extra_nonanswers)}" if rule.extra_nonanswers else ""
        kept = f" except {listed(rule.keep_words)}" if rule.keep_words else ""
        return f"leaves out the usual non-answers{added}{kept}"

    matters = nonanswer_rule(one) != nonanswer_rule(two) and is_changed(one, two) and is_changed(two, one)
    return (described(one), described(two)) if matters else None


KINDS: dict[str, Callable[[Result, Result], Difference]] = {
    "weights": _weights,
    "where": _where,
    "questions": _questions,
    "base": _base,
    "language": _language,
    "nonanswers": _nonanswers,
}
