"""--semantic as the commands see it. Nothing here is imported without the flag."""

import os
import shlex
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import trio

from mms.api.semantic import Semantic
from mms.cli.settings import Settings
from mms.errors import MmsError, StorageError
from mms.search.semantic.files import DEFAULT_MODEL, ModelError, configure_libraries
from mms.store.paths import expand_path
from mms.store.threads import Store

_IS_INTEL_MAC = sys.platform == "darwin" and os.uname().machine == "x86_64"
# The extra, by module. mms is on no index, so `mms[semantic]` would name someone else's package.
EXTRA = {
    "huggingface_hub": "huggingface-hub>=1.0,<3",
    "numpy": "numpy>=2.0,<3",
    "onnxruntime": "onnxruntime>=1.22,<1.24" if _IS_INTEL_MAC else "onnxruntime>=1.32,<2",
    "tokenizers": "tokenizers>=1.0.1,<2",
}
_COMMAND_SECONDS = 3


def require_extra() -> None:
    if all(map(find_spec, EXTRA)):
        return
    python, wanted = shlex.quote(sys.executable), " ".join(f'"{it}"' for it in EXTRA.values())
    command = f"{python} -m pip install {wanted}"
    if not find_spec("pip"):
        with_uv = f"uv pip install --python {python} {wanted}"
        command = with_uv if shutil.which("uv") else f"{python} -m ensurepip && {command}"
    raise MmsError(f"--semantic needs the semantic extra. Install it with: {command}")


def chosen_model(settings: Settings) -> str | Path:
    """A folder, if there is one or the text cannot be a name on Hugging Face."""
    if not (text := settings.semantic_model):
        return DEFAULT_MODEL
    folder = expand_path(text)
    is_name = text.count("/") == 1 and text[0].isalnum() and not {"\\", ":", "$"} & set(text)
    return text if is_name and not folder.is_dir() else folder


@asynccontextmanager
async def open_semantic(
    store: Store, settings: Settings, *, is_server: bool, is_brief: bool
) -> AsyncIterator[Semantic]:
    """A brief command would be over before the model had loaded, so it waits."""
    if sys.platform == "win32":
        # Loading numpy's DLLs looks at stdin, which waits for any read that is blocked there.
        # So they load now, before a server starts to read.
        configure_libraries()
        with suppress(ImportError):  # loading the model reports it
            import_module("numpy")
    semantic = Semantic(store, chosen_model(settings), replaces=is_server)
    async with trio.open_nursery() as nursery:
        if is_brief:
            with suppress(ModelError, StorageError):  # they are logged, and words still work
                await semantic.catch_up(_COMMAND_SECONDS)
        else:
            nursery.start_soon(semantic.keep_embedding)
        yield semantic
        nursery.cancel_scope.cancel()
