import json
from types import SimpleNamespace

import numpy as np
import pytest

from ctxmode.models.embeddings import Embedder, EmbeddingSettings
from ctxmode.models.endpoint import Endpoint
from tests.interfaces.proxy.provider import provider  # noqa: F401


def test_an_endpoint_gets_ten_texts_at_most_each_with_its_prefix(provider):  # noqa: F811
    def reply(handler):
        rows = [
            {"embedding": [len(text), 1], "index": n or None} for n, text in enumerate(provider.last["input"])
        ]
        handler.send(200, json.dumps({"data": rows}).encode())

    provider.reply = reply
    embedder = Embedder(EmbeddingSettings(query_prefix="query: "), Endpoint(base_url=provider.url))
    rows = embedder.embed(["x" * n for n in range(25, 0, -1)])
    assert (rows[:, 0] / rows[:, 1]).round().tolist() == list(range(25, 0, -1))
    assert [len(json.loads(seen.body)["input"]) for seen in provider.seen] == [10, 10, 5]
    embedder.embed(["why"], is_query=True)
    assert provider.last["input"] == ["query: why"]


@pytest.mark.parametrize(("is_first_token", "vector"), [(True, [1, 0]), (False, [0.5**0.5] * 2)])
def test_a_model_is_pooled_as_it_says(tmp_path, monkeypatch, is_first_token, vector):
    model = {"type": "WordLevel", "vocab": {"a": 0, "b": 1}, "unk_token": "a"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": model,
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    if is_first_token:
        (tmp_path / "1_Pooling").mkdir()
        (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    one_hot = SimpleNamespace(
        get_inputs=lambda: [SimpleNamespace(name="input_ids")],
        get_outputs=lambda: [SimpleNamespace(name="last_hidden_state")],
        run=lambda _, inputs: [np.eye(2)[inputs["input_ids"]]],
    )
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *_: one_hot)
    rows = Embedder(EmbeddingSettings(model=str(tmp_path)), None).embed(["a b", "b b b b"])
    assert rows[0].tolist() == pytest.approx(vector)
