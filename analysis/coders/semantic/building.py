"""From a survey, and what its user's codebook gives, to a codebook in which every code has a vector."""

from dataclasses import replace

import numpy as np

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.coders.labels import is_unlabelled, unlabelled
from surveytopics.analysis.coders.semantic import frames, naming
from surveytopics.analysis.coders.semantic.confusable import with_joints
from surveytopics.analysis.coders.semantic.described import described_members, hold_labels
from surveytopics.analysis.coders.semantic.finding import find_topics
from surveytopics.analysis.coders.semantic.keywords import coded_as, find_keywords
from surveytopics.analysis.coders.semantic.nets import propose_nets
from surveytopics.analysis.coders.semantic.searched import SearchedClauses
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import Reading
from surveytopics.analysis.inputs.keywords import keywords_in
from surveytopics.models.semantic.mixture import MENTION_SCORE, fit_directions
from surveytopics.models.semantic.search import RELATED
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold

_DESCRIPTION_WEIGHT = 3  # a code's own words teach as much as this many clauses
_NAME_LIKENESS = 1e-3  # so small that only its keywords give a name, and a rival is never taken for it


def build_frame(reading: Reading, answers: Answers, given: Codebook | None, wanted: int | None) -> tuple[Codebook, str]:
    """The codebook, and the reason for its number of topics if that was chosen."""
    entries = [replace(e, automatic=False) for e in frames.without_shared_vectors(given.entries if given else [])]
    if wanted is not None and wanted < len(entries):
        raise InputError(f"The codebook has {len(entries)} topics, which is more than the {wanted} asked for.")
    further = None if wanted is None else wanted - len(entries)
    if given and given.complete and wanted is None:
        further = 0
    if further == 0 and all(entry.vectors for entry in entries):
        return Codebook(tuple(entries), complete=True), ""

    searched, lexicon = SearchedClauses.of(reading, answers.weights, answers.questions), reading.lexicon
    described = np.array([frames.description_vector(e, reading) for e in entries if not e.vectors], np.float32)
    anchors = (
        keywords_in(Codebook(tuple(entries)), lexicon).anchors if given else np.zeros((0, len(lexicon.keys)), bool)
    )
    entries = with_joints(searched, entries, described)
    members = _given_members(searched, entries, anchors, described)
    found = find_topics(searched, ~members.any(axis=1), further, given=len(entries))
    if wanted is not None and (count := len(entries) + len(found.keywords)) < wanted:
        raise InputError(
            f"The answers give only {counted(count, 'topic')}, and not the {wanted} asked for. Ask for fewer topics."
        )
    members = np.column_stack([members, found.members])
    directions = _directions(searched, members, entries, described)
    taken = anchors.any(axis=0)
    taken[[term for terms in found.keywords for term in terms]] = True
    keywords = find_keywords(searched, directions, taken)
    for position, (own, label) in enumerate(zip(found.keywords, found.labels, strict=True), len(entries)):
        entry = unlabelled(
            position, [lexicon.vocabulary[term] for term in (own if label else [*own, *keywords[position]])]
        )
        entries.append(replace(entry, label=label or entry.label))
        if label and own and found.are_names:
            directions[position] *= _NAME_LIKENESS
    themes = zip(directions, searched.reach(members)[0].round(4), strict=True)
    vectors = [(frames.as_text(*theme, reading.reader.encoder),) for theme in themes]
    entries = [replace(entry, vectors=entry.vectors or own) for entry, own in zip(entries, vectors, strict=True)]
    return Codebook(tuple(entries), complete=True), found.reason


def named(frame: Codebook, reading: Reading, answers: Answers) -> Codebook:
    """With a label for each theme that was found, and a net for those of them that are close."""
    found = np.flatnonzero([entry.automatic for entry in frame.entries])
    if not len(found):
        return frame
    searched, entries = SearchedClauses.of(reading, answers.weights, answers.questions), list(frame.entries)
    anchors = keywords_in(frame, reading.lexicon).anchors
    members = _members(searched, entries, anchors)[:, found]
    taken = {OTHER, *(fold(name) for entry in entries if not entry.automatic for name in (entry.label, entry.net))}
    items = {place: entries[p].label for place, p in enumerate(found) if not is_unlabelled(entries[p])}
    parts = naming.label_parts(searched, members, taken | set(items.values()))
    parts = [items[place].split(", ") if place in items else own for place, own in enumerate(parts)]
    for position, own in zip(found, parts, strict=True):
        entries[position] = replace(entries[position], label=", ".join(own) or f"topic {position + 1}", id="")
    # Names are alike as rivals are, which is no reason to count them together.
    themes = np.array([place for place, position in enumerate(found) if not _is_name(entries[position], searched)], int)
    for net in (themes[net] for net in propose_nets(searched, members[:, themes])) if len(themes) else ():
        label = " + ".join(parts[theme][0] for theme in net[:3] if parts[theme])
        for position in found[net]:
            entries[position] = replace(entries[position], net=label if " + " in label else "")
    return replace(frame, entries=tuple(entries))


def _is_name(entry: Entry, searched: SearchedClauses) -> bool:
    directions = frames.from_text(entry, searched.reading.reader.encoder, searched.vectors.shape[1])[0]
    return bool(np.linalg.norm(directions) < MENTION_SCORE)


def _members(searched: SearchedClauses, entries: list[Entry], anchors: np.ndarray) -> np.ndarray:
    """(clauses, codes): the codes whose keywords a clause holds, or else the one whose vector it is most like."""
    encoder, dimensions = searched.reading.reader.encoder, searched.vectors.shape[1]
    scores = np.zeros((len(searched.ids), len(entries)))
    for position, entry in enumerate(entries):
        directions = frames.from_text(entry, encoder, dimensions)[0].astype(np.float32)
        scores[:, position] = (searched.vectors @ directions.T).max(axis=1, initial=0)
    has_keyword = frames.keyword_hits(searched.terms, anchors)[0]
    is_alike = coded_as(scores) & (scores > MENTION_SCORE)
    is_contrary = frames.contrary_to(anchors, searched.reading.lexicon)(searched.terms)
    return np.where(has_keyword.any(axis=1, keepdims=True), has_keyword, is_alike) & ~is_contrary


def _given_members(
    searched: SearchedClauses, entries: list[Entry], anchors: np.ndarray, described: np.ndarray
) -> np.ndarray:
    if not entries:
        return np.zeros((len(searched.ids), 0), bool)
    members = _members(searched, entries, anchors)
    if not len(described):
        return members
    fresh, vectors = np.array([not entry.vectors for entry in entries]), unit(searched.vectors)
    codes = [entry for entry in entries if not entry.vectors]
    taken = described_members(searched, codes, described)
    taken &= ~members[:, fresh].any(axis=1, keepdims=True)
    if not fresh.all():
        # Beside found themes, a code takes only clauses that spell it out, or are more like it than like their theme.
        centres = searched.centres(members[:, ~fresh])
        held = (vectors @ centres.T * members[:, ~fresh]).max(axis=1, initial=searched.space.cosine(RELATED))
        taken &= (vectors @ described.T > held[:, None]) | hold_labels(searched, codes)
    members[:, fresh] |= taken
    return members


def _directions(
    searched: SearchedClauses, members: np.ndarray, entries: list[Entry], described: np.ndarray
) -> np.ndarray:
    """A code's description joins the clauses, so that a code which nobody raised still has a meaning."""
    vectors, weights = searched.vectors, searched.weights
    if len(described):
        own = np.eye(members.shape[1], dtype=bool)[np.flatnonzero([not entry.vectors for entry in entries])]
        vectors, members = np.vstack([vectors, described]), np.vstack([members, own])
        weights = np.append(weights, np.full(len(own), _DESCRIPTION_WEIGHT * weights.mean()))
    return fit_directions(vectors, weights, members, searched.space)
