"""Keeps each tool call with its result, whatever order the history has them in and whatever was cut."""

from collections.abc import Container
from operator import attrgetter

from ctxmode.chat.formats.costs import MESSAGE_TOKENS, new_message
from ctxmode.chat.formats.messages import Counter, Message, Part, as_material, parts_of

_NO_RESULT = "[no result was recorded]"
_SERVER_RESULT_ENDINGS = ("_tool_result", "_output", "_response")


def paired(messages: list[Message], format: str, count: Counter) -> list[Message]:
    """Mend the app's tool steps: a lone call gets a placeholder, and a lone result becomes material."""
    if all(map(attrgetter("is_plain"), messages)):
        return messages
    pairer = _Pairer(format, count)
    previous_role = ""
    for message in messages:
        is_legacy_call = bool(message.raw.get("function_call"))  # it is a step by itself
        starts_reply = message.role == "assistant" and previous_role != "assistant"
        if message.role == "user" or starts_reply or is_legacy_call:
            pairer.end_step()
        pairer.add(message)
        previous_role = "" if is_legacy_call else message.role
    pairer.end_step()
    return pairer.messages


class _Pairer:
    """Takes messages in order, and collects them with each step's calls answered."""

    def __init__(self, format: str, count: Counter) -> None:
        self.messages: list[Message] = []
        self._format = format
        self._count = count
        self._unanswered: dict[str, Part] = {}
        self._running: set[str] = set()  # calls that the provider lets a later turn answer
        self._postponed: list[Message] = []  # what must not come between calls and their results

    def add(self, message: Message) -> None:
        if message.is_plain:
            self.messages.append(message)
            return
        if message.role == "tool" and message.has("result"):
            self._add_results(message)
        elif message.role == "system" and self._unanswered:
            self._postponed.append(message)
        else:
            self._add_calls(message)
        if message.format == self._format and self.messages:
            self._running.update(part.id for part in self.messages[-1].parts if _runs_on(part))

    def end_step(self) -> None:
        for call in self._unanswered.values():
            if call.id not in self._running:
                placeholder = Part("result", _NO_RESULT, id=call.id)
                self.messages.append(new_message("tool", placeholder, self._count))
        self.messages += self._postponed
        self._unanswered.clear()
        self._postponed.clear()

    def _add_calls(self, message: Message) -> None:
        kept = []
        for part in message.parts:
            if part.kind == "call":
                if part.id in self._unanswered:
                    continue  # a second call with the same id could not be answered
                self._unanswered[part.id] = part
            kept.append(part)
        if len(kept) < len(message.parts):
            message = message.with_parts(kept)
        self.messages.append(message)

    def _add_results(self, message: Message) -> None:
        answers = []
        rest = []
        for part in message.parts:
            if part.kind != "result":
                rest.append(part)
            elif self._unanswered.pop(part.id, None) or part.id in self._running:
                answers.append(part)
            else:
                rest.append(_as_material(part, self._count))
        if not rest:
            self.messages.append(message)
            return
        if answers:
            self.messages.append(message.with_parts(answers))
        empty = Message("user", [], message.format, tokens=MESSAGE_TOKENS)
        self._postponed.append(empty.with_parts(rest))


def _as_material(result: Part, count: Counter) -> Part:
    text = as_material("tool result", result.text)
    return Part("text", text, tokens=count(text))


def _runs_on(part: Part) -> bool:
    return bool(part.raw and (part.raw.get("async") or part.raw.get("status") == "running"))


def is_server_result(part: Part) -> bool:
    """Whether it answers a call of a tool that the provider runs itself."""
    return part.kind == "other" and part.type.endswith(_SERVER_RESULT_ENDINGS)


def without_halves(messages: list[Message], server_calls: Container[str], count: Counter) -> list[Message]:
    """Mend the provider's own tool steps, where half of one is evicted or has become a slice.

    A call goes when its result is a slice. A result without its call becomes material. What running code
    asked for goes with that code, as the model never read it.

    Args:
        messages: A window's messages.
        server_calls: The ids of all such calls in the history. Only what we left out is mended.
        count: Counts tokens.
    """
    edited_parts = parts_of(message for message in messages if message.is_edited)
    sliced_ids = {part.id for part in edited_parts if part.kind == "text" and part.id}
    shown_calls: set[str] = set()

    def is_missing(call_id: str) -> bool:
        return call_id in server_calls and call_id not in shown_calls

    def mended(part: Part) -> Part | None:
        if is_missing(part.program):
            return None
        if is_server_result(part):
            if not is_missing(part.id):
                return part
            return _as_material(part, count) if part.text else None
        if part.kind == "other":
            if part.id in sliced_ids:
                return None
            shown_calls.add(part.id)
        return part

    kept: list[Message] = []
    for message in messages:
        parts = [mended(part) for part in message.parts]
        has_slice = any(part.kind == "text" and part.id for part in message.parts)
        if not has_slice and parts == message.parts:
            kept.append(message)
            continue
        message = message.with_parts(filter(None, parts))
        if message.role == "tool" and not message.has("result"):
            message.role = "user"
        while kept and kept[-1].raw.get("type") == "reasoning":
            kept.pop()  # it is refused without the item that it led to
        if message.parts:
            kept.append(message)
    return kept
