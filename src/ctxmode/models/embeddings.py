"""Texts as vectors, from an ONNX model on a hub or in a folder, or from an embeddings endpoint."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxmode.errors import MissingExtra, Unavailable
from ctxmode.models.endpoint import Endpoint, configured
from ctxmode.settings.files import Section, Settings

Vectors = NDArray[np.float32]
_BATCH = 16


class EmbeddingSettings(Section, frozen=True):
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A repository on Hugging Face, or a folder laid out like one."""
    file: str = "onnx/model.onnx"
    max_tokens: int = 256


class Embedder:
    def __init__(self, settings: EmbeddingSettings, endpoint: Endpoint | None) -> None:
        self._settings, self._endpoint = settings, endpoint
        self.name = repr(endpoint or settings)
        """Vectors can be compared only when they were made under the same name."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text."""
        if not texts:
            return np.empty((0, 0), np.float32)
        # Texts of like length go together, so that little is spent on padding.
        order = np.argsort([len(text) for text in texts])
        clean = [
            texts[at][: self._settings.max_tokens * 12].encode("utf-8", "replace").decode() or " "
            for at in order
        ]
        run = self._ask_endpoint if self._endpoint else self._run_model
        rows = np.concatenate([run(clean[at : at + _BATCH]) for at in range(0, len(clean), _BATCH)])[
            order.argsort()
        ]
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)

    def _ask_endpoint(self, texts: list[str]) -> Vectors:
        assert self._endpoint
        reply = self._endpoint.post("embeddings", {"input": texts})
        try:
            by_index = {row["index"]: row["embedding"] for row in reply["data"]}
            return np.array([by_index[number] for number in range(len(texts))], np.float32)
        except (KeyError, TypeError, ValueError):
            raise Unavailable("The embeddings endpoint did not answer with a vector for each text.") from None

    def _run_model(self, texts: list[str]) -> Vectors:
        tokenizer, session = self._model
        encoded = tokenizer.encode_batch(texts)
        mask = np.array([one.attention_mask for one in encoded], np.int64)
        ids = np.array([one.ids for one in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]
        return np.asarray(output if output.ndim == 2 else (output * mask[:, :, None]).sum(axis=1), np.float32)

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        try:
            import onnxruntime
            from tokenizers import Padding, Tokenizer, Truncation
        except ImportError:
            raise MissingExtra("Semantic search", "semantic") from None
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            session = onnxruntime.InferenceSession(
                self._file(self._settings.file), options, ["CPUExecutionProvider"]
            )
            tokenizer = Tokenizer.from_file(self._file("tokenizer.json"))
        except Exception as error:  # these libraries raise plain Exceptions
            raise Unavailable(
                f"Cannot load the embedding model {self._settings.model}: {str(error).splitlines()[0]} "
                f"Set `model` under [embeddings] to a repository or folder "
                f"with {self._settings.file} and tokenizer.json."
            ) from error
        tokenizer.truncation, tokenizer.padding = Truncation(self._settings.max_tokens), Padding()
        return tokenizer.compile(), session

    def _file(self, name: str) -> str:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        model = self._settings.model
        if os.path.isdir(folder := Path(model).expanduser()):
            return str(folder / name)
        # Once fetched it is used as it is: offline, and unchanged under the vectors already stored.
        cached = try_to_load_from_cache(model, name)
        return cached if isinstance(cached, str) else str(hf_hub_download(model, name))


_shared = cache(Embedder)


def embedder(settings: Settings) -> Embedder | None:
    """The configured embedder, or None unless `[search] semantic = true`."""
    if settings.section("search", dict[str, Any]).get("semantic") is not True:
        return None
    # An endpoint that was set up for another purpose is not sent every document.
    is_remote = "embeddings" in settings.section("models", dict[str, Any])
    return _shared(
        settings.section("embeddings", EmbeddingSettings),
        configured(settings, "embeddings") if is_remote else None,
    )
