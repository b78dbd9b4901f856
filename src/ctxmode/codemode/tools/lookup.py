"""Finds tools by what they do: by words, and with `[search] semantic` by meaning as well."""

import hashlib
import re
import time
from collections.abc import Sequence

import numpy as np

from ctxmode.codemode.tools.tool import Tool
from ctxmode.models.embeddings import Embedder, Vectors, embedder
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import Concept, understand
from ctxmode.ranking.fusion import fuse
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.scoring import MemoryIndex, Scores
from ctxmode.store.records import Records, Write
from ctxmode.text.decoding import valid
from ctxmode.types import Unit
from ctxmode.workspace import Workspace

_RANKING = Bm25(k1=1.2, b=0.75, field_weights={"title": 2.0, "parameters": 0.3})
_SERVER_WEIGHT = 0.4
_CACHE_SECONDS = 30 * 86400
_PATH = re.compile(r"""(?<!\S)[`'"]?[~.]?/\S{0,300}?(?:\.(\w{1,5}))?[`'".,]{0,3}(?=\s|$)""")


class Lookup:
    """A tool is ranked by its own description, and by how well its server as a whole fits the query."""

    def __init__(self, tools: Sequence[Tool], workspace: Workspace) -> None:
        self.tools = tools
        servers: dict[str, list[int]] = {}
        for number, tool in enumerate(tools):
            servers.setdefault(tool.namespace or tool.name, []).append(number)
        self._server_of = np.zeros(len(tools), np.intp)
        for server, members in enumerate(servers.values()):
            self._server_of[members] = server
        self._index = MemoryIndex([_unit(tool) for tool in tools])
        self._server_index = MemoryIndex(
            [
                Unit(" ".join(f"{tools[n].name} {tools[n].description}" for n in own))
                for own in servers.values()
            ]
        )
        self._embedder = embedder(workspace.settings) if tools else None
        if self._embedder:
            self._vectors = _cached_vectors(list(map(_gist, tools)), self._embedder, workspace.store.records)
            sums = np.stack([self._vectors[members].sum(axis=0) for members in servers.values()])
            self._server_vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)

    def search(self, query: str, limit: int) -> list[Tool]:
        if not self.tools:
            return []
        # A path's words name the user's data, and say nothing of the tool but that it takes such a file.
        query = _PATH.sub(lambda found: f"{found[1] or ''} file", query)
        concepts = understand(query).concepts
        own, shared = _scores(self._index, concepts), _scores(self._server_index, concepts)[self._server_of]
        if self._embedder:
            asked = self._embedder.embed([query], is_query=True)[0]
            own = fuse(own, self._vectors @ asked)
            shared = fuse(shared, (self._server_vectors @ asked)[self._server_of])
        else:
            own, shared = own / (own.max() or 1), shared / (shared.max() or 1) * (own > 0)
        return [self.tools[number] for number in best_first(own + _SERVER_WEIGHT * shared)[:limit]]


def _scores(index: MemoryIndex, concepts: list[Concept]) -> Scores:
    """Each thing asked about counts once, by whichever of its synonyms and translations fits best."""
    best = [
        np.max([weight * index.rank(_RANKING, form).scores for form, weight in concept.items()], axis=0)
        for concept in concepts
    ]
    return np.asarray(np.sum(best, axis=0))


def _gist(tool: Tool) -> str:
    """Later lines describe arguments, which blur what the tool is for."""
    first_line = tool.description.strip().partition("\n")[0]
    return f"{_words(tool.name)}: {first_line[:200]}"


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
    keys = {text: hashlib.sha256(valid(f"{model.name}\0{text}").encode()).hexdigest() for text in texts}
    known = {text: found.value for text, key in keys.items() if (found := records.get("tool-vectors", key))}
    if missing := [text for text in keys if text not in known]:
        known |= {
            text: row.astype("<f4").tobytes() for text, row in zip(missing, model.embed(missing), strict=True)
        }
        expires = time.time() + _CACHE_SECONDS
        records.put(*(Write("tool-vectors", keys[text], known[text], expires=expires) for text in missing))
    return np.stack([np.frombuffer(known[text], "<f4") for text in texts])
