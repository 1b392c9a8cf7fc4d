"""The codes that a language model or another tool gave, which a person's codes can then teach on top of."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.codings.tones import joined
from surveytopics.analysis.estimation.evidence import Scores
from surveytopics.analysis.estimation.measures import unions


@dataclass(frozen=True, eq=False)
class FirstCodes:
    """Every array has a row for each answer."""

    frame: Codebook
    mentions: np.ndarray  # boolean (answers, codes)
    main: np.ndarray  # the number of the main code, or 0 if there is none
    is_given: np.ndarray  # False where the local coder stands in
    tones: np.ndarray | None = None  # (answers, codes), if a language model was asked for them

    def parts_of(self, frame: Codebook) -> np.ndarray:
        """Boolean (these codes, those of an edited frame). A new code has no part."""
        return np.array([[old.id in (new.id, *new.former) for new in frame.entries] for old in self.frame.entries])

    def under(self, frame: Codebook, parts: np.ndarray) -> Self:
        numbers = np.r_[0, np.where(parts.any(axis=1), parts.argmax(axis=1) + 1, 0)].astype(np.int16)
        tones = None if self.tones is None else joined(self.tones, parts)
        return replace(self, frame=frame, mentions=unions(self.mentions, parts), main=numbers[self.main], tones=tones)

    def filled(self, mentions: np.ndarray, main: np.ndarray) -> Self:
        """With the local coder's codes where none were given."""
        mentions = np.where(self.is_given[:, None], self.mentions, mentions)
        return replace(self, mentions=mentions, main=np.where(self.is_given, self.main, main).astype(np.int16))

    def scores(self, starts: np.ndarray) -> list[Scores]:
        """Of each text column. The later ones begin at `starts`."""
        main = np.where(self.main > 0, self.main, (self.mentions.argmax(axis=1) + 1) * self.mentions.any(axis=1))
        values = np.eye(len(self.frame.entries) + 1, dtype=np.uint8)[main]
        columns = zip(np.split(values, starts), np.split(self.mentions, starts), strict=True)
        return [Scores(own, mentions=mentions) for own, mentions in columns]

    def stored(self) -> Stored:
        return {
            "ids": [entry.id for entry in self.frame.entries],
            "mentions": np.packbits(self.mentions, axis=1),
            "main": self.main,
            "is_given": self.is_given.view(np.uint8),
            "tones": self.tones,
        }

    @classmethod
    def restored(cls, stored: Stored) -> Self:
        """Of the frame, only the ids matter from here on."""
        frame = Codebook(tuple(Entry(str(place), id=id) for place, id in enumerate(stored["ids"])), complete=True)
        mentions = np.unpackbits(stored["mentions"], axis=1, count=len(frame.entries)).view(bool)
        return cls(frame, mentions, stored["main"], stored["is_given"].astype(bool), stored.get("tones"))
