"""Finds tools by what they do: by words, and with `[search] semantic` by meaning as well."""

import hashlib
import re
import time
from collections.abc import Sequence

import numpy as np

from ctxmode.codemode.tools.tool import Tool
from ctxmode.models.embeddings import Embedder, Vectors, embedder
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import parse
from ctxmode.ranking.scoring import MemoryIndex
from ctxmode.ranking.weights import Weights, fuse, scaled
from ctxmode.store.records import Records, Write
from ctxmode.text.decoding import valid
from ctxmode.types import Unit
from ctxmode.workspace import Workspace

_RANKING = Bm25(k1=1.2, b=0.75, field_weights={"title": 2.0, "parameters": 0.3})
_WEIGHTS = Weights({"tool_match": 1.0, "server_match": 0.4})

_VECTOR_SPACE = "tool-vectors"
_VECTOR_SECONDS = 30 * 86400
_LONGEST_GIST = 200  # characters
_NEVER_ZERO = 1e-9
_PATH = re.compile(
    r"""
    (?<!\S) [`'"]? [~.]? / \S{0,300}?
    (?: \. (?P<extension>\w{1,5}) )?
    [`'".,]{0,3} (?=\s|$)
    """,
    re.VERBOSE,
)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


class Lookup:
    """A tool is ranked by its own description, and by how well its server as a whole fits the query."""

    def __init__(self, tools: Sequence[Tool], workspace: Workspace) -> None:
        self.tools = tools
        servers = _by_server(tools)
        self._server_of = np.zeros(len(tools), np.intp)
        for server, members in enumerate(servers):
            self._server_of[members] = server
        self._tool_index = MemoryIndex([_tool_unit(tool) for tool in tools])
        self._server_index = MemoryIndex([_server_unit(tools, members) for members in servers])
        self._embedder = embedder(workspace.settings) if tools else None
        if self._embedder:
            gists = [_gist(tool) for tool in tools]
            self._tool_vectors = _cached_vectors(gists, self._embedder, workspace.store.records)
            sums = np.stack([self._tool_vectors[members].sum(axis=0) for members in servers])
            self._server_vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(_NEVER_ZERO)

    def search(self, query: str, limit: int) -> list[Tool]:
        """Up to `limit` tools that match, best first."""
        if not self.tools:
            return []
        # A path's words name the user's data, and say nothing of the tool but that it takes such a file.
        query = _PATH.sub(r"\g<extension> file", query)
        concepts = parse(query).concepts
        tool_match = self._tool_index.rank_concepts(_RANKING, concepts)
        server_match = self._server_index.rank_concepts(_RANKING, concepts)[self._server_of]
        if self._embedder:
            vector = self._embedder.embed([query], is_query=True)[0]
            tool_match = fuse(tool_match, self._tool_vectors @ vector)
            server_match = fuse(server_match, (self._server_vectors @ vector)[self._server_of])
        else:
            tool_match = scaled(tool_match)
            server_match = scaled(server_match) * (tool_match > 0)
        scores = _WEIGHTS.score(tool_match=tool_match, server_match=server_match)
        return [self.tools[index] for index in best_first(scores)[:limit]]


def _by_server(tools: Sequence[Tool]) -> list[list[int]]:
    """The indices of each server's tools. A tool without a server stands alone."""
    servers: dict[str, list[int]] = {}
    for index, tool in enumerate(tools):
        servers.setdefault(tool.namespace or tool.name, []).append(index)
    return list(servers.values())


def _tool_unit(tool: Tool) -> Unit:
    parameters = []
    for name, schema in tool.parameters.items():
        description = schema.get("description", "") if isinstance(schema, dict) else ""
        parameters.append(f"{name} {description}")
    return Unit(
        tool.description,
        title=tool.name.split("__", maxsplit=2)[-1],  # without `mcp__SERVER__`
        fields={"server": tool.namespace, "parameters": " ".join(parameters)},
    )


def _server_unit(tools: Sequence[Tool], members: list[int]) -> Unit:
    return Unit(" ".join(f"{tools[index].name} {tools[index].description}" for index in members))


def _gist(tool: Tool) -> str:
    """Its name and first line. Later lines describe arguments, which blur what the tool is for."""
    name = _WORD_BREAK.sub(" ", tool.name.removeprefix("mcp__")).strip()
    first_line = tool.description.strip().partition("\n")[0]
    return f"{name}: {first_line[:_LONGEST_GIST]}"


def _cached_vectors(texts: list[str], model: Embedder, records: Records) -> Vectors:
    keys = {text: hashlib.sha256(valid(f"{model.name}\0{text}").encode()).hexdigest() for text in texts}
    vectors = {}
    for text, key in keys.items():
        record = records.get(_VECTOR_SPACE, key)
        if record:
            vectors[text] = record.value
    missing = [text for text in keys if text not in vectors]
    if missing:
        for text, vector in zip(missing, model.embed(missing), strict=True):
            vectors[text] = vector.astype("<f4").tobytes()
        expires = time.time() + _VECTOR_SECONDS
        records.put(*(Write(_VECTOR_SPACE, keys[text], vectors[text], expires=expires) for text in missing))
    return np.stack([np.frombuffer(vectors[text], "<f4") for text in texts])
