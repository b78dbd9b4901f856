"""Texts as vectors, from an ONNX model on a hub or in a folder, or from an embeddings endpoint."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxmode.errors import MissingExtra, Unavailable
from ctxmode.models.endpoint import Endpoint, configured
from ctxmode.settings.files import Section, Settings
from ctxmode.text.decoding import valid

Vectors = NDArray[np.float32]
_BATCH, _REMOTE_BATCH = 16, 10  # Qwen's endpoint takes no more


class EmbeddingSettings(Section, frozen=True):
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A repository on Hugging Face, or a folder laid out like one."""
    file: str = "onnx/model.onnx"
    max_tokens: int = 256
    query_prefix: str = ""
    """What a model such as E5 wants before a question, and before a passage."""
    passage_prefix: str = ""


class Embedder:
    def __init__(self, settings: EmbeddingSettings, endpoint: Endpoint | None) -> None:
        self._settings, self._endpoint = settings, endpoint
        self.name = f"{endpoint!r}{settings.passage_prefix}" if endpoint else repr(settings)
        """Vectors can be compared only when they were made under the same name."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> Vectors:
        """One row of length 1 for each text."""
        if not texts:
            return np.empty((0, 0), np.float32)
        # Texts of like length go together, so that little is spent on padding.
        order = np.argsort([len(text) for text in texts])
        prefix = self._settings.query_prefix if is_query else self._settings.passage_prefix
        clean = [prefix + valid(texts[at][: self._settings.max_tokens * 12]) or " " for at in order]
        run, size = (self._ask_endpoint, _REMOTE_BATCH) if self._endpoint else (self._run_model, _BATCH)
        rows = np.concatenate([run(clean[at : at + size]) for at in range(0, len(clean), size)])
        rows = rows[order.argsort()]
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)

    def _ask_endpoint(self, texts: list[str]) -> Vectors:
        assert self._endpoint
        reply = self._endpoint.post("embeddings", {"input": texts})
        try:
            by_index = {row.get("index") or 0: row["embedding"] for row in reply["data"]}  # 0 may be left out
            return np.array([by_index[number] for number in range(len(texts))], np.float32)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise Unavailable("The embeddings endpoint did not answer with a vector for each text.") from None

    def _run_model(self, texts: list[str]) -> Vectors:
        tokenizer, session, pooling = self._model
        encoded = tokenizer.encode_batch(texts)
        mask = np.array([one.attention_mask for one in encoded], np.int64)
        ids = np.array([one.ids for one in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        inputs["position_ids"] = np.arange(ids.shape[1]) * mask
        try:
            outputs = session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})
        except Exception as error:  # onnxruntime's errors have no common base
            raise Unavailable(
                f"The embedding model {self._settings.model} cannot be run ({error!r:.120}). "
                "Under [embeddings], lower `max_tokens` to its limit, or set `model` to a text encoder."
            ) from error
        names = [output.name for output in session.get_outputs()]
        rows = outputs[names.index("sentence_embedding") if "sentence_embedding" in names else 0]
        if rows.ndim == 3 and pooling.get("pooling_mode_cls_token"):
            rows = rows[:, 0]
        elif rows.ndim == 3 and pooling.get("pooling_mode_lasttoken"):
            rows = rows[np.arange(len(rows)), mask.sum(axis=1) - 1]
        elif rows.ndim == 3:
            rows = (rows * mask[:, :, None]).sum(axis=1)
        return np.asarray(rows, np.float32)

    @cached_property
    def _model(self) -> tuple[Any, Any, dict[str, Any]]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
        try:
            import onnxruntime
            from tokenizers import Padding, Tokenizer, Truncation
        except ImportError:
            raise MissingExtra("Semantic search", "semantic") from None
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if sys.platform == "linux" and (allowed := len(os.sched_getaffinity(0))) != os.cpu_count():
            options.intra_op_num_threads = allowed  # by default it takes every core, allowed or not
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
        pooling = {}
        with suppress(OSError):  # a model that does not say how it is pooled is averaged
            pooling = json.loads(Path(self._file("1_Pooling/config.json")).read_bytes())
        return tokenizer.compile(), session, pooling

    def _file(self, name: str) -> str:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        model = self._settings.model
        if os.path.isdir(folder := Path(model).expanduser()):
            return str(folder / name)
        # Once fetched it is used as it is: offline, and unchanged under the vectors already stored.
        cached = try_to_load_from_cache(model, name)
        if cached is not None and not isinstance(cached, str):
            raise FileNotFoundError(f"it has no {name}.")
        return cached or str(hf_hub_download(model, name))


_shared = cache(Embedder)


def embedder(settings: Settings) -> Embedder | None:
    """The configured embedder, or None unless `[search] semantic = true`."""
    if settings.section("search", dict[str, Any]).get("semantic") is not True:
        return None
    # An endpoint that was set up for another purpose is not sent every document.
    endpoint = configured(settings, "embeddings", needs_own_table=True)
    return _shared(settings.section("embeddings", EmbeddingSettings), endpoint)
