import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ctxmode import Workspace
from ctxmode.errors import Unavailable
from ctxmode.settings.files import Settings

TEXTS = [
    {"id": "car", "text": "The automobile would not start because its battery was flat."},
    {"id": "cake", "text": "Whisk the eggs and sugar, then bake for twenty minutes."},
    {"id": "code", "text": "Error E4012 is raised by the scheduler."},
]


def semantic(location=None, **tables):
    return Workspace(
        location, settings=Settings({"search": {"semantic": True, "min_similarity": 0.3}, **tables})
    )


def test_a_real_model_finds_what_shares_no_word(location, require):
    from huggingface_hub import try_to_load_from_cache

    model = {"model": "Xenova/all-MiniLM-L6-v2", "file": "onnx/model_quantized.onnx"}
    require(os.environ.get("CI") or try_to_load_from_cache(*model.values()), "the embedding model")
    with semantic(location, embeddings=model) as workspace:
        workspace.add_texts(TEXTS)
        assert workspace.search("dessert recipe")[0].id == "cake"
        assert workspace.search("E4012")[0].id == "code"
        assert [hit.id for hit in workspace.retrieve("car engine not turning on, out of charge").hits] == [
            "car"
        ]
        assert workspace.retrieve("the history of Rome").hits == []
        workspace.remove("cake")
        assert "cake" not in [hit.id for hit in workspace.search("dessert recipe")]


def test_an_endpoint_embeds_each_passage_once(project):
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            sent.extend(texts)
            rows = [
                {"index": n, "embedding": [float("bake" in t or "dessert" in t), 0.2]}
                for n, t in enumerate(texts)
            ]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": rows[::-1]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        models = {"embeddings": {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "model": "m"}}
        for _ in range(2):
            with semantic(models=models) as workspace:
                workspace.add_texts(TEXTS)
                assert workspace.search("dessert")[0].id == "cake"
        server.shutdown()
    assert len(sent) == len(TEXTS) + 2


def test_a_folder_without_a_model_is_explained(project):
    with semantic(embeddings={"model": str(project)}) as workspace:
        workspace.add_texts(TEXTS)
        with pytest.raises(Unavailable, match=r"\[embeddings\]"):
            workspace.search("dessert")
