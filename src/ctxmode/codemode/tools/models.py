"""`models.classify` and `models.generateImages`. The prelude turns their errors into results."""

import base64
from collections.abc import Callable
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


class _Questions(msgspec.Struct, forbid_unknown_fields=True):
    state: Any
    questions: dict[str, Question] | list[Question]


class _Text(msgspec.Struct, tag="text", tag_field="type"):
    text: str


class _Prompt(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    prompt: str = ""
    input: list[_Text] = []
    n: int | None = None
    size: str = ""
    quality: str = ""
    background: str = ""
    output_format: str = ""


def model_tools(settings: Settings) -> list[Tool]:
    def offer(name: str, about: str, purpose: str, ask: Callable[[Endpoint, Any, Caller], Any]) -> Tool:
        def call(arguments: dict[str, Any], caller: Caller) -> Any:
            endpoint = _endpoint(settings, purpose, arguments.pop("model", None))
            return ask(endpoint, arguments, caller) | {"model": endpoint.model, "stopReason": "stop"}

        return Tool(name, about, call, read_only=True)

    return [
        offer("models.classify", _CLASSIFY, "classify", _classify),
        offer("models.generateImages", _GENERATE, "images", _generate),
    ]


def available_models(settings: Settings, kind: object) -> list[dict[str, object]]:
    purpose = {"classifier": "classify", "image": "images"}.get(str(kind))
    endpoint = configured(settings, purpose) if purpose else None
    return [{"type": kind, "provider": "default", "id": endpoint.model or "default"}] if endpoint else []


def _endpoint(settings: Settings, purpose: str, model: Any) -> Endpoint:
    if (endpoint := configured(settings, purpose)) is None:
        raise BadInput(
            f"No endpoint is set. The user can set `base_url` and `model` under [models.{purpose}]."
        )
    name = model.get("id") if isinstance(model, dict) else model
    is_named = isinstance(name, str) and name not in ("", "default")
    return replace(endpoint, model=name) if is_named else endpoint


def _classify(endpoint: Endpoint, arguments: Any, caller: Caller) -> Any:
    asked = msgspec.convert(arguments, _Questions)

    def answer(question: Question) -> dict[str, Any]:
        caller.check()
        return classify(endpoint, asked.state, question)

    if isinstance(asked.questions, list):
        return {"answers": [answer(question) for question in asked.questions]}
    return {"answers": {name: answer(question) for name, question in asked.questions.items()}}


def _generate(endpoint: Endpoint, arguments: Any, caller: Caller) -> Any:
    asked = msgspec.convert(arguments, _Prompt)
    if not (prompt := asked.prompt or "\n".join(part.text for part in asked.input)):
        raise BadInput("generateImages needs a `prompt`.")
    images = generate_images(endpoint, prompt, msgspec.to_builtins(replace(asked, prompt="", input=[])))
    encoded = [(mime_type_of(one), base64.b64encode(one).decode()) for one in images]
    return {"output": [{"type": "image", "mimeType": kind, "data": data} for kind, data in encoded]}
