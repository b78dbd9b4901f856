"""Keeps each tool call with its result, whatever order the history has them in and whatever was cut."""

from operator import attrgetter

from msgspec.structs import replace

from ctxmode.chat.formats.costs import measured, own_message
from ctxmode.chat.formats.messages import Counter, Message, Part, as_material

NO_RESULT = "[no result was recorded]"


def paired(messages: list[Message], format: str, count: Counter) -> list[Message]:
    """A call with no result gets a placeholder, and a result with no call becomes material."""
    if all(map(attrgetter("is_plain"), messages)):
        return messages
    done: list[Message] = []
    waiting: dict[str, Part] = {}  # the calls that have no result yet
    running: set[str] = set()  # those that the provider lets a later turn answer
    held: list[Message] = []  # what must not come between calls and their results

    def close() -> None:
        placeholders = (Part("result", NO_RESULT, call) for call in waiting if call not in running)
        done.extend(own_message("tool", part, count) for part in placeholders)
        done.extend(held)
        waiting.clear()
        held.clear()

    before = ""
    for message in messages:
        is_legacy = bool(message.raw.get("function_call"))  # it is a step by itself
        if message.role == "user" or (message.role == "assistant" and before != "assistant") or is_legacy:
            close()
        if message.role == "tool" and any(part.kind == "result" for part in message.parts):
            answers, rest = _answers(message, waiting, running)
            done += [message.with_parts(answers) if rest else message] if answers else []
            held += [measured(Message("user", rest, message.format, is_edited=True), count)] if rest else []
        elif message.role == "system" and waiting:
            held.append(message)
        else:
            done.append(message if message.is_plain else _calling(message, waiting))
        if message.format == format and not message.is_plain and done:
            running.update(part.id for part in done[-1].parts if _runs_on(part))
        before = "" if is_legacy else message.role
    close()
    return done


def _runs_on(part: Part) -> bool:
    return bool(part.raw and (part.raw.get("async") or part.raw.get("status") == "running"))


def _calling(message: Message, waiting: dict[str, Part]) -> Message:
    """Note the message's calls. A second call with the same id could not be answered, so it goes."""
    parts = [p for p in message.parts if p.kind != "call" or waiting.setdefault(p.id, p) is p]
    return message if len(parts) == len(message.parts) else message.with_parts(parts)


def _answers(message: Message, waiting: dict[str, Part], running: set[str]) -> tuple[list[Part], list[Part]]:
    """Its results that answer a call, and the rest of it."""
    answers, rest = [], []
    for part in message.parts:
        if part.kind != "result":
            rest.append(part)
        elif waiting.pop(part.id, None) or part.id in running:
            answers.append(part)
        else:
            rest.append(Part("text", as_material("tool result", part.text)))
    return answers, rest


def without_halves(messages: list[Message]) -> list[Message]:
    """When half of a provider's own tool step has become a slice, the other half and its citations go."""
    edited = (part for message in messages if message.is_edited for part in message.parts)
    sliced = {part.id for part in edited if part.kind == "text" and part.id}
    if not sliced:
        return messages
    done: list[Message] = []
    for message in messages:
        if any(part.id in sliced and part.kind in ("text", "other") for part in message.parts):
            parts = [replace(p, raw=None) if p.kind == "text" else p for p in message.parts]
            parts = [part for part in parts if part.kind != "other" or part.id not in sliced]
            role = "user" if message.role == "tool" else message.role
            message = replace(message.with_parts(parts), role=role)
            while done and done[-1].raw.get("type") == "reasoning":
                done.pop()  # it is refused without the item that it led to
        done += [message] if message.parts or not message.is_edited else []
    return done
