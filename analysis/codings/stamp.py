"""A sheet's `draw` cell. It says how the sample was drawn, so that a sheet needs nothing but itself."""

import base64
import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from surveytopics.analysis.codebook import Codebook

_FORM = re.compile(
    r"(check|teach|settle)(\d+)-(\d+)of(\d+)less(\d+)-([a-z2-7]{8})-([a-z2-7]{8})-((?:[a-z2-7]{3})*)(?:-(\d{1,12}))?"
)
TALLY_UNIT = 1e-6


@dataclass(frozen=True)
class Stamp:
    """Written as 'check2-300of5980less150-' and three fingerprints, and for a check the tally of its chances."""

    purpose: str  # "check", "teach" or "settle"
    number: int
    size: int
    answers: int  # in the survey at the time
    left_out: int  # answers that had no chance, because they were coded already
    left_out_print: str  # of their ids
    sample_print: str  # of the drawn answers' ids and texts
    code_prints: tuple[str, ...]  # of the id of each code on offer, in the order of their numbers
    tally: int | None = None

    def __str__(self) -> str:
        sizes = f"{self.size}of{self.answers}less{self.left_out}"
        prints = f"{self.left_out_print}-{self.sample_print}-{''.join(self.code_prints)}"
        return f"{self.purpose}{self.number}-{sizes}-{prints}" + ("" if self.tally is None else f"-{self.tally}")

    @classmethod
    def read(cls, cell: str) -> Self | None:
        """None for a draw that the user named."""
        if (found := _FORM.fullmatch(cell)) is None:
            return None
        purpose, number, size, answers, left_out, left_out_print, sample_print, codes, tally = found.groups()
        sizes = int(number), int(size), int(answers), int(left_out)
        prints = left_out_print, sample_print, tuple(re.findall("...", codes))
        return cls(purpose, *sizes, *prints, int(tally) if tally else None)

    def offered(self, code_id: str) -> bool:
        return code_print(code_id) in self.code_prints


def fingerprint(texts: Iterable[str]) -> str:
    """Eight characters that stand for a set of texts."""
    digest = hashlib.sha256("\0".join(sorted(texts)).encode(errors="replace")).digest()
    return base64.b32encode(digest[:5]).decode().lower()


def tally_of(chances: Mapping[str, float]) -> int:
    """A sum over the chances by id. It moves if they change places, but unlike a fingerprint it survives rounding."""
    factors = (hashlib.sha256(id.encode(errors="replace")).digest()[0] / 255 for id in chances)
    total = math.fsum(-factor * math.log(chance) for factor, chance in zip(factors, chances.values(), strict=True))
    return round(total / math.sqrt(len(chances)) / TALLY_UNIT)


def code_print(code_id: str) -> str:
    return fingerprint([code_id])[:3]


def code_prints(codebook: Codebook) -> tuple[str, ...]:
    return tuple(code_print(code.id) for code in codebook.entries)


def sample_of(draw: str) -> str:
    """The same for a check and for a copy of it that offers other codes."""
    stamp = Stamp.read(draw)
    return str(replace(stamp, code_prints=())) if stamp and stamp.purpose == "check" else draw


def settling_stamp(prints: tuple[str, ...]) -> str:
    """It says only which codes were on offer."""
    return str(Stamp("settle", 0, 0, 0, 0, fingerprint([]), fingerprint([]), prints))
