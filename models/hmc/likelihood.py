"""The weighted mixture likelihood and its expected counts, arranged for the sampler's inner loop.

It takes half the time of `mixture.kernel`, because it needs no offsets, no fractional counts and no transposing.
"""

from typing import Any, NamedTuple

import numpy as np

from surveytopics.models.mixture.lanes import LANES, add_up, inlined, internal, load, spread, store, weighted_log_sum
from surveytopics.models.mixture.patterns import Patterns

_RUN = 16  # words, after which a product is scaled so that it cannot underflow
_at = np.uint64  # numba checks a signed index for being negative


class Tokens(NamedTuple):
    """The distinct answers word by word, shortest first, which makes the loops predictable."""

    starts: np.ndarray  # (answers + 1,), positions in `words`
    words: np.ndarray
    weights: np.ndarray
    cells: np.ndarray
    allowed: np.ndarray  # (answers, width), 1 or 0 for each topic; no rows if all are allowed
    short: int  # how many answers have at most `_RUN` words


def padded_width(topics: int) -> int:
    """One vector of topics, or pairs of vectors."""
    return LANES if topics <= LANES else -(-topics // (2 * LANES)) * 2 * LANES


def padded(table: np.ndarray, width: int) -> np.ndarray:
    """A copy with `width` columns, whose vectors do not straddle the processor's cache lines."""
    room = np.zeros(len(table) * width + LANES)
    first = -room.ctypes.data % (8 * LANES) // 8
    copy = room[first : first + len(table) * width].reshape(len(table), width)
    copy[:, : table.shape[1]] = table
    return copy


def tokens_of(patterns: Patterns, allowed: np.ndarray | None, width: int) -> Tokens:
    lengths = patterns.counts.sum(axis=1).astype(np.int64)
    order = np.argsort(lengths, kind="stable")
    counts = patterns.counts[order]
    return Tokens(
        np.append(0, np.cumsum(lengths[order])).astype(np.uint64),
        np.repeat(counts.indices, counts.data.astype(np.int64)).astype(np.int32),
        patterns.weights[order],
        patterns.cells[order].astype(np.int64),
        padded(np.empty((0, 0)) if allowed is None else allowed[order], width),
        int(np.count_nonzero(lengths <= _RUN)),
    )


@internal
def add_counts(
    tokens: Tokens,
    phi: np.ndarray,
    theta: np.ndarray,
    word_counts: np.ndarray,
    cell_counts: np.ndarray,
    joint: np.ndarray,
    with_value: bool,
) -> float:
    """Add each answer's weight to its words and its cell, divided among the topics. Gives the log-likelihood.

    `joint` is working room with one row. If it has one for each answer, they keep the odds of the answer's topics.
    """
    tables, width = (phi, theta, word_counts, cell_counts, joint), phi.shape[1]
    # With a known width, the compiler removes the loops over blocks and keeps the products in registers.
    if width == LANES:
        return _add_counts(tokens, tables, with_value, np.int64(LANES))
    if width == 2 * LANES:
        return _add_counts(tokens, tables, with_value, np.int64(2 * LANES))
    return _add_counts(tokens, tables, with_value, width)


@inlined
def _add_counts(tokens: Tokens, tables: tuple[np.ndarray, ...], with_value: bool, width: int) -> float:
    (starts, words, weights, cells, allowed, _), (phi, theta, word_counts, cell_counts, joint) = tokens, tables
    totals, value = np.empty(len(weights)), 0.0
    is_wide, pitch = width > LANES, width if len(joint) > 1 else 0
    # Most answers are short, and with few topics their products can stay in registers, which is a fifth quicker.
    short = np.int64(tokens.short) if width <= 2 * LANES and not pitch else 0
    for d in range(_at(short)):
        begin, end, cell = starts[d], starts[d + _at(1)], cells[d] * width
        low, high = _pair(theta, cell, is_wide)
        if len(allowed):
            masks = _pair(allowed, np.int64(d) * width, is_wide)
            low, high = low * masks[0], high * masks[1]
        for k in range(begin, end):
            factors = _pair(phi, words[k] * width, is_wide)
            low, high = low * factors[0], high * factors[1]
        totals[d] = add_up(low + high if is_wide else low)
        scale = weights[d] / totals[d]
        low, high = low * scale, high * scale
        _add_pair(cell_counts, cell, low, high, is_wide)
        for k in range(begin, end):
            _add_pair(word_counts, words[k] * width, low, high, is_wide)
    for d in range(short, len(weights)):
        begin, end, cell, row = starts[d], starts[d + 1], cells[d] * width, d * pitch
        first, total = begin, 1.0
        while True:
            last, both = min(first + _at(_RUN), end), spread(0.0)
            for block in range(0, width, 2 * LANES):
                if first == begin:
                    low, high = _pair(theta, cell + block, is_wide)
                    if len(allowed):
                        masks = _pair(allowed, d * width + block, is_wide)
                        low, high = low * masks[0], high * masks[1]
                else:
                    low, high = _pair(joint, row + block, is_wide)
                    low, high = low * (1 / total), high * (1 / total)
                for k in range(first, last):
                    factors = _pair(phi, words[k] * width + block, is_wide)
                    low, high = low * factors[0], high * factors[1]
                store(joint, row + block, low)
                if is_wide:
                    store(joint, row + block + LANES, high)
                both += low + high
            first, total = last, add_up(both)
            if last == end:
                break
            if with_value:
                value += weights[d] * np.log(total)
        totals[d], scale = total, weights[d] / total
        for block in range(0, width, 2 * LANES):
            low, high = _pair(joint, row + block, is_wide)
            low, high = low * scale, high * scale
            _add_pair(cell_counts, cell + block, low, high, is_wide)
            for k in range(begin, end):
                _add_pair(word_counts, words[k] * width + block, low, high, is_wide)
    return value + weighted_log_sum(weights, totals) if with_value else 0.0


@inlined
def _pair(table: np.ndarray, at: int, is_wide: bool) -> tuple[Any, Any]:
    return load(table, at), load(table, at + LANES) if is_wide else spread(0.0)


@inlined
def _add_pair(table: np.ndarray, at: int, low: Any, high: Any, is_wide: bool) -> None:
    store(table, at, load(table, at) + low)
    if is_wide:
        store(table, at + LANES, load(table, at + LANES) + high)
