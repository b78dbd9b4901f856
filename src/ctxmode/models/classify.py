"""Answers with probabilities, read from the log probabilities of a chat model's first token."""

import json
import math
from string import ascii_uppercase
from typing import Any, Literal

from msgspec import Struct

from ctxmode.errors import BadInput, Unavailable
from ctxmode.models.endpoint import Endpoint

_MOST_OPTIONS = 20  # the API gives no more alternatives for a token
_AROUND_ANSWER = " \n.(*"


class Question(Struct, forbid_unknown_fields=True):
    """What to decide about some data."""

    type: Literal["choice", "score", "bool"]
    instructions: str = ""
    criteria: dict[str, str | None] | list[str] = []
    """A choice's labels and meanings; a score's levels, lowest first; what `true` and `false` mean."""


def classify(endpoint: Endpoint, state: Any, question: Question) -> dict[str, Any]:
    """Answer a question about `state`, which is text or any JSON, in one request.

    Raises:
        BadInput: A choice or score has too few or too many criteria.
        Unavailable: The model gives no probabilities for the options.
    """
    criteria = question.criteria
    meanings = criteria if isinstance(criteria, dict) else dict.fromkeys(criteria)
    if question.type == "bool":
        lines = [question.instructions]
        for key, word in (("true", "Yes"), ("false", "No")):
            if meanings.get(key):
                lines.append(f"{word} means: {meanings[key]}")
        lines.append("Answer Yes or No.")
        yes, _ = _probabilities(endpoint, _prompt(state, lines), answers=["YES", "NO"])
        return {"type": "bool", "probability": yes}

    count = len(meanings)
    if not 2 <= count <= _MOST_OPTIONS:
        raise BadInput(f"A {question.type} question takes 2 to {_MOST_OPTIONS} criteria, not {count}.")
    letters = list(ascii_uppercase[:count])
    lines = [question.instructions]
    for letter, (label, meaning) in zip(letters, meanings.items(), strict=True):
        lines.append(f"{letter}. {label}: {meaning}" if meaning else f"{letter}. {label}")
    lines.append("Answer with one letter only.")
    probabilities = _probabilities(endpoint, _prompt(state, lines), answers=letters)

    confidence = max(probabilities)
    if question.type == "score":
        score = sum(level * probability for level, probability in enumerate(probabilities))
        return {"type": "score", "score": score, "probabilities": probabilities, "confidence": confidence}
    by_label = dict(zip(meanings, probabilities, strict=True))
    choice = max(by_label, key=lambda label: by_label[label])
    return {"type": "choice", "choice": choice, "probabilities": by_label, "confidence": confidence}


def _prompt(state: Any, lines: list[str]) -> str:
    """The state comes first, so that a server can cache it across questions."""
    data = state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)
    return "\n".join([f"<data>\n{data}\n</data>\n", *lines])


def _probabilities(endpoint: Endpoint, prompt: str, *, answers: list[str]) -> list[float]:
    body = {
        "messages": [{"role": "user", "content": prompt}],
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": _MOST_OPTIONS,
    }
    reply = endpoint.post("chat/completions", body)
    weights = dict.fromkeys(answers, 0.0)
    try:
        first_token = reply["choices"][0]["logprobs"]["content"][0]
        for alternative in first_token["top_logprobs"]:
            answer = alternative["token"].strip(_AROUND_ANSWER).upper()
            if answer in weights:
                weights[answer] += math.exp(alternative["logprob"])
    except (LookupError, TypeError, AttributeError):
        raise Unavailable(
            f"{endpoint!r} gave no log probabilities. Use a model that supports `logprobs`."
        ) from None

    total = sum(weights.values())
    if not total:
        raise Unavailable(
            f"{endpoint!r} did not start its answer with an option. Use a model that does not reason first."
        )
    return [weight / total for weight in weights.values()]
