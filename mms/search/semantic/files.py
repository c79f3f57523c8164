"""Finding a model's files: in a folder, in Hugging Face's cache, or else on Hugging Face."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mms.errors import MmsError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_TOKENIZER = "tokenizer.json"
# The smallest and quickest first.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_NEEDS = f"a model needs {_TOKENIZER} and weights such as onnx/model.onnx"


class ModelError(MmsError):
    def __init__(self, model: str | Path, cause: object) -> None:
        reason = " ".join(str(cause).split()).rstrip(".")[:300]
        super().__init__(
            f"The model {model} could not be loaded, so search is by words alone: {reason}."
        )


class ModelFiles(NamedTuple):
    name: str
    tokenizer: Path
    weights: Path


def configure_libraries() -> None:
    """Call it before they are imported, which is when they read these variables.

    By default they report their use to their makers, draw on the terminal, and start a thread for
    each core.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for name in (
        "HF_HUB_DISABLE_TELEMETRY",
        "HF_HUB_DISABLE_PROGRESS_BARS",
        "HF_HUB_DISABLE_SYMLINKS_WARNING",
        "OPENBLAS_NUM_THREADS",
    ):
        os.environ.setdefault(name, "1")


def find_model(model: str | Path) -> ModelFiles:
    """A path is a folder, and a string a name on Hugging Face. Only a first use downloads."""
    configure_libraries()
    try:
        return _in_folder(model) if isinstance(model, Path) else _cached(model) or _download(model)
    except Exception as error:  # the hub's errors, and its HTTP client's, share no base
        raise ModelError(model, error) from None


def _in_folder(folder: Path) -> ModelFiles:
    if not folder.is_dir():
        raise FileNotFoundError("there is no such folder")
    for weights in _WEIGHTS:
        if (folder / weights).is_file() and (folder / _TOKENIZER).is_file():
            name = os.fsencode(folder).decode(errors="replace")
            return ModelFiles(name, folder / _TOKENIZER, folder / weights)
    raise FileNotFoundError(_NEEDS)


def _cached(name: str) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(name, _TOKENIZER)
    for candidate in _WEIGHTS:
        weights = try_to_load_from_cache(name, candidate)
        if isinstance(tokenizer, str) and isinstance(weights, str):
            return ModelFiles(name, Path(tokenizer), Path(weights))
    return None


def _download(name: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    try:
        tokenizer = Path(hf_hub_download(name, _TOKENIZER))
        for candidate in _WEIGHTS:
            with suppress(RemoteEntryNotFoundError):
                return ModelFiles(name, tokenizer, Path(hf_hub_download(name, candidate)))
    except LocalEntryNotFoundError as error:  # it blames the connection, even for a refusal
        raise OSError(f"the download failed: {error.__cause__ or error}") from None
    raise FileNotFoundError(_NEEDS)
