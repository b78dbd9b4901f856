"""Has a model summarise old turns in the background, once among all threads and processes."""

import inspect
import logging
import re
import threading
import time

from ctxmode.chat.formats.messages import Counter, Message
from ctxmode.chat.log.events import Claimed, Summarised
from ctxmode.chat.log.history import History
from ctxmode.chat.log.state import State
from ctxmode.chat.options import Options
from ctxmode.chat.slices import squeezed
from ctxmode.errors import CtxmodeError, Unavailable
from ctxmode.models.summaries import summary_prompt
from ctxmode.text.decoding import valid

_MOST_CALLS = 8  # of a longer backlog, only the extracted sentences stand for the oldest part
_REASONING = re.compile(r".*</think(?:ing)?>|\s*<think(?:ing)?>.*", re.DOTALL)  # local servers leave it in
_EXCUSE = re.compile(
    r"\W*(?:error|traceback|exception|(?:i['’]m |i am )?(?:so |very )?sorry|i apologi[sz]e"
    r"|(?:my )?apologies|as an ai\b"
    r"|(?:unfortunately,? )?i(?: can(?:not|['’]t)| won['’]t|(?:['’]m| am) (?:unable|not able))"
    r"|please (?:provide|share|try again)|<!doctype|<?html\b"
    r"|(?:很|非常|十分)?抱歉|对不起|不好意思|作为一?[个名]?\s*(?:ai|人工智能|语言模型)|(?:你好，)?我(?:无法|不能)"
    r"|请提供|服务器?繁忙|系统繁忙|(?:请求|调用|生成|摘要)失败|错误[:：])",
    re.IGNORECASE,
)
_log = logging.getLogger("ctxmode")


def begin_summary(
    state: State, history: History, options: Options, end: int, least: int, tokens: int
) -> threading.Thread | None:
    """Summarise up to `end` in `tokens`, if `least` tokens have gone by since the last attempt."""
    earlier = history.summary or Summarised(history.floor, history.floor)
    last = history.claims[-1] if history.claims else Claimed(0)
    gone_by = history.totals[end] - history.totals[max(earlier.length, last.length)]
    claim = Claimed(end, time.time() + options.summary_timeout)
    if time.time() < last.deadline or gone_by < least or not state.attempt([claim]):
        return None
    messages = history.messages[earlier.length : end]

    def summarise() -> None:
        text = earlier.text
        try:
            for turns in _chunks(messages, options.max_context_len, history.count):
                text = _ask(options, summary_prompt(text[: tokens * 6], turns, tokens))
                if time.time() > claim.deadline:
                    raise Unavailable(f"it took over {options.summary_timeout:g} s")
        except Exception as error:  # the app's own callable may raise anything
            _log.warning("ctxmode: a summary failed, and nothing was changed: %s", error)
            text = ""
        try:
            # Going back, or deleting the conversation, withdraws the claim.
            state.change(
                lambda now: [Summarised(end, earlier.first, text)] if claim in now.claims[-1:] else []
            )
        except CtxmodeError as error:
            _log.warning("ctxmode: a summary could not be stored: %s", error)

    thread = threading.Thread(target=summarise, name="ctxmode-summary", daemon=True)
    thread.start()
    return thread


def _chunks(messages: list[Message], budget: int, count: Counter) -> list[str]:
    """Newest kept. Each leaves room in the budget for the prompt, the summary so far and the reply."""
    size = max(budget // 2, 200)
    chunks: list[list[str]] = [[]]
    left = size
    for message in reversed(messages):
        for cut in squeezed([message], size // 2, "", count):
            if cut.tokens > left:
                chunks.append([])
                left = size
            chunks[-1].append(f"{cut.name or cut.role}: {cut.text}")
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
    if reasoning := _REASONING.match(text):
        text = text[reasoning.end() :]
    if not text.strip():
        raise Unavailable("the summarizer returned no text")
    if _EXCUSE.match(text):
        raise Unavailable(f"the summarizer returned an error or an excuse: {text[:100]}")
    return valid(text.strip())
