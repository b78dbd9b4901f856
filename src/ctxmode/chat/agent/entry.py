"""How each message is first shown, and which of its texts may be retired later."""

from collections import defaultdict

from ctxmode.chat.agent import tools
from ctxmode.chat.agent.activity import Activity, Body
from ctxmode.chat.agent.archive import Archive
from ctxmode.chat.agent.differences import difference
from ctxmode.chat.agent.stubs import showing
from ctxmode.chat.agent.tools import Call
from ctxmode.chat.agent.trimming import with_fewer_numbers, with_paths_once
from ctxmode.chat.formats.messages import Counter, Message, Part

_SMALLEST_BODY = 80  # tokens. Less would hardly pay for its handle
_LARGEST_DIFFERENCE = 0.6  # of the whole
_BASES_TRIED = 3


class Entry:
    """Takes a conversation's messages in order."""

    def __init__(self, activity: Activity, archive: Archive | None, count: Counter) -> None:
        self._activity = activity
        self._archive = archive
        self._count = count
        self._calls: dict[str, Call] = {}
        self._reminders: set[str] = set()
        self._results: defaultdict[tuple[str, str], list[Body]] = defaultdict(list)  # by tool and subject

    def admit(self, message: Message, position: int) -> tuple[Message, list[Body]]:
        """The message as it is first shown, and its bodies."""
        parts = list(message.parts)
        bodies: list[Body] = []
        for index, part in enumerate(message.parts):
            if part.is_fixed or part.media:
                continue
            if part.kind == "text":
                self._activity.note_staying(part.text)
            elif part.kind == "call":
                bodies += self._admit_call(part, position, index)
            elif part.kind == "result":
                parts[index], body = self._admit_result(part, position, index)
                bodies += filter(None, [body])
        if all(new is old for new, old in zip(parts, message.parts, strict=True)):
            return message, bodies
        return message.with_parts(parts), bodies

    def _admit_call(self, part: Part, position: int, index: int) -> list[Body]:
        call = tools.read_call(part)
        self._calls[part.id] = call
        self._activity.note_call(call)
        may_retire = part.type in tools.PLAIN_CALLS and not call.is_lasting
        bodies = []
        for key, text in call.texts:
            tokens = self._count(text) if may_retire and len(text) >= _SMALLEST_BODY else 0
            if tokens < _SMALLEST_BODY:
                self._activity.note_staying(text)
                continue
            kind = tools.argument_kind(key)
            body = Body(kind=kind, call=call, text=text, position=position, index=index, tokens=tokens)
            self._activity.add(body, text)
            bodies.append(body)
        return bodies

    def _admit_result(self, part: Part, position: int, index: int) -> tuple[Part, Body | None]:
        call = self._calls.pop(part.id, None)
        output, reminders = tools.split_reminders(part.text)
        if not call or call.is_lasting or tools.quotes_user(output):
            self._activity.note_staying(part.text)
            return part, None
        earlier = self._results[call.tool, call.subject]
        if tools.points_to_earlier_read(output):
            output = self._read_again(call, earlier) or output
        notes = self._new_reminders(reminders)
        text = _trimmed(output, call)
        shown = showing(part, text + notes, self._count)
        if shown.tokens < _SMALLEST_BODY or len(text) < _SMALLEST_BODY:
            self._activity.note_staying(text)
            return shown, None

        body = Body(
            kind=call.result_kind,
            call=call,
            text=output,
            position=position,
            index=index,
            tokens=shown.tokens,
            notes=notes,
        )
        body.base, changes = self._as_difference(body, earlier, int(len(text) * _LARGEST_DIFFERENCE))
        if body.base:
            shown = showing(part, changes + notes, self._count)
            body.tokens = shown.tokens
        earlier.append(body)
        self._activity.add(body, text)
        return shown, body

    def _read_again(self, call: Call, earlier: list[Body]) -> str:
        """The result that a host points to, if it is no longer in view."""
        alike = [body for body in earlier if body.call.arguments == call.arguments] or earlier
        if not alike:
            return ""
        if alike[-1].is_retired:
            return alike[-1].text
        alike[-1].used = self._activity.request
        return ""

    def _new_reminders(self, reminders: list[str]) -> str:
        kept = []
        for reminder in reminders:
            if reminder.strip() not in self._reminders or tools.quotes_user(reminder):
                kept.append(reminder)
            self._reminders.add(reminder.strip())
        return "".join(kept)

    def _as_difference(self, body: Body, earlier: list[Body], longest: int) -> tuple[Body | None, str]:
        """The earlier result that it differs least from, if any is close, and how it is then shown."""
        bases = [base for base in earlier[-_BASES_TRIED:] if not base.is_retired and not base.base]
        if not bases or not self._archive:
            return None, ""
        texts = {base: _trimmed(difference(body.text, base.text), body.call) for base in reversed(bases)}
        best = min(texts, key=lambda base: len(texts[base]))
        handle = self._archive.keep(body.text, body.call.subject) if len(texts[best]) <= longest else ""
        if not handle:
            return None, ""
        recall = self._archive.recall.replace("HANDLE", handle)
        return best, f"[what differs from an earlier result above · all of it: {recall}]\n{texts[best]}"


def _trimmed(output: str, call: Call) -> str:
    if call.is_edit:
        output = tools.without_promise(output)
    # A file may itself hold numbered rows or a compiler's messages, so only a host's own margins go.
    if call.result_kind == "search" or (call.result_kind == "command" and "grep " in call.command):
        return with_paths_once(output)
    if not call.command and (call.result_kind == "read" or call.is_edit):
        return with_fewer_numbers(output)
    return output
