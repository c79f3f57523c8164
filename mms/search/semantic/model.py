"""Text to vectors, with a sentence-embedding model. Import this only after `find_model`."""

import hashlib
import unicodedata
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from mms.search.semantic.files import ModelError, ModelFiles

Vector: TypeAlias = NDArray[np.float32]

# Raise this when a text's vector would come out otherwise: stored ones are then made again.
_RECIPE = 1
_LONGEST_TOKENS = 256
_LONGEST_CHARACTERS = 8 * _LONGEST_TOKENS
# Facts seldom repeat their subject ("Is allergic to peanuts"), so its name is mixed in. Putting it
# before the text instead drowns a short fact: "spouse" no longer finds "His wife is Maria".
_NAME_WEIGHT = 0.4
# English vocabularies have some 30,000 tokens, and those for many languages over 100,000.
_MULTILINGUAL_TOKENS = 100_000
# What these have in common is what the model sees in any text at all.
_UNRELATED_WORDS = """
    table river justice engine yellow winter paper market window forest
    number history metal island letter theory bottle storm village signal
"""
_FATAL_ONLY = 4


class Model:
    """Several threads may use it at once. Each call takes one core, and lets go of the GIL."""

    def __init__(self, files: ModelFiles) -> None:
        self.name = files.name
        try:
            self._load(files)
            self.encode("a " * _LONGEST_TOKENS)  # whatever cannot run fails here, and not later
            self._common = unit(np.sum([*map(self.encode, _UNRELATED_WORDS.split())], axis=0))
        except Exception as error:  # onnxruntime's errors share no base
            raise ModelError(files.name, error) from None
        self.dimensions = len(self._common)

    def _load(self, files: ModelFiles) -> None:
        digests = [str(_RECIPE)]
        for path in (files.tokenizer, files.weights):
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:16])
        self.digest = " ".join(digests)

        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding = None
        tokenizer.truncation = Truncation(_LONGEST_TOKENS)
        self._tokenizer = tokenizer.compile()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # it would keep what the longest text ever needed
        options.log_severity_level = _FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def can_read(self, text: str) -> bool:
        """To an English model, all text in another script looks much the same."""
        if text.isascii() or self._tokenizer.get_vocab_size() >= _MULTILINGUAL_TOKENS:
            return True
        letters = [it for it in unicodedata.normalize("NFKD", text) if it.isalpha()]
        # A word in another script is often just one or two characters.
        return 4 * sum(map(str.isascii, letters)) >= 3 * len(letters) > 0

    def query(self, text: str) -> Vector:
        return self._distinct(self.encode(text))

    def name_part(self, name: str) -> Vector:
        return _NAME_WEIGHT * self.encode(name)

    def observation(self, content: str, name_part: Vector) -> bytes:
        """A signed byte for each dimension. Only the direction matters."""
        vector = self._distinct(self.encode(content) + name_part)
        scale = 127 / max(float(np.abs(vector).max()), 1e-9)
        return bytes(np.rint(vector * scale).astype(np.int8))

    def _distinct(self, vector: Vector) -> Vector:
        return unit(vector - self._common * (vector @ self._common))

    def encode(self, text: str) -> Vector:
        # One text a run: batches are no quicker on one core, and in a quantised model each text
        # of a batch would shift the others' vectors.
        encoding = self._tokenizer.encode(text[:_LONGEST_CHARACTERS], encode_special_tokens=True)
        given = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        inputs = {name: np.array([given[name]], np.int64) for name in self._inputs}
        (tokens,) = self._session.run(self._outputs, inputs)
        return unit(tokens.reshape(-1, tokens.shape[-1]).sum(axis=0, dtype=np.float32))


def unit(vector: Vector) -> Vector:
    return vector / max(float(np.sqrt(vector @ vector)), 1e-9)
