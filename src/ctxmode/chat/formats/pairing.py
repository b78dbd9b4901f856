"""Makes each tool call stand next to its one result, whatever order the history has them in."""

from operator import attrgetter

from msgspec.structs import replace

from ctxmode.chat.formats.messages import Counter, Message, Part, marked, measured, written

NO_RESULT = "[no result was recorded]"


def paired(messages: list[Message], count: Counter) -> list[Message]:
    if all(map(attrgetter("is_plain"), messages)):
        return messages
    done: list[Message] = []
    waiting: dict[str, Part] = {}  # the calls that have no result yet
    held: list[Message] = []  # what must not come between calls and their results

    def close() -> None:
        for call in waiting.values():
            custom = {"type": "custom_tool_call_output"} if call.type == "custom_tool_call" else None
            done.append(written("tool", Part("result", NO_RESULT, call.id, raw=custom), count))
        done.extend(held)
        waiting.clear()
        held.clear()

    before = ""
    for message in messages:
        if message.role == "user" or message.role == "assistant" != before:
            close()
        if message.role == "tool":
            _answer(message, waiting, done, held, count)
        elif message.role == "system" and waiting:
            held.append(message)
        else:
            done.append(message if message.is_plain else _calling(message, waiting))
        before = message.role
    close()
    return done


def _calling(message: Message, waiting: dict[str, Part]) -> Message:
    """Note the message's calls. A second call with the same id could not be answered, so it goes."""
    parts = [p for p in message.parts if p.kind != "call" or waiting.setdefault(p.id, p) is p]
    return message if len(parts) == len(message.parts) else message.with_parts(parts)


def _answer(
    message: Message, waiting: dict[str, Part], done: list[Message], held: list[Message], count: Counter
) -> None:
    if all(part.kind == "other" for part in message.parts):
        done.append(message)
        return
    answers, rest = [], []
    for part in message.parts:
        if part.kind != "result":
            rest.append(part)
        elif waiting.pop(part.id, None):
            answers.append(part)
        else:
            rest.append(Part("text", marked("tool result", part.text)))
    if answers:
        done.append(message.with_parts(answers) if rest else message)
    if rest:
        held.append(measured(replace(message, role="user", parts=rest, raw={}, is_edited=True), count))
