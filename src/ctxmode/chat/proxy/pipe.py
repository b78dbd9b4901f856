"""The `agent` mode for a host that makes its own requests: it hands one over, and gets it back shorter."""

import msgspec

from ctxmode.chat.follower import Follower
from ctxmode.chat.formats import check_format
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.journal import checked_name
from ctxmode.chat.proxy.agents import NO_BUDGET, Project, recall_for
from ctxmode.chat.proxy.calls import read_call
from ctxmode.errors import BadInput, CtxmodeError

_USER = "host"
_KEEP_DAYS = 30


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    """What a host hands over."""

    format: str
    request: msgspec.Raw
    session: str = ""
    recall: str | None = None


class Pipe:
    """Answers lines of JSON, for the project of the working folder."""

    def __init__(self) -> None:
        self._follower = Follower(
            mode="agent", max_context_len=NO_BUDGET, summarizer=False, semantic=False, keep_days=_KEEP_DAYS
        )
        self._project = Project(self._follower.options.lifetime)

    def answer(self, line: bytes) -> bytes:
        """A line with the `request` to send, or with an `error`, after which the host sends its own."""
        try:
            answer = self._shortened(msgspec.json.decode(line, type=_Line))
        except (CtxmodeError, msgspec.DecodeError, RecursionError, UnicodeError) as error:
            answer = {"error": str(error)}
        return msgspec.json.encode(answer)

    def _shortened(self, line: _Line) -> Json:
        check_format(line.format)
        if line.recall and "HANDLE" not in line.recall:
            raise BadInput('`recall` is a call with HANDLE in it, such as slice(source="HANDLE").')
        name = checked_name("session", line.session) if line.session else ""
        call = read_call(line.format, bytes(line.request), encoding="")
        if not call:
            return {"request": line.request, "left_out": 0}
        with self._follower.following(
            call.history, call.format, _USER, name=name, size=call.size, timeline=self._project.timeline
        ) as chat:
            chat.archive = self._project.archive(recall_for(call) if line.recall is None else line.recall)
            window = call.build(chat, knowledge="")
        request = line.request if window.is_whole else call.fields | window.request
        return {"request": request, "left_out": sum(gap.tokens for gap in window.explanation.left_out)}
