"""Finds tools by what they do: by words, and with `[search] semantic` by meaning as well."""

import hashlib
import re
import time
from collections.abc import Sequence

import numpy as np

from ctxmode.models.embeddings import Embedder, Vectors, embedder
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.fusion import fuse
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.scoring import MemoryIndex
from ctxmode.store.records import Records, Write
from ctxmode.toolsets.tool import Tool
from ctxmode.types import Unit
from ctxmode.workspace import Workspace

_RANKING = Bm25(k1=1.2, b=0.75, field_weights={"title": 2.0, "parameters": 0.3})
_CACHE_SECONDS = 30 * 86400


class Lookup:
    def __init__(self, tools: Sequence[Tool], workspace: Workspace) -> None:
        self.tools = tools
        self._index = MemoryIndex([_unit(tool) for tool in tools])
        self._embedder = embedder(workspace.settings) if tools else None
        if self._embedder:
            texts = [f"{_words(tool.name)}: {tool.description}" for tool in tools]
            self._vectors = _cached_vectors(texts, self._embedder, workspace.store.records)

    def search(self, query: str, limit: int) -> list[Tool]:
        scores = self._index.rank(_RANKING, query).scores
        if self._embedder:
            scores = fuse(scores, self._vectors @ self._embedder.embed([query])[0])
        return [self.tools[number] for number in best_first(scores)[:limit]]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("mcp__")).strip()


def _unit(tool: Tool) -> Unit:
    parameters = " ".join(
        f"{name} {one.get('description', '') if isinstance(one, dict) else ''}"
        for name, one in tool.parameters.items()
    )
    own_name = tool.name.split("__", 2)[-1]
    return Unit(tool.description, title=own_name, fields={"server": tool.namespace, "parameters": parameters})


def _cached_vectors(texts: list[str], model: Embedder, records: Records) -> Vectors:
    keys = {
        text: hashlib.sha256(f"{model.name}\0{text}".encode("utf-8", "replace")).hexdigest() for text in texts
    }
    known = {text: found.value for text, key in keys.items() if (found := records.get("tool-vectors", key))}
    if missing := [text for text in keys if text not in known]:
        known |= {
            text: row.astype("<f4").tobytes() for text, row in zip(missing, model.embed(missing), strict=True)
        }
        expires = time.time() + _CACHE_SECONDS
        records.put(*(Write("tool-vectors", keys[text], known[text], expires=expires) for text in missing))
    return np.stack([np.frombuffer(known[text], "<f4") for text in texts])
