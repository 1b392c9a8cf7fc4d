"""Corrected shares are estimated one by one, so they can contradict each other. This moves them until they do not.

A net lies between its largest code and the sum of its codes, and so does "any code" among the nets and the other codes.
The groups' shares average to everyone's. Shares that obey these rules already stay as they are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MOST_ROUNDS, _TOLERANCE = 500, 1e-10
_LEAST_STEP = 1e-4  # a share moves in proportion to its size, which must not be 0


@dataclass(frozen=True, eq=False)
class Family:
    """Shares are in columns: the codes, then the nets, and last any code at all."""

    nets: np.ndarray  # boolean (codes, nets); no code is in two
    exclusive: bool  # whether an answer has at most one code, so that every union is a sum

    @cached_property
    def parts(self) -> np.ndarray:
        """Boolean (codes, columns)."""
        codes = len(self.nets)
        return np.column_stack([np.eye(codes, dtype=bool), self.nets, np.ones(codes, bool)])

    def of_everyone(self, raw: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
        """A net gives way to its codes, so that making one changes no code. All have one row."""
        shares, codes = raw.clip(least, most), len(self.nets)
        own, any_code = shares[:, :codes], shares[:, [*range(codes), -1]].max(axis=1, keepdims=True)
        highest = np.where(own > 0, np.minimum(most[:, :codes], any_code), 0)
        own += self._shortfall(own, own + _LEAST_STEP, least[:, :codes], highest, any_code) * (own + _LEAST_STEP)
        own = own.clip(least[:, :codes], highest)
        if self.exclusive:
            return own @ self.parts
        any_code = np.minimum(any_code, own.sum())
        low, high = self._largest(own)[:, self._top], np.minimum(own @ self.parts, any_code)[:, self._top]
        top = shares[:, self._top].clip(low, high)
        top += self._shortfall(top, top + _LEAST_STEP, low, high, any_code) * (top + _LEAST_STEP)
        shares[:, :codes], shares[:, self._top], shares[:, -1:] = own, top.clip(low, high), any_code
        return shares

    def of_groups(
        self, raw: np.ndarray, least: np.ndarray, most: np.ndarray, sizes: np.ndarray, everyone: np.ndarray
    ) -> np.ndarray:
        """A row for each group. Their `sizes` sum to 1. Each union is settled before its parts."""
        codes, most = len(self.nets), np.where(everyone > 0, most, 0)
        least, most = self._largest(least[:, :codes]), np.minimum(most[:, :codes] @ self.parts, most)
        shares = raw.copy()
        shares[:, -1:] = averaging_to(everyone[:, -1:], raw[:, -1:], least[:, -1:], most[:, -1:], sizes)
        for whole, own in self._branches:
            low, high = least[:, own], np.minimum(most[:, own], shares[:, [whole]])
            shares[:, own] = self._within(shares[:, [whole]], raw[:, own], low, high, sizes, everyone[:, own])
        return shares[:, :codes] @ self.parts if self.exclusive else shares

    def bounds(self, shares: np.ndarray, unions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the `shares` leave possible for other `unions`, which are boolean (codes, unions)."""
        codes, low, high = len(self.nets), [], []
        for union in unions.T:
            inside, around = ~(~union @ self.parts), ~(union @ ~self.parts)
            nets_inside = np.flatnonzero(inside[codes:-1])
            pieces = [*np.flatnonzero(union & ~self.nets[:, nets_inside].any(axis=1)), *(codes + nets_inside)]
            high.append(np.minimum(shares[:, pieces].sum(axis=1), shares[:, around].min(axis=1)))
            low.append(high[-1] if self.exclusive else shares[:, inside].max(axis=1, initial=0))
        return np.column_stack(low), np.column_stack(high)

    @cached_property
    def _top(self) -> np.ndarray:
        """The columns of the nets, and of the codes that are in none."""
        return np.flatnonzero(np.r_[~self.nets.any(axis=1), np.ones(self.nets.shape[1], bool)])

    @cached_property
    def _branches(self) -> list[tuple[int, np.ndarray]]:
        """Each union's column, with those of its parts."""
        if self.exclusive:
            return [(-1, np.arange(len(self.nets)))]
        nets = enumerate(self.nets.T, len(self.nets))
        return [(-1, self._top), *((column, np.flatnonzero(net)) for column, net in nets)]

    def _largest(self, of_codes: np.ndarray) -> np.ndarray:
        return np.column_stack([of_codes[:, part].max(axis=1) for part in self.parts.T])

    def _shortfall(
        self, shares: np.ndarray, steps: np.ndarray, low: np.ndarray, high: np.ndarray, whole: np.ndarray
    ) -> np.ndarray:
        """For each row, the number of `steps` by which its shares must rise to make up the `whole`."""
        shifts = _shifts(whole[:, 0], shares.T, steps.T, low.T, high.T, np.ones(shares.shape[1]))[:, None]
        if self.exclusive:
            return shifts
        return np.where(shares.clip(low, high).sum(axis=1, keepdims=True) < whole, shifts, 0)

    def _within(
        self,
        whole: np.ndarray,
        raw: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        sizes: np.ndarray,
        everyone: np.ndarray,
    ) -> np.ndarray:
        """The nearest shares, in chi-squared distance, by adjusting columns and rows in turn."""
        steps, by_row = np.broadcast_to(everyone + _LEAST_STEP, raw.shape), np.zeros((len(raw), 1))
        for _ in range(_MOST_ROUNDS):
            by_column = _shifts(everyone[0], raw + by_row * steps, steps, low, high, sizes)
            earlier, by_row = by_row, self._shortfall(raw + by_column * steps, steps, low, high, whole)
            if np.abs(by_row - earlier).max() < _TOLERANCE:
                break
        return (raw + (by_column + by_row) * steps).clip(low, high)


def averaging_to(
    means: np.ndarray, raw: np.ndarray, low: np.ndarray, high: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Each column of `raw`, raised or lowered as a whole within its bounds until it has its mean."""
    return (raw + _shifts(means[0], raw, np.ones_like(raw), low, high, sizes)).clip(low, high)


def _shifts(
    totals: np.ndarray, raw: np.ndarray, steps: np.ndarray, low: np.ndarray, high: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """For each column, the t at which `sizes @ clip(raw + t * steps, low, high)` comes nearest to its total.

    That sum is linear between the values of t at which an entry meets a bound.
    """
    knots, slopes = np.vstack([(low - raw) / steps, (high - raw) / steps]), sizes[:, None] * steps
    order = np.argsort(knots, axis=0, kind="stable")
    knots, slopes = (np.take_along_axis(each, order, axis=0) for each in (knots, np.vstack([slopes, -slopes])))
    rises = np.maximum(slopes.cumsum(axis=0)[:-1], 0) * np.diff(knots, axis=0)
    sums = np.vstack([sizes @ low, rises]).cumsum(axis=0)
    return np.array([np.interp(*column) for column in zip(totals, sums.T, knots.T, strict=True)])
