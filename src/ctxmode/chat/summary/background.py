"""Has a model summarise old turns in the background, once among all threads and processes."""

import atexit
import inspect
import logging
import re
import threading
import time
from typing import NamedTuple

from ctxmode.chat.formats.messages import Message
from ctxmode.chat.log.events import Claimed, Summarised
from ctxmode.chat.log.history import History
from ctxmode.chat.log.state import State
from ctxmode.chat.options import Options
from ctxmode.chat.slices import Slicer
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.models.summaries import summary_prompt
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.text.decoding import valid

_MOST_CALLS = 8  # of a longer backlog, only the extracted sentences stand for the oldest part
_SMALLEST_CHUNK = 200  # tokens
_MOST_CHARACTERS_A_TOKEN = 6  # of the summary so far, which a model may have made too long
_REASONING = re.compile(r".*</think(?:ing)?>|\s*<think(?:ing)?>.*", re.DOTALL)  # local servers leave it in
_EXCUSE_OPENINGS = (
    "error|traceback|exception",
    r"<!doctype|<?html\b",
    "(?:i['’]m |i am )?(?:so |very )?sorry|i apologi[sz]e|(?:my )?apologies",
    r"as an ai\b",
    "(?:unfortunately,? )?i(?: can(?:not|['’]t)| won['’]t|(?:['’]m| am) (?:unable|not able))",
    "please (?:provide|share|try again)",
    "(?:很|非常|十分)?抱歉|对不起|不好意思",
    r"作为一?[个名]?\s*(?:ai|人工智能|语言模型)",
    "(?:你好，)?我(?:无法|不能)",
    "请提供",
    "服务器?繁忙|系统繁忙|(?:请求|调用|生成|摘要)失败|错误[:：]",
)
_EXCUSE = re.compile(rf"\W*(?:{'|'.join(_EXCUSE_OPENINGS)})", re.IGNORECASE)
_EXIT_SECONDS = 5
_log = logging.getLogger("ctxmode")
_preparing: set[threading.Event] = set()  # one for each thread that is still cutting its turns into chunks


class DueSummary(NamedTuple):
    """A summary that the window will soon need."""

    end: int
    """It covers the messages before this one."""
    least_new_tokens: int
    """It is not worth a call until so much has gone by since the last attempt."""
    tokens: int
    """Its size."""


def begin_summary(
    state: State, history: History, options: Options, due: DueSummary
) -> threading.Thread | None:
    """Start the thread that makes this summary, unless it is too soon or someone else is making one."""
    earlier = history.summary or Summarised(history.floor, first=history.floor)
    last_claim = history.claims[-1] if history.claims else Claimed(0)
    new_tokens = history.totals[due.end] - history.totals[max(earlier.length, last_claim.length)]
    if time.time() < last_claim.deadline or new_tokens < due.least_new_tokens:
        return None
    claim = Claimed(due.end, deadline=time.time() + options.summary_timeout)
    if not state.attempt([claim]):
        return None
    messages = history.messages[earlier.length : due.end]

    prepared = threading.Event()
    _preparing.add(prepared)

    def prepare() -> list[str]:
        try:
            return _chunks(messages, options.max_context_len, history.slicer)
        finally:
            prepared.set()
            _preparing.discard(prepared)

    def summarise() -> None:
        text = earlier.text
        try:
            for turns in prepare():
                so_far = text[: due.tokens * _MOST_CHARACTERS_A_TOKEN]
                text = _ask(options, summary_prompt(so_far, turns, due.tokens))
                if time.time() > claim.deadline:
                    raise Unavailable(f"it took over {options.summary_timeout:g} s")
        except Exception as error:  # the app's own callable may raise anything
            _log.warning("ctxmode: a summary failed, and nothing was changed: %s", error)
            text = ""
        _store(state, claim, Summarised(due.end, first=earlier.first, text=text))

    thread = threading.Thread(target=summarise, name="ctxmode-summary", daemon=True)
    thread.start()
    return thread


@atexit.register
def _wait_for_chunks() -> None:
    """Python aborts if it exits while a daemon thread is in the tokenizer. No model is waited for."""
    for prepared in _preparing.copy():
        prepared.wait(_EXIT_SECONDS)


def _store(state: State, claim: Claimed, summary: Summarised) -> None:
    def decide(history: History) -> list[Summarised]:
        # Going back, or deleting the conversation, withdraws the claim.
        return [summary] if claim in history.claims[-1:] else []

    try:
        state.change(decide)
    except CtxmodeError as error:
        _log.warning("ctxmode: a summary could not be stored: %s", error)


def _chunks(messages: list[Message], budget: int, slicer: Slicer) -> list[str]:
    """The newest turns as text, each chunk leaving room for the prompt, the summary so far and the reply."""
    size = max(budget // 2, _SMALLEST_CHUNK)
    chunks: list[list[str]] = [[]]
    left = size
    # The app chose to show its secrets to its own model, and the summarizer may be another provider's.
    masks_secrets = slicer.settings.section("masking", MaskingSettings).secrets
    for message in reversed(messages):
        if any(part.is_for_program for part in message.parts):
            message = message.with_parts(part for part in message.parts if not part.is_for_program)
        for cut in slicer.squeeze([message], size // 2, question=""):
            if cut.tokens > left:
                chunks.append([])
                left = size
            text = mask_secrets(cut.text) if masks_secrets else cut.text
            chunks[-1].append(f"{cut.name or cut.role}: {text}")
            left -= cut.tokens
        if len(chunks) > _MOST_CALLS:
            break
    return ["\n".join(reversed(lines)) for lines in reversed(chunks[:_MOST_CALLS]) if lines]


def _ask(options: Options, prompt: str) -> str:
    reply = options.summarizer and options.summarizer(prompt)
    if inspect.isawaitable(reply):
        import asyncio

        reply = asyncio.run(asyncio.wait_for(reply, options.summary_timeout))
    text = reply if isinstance(reply, str) else ""
    reasoning = _REASONING.match(text)
    if reasoning:
        text = text[reasoning.end() :]
    if not text.strip():
        raise Unavailable("the summarizer returned no text")
    if _EXCUSE.match(text):
        raise Unavailable(f"the summarizer returned an error or an excuse: {text:.100}")
    return valid(text.strip())
