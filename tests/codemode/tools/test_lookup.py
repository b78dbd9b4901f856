import json

from ctxmode import Workspace
from ctxmode.codemode.tools.lookup import Lookup
from ctxmode.codemode.tools.tool import Tool
from ctxmode.settings.files import Settings
from tests.codemode.running import serving

TOOLS = [
    Tool("mcp__sky__getForecast", "Rain and temperature for a city.", print, namespace="sky"),
    Tool("mcp__rail__tickets", "查询火车票的余票和价格", print, namespace="rail"),
    Tool("mcp__disk__write_file", "Save text.", print, namespace="disk"),
]


def test_words_find_tools_in_both_languages(workspace):
    lookup = Lookup(TOOLS, workspace)
    assert lookup.search("tomorrow's forecast", 5) == TOOLS[:1]
    assert lookup.search("明天的火車票", 5) == TOOLS[1:2]
    assert lookup.search("保存文本", 5) == TOOLS[2:] and lookup.search("price", 5) == TOOLS[1:2]
    assert lookup.search("put it in /home/rain/city.txt", 5) == TOOLS[2:]
    assert lookup.search("umbrella", 5) == [] == Lookup([], workspace).search("umbrella", 5)


def test_meaning_finds_what_words_miss_and_vectors_are_cached(project):
    embedded = []

    def embeddings(_, body):
        embedded.extend(texts := json.loads(body)["input"])
        rows = [[float("umbrella" in text or "Rain" in text), 0.2] for text in texts]
        return 200, {"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)]}, {}

    with serving(embeddings) as url:
        values = {"search": {"semantic": True}, "models": {"embeddings": {"base_url": url, "model": "m"}}}
        for _ in range(2):
            with Workspace(settings=Settings(values)) as workspace:
                assert Lookup(TOOLS, workspace).search("umbrella", 1) == TOOLS[:1]
    assert len(embedded) == len(TOOLS) + 2
