"""An ONNX text encoder, from Hugging Face or from a folder laid out as sentence-transformers does."""

import json
import os
import sys
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxmode.errors import MissingExtra, Unavailable

USUAL_MAX_TOKENS = 256  # for a model that does not say


class LocalEncoder:
    """A loaded model. With `max_tokens` 0, it reads as much of a text as the model was trained for."""

    def __init__(self, model: str, *, onnx_file: str, max_tokens: int) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
        try:
            import onnxruntime
            from tokenizers import Padding, Tokenizer, Truncation
        except ImportError:
            raise MissingExtra("Semantic search", "semantic") from None

        self._model = model
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) != os.cpu_count():
            options.intra_op_num_threads = len(os.sched_getaffinity(0))  # by default it takes every core
        try:
            network_file = self._file(onnx_file)
            self._network = onnxruntime.InferenceSession(network_file, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(self._file("tokenizer.json"))
        except Exception as error:  # these libraries raise plain Exceptions
            reason = str(error).partition("\n")[0]
            raise Unavailable(
                f"Cannot load the embedding model {model}: {reason} Set `model` under [embeddings] to a "
                f"repository or folder with {onnx_file} and tokenizer.json."
            ) from error

        if not max_tokens:
            max_tokens = self._config("sentence_bert_config.json").get("max_seq_length") or USUAL_MAX_TOKENS
        self.max_tokens = max_tokens
        tokenizer.truncation = Truncation(max_tokens)
        tokenizer.padding = Padding()
        self._tokenizer = tokenizer.compile()
        self._pooling = self._config("1_Pooling/config.json")

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        """A vector for each text, not yet normalised."""
        encodings = self._tokenizer.encode_batch(texts)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        available = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.shape[1]) * mask,
        }
        try:
            inputs = {wanted.name: available[wanted.name] for wanted in self._network.get_inputs()}
            outputs = self._network.run(None, inputs)
        except Exception as error:  # onnxruntime's errors have no common base
            raise Unavailable(
                f"The embedding model {self._model} cannot be run ({error!r:.120}). "
                "Under [embeddings], lower `max_tokens` to its limit, or set `model` to a text encoder."
            ) from error

        names = [output.name for output in self._network.get_outputs()]
        vectors = dict(zip(names, outputs, strict=True)).get("sentence_embedding", outputs[0])
        is_one_a_token = vectors.ndim > mask.ndim
        if is_one_a_token:
            vectors = self._pool(vectors, mask)
        return np.asarray(vectors, np.float32)

    def _pool(self, tokens: Any, mask: Any) -> Any:
        """A model that does not say how it is pooled is averaged."""
        if self._pooling.get("pooling_mode_cls_token"):
            return tokens[:, 0]
        if self._pooling.get("pooling_mode_lasttoken"):
            return tokens[np.arange(len(tokens)), mask.sum(axis=1) - 1]
        return (tokens * mask[:, :, None]).sum(axis=1)

    def _config(self, name: str) -> dict[str, Any]:
        """One of the JSON files that a model need not have."""
        try:
            return dict(json.loads(Path(self._file(name)).read_bytes()))
        except OSError:
            return {}

    def _file(self, name: str) -> str:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        folder = Path(self._model).expanduser()
        if os.path.isdir(folder):
            return str(folder / name)
        # Once fetched it is used as it is: offline, and unchanged under the vectors already stored.
        cached = try_to_load_from_cache(self._model, name)
        if isinstance(cached, str):
            return cached
        if cached is not None:
            raise FileNotFoundError(f"it has no {name}.")
        try:
            return str(hf_hub_download(self._model, name))
        except Exception as error:
            if _was_not_found(error):
                raise FileNotFoundError(f"the hub answered 404 for its {name}.") from error
            raise


def _was_not_found(error: BaseException | None) -> bool:
    """A mirror's 404 lacks the hub's own error header, so the client blames the connection for it."""
    while error is not None:
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) == HTTPStatus.NOT_FOUND:
            return True
        error = error.__cause__
    return False
