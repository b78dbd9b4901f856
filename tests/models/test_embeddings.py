import json
import os
from types import SimpleNamespace

import numpy as np
import pytest

from ctxmode.errors import Unavailable
from ctxmode.models.embeddings import Embedder, EmbeddingSettings
from ctxmode.models.endpoint import Endpoint
from tests.chat.proxy.provider import provider  # noqa: F401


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


@pytest.fixture
def one_hot(tmp_path, monkeypatch):
    """A model in `tmp_path` whose vector for a token says which it is."""
    model = {"type": "WordLevel", "vocab": {"a": 0, "b": 1}, "unk_token": "a"}
    words = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (tmp_path / "tokenizer.json").write_text(json.dumps(words))
    session = SimpleNamespace(
        get_inputs=lambda: [SimpleNamespace(name="input_ids")],
        get_outputs=lambda: [SimpleNamespace(name="last_hidden_state")],
        run=lambda _, inputs: [np.eye(2)[inputs["input_ids"]]],
    )
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *_: session)
    return session


@pytest.mark.parametrize(
    ("pooling", "vector"), [("cls_token", [1, 0]), ("lasttoken", [0, 1]), ("", [0.5**0.5] * 2)]
)
def test_a_model_is_pooled_as_it_says(tmp_path, one_hot, pooling, vector):
    if pooling:
        (tmp_path / "1_Pooling").mkdir()
        (tmp_path / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    rows = Embedder(EmbeddingSettings(model=str(tmp_path)), None).embed(["a b", "b b b b"])
    assert rows[0].tolist() == pytest.approx(vector)


def test_a_model_that_cannot_be_run_says_so(tmp_path, one_hot):
    one_hot.get_inputs = lambda: [SimpleNamespace(name="pixel_values")]
    with pytest.raises(Unavailable, match="pixel_values"):
        Embedder(EmbeddingSettings(model=str(tmp_path)), None).embed(["a"])


def test_the_runtime_is_told_to_report_nothing(tmp_path, one_hot, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    Embedder(EmbeddingSettings(model=str(tmp_path)), None).embed(["a"])
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_model_reads_as_much_as_it_was_trained_for(tmp_path, one_hot):
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')
    rows = Embedder(EmbeddingSettings(model=str(tmp_path)), None).embed(["a a b b"])
    assert rows[0].tolist() == [1, 0]


def test_a_missing_file_is_not_blamed_on_the_connection(one_hot, monkeypatch):
    def download(*_):
        refusal = OSError()
        refusal.response = SimpleNamespace(status_code=404)
        raise OSError("Check your connection.") from refusal

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(Unavailable, match="404 for its onnx"):
        Embedder(EmbeddingSettings(model="nobody/nothing"), None).embed(["a"])
