"""How mentions pass from wholes to derived codes, and people's codes back from those to their wholes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import Coded, HumanCodes
from surveytopics.analysis.estimation.evidence import Evidence, Scores, main_topics
from surveytopics.analysis.estimation.regrouped import UNDECIDED, Regrouped

type ById = Mapping[str, np.ndarray]  # for each code, whether each answer has it, or its chance


@dataclass(frozen=True, eq=False)
class Verdict:
    """On one family. Both are (answers, codes)."""

    picks: np.ndarray  # boolean, for an answer that has one of its wholes
    said: np.ndarray  # the share of people who gave the answer's text the code, or NaN


def mentions_by_id(frame: Codebook, columns: Sequence[Evidence]) -> ById:
    mentions = np.concatenate([_mentions(evidence) for evidence in columns])
    return by_id(frame, mentions)


def by_id(frame: Codebook, values: np.ndarray) -> ById:
    return {entry.id: column for entry, column in zip(frame.entries, values.T, strict=True)}


def inherited(frame: Codebook, underlying: ById, verdicts: Sequence[Verdict], people: Coded | None = None) -> ById:
    """With the codes of the families that have a verdict. `people` is by answer and by code of the flat frame."""
    has, places = dict(underlying), _places(frame)
    for family, verdict in zip(frame.families, verdicts, strict=False):
        for code, picks, said in zip(family, verdict.picks.T, verdict.said.T, strict=True):
            pool = np.full_like(next(iter(has.values())), not code.wholes)
            for id in code.wholes:
                whole = has.get(id, np.zeros_like(pool)).copy()  # a pooled whole's answers are with the first
                if people is not None:  # A whole that a person gave before it was divided still stands.
                    stands = people.known[:, places[id]] & ~people.known[:, places[code.id]]
                    whole[people.rows[stands]] = people.mentions[stands, places[id]]
                pool = np.maximum(pool, whole)
            has[code.id] = np.where(np.isnan(said), pool * picks, said >= 0.5 if pool.dtype == bool else said)
    return has


def evidence_under(frame: Codebook, underlying: Codebook, evidence: Evidence, has: ById) -> Evidence:
    """An answer keeps its main topic, or takes the part of it that it has. Only "other" gives way to an added code."""
    mentions, sources = np.column_stack([has[entry.id] for entry in frame.entries]), sources_of(frame, underlying)
    heirs = np.pad(sources, ((1, 0), (1, 0)))
    heirs[~heirs.any(axis=1), 0] = True
    ids, chances = [entry.id for entry in frame.entries], evidence.probabilities()
    main, moved, leads = main_topics(chances), [0], []
    leads.append(np.where(_mentions(evidence).any(axis=1) | ~mentions.any(axis=1), 0, mentions.argmax(axis=1) + 1))
    for topic, entry in enumerate(underlying.entries, 1):
        if entry.id not in ids:
            own = mentions & sources[topic - 1]
            lead = np.where(own.any(axis=1), own.argmax(axis=1) + 1, UNDECIDED)
            lost = np.flatnonzero((lead == UNDECIDED) & (main == topic))
            next_best = (chances[lost, 1:] @ sources + 1e-12) * mentions[lost]
            lead[lost] = np.where(next_best.any(axis=1), next_best.argmax(axis=1) + 1, 0)
            moved.append(topic)
            leads.append(lead)
        else:
            heirs[topic] = np.arange(len(ids) + 1) == ids.index(entry.id) + 1
    clauses = evidence.clauses
    if clauses is not None:
        numbers, nowhere = clauses.numbers.tocsc(), csr_array((clauses.numbers.shape[0], 1), dtype=np.int32)
        columns = [numbers[:, own].max(axis=1).reshape(-1, 1) if own.any() else nowhere for own in sources.T]
        clauses = replace(clauses, numbers=csr_array(hstack(columns)))
    inner = replace(evidence, mentions=None, clauses=None) if not isinstance(evidence, Scores) else evidence
    regrouped = Regrouped(inner, heirs, np.array(moved), np.column_stack(leads).astype(np.int16))
    if isinstance(evidence, Scores):
        return Scores(regrouped.probabilities().astype(np.float32), mentions=mentions, clauses=clauses)
    return replace(regrouped, mentions=mentions, clauses=clauses)


def sources_of(frame: Codebook, underlying: Codebook) -> np.ndarray:
    """Boolean (underlying codes, counted codes): whether the one's answers can pass to the other."""
    sources = dict(by_id(underlying, np.eye(len(underlying.entries), dtype=bool)))
    nowhere = np.zeros(len(underlying.entries), bool)
    for code in (code for family in frame.families for code in family):
        sources[code.id] = np.any([nowhere, *(sources.get(whole, nowhere) for whole in code.wholes)], axis=0)
    return np.column_stack([sources[entry.id] for entry in frame.entries])


def teaching_of(frame: Codebook, people: HumanCodes) -> tuple[Coded, np.ndarray]:
    """The codes that teach, under the flat frame, and the rows that speak of every underlying code.

    Those also speak of the wholes. Any other row speaks only of its own codes, so moving an answer changes no whole.
    """
    coded = people.teaching(frame.flat)
    alone = HumanCodes(tuple(sheet for sheet in people.sheets if sheet.teaches)).resolve(frame.flat)
    derived = np.array([bool(entry.within) for entry in frame.flat.entries])
    # A check that is not to teach must not do so because one of its answers was moved.
    known = coded.known & (derived | _lifted(frame, alone)[1][:, None] | alone.known[:, ~derived].any(axis=1)[:, None])
    coded = Coded(coded.rows, coded.mentions & known, known)
    lifted, is_whole = _lifted(frame, coded)
    mentions, known = (np.where(is_whole[:, None], vars(lifted)[n], vars(coded)[n]) for n in ("mentions", "known"))
    return Coded(coded.rows, mentions, known), is_whole


def teaching_below(frame: Codebook, people: HumanCodes) -> Coded:
    """What the coder of the underlying codes learns from."""
    if not frame.is_derived:
        return people.teaching(frame)
    coded, columns = teaching_of(frame, people)[0], [not entry.within for entry in frame.flat.entries]
    kept = coded.known[:, columns].any(axis=1)
    return Coded(coded.rows[kept], coded.mentions[kept][:, columns], coded.known[kept][:, columns])


def pooled(frame: Codebook, coded: Coded) -> tuple[Codebook, Coded]:
    """The underlying codes and `teaching_below`, where the wholes of a plain union are one code, under the first's id.

    A person who gives the union does not say which whole they mean, so the learner cannot keep those apart.
    """
    counted, uses = {e.id for e in frame.entries}, Counter(id for e in frame.flat.entries for id in e.wholes)
    union_of: dict[str, str] = {}
    for code, *others in reversed(frame.families):
        if not (others or code.keywords or code.tones or code.likeness is not None):
            own = (id for id in code.wholes if id not in counted and uses[id] == 1)
            union_of |= dict.fromkeys(own, union_of.get(code.id, code.id))
    below, groups = frame.underlying, dict[str, list[int]]()
    for place, entry in enumerate(below.entries):
        groups.setdefault(union_of.get(entry.id, entry.id), []).append(place)
    rows = [replace(below.entries[p], label=below.labels[own[0]]) for own in groups.values() for p in own]
    mentions = np.column_stack([coded.mentions[:, own].any(axis=1) for own in groups.values()])
    known = np.column_stack([coded.known[:, own].all(axis=1) for own in groups.values()])
    return Codebook(tuple(rows), complete=True), Coded(coded.rows, mentions, known | mentions)


def _lifted(frame: Codebook, coded: Coded) -> tuple[Coded, np.ndarray]:
    mentions, known, places = coded.mentions.copy(), coded.known.copy(), _places(frame)
    counted = {entry.id for entry in frame.entries}
    dropped = set(places) - counted - {id for entry in frame.flat.entries for id in entry.wholes}
    spoken = known | np.isin(list(places), list(dropped))
    entries = frame.flat.entries
    for family in reversed(frame.families):
        parts = [places[code.id] for code in family]
        wholes = [places[id] for id in family[0].wholes if id not in counted]
        if not wholes:
            continue
        decided, has = spoken[:, parts].all(axis=1), mentions[:, parts].any(axis=1)
        lacks = decided & ~has & (known | np.isin(list(places), list(dropped)))[:, parts].all(axis=1)
        mentions[np.ix_(lacks, wholes)], known[np.ix_(lacks, wholes)] = False, True
        # A union is taught through one of its wholes, if possible one that is no part of another.
        unsaid = np.ix_(decided & has & ~mentions[:, wholes].any(axis=1), wholes)
        mentions[unsaid] = known[unsaid] = np.equal(wholes, min(wholes, key=lambda own: bool(entries[own].wholes)))
        spoken[:, wholes] |= decided[:, None]
    underlying = [not entry.within for entry in entries]
    return Coded(coded.rows, mentions, known), spoken[:, underlying].all(axis=1) & known[:, underlying].any(axis=1)


def _mentions(evidence: Evidence) -> np.ndarray:
    chances = evidence.probabilities()
    is_main = main_topics(chances)[:, None] == np.arange(1, chances.shape[1])
    return is_main if evidence.mentions is None else is_main | evidence.mentions


def _places(frame: Codebook) -> dict[str, int]:
    return {entry.id: place for place, entry in enumerate(frame.flat.entries)}
