"""The embedded sentence encoder: MiniLM, or another mean-pooled model, in ONNX."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from evolver.errors import BadInput, MissingExtra
from evolver.models.outcomes import Answer, Tokens
from evolver.models.vectors import pack

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_TOKENS = 256  # the most that MiniLM was trained on
_EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")


class Encoder:
    def __init__(self, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(_file(name, "tokenizer.json"))
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # calls already run side by side
        self._session = onnxruntime.InferenceSession(
            _file(name, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, texts: Sequence[str]) -> Answer:
        encoded = [self._tokenizer.encode(text).ids for text in texts]
        cut = [[*ids[:-1][: _TOKENS - 1], ids[-1]] for ids in encoded]  # keeps the closing token
        return Answer("\n".join(map(self._embed, cut)), "stop", Tokens(sum(map(len, cut))))

    def _embed(self, tokens: list[int]) -> str:
        ids = np.array([tokens], dtype=np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        return pack(self._session.run(None, inputs)[0][0].mean(axis=0).tolist())


@cache
def load(name: str | None) -> Encoder:
    """`name` is a model on the Hugging Face hub, or a folder laid out like one."""
    if not all(map(find_spec, _EXTRA)):
        raise MissingExtra("Embedding without an endpoint's --embedding-model", "local")
    name = name or DEFAULT_MODEL
    try:
        return Encoder(name)
    except Exception as error:  # the three libraries share no error class
        cause = " ".join(str(error).split())
        raise BadInput(f"cannot load the embedding model {name!r}: {cause}") from error


def _file(name: str, file: str) -> str:
    if os.path.isdir(name):
        return str(Path(name, file))
    from huggingface_hub import hf_hub_download

    with suppress(FileNotFoundError):  # once it is here, no network is needed
        return hf_hub_download(name, file, local_files_only=True)
    return hf_hub_download(name, file)
