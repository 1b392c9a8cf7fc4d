"""Finding an encoder's files: in a folder, in Hugging Face's cache, or by downloading them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from surveytopics.preprocess.errors import InputError

ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED_REVISIONS = {
    ENGLISH_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
SAFETENSORS_FILE = "model.safetensors"
WEIGHT_FILES = ("onnx/model.onnx", "model.onnx", SAFETENSORS_FILE, "pytorch_model.bin")  # the first is preferred
MODEL_CARD = "README.md"
_NEEDED_TO_RUN = ("config.json", "tokenizer.json")
_SECONDS_TO_ANSWER = 10


class EncoderUnavailableError(InputError):
    """This machine cannot have the encoder: it has no way to the hub, or lacks a package. Never a passing failure."""


def encoder_folder(
    model: str, revision: str | None = None, weights: Sequence[str] = WEIGHT_FILES
) -> tuple[Path, str | None]:
    """A folder with one of the `weights`, and its commit on Hugging Face unless it is the user's own."""
    own = Path(model).expanduser()
    if own.is_dir():
        if not weights_in(own):
            raise InputError(f"The encoder folder {model} has none of {', '.join(WEIGHT_FILES)}.")
        return own, None
    if not _is_hub_name(model):
        raise EncoderUnavailableError(f"The encoder {model!r} is neither a folder nor a name on Hugging Face.")
    revision = revision or PINNED_REVISIONS.get(model)
    folder = cached_folder(model, revision)
    if folder is None:
        folder = _download(model, revision, weights)
    elif not _is_whole(folder, weights):
        try:
            _download(model, folder.name, weights)
        except InputError:
            # What another program fetched has no listing, and must do on a closed machine.
            if _listing_file(folder).exists() or not _has(folder, _NEEDED_TO_RUN, weights):
                raise
    return folder, folder.name


def cached_folder(model: str, revision: str | None) -> Path | None:
    """The revision's folder in Hugging Face's cache, whole or not."""
    from huggingface_hub import try_to_load_from_cache

    for name in (*WEIGHT_FILES, *_NEEDED_TO_RUN) if _is_hub_name(model) else ():
        if isinstance(cached := try_to_load_from_cache(model, name, revision=revision), str):
            return Path(cached).parents[name.count("/")]
    return None


def weights_in(folder: Path) -> list[str]:
    return [name for name in WEIGHT_FILES if (folder / name).is_file()]


def _is_hub_name(model: str) -> bool:
    return bool(re.fullmatch(r"(\w[\w.-]*/)?\w([\w.-]{0,94}\w)?", model)) and not re.search(r"--|\.\.|\.git$", model)


def _is_whole(folder: Path, weights: Sequence[str]) -> bool:
    if folder.name in PINNED_REVISIONS.values():  # their other files change no vector
        return _has(folder, _NEEDED_TO_RUN, weights)
    try:
        return _has(folder, json.loads(_listing_file(folder).read_bytes()), weights)
    except (OSError, ValueError):
        return False


def _has(folder: Path, names: Sequence[str], weights: Sequence[str]) -> bool:
    return all((folder / name).is_file() for name in names) and any(name in weights for name in weights_in(folder))


def _listing_file(folder: Path) -> Path:
    """It names the files that the revision needs besides its weights."""
    return folder.parents[1] / f"surveytopics-{folder.name}.json"


def _download(model: str, revision: str | None, weights: Sequence[str]) -> Path:
    names = _names_on_hub(model, revision)
    offered = [name for name in weights if name in names]
    if not offered:
        raise EncoderUnavailableError(f"The encoder {model!r} on Hugging Face has none of {', '.join(weights)}.")
    cached = cached_folder(model, revision)
    chosen = min(offered, key=lambda name: not (cached and (cached / name).is_file()))
    needed = [n for n in names if n.endswith((".json", ".txt", ".model")) or "_Dense/" in n or n == MODEL_CARD]
    try:
        for name in [*needed, *(name for name in names if name == f"{chosen}_data")]:
            _fetch(model, name, revision)
        folder = _fetch(model, chosen, revision).parents[chosen.count("/")]
    except Exception as error:  # The hub passes on its HTTP client's own errors.
        raise _interrupted(model, error) from None
    with suppress(OSError):  # a shared cache may be read-only
        _listing_file(folder).write_text(json.dumps(needed))
    return folder


def _names_on_hub(model: str, revision: str | None) -> list[str]:
    """As `model_info` gives them, but with the retries that it lacks."""
    from huggingface_hub import constants
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

    url = f"{constants.ENDPOINT}/api/models/{model}" + (f"/revision/{revision}" if revision else "")
    try:
        reply = http_backoff("GET", url, max_retries=2, headers=build_hf_headers(), timeout=_SECONDS_TO_ANSWER)
        hf_raise_for_status(reply)
        return [file["rfilename"] for file in reply.json()["siblings"]]
    except Exception as error:
        if _is_passing(error):
            raise _interrupted(model, error) from None
        raise EncoderUnavailableError(
            f"The encoder {model!r} is not a folder, and could not be fetched from Hugging Face: {_cause(error)}"
        ) from None


def _is_passing(error: Exception) -> bool:
    """The hub was reached, but was busy or broke off. Its HTTP client varies by version, so errors go by name."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    broke_off = type(error).__name__ in ("ReadTimeout", "ReadError", "RemoteProtocolError")
    return broke_off or status in (408, 429) or status >= 500


def _fetch(model: str, name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    with suppress(HfHubHTTPError):  # It retries every failure but a server's error in place of the file itself.
        return Path(hf_hub_download(model, name, revision=revision))
    return Path(hf_hub_download(model, name, revision=revision))


def _interrupted(model: str, error: Exception) -> InputError:
    return InputError(
        f"The download of the encoder {model!r} from Hugging Face failed: {_cause(error)}\n"
        "Try again to complete it. A fit can also code from words alone, with --no-embeddings."
    )


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
