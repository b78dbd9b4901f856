"""Replays a conversation turn by turn, for `ctxmode compare` and the inspector."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ctxmode.chat import intake
from ctxmode.chat.explanations import Explanation
from ctxmode.chat.formats.reading import read
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.messages import Json
from ctxmode.chat.policy import MODES
from ctxmode.chat.stored import conversations
from ctxmode.errors import NotFound, TooLarge

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

_UNBOUNDED = 1 << 40


class Line(Struct):
    role: str
    name: str
    at: str
    text: str
    tokens: int


class Replay(Struct):
    messages: list[Line]
    requests: list[Explanation]
    """One for each time that the model was due to answer. Their positions are in `messages`."""


class Comparison(Struct):
    """One mode's figures, as means over the requests."""

    mode: str
    requests: int
    tokens: float
    most_tokens: int
    over_budget: int
    """How many requests `full` would have refused. Its other figures are as if there were no budget."""
    cache_share: float
    cost: float
    """In uncached tokens; see `Explanation.cost`."""
    price: float | None
    daily_price: float | None


def replay(
    messages: Iterable[Any],
    system_prompt: str = "",
    *,
    pins: Iterable[str] = (),
    model: str = "",
    **options: Any,
) -> Replay:
    """Build a window wherever the model was due to answer. `options` are ContextManager's; `model` prices."""
    chat, done = ContextManager(**options), Replay([], [])
    for pin in pins:
        chat.pin(pin)
    said = [intake.said(message, None) for message in messages]
    roles = [read(one.message, one.format).role for one in said]
    for one, role, following in zip(said, roles, [*roles[1:], "assistant"], strict=False):
        chat.add_events([one])
        if following == "assistant" and role in ("user", "tool"):
            done.requests.append(chat.build(system_prompt).explanation.priced(model))
    done.messages = [Line(m.role, m.name, m.at, m.text, m.tokens) for m in chat._state.current().messages]
    return done


def replay_stored(workspace: "Workspace", user: str, session: str, **options: Any) -> Replay:
    """Replay with the settings that it was stored with, unless `options` overrule them. No model is called."""
    about = next((one for one in conversations(workspace, user) if one.session == session), None)
    if about is None:
        raise NotFound(f"The user {user!r} has no conversation {session!r}.")
    kept = ContextManager(workspace=workspace, user=user or None, session=session).export()
    stored = {"mode": about.mode, "max_context_len": about.max_context_len, "max_turns": about.max_turns}
    return replay(kept["messages"], **{"pins": kept["pins"], **stored, **options})


def compare(
    transcripts: Sequence[list[Json]],
    budget: int = 4000,
    *,
    model: str = "",
    daily: int = 10_000,
    **options: Any,
) -> list[Comparison]:
    """Replay the transcripts under every mode. `daily` is the number of requests a day."""
    rows = []
    for mode in MODES:
        limit = _UNBOUNDED if mode == "full" else budget
        try:
            replays = [
                replay(one, mode=mode, max_context_len=limit, model=model, **options) for one in transcripts
            ]
        except TooLarge as error:
            raise TooLarge(f"In the {mode} mode: {error}") from None
        if not (requests := [request for one in replays for request in one.requests]):
            raise NotFound("The transcript has no message from a user, so there is nothing to replay.")
        tokens = [request.tokens for request in requests]
        price = None if requests[0].price is None else fmean(request.price or 0 for request in requests)
        rows.append(
            Comparison(
                *(mode, len(requests), fmean(tokens), max(tokens), sum(size > budget for size in tokens)),
                cache_share=sum(request.cached_tokens for request in requests) / sum(tokens),
                cost=fmean(request.cost for request in requests),
                price=price,
                daily_price=price and price * daily,
            )
        )
    return rows
