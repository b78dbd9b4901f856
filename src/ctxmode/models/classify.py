"""Answers with probabilities, read from the log probabilities of a chat model's first token."""

import json
import math
from string import ascii_uppercase
from typing import Any, Literal

from msgspec import Struct

from ctxmode.errors import BadInput, Unavailable
from ctxmode.models.endpoint import Endpoint

_MOST_OPTIONS = 20  # the API gives no more alternatives for a token


class Question(Struct, forbid_unknown_fields=True):
    type: Literal["choice", "score", "bool"]
    instructions: str = ""
    criteria: dict[str, str | None] | list[str] = []
    """A choice's labels and meanings; a score's levels, lowest first; what `true` and `false` mean."""


def classify(endpoint: Endpoint, state: Any, question: Question) -> dict[str, Any]:
    """`state` is what the question is about: text, or any JSON."""
    given = question.criteria
    meanings = given if isinstance(given, dict) else dict.fromkeys(given)
    if question.type == "bool":
        words = {"true": "Yes", "false": "No"}
        notes = [f"{word} means: {meanings[key]}" for key, word in words.items() if meanings.get(key)]
        yes, _ = _weigh(endpoint, state, [question.instructions, *notes, "Answer Yes or No."], ["YES", "NO"])
        return {"type": "bool", "probability": yes}
    if not 2 <= len(meanings) <= _MOST_OPTIONS:
        raise BadInput(
            f"A {question.type} question takes 2 to {_MOST_OPTIONS} criteria, not {len(meanings)}."
        )
    letters = list(ascii_uppercase[: len(meanings)])
    options = [
        f"{letter}. {label}" + (f": {meaning}" if meaning else "")
        for letter, (label, meaning) in zip(letters, meanings.items(), strict=True)
    ]
    lines = [question.instructions, *options, "Answer with one letter only."]
    weights = _weigh(endpoint, state, lines, letters)
    confidence = max(weights)
    if question.type == "score":
        score = sum(level * weight for level, weight in enumerate(weights))
        return {"type": "score", "score": score, "probabilities": weights, "confidence": confidence}
    choice = list(meanings)[weights.index(confidence)]
    probabilities = dict(zip(meanings, weights, strict=True))
    return {"type": "choice", "choice": choice, "probabilities": probabilities, "confidence": confidence}


def _weigh(endpoint: Endpoint, state: Any, lines: list[str], answers: list[str]) -> list[float]:
    # The state comes first, so that a server can cache it across questions.
    shown = state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)
    messages = [{"role": "user", "content": "\n".join([f"<data>\n{shown}\n</data>\n", *lines])}]
    body = {
        "messages": messages,
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": _MOST_OPTIONS,
    }
    reply = endpoint.post("chat/completions", body)
    weights = dict.fromkeys(answers, 0.0)
    try:
        for one in reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]:
            if (word := one["token"].strip(" \n.(*").upper()) in weights:
                weights[word] += math.exp(one["logprob"])
    except (LookupError, TypeError, AttributeError):
        raise Unavailable(
            f"{endpoint!r} gave no log probabilities. Use a model that supports `logprobs`."
        ) from None
    if not (total := sum(weights.values())):
        raise Unavailable(
            f"{endpoint!r} did not start its answer with an option. Use a model that does not reason first."
        )
    return [weight / total for weight in weights.values()]
