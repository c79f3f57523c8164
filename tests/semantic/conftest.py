import os
import shutil

import pytest

from mms.cli.semantic import require_extra
from mms.errors import MmsError
from mms.search.semantic.files import DEFAULT_MODEL, find_model


@pytest.fixture(scope="session")
def model_files():
    """With REQUIRE_SEMANTIC set, a missing extra or model is a failure and not a skip."""
    try:
        require_extra()
        return find_model(DEFAULT_MODEL)
    except MmsError as error:
        if os.environ.get("REQUIRE_SEMANTIC"):
            raise
        pytest.skip(f"search by meaning: {str(error).partition(' Install')[0]}")


@pytest.fixture(scope="session")
def other_model(model_files, tmp_path_factory):
    """A folder whose model differs from the default in minding case."""
    folder = tmp_path_factory.mktemp("model")
    shutil.copyfile(model_files.weights, folder / "model.onnx")
    tokenizer = model_files.tokenizer.read_text(encoding="utf-8")
    assert '"lowercase": true' in tokenizer
    tokenizer = tokenizer.replace('"lowercase": true', '"lowercase": false')
    (folder / "tokenizer.json").write_text(tokenizer, encoding="utf-8")
    return folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"
