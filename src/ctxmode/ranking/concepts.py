"""A question as the things that it asks about, each with the words that output may use for it."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from ctxmode.ranking.glossary import chinese_words, other_words
from ctxmode.text.terms import analyse_question, fold

Concept = dict[str, float]
"""Ways to write one thing, each with how much a match counts."""

_MOST_CONCEPTS, _RAMBLING = 40, 12
_SIGNS_OF_FAILURE = dict.fromkeys(["error", "fail", "exception", "fatal", "错误", "失败", "异常"], 0.4)
_LETTERS = r"(?:(?=\w)[\0-\u2e7f])+"
_WORD = re.compile(rf"{_LETTERS}(?:[.-]{_LETTERS})*")
_RUN = re.compile(r"(?:(?=\w)[^\0-\u2e7f])+")
# Output writes "log in" and "timed out" as one word.
_PHRASAL = re.compile(r"\b([a-z]{3,12}?)(?:ged|ging|ed|d|s|ing)? (in|out|up|down|back)\b")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "i me my we our you any anything can could should would will much many about please tell show happen "
        "happens happened got there these those if so some most than then into",
    )
)
_FAILURE = re.compile(
    r"\b(?:fail\w*|errors?|wrong|br[eo]a?k(?:en?|s)?|crash\w*|exceptions?|problems?|complain\w*|assertions?|red)\b"
    r"|\bdie[ds]?\b"
    r"|失败|错误|报错|出错|崩溃|异常|挂了|[没不未]有?(?:通过|成功)|问题"
)
# Beside a word for failure, these name the whole job and not a part of it.
_WHOLE_JOB = re.compile(
    r"\b(?:builds?|tests?|runs?|jobs?|ci|commands?|scripts?|programs?|pipelines?|compil\w+|"
    r"went|go|cause[ds]?|root|reasons?)\b"
    r"|构建|编译|测试|用例|命令|脚本|程序|运行|原因|这次"
)
_TOTALS = re.compile(
    r"(?:how many|number of|total).*(?:tests|pass|fail|skip|errors|problems|warnings)|"
    r"(?:多少|几个).*(?:测试|用例|通过|失败|错误|问题|警告)|(?:测试|用例).*(?:多少|几个)"
)
_ENDS = {
    -1: re.compile(
        r"\b(?:last|latest|newest|final(?:ly)?|most recent(?:ly)?|(?:log|output) ends?)\b|最后|最新|最近|最终"
    ),
    0: re.compile(r"\b(?:first|earliest|oldest|(?:log|output) (?:start|begin)s?)\b|第一|首次|最早|最先|最初"),
}
_EXTREMES = {
    1: re.compile(
        r"\b(?:(?:slow|long|larg|bigg|high|heavi)est|most expensive)\b|最[慢久长大高多贵耗]"
        r"|\bthe most\b(?! (?:recent|common|frequent|often|likely|important|serious|severe))"
    ),
    -1: re.compile(r"\b(?:fast|quick|short|small|low|cheap)est\b|最[快短小低少]|最便宜"),
}


class Asked(NamedTuple):
    concepts: list[Concept]
    phrases: list[str]
    """Each pair of words that stand together in it."""
    topic: list[Concept]
    """The concepts apart from failure itself: none in "why did the build fail?"."""
    is_about_failure: bool
    is_about_totals: bool
    is_rambling: bool
    """A task's description, passed along as a hint, has many words that are beside the point."""
    end: int | None
    """0 when it asks for the earliest of something, and -1 for the latest."""
    extreme: int
    """1 when it asks for the greatest of some number, -1 for the least, or else 0."""


def understand(question: str) -> Asked:
    folded = fold(question)
    topic = concepts = _concepts(question, folded) or [{question: 1.0}]
    if is_about_failure := bool(_FAILURE.search(folded)):
        rest = _WHOLE_JOB.sub(" ", _FAILURE.sub(" ", folded))
        kept = set(_WORD.findall(rest))
        topic = _concepts(" ".join(word for word in _WORD.findall(question) if fold(word) in kept), rest)
        concepts = concepts if topic else [*concepts, _SIGNS_OF_FAILURE]
    is_rambling = len(concepts) > _RAMBLING
    direct = "" if is_rambling else folded[:500]
    return Asked(
        concepts,
        phrases=[f"{left} {right}" for left, right in pairwise(_WORD.findall(folded)[:_MOST_CONCEPTS])],
        topic=topic,
        is_about_failure=is_about_failure,
        is_about_totals=bool(_TOTALS.search(folded[:500])),
        is_rambling=is_rambling,
        end=next((end for end, words in _ENDS.items() if words.search(direct)), None),
        extreme=next((sign for sign, words in _EXTREMES.items() if words.search(direct)), 0),
    )


def _concepts(question: str, folded: str) -> list[Concept]:
    words = [*_WORD.findall(question), *filter(other_words, map("".join, _PHRASAL.findall(folded)))]
    telling = (word for word in dict.fromkeys(words) if word.lower() not in _FILLER and _is_telling(word))
    concepts = [other_words(word) | {word: 1.0} for word in islice(telling, _MOST_CONCEPTS)]
    if (runs := " ".join(_RUN.findall(folded))) and _is_telling(runs):
        concepts = [{runs: 1.0}, *concepts, *map(other_words, dict.fromkeys(chinese_words(runs)))]
    return concepts[:_MOST_CONCEPTS]


def _is_telling(words: str) -> bool:
    """The analyser keeps a filler word that stands alone, so it is asked beside another."""
    return len(analyse_question(f"{words} 0000").terms) > 1
