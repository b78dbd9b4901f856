"""The sentences that a summary must not lose: a summary with no model, and the check on one with."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ctxmode.chat.formats.messages import FRAME_TOKENS, Message, as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.questions import SENTENCE, query_of
from ctxmode.ranking.packing import choose
from ctxmode.text.terms import analyse, fold
from ctxmode.text.tokens import count_tokens, fitting_length
from ctxmode.types import Unit

ESSENTIAL = 3.0
_POOL, _LONGEST = 250, 400  # sentences; characters
_CODE = re.compile(r"(?<![A-Za-z0-9])(?=[\w#@.-]{0,40}\d)[A-Za-z0-9][\w#@.-]{3,40}[A-Za-z0-9]", re.ASCII)
_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|(?!一[天点])[一二两三四五六七八九十百千万]+(?=[元块岁天周年月号点斤米人])"
)
_NAME = re.compile(r"[A-Z](?<=[a-z] .)[a-z]+|《[^》]+》")
_DENIAL = re.compile(r"[不没无别勿未]|\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_INTRODUCTION = re.compile(r"I(?:['’]m| am) [A-Z]")


def _cue(english: str, chinese: str) -> Callable[[str], object]:
    """English is matched in lower case after a space, which is far quicker than a word boundary."""
    alone, both = re.compile(english), re.compile(f"{english}|{chinese}")
    return lambda text: (alone if text.isascii() else both).search(text)


_commands = _cue(
    r" (?:allerg\w+|intoleran\w+|must|deadline|vegan|vegetarian|diabet\w+|pregnant|remember that"
    r"|from now on|please (?:always|never|do(?: not|n['’]t))|always (?:answer|reply|respond|use|write))\b",
    "过敏|不耐受|必须|务必|一定要|不[能要吃喝许得][^太]|千万|别[再给发用放]|[禁忌]|记住|怀孕|患有|(?:以后|今后|从现在起?)[请都只别]",
)
_limits = _cue(
    r" (?:never|only|cannot|can['’]t(?! wait| believe)|budget|prefer|avoid|at (?:most|least)"
    r"|do(?: not|n['’]t)(?! (?:know|worry|think))|no (?:more|later)"
    r"|(?:have|has|there['’]s|there is|with) no)\b",
    "不[可超想用含喜]|只[能要有用吃]|(?<![有久还])没有?[^关问事错办想什有]|预算|最[多少晚迟]|至少|以内",
)
_identifies = _cue(
    r" (?:my \w+(?: \w+)? (?:is|are) |call me|i (?:live|work)|i(?:['’]m| am) (?:an? |from |\d)|address )",
    r"我(?:叫|姓|是|家|住|在\w{1,10}(?:工作|上班|上学)|今年|来自|的\w{1,6}是)|我\w{1,5}叫|地址|生日",
)


class Fact(NamedTuple):
    weight: float
    message: int
    place: int
    line: str
    sentence: str


class Facts(NamedTuple):
    """The weightiest sentences of the messages from `first` up to `end`, best first."""

    first: int = 0
    end: int = 0
    last: Message | None = None
    pool: tuple[Fact, ...] = ()

    def of(self, history: History, end: int) -> "Facts":
        first, messages = history.floor, history.messages
        holds = first == self.first and 0 < self.end <= end and messages[self.end - 1] is self.last
        if holds and end == self.end:
            return self
        found = list(self.pool) if holds else []
        for at in range(self.end if holds else first, end):
            found += _facts_in(messages[at], at)
        found.sort(reverse=True)
        return Facts(first, end, messages[end - 1], tuple(islice(_varied(found), _POOL)))


def _facts_in(message: Message, at: int) -> list[Fact]:
    if message.role not in ("user", "assistant"):
        return []
    text = "\n".join(part.text[:20_000] for part in message.parts if part.kind == "text")
    if message.role == "assistant" and text.isascii() and not (_NAME.search(text) or _DIGIT.search(text)):
        return []
    found = []
    for place, sentence in enumerate(map(str.strip, SENTENCE.findall(text))):
        if 3 < len(sentence) <= _LONGEST and (weight := _weight(sentence, is_users=message.role == "user")):
            found.append(Fact(weight, at, place, f"{message.name or message.role}: {sentence}", sentence))
    return sorted(found, reverse=True)[:8]


def _weight(sentence: str, *, is_users: bool) -> float:
    is_ascii, weight = sentence.isascii(), float(bool(_NAME.search(sentence)))
    if not is_ascii or _DIGIT.search(sentence):
        weight += 3 * bool(_CODE.search(sentence)) + 1.5 * bool(_NUMBER.search(sentence))
    if not is_users:
        return 0.7 * weight
    lower = f" {sentence.lower() if is_ascii else fold(sentence)}"
    weight += 4 if _commands(lower) else 3 if _limits(lower) else 0
    weight += 3 if _identifies(lower) or _INTRODUCTION.search(sentence) else 0
    is_personal = " i " in lower or " my " in lower or "我" in lower
    weight += 0.5 * is_personal + min(len(sentence.encode()), 60) / 120
    return weight * (0.6 if sentence.endswith(("?", "？")) else 1)


def _varied(facts: list[Fact]) -> Iterator[Fact]:
    """Sentences that differ only in their numbers are routine, and must not crowd out the rest."""
    shapes: defaultdict[str, set[str]] = defaultdict(set)
    for fact in facts:
        alike = shapes[_DIGIT.sub("", fact.sentence)]
        if fact.sentence not in alike and len(alike) < (8 if fact.weight >= ESSENTIAL else 2):
            alike.add(fact.sentence)
            yield fact


@lru_cache(maxsize=1)
def _read_summary(summary: str) -> tuple[str, frozenset[int]]:
    return fold(summary), frozenset(analyse([summary]).terms.tolist())


def is_kept(sentence: str, summary: str) -> bool:
    """Whether the summary has the sentence's every code, number, name and denial, and most of its words."""
    folded, terms = _read_summary(summary)
    details = (detail for pattern in (_CODE, _NUMBER, _NAME) for detail in pattern.findall(sentence))
    if not all(re.search(rf"(?<!\d){re.escape(fold(detail))}(?!\d)", folded) for detail in details):
        return False
    if _DENIAL.search(sentence) and not _DENIAL.search(summary):
        return False
    wanted = set(query_of(sentence).terms)
    return len(wanted & terms) >= 0.8 * len(wanted)


def summary_text(facts: Facts, written: str, least: float, tokens: int) -> str:
    """A model's summary if there is one, then the whole sentences that it lost, within `tokens`."""
    tokens -= FRAME_TOKENS
    most = fitting_length(written, int(tokens * 0.7))
    kept = written[: max((one.end() for one in SENTENCE.finditer(written) if one.end() <= most), default=0)]
    pool = [fact for fact in facts.pool if fact.weight > least and (not kept or fact.weight >= 1.5)]
    lost = (at for at, fact in enumerate(pool) if not (kept and is_kept(fact.sentence, kept)))
    chosen = choose([Unit(fact.line) for fact in pool], lost, tokens - count_tokens(kept) - 1, gap_tokens=0)
    in_order = sorted((pool[at] for at in chosen), key=lambda fact: (fact.message, fact.place))
    return as_material("summary", "\n".join(filter(None, [kept, *(fact.line for fact in in_order)])))
