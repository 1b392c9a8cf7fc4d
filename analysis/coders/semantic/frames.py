"""A codebook as a coder. Its keywords and its vectors are all the parameters, so it codes any survey the same way."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.semantic.contrasts import opposites
from surveytopics.analysis.estimation.mention_clauses import MentionClauses
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder, Reading
from surveytopics.analysis.inputs.keywords import keywords_in
from surveytopics.models.semantic.mixture import answer_evidence, best_clauses, with_keywords
from surveytopics.models.semantic.space import in_context, unit
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.encoder_pin import OtherEncoderError, Pin
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.negation import NOT

_MARK = 8  # the digits of the checksum of the encoder's files that begin a vector
# The letter tells the rules that a vector was made under: v up to version 0.5, and w since.
_VECTOR = re.compile(r"[vw](?P<files>\w+):((?P<name>[^@:]+)@(?P<revision>\w+)/(?P<weights>[^:]+):)?(?P<digits>[^:]*)")
_ANSWERS_IN_BLOCK = 20_000


def as_text(direction: np.ndarray, commonness: float, encoder: PinnedEncoder) -> str:
    """Short enough for a spreadsheet's cell: the encoder, the commonness, a scale, and a byte for each dimension."""
    numbers = np.array([commonness, max(np.abs(direction).max(), 1e-9) / 127], "<f4")
    data = numbers.tobytes() + np.round(direction / numbers[1]).astype(np.int8).tobytes()
    pin = encoder.pin
    source = f"{pin.name}@{pin.revision}/{pin.weights}:" if pin.revision and pin.weights else ""  # no folder's path
    return f"w{pin.files[:_MARK]}:{source}{base64.b64encode(data).decode()}"


def encoder_for(frame: Codebook | None, named: str | None, default: str) -> PinnedEncoder:
    """The encoder that made the frame's vectors, sought under the name that is given if there is one."""
    read = (_VECTOR.fullmatch(text) for entry in (frame.entries if frame else ()) for text in entry.vectors)
    if not (pins := [_pin(parts, named or default) for parts in read if parts]):
        return PinnedEncoder.named(named or default)
    pin = next((pin for pin in pins if not pin.revision), pins[0])  # such a vector admits only its own files
    if not pin.revision and (sourced := [other for other in pins if other.revision]):
        pin = replace(sourced[0], weights=None, files=pin.files)
    if named and named != pin.name:
        pin = Pin(named, None, None, pin.files)
    try:
        return PinnedEncoder.of(pin.find())
    except OtherEncoderError:
        raise _another_encoder(pin.name, pins) from None


def _pin(parts: re.Match[str], unnamed: str) -> Pin:
    return Pin(parts["name"] or unnamed, parts["revision"], parts["weights"], parts["files"])


def _another_encoder(name: str, pins: Sequence[Pin]) -> InputError:
    own = next((f": {pin.name} at revision {pin.revision}" for pin in pins if pin.revision), "")
    return InputError(
        f"The codebook's vectors come from another encoder than the files of {name!r}{own}. Name that one with "
        "--encoder, or delete the column `vector` to learn the topics afresh."
    )


def from_text(entry: Entry, encoder: PinnedEncoder, dimensions: int) -> tuple[np.ndarray, float]:
    """The entry's directions, one for each theme that was merged into it, and their summed commonness."""
    directions, commonness = [], 0.0
    for text in entry.vectors:
        parts = _VECTOR.fullmatch(text)
        try:
            data = base64.b64decode(parts["digits"] if parts else "", validate=True)
        except ValueError:
            data = b""
        if parts and data:
            pin, used = _pin(parts, encoder.name), encoder.pin
            if not pin.admits(used.revision, used.weights, used.files):
                raise _another_encoder(encoder.name, [pin])
        if len(data) != 8 + dimensions:
            raise InputError(f"The vector of the topic {entry.label!r} is damaged. Copy it again, or empty the cell.")
        share, scale = np.frombuffer(data[:8], "<f4").tolist()
        directions.append(np.frombuffer(data[8:], np.int8) * scale)
        commonness += share
    return np.array(directions).reshape(-1, dimensions), commonness


def without_shared_vectors(entries: Sequence[Entry]) -> list[Entry]:
    """Rows that share a vector come from copying one to split it. It suits neither part, so both are learnt anew."""
    uses = Counter(vector for entry in entries for vector in entry.vectors)
    return [replace(e, vectors=tuple(vector for vector in e.vectors if uses[vector] == 1)) for e in entries]


def description_vector(entry: Entry, reading: Reading) -> np.ndarray:
    """The mean direction of what the entry says in words. Its label, its description and its keywords count alike."""
    parts = [
        [entry.read_as or entry.label],
        [entry.description] if entry.description else [],
        [*entry.keywords, *entry.related],
    ]
    means = [reading.reader.word_vectors([text.lower() for text in texts]).mean(axis=0) for texts in parts if texts]
    return unit(unit(np.array(means)).sum(axis=0, keepdims=True))[0]


def keyword_hits(terms: csr_array, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each clause has a keyword of each code, and whether it is closed to that code's vector.

    A clause of nothing but keywords is, unless the code has no keywords to compete with.
    """
    has = (terms @ csr_array(anchors.T.astype(np.float32))).toarray() > 0
    return has, np.outer(has.any(axis=1) & (terms @ ~anchors.any(axis=0) == 0), anchors.any(axis=1))


def contrary_to(anchors: np.ndarray, lexicon: Lexicon) -> Callable[[csr_array], np.ndarray]:
    """For each code, a test of clauses' terms: one with another code's keyword "unsafe" is no mention of "safe"."""
    used = np.flatnonzero(anchors.any(axis=0))
    denials = (lexicon.column_of.get(NOT + lexicon.keys[term]) for term in used.tolist())
    used = np.union1d(used, [term for term in denials if term is not None]).astype(int)
    own, other = used[np.argwhere(opposites(used, lexicon))].T
    codes = (anchors[:, own] & ~anchors[:, other]).T.astype(np.float32)
    return lambda terms: (terms[:, other] > terms[:, own]).astype(np.float32) @ codes > 0


def code_answers(frame: Codebook, reading: Reading) -> tuple[np.ndarray, np.ndarray, MentionClauses]:
    """The log-likelihood ratios and the mentions of the distinct answers. The clauses give each answer's row."""
    clauses, anchors = reading.clauses, keywords_in(frame, reading.lexicon).anchors
    distinct, of_answer = np.unique(clauses.of_answer, return_inverse=True)
    dimensions = reading.vectors(clauses.ids[:1]).shape[1]
    parameters = [from_text(entry, reading.reader.encoder, dimensions) for entry in frame.entries]
    directions, commonness = np.vstack([rows for rows, _ in parameters]), np.array([share for _, share in parameters])
    firsts = np.cumsum([0, *(len(entry.vectors) for entry in frame.entries[:-1])])
    is_contrary, blocks = contrary_to(anchors, reading.lexicon), []
    for first in range(0, len(distinct), _ANSWERS_IN_BLOCK):
        ids, starts = clauses.of(distinct[first : first + _ANSWERS_IN_BLOCK])
        read, of_clause = np.unique(ids, return_inverse=True)
        vectors = reading.vectors(read)
        scores = (vectors @ directions.T) * ~reading.are_gibberish(read, vectors)[:, None]
        scores = np.maximum.reduceat(in_context(scores[of_clause], clauses.lengths[ids], starts), firsts, axis=1)
        terms = clauses.terms[ids]
        scores = with_keywords(scores, *keyword_hits(terms, anchors), commonness) * ~is_contrary(terms)
        blocks.append((*answer_evidence(scores, starts), best_clauses(scores, ids, starts)))
    log_ratios, mentions, best = zip(*blocks, strict=True)
    shown_by = MentionClauses(pd.Series(clauses.texts, dtype="str"), vstack(best, "csr"), of_answer)
    return np.concatenate(log_ratios, dtype=np.float32), np.concatenate(mentions), shown_by
