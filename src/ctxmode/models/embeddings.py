"""Texts as vectors, from a local model or an embeddings endpoint."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxmode.errors import Unavailable
from ctxmode.models.endpoint import Endpoint, configured
from ctxmode.models.local_encoder import USUAL_MAX_TOKENS, LocalEncoder
from ctxmode.settings.files import Section, Settings
from ctxmode.text.decoding import valid

Vectors = NDArray[np.float32]

_DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DEFAULT_MODELS_MAX_TOKENS = 128  # known here, so that a copy fetched without its config works offline
_LOCAL_BATCH = 16
_REMOTE_BATCH = 10  # Qwen's endpoint takes no more
_MOST_CHARACTERS_A_TOKEN = 12
_LEAST_NORM = 1e-9


class EmbeddingSettings(Section, frozen=True):
    """The [embeddings] table."""

    model: str = _DEFAULT_MODEL
    """A repository on Hugging Face, or a folder laid out like one."""
    file: str = "onnx/model.onnx"
    max_tokens: int = 0
    """How much of a text is read. By default, the `max_seq_length` that the model was trained for."""
    query_prefix: str = ""
    """What a model such as E5 wants before a question, and before a passage."""
    passage_prefix: str = ""


class Embedder:
    """Embeds with the endpoint if there is one, and else with the local model, loaded on first use."""

    def __init__(self, settings: EmbeddingSettings, endpoint: Endpoint | None) -> None:
        self._settings = settings
        self._endpoint = endpoint
        model = repr(endpoint) if endpoint else f"{settings.model} {settings.file} {settings.max_tokens} "
        self.name = model + settings.passage_prefix
        """Vectors can be compared only when they were made under the same name."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> Vectors:
        """One row of length 1 for each text.

        Raises:
            Unavailable: The model cannot be loaded or run, or the endpoint failed.
            MissingExtra: A local model needs the `semantic` extra.
        """
        if not texts:
            return np.empty((0, 0), np.float32)
        if self._endpoint:
            encode = self._ask_endpoint
            batch_size = _REMOTE_BATCH
            max_tokens = self._settings.max_tokens or USUAL_MAX_TOKENS
        else:
            encode = self._local_encoder.encode
            batch_size = _LOCAL_BATCH
            max_tokens = self._local_encoder.max_tokens

        prefix = self._settings.query_prefix if is_query else self._settings.passage_prefix
        longest = max_tokens * _MOST_CHARACTERS_A_TOKEN
        # Texts of like length go together, so that little is spent on padding.
        order = np.argsort([len(text) for text in texts])
        inputs = [prefix + valid(texts[index][:longest]) for index in order]
        inputs = [text or " " for text in inputs]  # endpoints refuse an empty one
        batches = [encode(inputs[start : start + batch_size]) for start in range(0, len(inputs), batch_size)]

        rows = np.concatenate(batches)[order.argsort()]
        norms = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows / norms.clip(_LEAST_NORM), np.float32)

    @cached_property
    def _local_encoder(self) -> LocalEncoder:
        settings = self._settings
        max_tokens = settings.max_tokens
        if not max_tokens and settings.model == _DEFAULT_MODEL:
            max_tokens = _DEFAULT_MODELS_MAX_TOKENS
        return LocalEncoder(settings.model, onnx_file=settings.file, max_tokens=max_tokens)

    def _ask_endpoint(self, texts: list[str]) -> Vectors:
        assert self._endpoint
        reply = self._endpoint.post("embeddings", {"input": texts})
        try:
            by_index = {row.get("index") or 0: row["embedding"] for row in reply["data"]}  # 0 may be left out
            return np.array([by_index[index] for index in range(len(texts))], np.float32)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise Unavailable("The embeddings endpoint did not answer with a vector for each text.") from None


_shared_embedder = cache(Embedder)


def embedder(settings: Settings) -> Embedder | None:
    """The configured embedder, or None unless `[search] semantic = true`."""
    if settings.section("search", dict[str, Any]).get("semantic") is not True:
        return None
    # An endpoint that was set up for another purpose is not sent every document.
    endpoint = configured(settings, "embeddings", needs_own_table=True)
    return _shared_embedder(settings.section("embeddings", EmbeddingSettings), endpoint)
