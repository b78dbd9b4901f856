"""The sentences that a summary must not lose: a summary with no model, and the check on one with."""

import re
from collections import defaultdict
from collections.abc import Iterator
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

# What a sentence weighs for each thing that it has.
_RULE_WEIGHT = 4.0
_LIMIT_WEIGHT = 3.0
_IDENTITY_WEIGHT = 3.0
_CODE_WEIGHT = 3.0
_NUMBER_WEIGHT = 1.5
_NAME_WEIGHT = 1.0
_PERSONAL_WEIGHT = 0.5
_LENGTH_WEIGHT = 0.5  # which it has in full from _FULL_LENGTH bytes on
_FULL_LENGTH = 60
_REPLY_FACTOR = 0.7
_QUESTION_FACTOR = 0.6

ESSENTIAL = 3.0
"""A sentence of this weight is kept even in the leanest summary."""
_WORTH_APPENDING = 1.5  # to a model's summary
_POOL_SIZE = 250  # sentences
_MOST_FROM_A_MESSAGE = 8
_MOST_ALIKE = 2
_MOST_ESSENTIAL_ALIKE = 8
_SHORTEST_SENTENCE = 4  # characters
_LONGEST_SENTENCE = 400
_READ_CHARACTERS = 20_000  # of each part
_SHARE_OF_WORDS_KEPT = 0.8
_MOST_WRITTEN_SHARE = 0.7  # of the room, for a model's summary

_CODE = re.compile(
    r"""
    (?<![A-Za-z0-9])
    (?=[\w\#@.-]{0,40}\d)                     # with a digit somewhere,
    [A-Za-z0-9][\w\#@.-]{3,40}[A-Za-z0-9]     # such as an order number
    """,
    re.ASCII | re.VERBOSE,
)
_NUMBER = re.compile(
    r"""
    \d+(?:[.,:]\d+)*
    | (?!一[天点])[一二两三四五六七八九十百千万]+(?=[元块岁天周年月号点斤米人])   # before a unit
    """,
    re.VERBOSE,
)
_NAME = re.compile(r"[A-Z](?<=[a-z] .)[a-z]+|《[^》]+》")  # a capital inside a sentence, or a title
_DENIAL = re.compile(r"[不没无别勿未]|\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_INTRODUCTION = re.compile(r"I(?:['’]m| am) [A-Z]")


class _Cue:
    """Words that show what kind of sentence this is.

    English is matched in lower case after a space, which is far quicker than a word boundary.
    """

    def __init__(self, *, english: str, chinese: str) -> None:
        self._english = re.compile(english)
        self._either = re.compile(f"{english}|{chinese}")

    def is_in(self, text: str) -> bool:
        pattern = self._english if text.isascii() else self._either
        return pattern.search(text) is not None


_RULE = _Cue(
    english=(
        r" (?:allerg\w+|intoleran\w+|must|deadline|vegan|vegetarian|diabet\w+|pregnant|remember that"
        r"|from now on|please (?:always|never|do(?: not|n['’]t))|always (?:answer|reply|respond|use|write))\b"
    ),
    chinese=(
        "过敏|不耐受|必须|务必|一定要|不[能要吃喝许得][^太]|千万|别[再给发用放]|[禁忌]|记住|怀孕|患有"
        "|(?:以后|今后|从现在起?)[请都只别]"
    ),
)
_LIMIT = _Cue(
    english=(
        r" (?:never|only|cannot|can['’]t(?! wait| believe)|budget|prefer|avoid|at (?:most|least)"
        r"|do(?: not|n['’]t)(?! (?:know|worry|think))|no (?:more|later)"
        r"|(?:have|has|there['’]s|there is|with) no)\b"
    ),
    chinese="不[可超想用含喜]|只[能要有用吃]|(?<![有久还])没有?[^关问事错办想什有]|预算|最[多少晚迟]|至少|以内",
)
_IDENTITY = _Cue(
    english=(
        r" (?:my \w+(?: \w+)? (?:is|are) |call me|i (?:live|work)|i(?:['’]m| am) (?:an? |from |\d)|address )"
    ),
    chinese=r"我(?:叫|姓|是|家|住|在\w{1,10}(?:工作|上班|上学)|今年|来自|的\w{1,6}是)|我\w{1,5}叫|地址|生日",
)


class Fact(NamedTuple):
    """A sentence worth keeping. Facts sort by weight, and then by how late they were said."""

    weight: float
    message: int
    place: int
    """Among its message's sentences."""
    line: str
    """The sentence after its speaker."""
    sentence: str


class Facts(NamedTuple):
    """The weightiest sentences of the messages from `first` up to `end`, best first."""

    first: int = 0
    end: int = 0
    last: Message | None = None
    """The last message read, which shows whether the history has been rewritten since."""
    pool: tuple[Fact, ...] = ()

    def of(self, history: History, end: int) -> "Facts":
        """The facts of the present topic up to `end`, reusing these if they still hold."""
        messages = history.messages
        first = history.floor
        still_holds = first == self.first and 0 < self.end <= end and messages[self.end - 1] is self.last
        if still_holds and end == self.end:
            return self
        facts = list(self.pool) if still_holds else []
        unread = self.end if still_holds else first
        for position in range(unread, end):
            facts += _facts_in(messages[position], position)
        facts.sort(reverse=True)
        pool = tuple(islice(_varied(facts), _POOL_SIZE))
        return Facts(first, end, last=messages[end - 1], pool=pool)


def summary_text(facts: Facts, written: str, least_weight: float, tokens: int) -> str:
    """A model's summary if there is one, then the whole sentences that it lost, within `tokens`."""
    tokens -= FRAME_TOKENS
    summary = _whole_sentences(written, int(tokens * _MOST_WRITTEN_SHARE))
    pool = [fact for fact in facts.pool if fact.weight > least_weight]
    if summary:
        pool = [fact for fact in pool if fact.weight >= _WORTH_APPENDING]
    lost = (index for index, fact in enumerate(pool) if not (summary and _is_kept(fact.sentence, summary)))
    units = [Unit(fact.line) for fact in pool]
    chosen = choose(units, lost, tokens - count_tokens(summary) - 1, gap_tokens=0)
    in_order = sorted((pool[index] for index in chosen), key=lambda fact: (fact.message, fact.place))
    lines = [summary, *(fact.line for fact in in_order)]
    return as_material("summary", "\n".join(filter(None, lines)))


def _whole_sentences(text: str, tokens: int) -> str:
    length = fitting_length(text, tokens)
    ends = [sentence.end() for sentence in SENTENCE.finditer(text) if sentence.end() <= length]
    return text[: max(ends, default=0)]


def _facts_in(message: Message, position: int) -> list[Fact]:
    if message.role not in ("user", "assistant"):
        return []
    text = "\n".join(part.text[:_READ_CHARACTERS] for part in message.parts if part.kind == "text")
    is_reply = message.role == "assistant"
    if is_reply and text.isascii() and not (_NAME.search(text) or _DIGIT.search(text)):
        return []  # no sentence of it would weigh anything
    speaker = message.name or message.role
    facts = []
    for place, sentence in enumerate(map(str.strip, SENTENCE.findall(text))):
        if not _SHORTEST_SENTENCE <= len(sentence) <= _LONGEST_SENTENCE:
            continue
        weight = _REPLY_FACTOR * _detail_weight(sentence) if is_reply else _users_weight(sentence)
        if weight:
            facts.append(Fact(weight, position, place, line=f"{speaker}: {sentence}", sentence=sentence))
    return sorted(facts, reverse=True)[:_MOST_FROM_A_MESSAGE]


def _detail_weight(sentence: str) -> float:
    weight = _NAME_WEIGHT if _NAME.search(sentence) else 0.0
    if sentence.isascii() and not _DIGIT.search(sentence):
        return weight
    if _CODE.search(sentence):
        weight += _CODE_WEIGHT
    if _NUMBER.search(sentence):
        weight += _NUMBER_WEIGHT
    return weight


def _users_weight(sentence: str) -> float:
    weight = _detail_weight(sentence)
    lower = " " + (sentence.lower() if sentence.isascii() else fold(sentence))
    if _RULE.is_in(lower):
        weight += _RULE_WEIGHT
    elif _LIMIT.is_in(lower):
        weight += _LIMIT_WEIGHT
    if _IDENTITY.is_in(lower) or _INTRODUCTION.search(sentence):
        weight += _IDENTITY_WEIGHT
    if " i " in lower or " my " in lower or "我" in lower:
        weight += _PERSONAL_WEIGHT
    weight += _LENGTH_WEIGHT * min(len(sentence.encode()) / _FULL_LENGTH, 1)
    if sentence.endswith(("?", "？")):
        weight *= _QUESTION_FACTOR
    return weight


def _varied(facts: list[Fact]) -> Iterator[Fact]:
    """Sentences that differ only in their numbers are routine, and must not crowd out the rest."""
    by_pattern: defaultdict[str, set[str]] = defaultdict(set)
    for fact in facts:
        alike = by_pattern[_DIGIT.sub("", fact.sentence)]
        most = _MOST_ESSENTIAL_ALIKE if fact.weight >= ESSENTIAL else _MOST_ALIKE
        if fact.sentence not in alike and len(alike) < most:
            alike.add(fact.sentence)
            yield fact


@lru_cache(maxsize=1)
def _read_summary(summary: str) -> tuple[str, frozenset[int]]:
    return fold(summary), frozenset(analyse([summary]).terms.tolist())


def _is_kept(sentence: str, summary: str) -> bool:
    """Whether the summary has the sentence's every code, number, name and denial, and most of its words."""
    folded, terms = _read_summary(summary)
    for detail in _CODE.findall(sentence) + _NUMBER.findall(sentence) + _NAME.findall(sentence):
        outside_longer_numbers = rf"(?<!\d){re.escape(fold(detail))}(?!\d)"
        if not re.search(outside_longer_numbers, folded):
            return False
    if _DENIAL.search(sentence) and not _DENIAL.search(summary):
        return False
    wanted = set(query_of(sentence).terms)
    return len(wanted & terms) >= _SHARE_OF_WORDS_KEPT * len(wanted)
