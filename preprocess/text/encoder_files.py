"""Finding an encoder's files: in a folder, in Hugging Face's cache, or by downloading them."""

import re
from pathlib import Path

from surveytopics.preprocess.errors import InputError

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
SAFETENSORS_FILE = "model.safetensors"
_WEIGHT_FILES = (*ONNX_FILES, SAFETENSORS_FILE, "pytorch_model.bin")  # the first that a model has is used
_SECONDS_TO_ANSWER = 10


class EncoderUnavailableError(InputError):
    """The encoder could not be fetched, or needs a package that is not installed."""


def encoder_folder(model: str, revision: str | None = None) -> tuple[Path, str | None]:
    """The model's folder, and its commit on Hugging Face unless it is the user's own. Only a first use downloads."""
    own = Path(model).expanduser()
    if own.is_dir():
        if weights_file(own) is None:
            raise InputError(f"The encoder folder {model} has none of {', '.join(_WEIGHT_FILES)}.")
        return own, None
    if not re.fullmatch(r"(\w[\w.-]*/)?\w([\w.-]*\w)?", model):
        raise EncoderUnavailableError(f"The encoder {model!r} is neither a folder nor a name on Hugging Face.")
    from huggingface_hub import try_to_load_from_cache

    for name in _WEIGHT_FILES:
        cached = try_to_load_from_cache(model, name, revision=revision)
        if isinstance(cached, str):
            folder = Path(cached).parents[name.count("/")]
            break
    else:
        folder = _download(model, revision)
    return folder, folder.name


def weights_file(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHT_FILES if (folder / name).is_file()), None)


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    try:
        listing = model_info(model, revision=revision, timeout=_SECONDS_TO_ANSWER)
        names = [file.rfilename for file in listing.siblings or []]
        weights = next((name for name in _WEIGHT_FILES if name in names), None)
        if weights is None:
            raise FileNotFoundError(f"it has none of {', '.join(_WEIGHT_FILES)}")
        for name in names:
            if name.endswith((".json", ".txt", ".model")) or "_Dense/" in name or name == f"{weights}_data":
                hf_hub_download(model, name, revision=revision)
        # The weights come last, so a cache that has them is whole.
        return Path(hf_hub_download(model, weights, revision=revision)).parents[weights.count("/")]
    except Exception as error:  # The hub passes on its HTTP client's own errors.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise EncoderUnavailableError(
            f"The encoder {model!r} is not a folder, and could not be fetched from Hugging Face: {cause}"
        ) from None
