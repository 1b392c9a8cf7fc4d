"""What a fit or a codebook records of its encoder, and how that very encoder is found again."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.encoder import Encoder, encoders_in
from surveytopics.preprocess.text.encoder_files import (
    PINNED_REVISIONS,
    WEIGHT_FILES,
    EncoderUnavailableError,
    cached_folder,
    encoder_folder,
)

_COPY = "SURVEYTOPICS_ENCODER"


class OtherEncoderError(InputError):
    """The files that were found are not the recorded ones."""


@dataclass(frozen=True)
class Pin:
    name: str
    revision: str | None
    weights: str | None  # the file that was run, if it was recorded
    files: str  # the files' checksum, or its first digits
    checksum: str | None = None  # a codebook has none

    def admits(self, revision: str | None, weights: str | None, files: str) -> bool:
        """The same files, or the same revision's weights in another format."""
        same_model = self.revision and self.revision == revision and self.weights and self.weights != weights
        return files.startswith(self.files) or bool(same_model)

    def find(self) -> Encoder:
        try:
            found = next((e for e in self._admitted() if self.checksum in (None, e.files, e.checksum)), None)
        except EncoderUnavailableError as error:
            raise EncoderUnavailableError(f"{error}\n{_advice()}") from None
        if found is None:
            raise OtherEncoderError(
                f"The encoder {self.name!r} is not the one that this fit was made with: its checksum differs. "
                "Put back the original files, or fit again."
            )
        return found

    def _admitted(self) -> Iterator[Encoder]:
        """The nearest first, so that nothing is downloaded while the very files are at hand."""
        if copy := os.environ.get(_COPY):
            yield from self._exactly(Path(copy).expanduser(), self.revision)
        if Path(self.name).expanduser().is_dir():
            yield from self._exactly(encoder_folder(self.name)[0], self.revision)
            return
        for revision in [self.revision] if self.revision else [PINNED_REVISIONS.get(self.name), None]:
            if (folder := cached_folder(self.name, revision)) and (folder / "config.json").is_file():
                yield from self._exactly(folder, folder.name)
        weights = sorted(WEIGHT_FILES, key=lambda name: name != self.weights)
        folder, commit = encoder_folder(self.name, self.revision, weights)
        yield from self._exactly(folder, commit)
        yield from (e for e in encoders_in(folder, commit, self.name) if self.admits(e.revision, e.weights, e.files))
        # Only the checksum tells which weights were run. PyTorch's are run only where there are no others.
        for name in () if self.weights else WEIGHT_FILES[:-1]:
            with suppress(EncoderUnavailableError):
                yield from self._exactly(*encoder_folder(self.name, self.revision, [name]))

    def _exactly(self, folder: Path, commit: str | None) -> Iterator[Encoder]:
        return (encoder for encoder in encoders_in(folder, commit, self.name) if encoder.files.startswith(self.files))


def _advice() -> str:
    if copy := os.environ.get(_COPY):
        return f"The folder {copy!r} in {_COPY} does not hold this encoder's files."
    return f"To use a copy of its folder, name that in the variable {_COPY}, or with --encoder in `fit` and `predict`."
