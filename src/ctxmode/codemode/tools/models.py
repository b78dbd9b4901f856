"""`models.classify` and `models.generateImages`. The prelude turns their errors into results."""

import base64
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.codemode.tools.tool import Caller, Tool
from ctxmode.errors import BadInput
from ctxmode.models.classify import Question, classify
from ctxmode.models.endpoint import Endpoint, configured
from ctxmode.models.images import generate_images, mime_type_of
from ctxmode.settings.files import Settings

_CLASSIFY = """Classify any text or JSON with a small model: choice, score and yes/no, with probabilities.

await models.classify(model | null, {state, questions: {ID: {type, instructions, criteria}}})
gives {answers: {ID: answer}, stopReason: "stop" | "error", errorMessage?}. By type:
"choice", criteria {label: meaning}: {choice, probabilities, confidence}
"score", criteria [lowest, …, highest]: {score (from 0), confidence}
"bool": {probability}"""
_GENERATE = """Generate or draw images from a prompt.

await models.generateImages(model | null, {prompt, n?, size?, quality?})
gives {output: images for image(), stopReason: "stop" | "error", errorMessage?}"""
_PURPOSES = {"classifier": "classify", "image": "images"}  # a script's type of model, and its table


class _Questions(msgspec.Struct, forbid_unknown_fields=True):
    """The arguments of `classify`."""

    state: Any
    questions: dict[str, Question] | list[Question]


class _Text(msgspec.Struct, tag="text", tag_field="type"):
    """A part of a prompt."""

    text: str


class _Prompt(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The arguments of `generateImages`."""

    prompt: str = ""
    input: list[_Text] = []
    n: int | None = None
    size: str = ""
    quality: str = ""
    background: str = ""
    output_format: str = ""


def model_tools(settings: Settings) -> list[Tool]:
    """Both tools. Each says what to set when it has no endpoint."""
    return [
        Tool("models.classify", _CLASSIFY, partial(_classify, settings), read_only=True),
        Tool("models.generateImages", _GENERATE, partial(_generate, settings), read_only=True),
    ]


def available_models(settings: Settings, kind: object) -> list[dict[str, object]]:
    """A script's `models.getAvailableOfType`."""
    purpose = _PURPOSES.get(str(kind))
    endpoint = configured(settings, purpose) if purpose else None
    if endpoint is None:
        return []
    return [{"type": kind, "provider": "default", "id": endpoint.model or "default"}]


def _classify(settings: Settings, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
    endpoint = _endpoint(settings, "classify", arguments.pop("model", None))
    request = msgspec.convert(arguments, _Questions)

    def answer(question: Question) -> dict[str, Any]:
        caller.check()
        return classify(endpoint, request.state, question)

    answers: object
    if isinstance(request.questions, list):
        answers = [answer(question) for question in request.questions]
    else:
        answers = {name: answer(question) for name, question in request.questions.items()}
    return {"answers": answers, "model": endpoint.model, "stopReason": "stop"}


def _generate(settings: Settings, arguments: dict[str, Any], caller: Caller) -> dict[str, Any]:
    endpoint = _endpoint(settings, "images", arguments.pop("model", None))
    request = msgspec.convert(arguments, _Prompt)
    prompt = request.prompt or "\n".join(part.text for part in request.input)
    if not prompt:
        raise BadInput("generateImages needs a `prompt`.")
    options = msgspec.to_builtins(replace(request, prompt="", input=[]))
    output = [
        {"type": "image", "mimeType": mime_type_of(image), "data": base64.b64encode(image).decode()}
        for image in generate_images(endpoint, prompt, options)
    ]
    return {"output": output, "model": endpoint.model, "stopReason": "stop"}


def _endpoint(settings: Settings, purpose: str, model: Any) -> Endpoint:
    """The configured endpoint, with the model that the script named, if it did."""
    endpoint = configured(settings, purpose)
    if endpoint is None:
        raise BadInput(
            f"No endpoint is set. The user can set `base_url` and `model` under [models.{purpose}]."
        )
    name = model.get("id") if isinstance(model, dict) else model
    if isinstance(name, str) and name not in ("", "default"):
        return replace(endpoint, model=name)
    return endpoint
