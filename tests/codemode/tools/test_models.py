import json
import math

import pytest

from tests.codemode.running import PNG, PNG_BASE64, serving, value
from tests.llama import llama  # noqa: F401

QUESTIONS = """{
    topic: {type: "choice", instructions: "What is it about?", criteria: {billing: "money", bug: "a fault"}},
    anger: {type: "score", instructions: "How angry is it?", criteria: ["calm", "annoyed", "furious"]},
    urgent: {type: "bool", instructions: "Is it urgent?"}}"""


def test_classifying_with_a_real_model(make, llama):  # noqa: F811
    codemode = make(models={"base_url": f"{llama}/v1", "model": "smol"})
    result = value(
        codemode, f"models.classify(null, {{state: 'I was charged twice!', questions: {QUESTIONS}}})"
    )
    assert result["stopReason"] == "stop", result
    topic, anger, urgent = result["answers"].values()
    assert sum(topic["probabilities"].values()) == pytest.approx(1)
    assert topic["confidence"] == topic["probabilities"][topic["choice"]] >= 0.5
    assert 0 < anger["score"] < 2 and 0 < urgent["probability"] < 1


def test_probabilities_come_from_the_first_token(make):
    weights = {"A": 0.1, " B": 0.2, "b": 0.1, "C": 0.1, "Yes": 0.15, "no": 0.05, "The": 0.3}
    top = [{"token": token, "logprob": math.log(weight)} for token, weight in weights.items()]
    with serving(
        lambda *_: (200, {"choices": [{"logprobs": {"content": [{"top_logprobs": top}]}}]}, {})
    ) as url:
        answers = value(
            make(models={"base_url": url}), f"models.classify({{state: {{id: 1}}, questions: {QUESTIONS}}})"
        )["answers"]
    assert answers["topic"]["choice"] == "bug" and answers["topic"]["confidence"] == pytest.approx(0.75)
    assert (answers["anger"]["score"], answers["urgent"]["probability"]) == pytest.approx((1, 0.75))


def test_errors_are_reported_without_throwing_or_showing_the_key(make, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "opensesame")
    ask = f"models.classify('m', {{state: 'x', questions: {QUESTIONS}}})"
    assert "base_url" in value(make(), ask)["errorMessage"]
    with serving(
        lambda request, _: (401, {"error": {"message": f"Bad {request.headers['Authorization']}"}}, {})
    ) as url:
        codemode = make(models={"base_url": url, "api_key_env": "MODEL_KEY"})
        result = value(codemode, ask)
        assert result["stopReason"] == "error" and "401: Bad Bearer [masked]" in result["errorMessage"]
        assert "questions" in value(codemode, "models.classify('m', {state: 1})")["errorMessage"]
        apart = make(models={"api_key_env": "MODEL_KEY", "classify": {"base_url": url}})
        assert "Bad None" in value(apart, ask)["errorMessage"]
    with serving(lambda *_: (200, {"choices": [{"logprobs": None}]}, {})) as url:
        assert "log probabilities" in value(make(models={"base_url": url}), ask)["errorMessage"]


def images_api(request, body):
    """POST /images/generations, as OpenAI's specification has it."""
    asked = json.loads(body)
    is_dalle = asked["model"].startswith("dall-e")
    if (
        request.path != "/v1/images/generations"
        or not asked.get("prompt")
        or (not is_dalle and "response_format" in asked)
    ):
        return 400, {"error": {"message": "Invalid request."}}, {}
    is_link = is_dalle and asked.get("response_format") != "b64_json"
    one = {"url": "https://example.invalid/a.png"} if is_link else {"b64_json": PNG_BASE64}
    return 200, {"created": 1, "data": [one] * asked.get("n", 1)}, {}


@pytest.mark.parametrize("model", ["dall-e-2", "gpt-image-1"])
def test_generating_images(make, model):
    with serving(images_api) as url:
        codemode = make(models={"images": {"base_url": f"{url}/v1", "model": model}})
        result = codemode.run(
            "const made = await models.generateImages(null, {prompt: 'a dot', n: 2});"
            "image(made); return made.output.length"
        )
        assert (result.value, result.images[0].content) == (2, PNG)
        assert (
            value(codemode, "models.generateImages(null, {input: [{type: 'text', text: 'a dot'}]})")[
                "stopReason"
            ]
            == "stop"
        )
        assert value(codemode, "models.generateImages(null, {})")["stopReason"] == "error"


def test_a_script_finds_the_configured_models(make):
    codemode = make(models={"classify": {"base_url": "http://models.invalid", "model": "small"}})
    assert [one["id"] for one in value(codemode, "models.getAvailableOfType('classifier')")] == ["small"]
    assert value(codemode, "models.getAvailableOfType('image')") == []
    assert value(codemode, "models.getModelOfType('image', 'any', 'large')")["id"] == "large"


def test_what_a_model_cannot_be_given_is_not_dropped_in_silence(make):
    with serving(lambda *_: (500, "", {})) as url:
        codemode = make(models={"base_url": url})
        asked = f"models.classify(null, {{state: 1, images: [], questions: {QUESTIONS}}})"
        assert "`images`" in value(codemode, asked)["errorMessage"]
        drawn = "models.generateImages(null, {prompt: 'a door'}, {aspectRatio: '1:1'})"
        assert "`aspectRatio`" in value(codemode, drawn)["errorMessage"]
