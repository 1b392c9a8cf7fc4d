"""Notice a model that stops reading after the pilot, and gives every answer no code or the same ones."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import comb

_ALIKE = 0.8
_FEWEST = 5  # answers
_LEVEL = 0.01


@dataclass(eq=False)
class Doubts:
    """Real answers may well be alike. So a doubt only has them asked again, beside the pilot's made-up answers."""

    keys: set[str] = field(default_factory=set)  # of the answers whose codes were doubted
    replies: int = 0  # doubted in this round
    passed: int = 0  # requests that asked them again, by how the made-up answers fared
    failed: int = 0
    _trusted: Counter[frozenset[int]] = field(default_factory=Counter)

    def trust(self, codes: Iterable[list[int]]) -> None:
        """Real answers' codes from a request that held made-up answers too."""
        self._trusted.update(map(frozenset, codes))

    def are_raised_by(self, codes: Collection[list[int]]) -> bool:
        """Whether a reply's codes are nearly all alike, and more so than the trusted ones by Fisher's exact test."""
        if len(codes) < _FEWEST or (usual := commonest(codes)) is None:
            return False
        (same, alike), size, trusted = usual, len(codes), self._trusted.total()
        both = alike + self._trusted[same]
        ways = sum(comb(size, here) * comb(trusted, both - here) for here in range(alike, min(size, both) + 1))
        return not trusted or ways / comb(size + trusted, both) < _LEVEL


def commonest(codes: Collection[list[int]]) -> tuple[frozenset[int], int] | None:
    """The codes that nearly all these answers have, if any, and how many have them."""
    usual = Counter(map(frozenset, codes)).most_common(1)[0]
    return usual if usual[1] >= _ALIKE * len(codes) else None
