"""A question as the things that it asks about, each with the words that output may use for it."""

import re
from collections import defaultdict
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ctxmode.ranking.glossary import GLOSSARY
from ctxmode.text.terms import analyse_question, fold, word_terms

Concept = dict[str, float]
"""Ways to write one thing, each with how much a match counts."""

_SYNONYM, _TRANSLATION = 0.55, 0.9
_MOST_CONCEPTS = 40
_QUOTED = 1.4  # an English word in a Chinese question is there because the output spells it so
_VAGUE = 0.5
_VAGUE_WORDS = frozenset(["use", "used", "uses", "get", "make", "take", "mean", "need", "say", "says", "go"])
_SIGNS_OF_FAILURE = dict.fromkeys(["error", "fail", "exception", "fatal", "错误", "失败", "异常"], 0.4)
_WORD = re.compile(r"[^\W\u2e80-\U0003ffff]+(?:[.-][^\W\u2e80-\U0003ffff]+)*")
_RUN = re.compile(r"(?:(?=\w)[\u2e80-\U0003ffff])+")
# Output writes "log in" and "timed out" as one word.
_PHRASAL = re.compile(r"\b([a-z]{3,12}?)(?:ged|ging|ed|d|s|ing)? (in|out|up|down|back)\b")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "i me my we our you any anything can could should would will much many about please tell show happen "
        "happens happened got there these those if so some than then into",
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
    r"(?:how many|number of|total).*(?:tests|pass|fail|skip|errors)|"
    r"(?:多少|几个).*(?:测试|用例|通过|失败)|(?:测试|用例).*(?:多少|几个)"
)
_LATEST = re.compile(r"\b(?:last|latest|newest|final(?:ly)?|most recent(?:ly)?)\b|最后|最新|最近|最终")


def is_rambling(concepts: list[Concept]) -> bool:
    """A task's description, passed along as a hint, has many words that are beside the point."""
    return len(concepts) > 12


class Asked(NamedTuple):
    concepts: list[Concept]
    is_about_failure: bool
    is_about_totals: bool
    is_about_latest: bool
    topic: list[Concept]
    """The concepts apart from failure itself: none in "why did the build fail?"."""
    phrases: list[str]
    """Each pair of words that stand together in it."""


def understand(question: str) -> Asked:
    folded = fold(question)
    concepts = _concepts(question, folded) or [{question: 1.0}]
    is_about_failure = bool(_FAILURE.search(folded))
    topic = concepts
    if is_about_failure:
        rest = _WHOLE_JOB.sub(" ", _FAILURE.sub(" ", folded))
        kept = set(_WORD.findall(rest))
        topic = _concepts(" ".join(word for word in _WORD.findall(question) if fold(word) in kept), rest)
        concepts = concepts if topic else [*concepts, _SIGNS_OF_FAILURE]
    words = _WORD.findall(folded)[:_MOST_CONCEPTS]
    pairs = [f"{left} {right}" for left, right in pairwise(words)]
    is_about_totals = bool(_TOTALS.search(folded[:500]))
    is_about_latest = bool(_LATEST.search(folded)) and not is_rambling(concepts)
    return Asked(concepts, is_about_failure, is_about_totals, is_about_latest, topic, pairs)


def _concepts(question: str, folded: str) -> list[Concept]:
    english, chinese, known = _glossary()
    runs = " ".join(_RUN.findall(folded))
    weight = _QUOTED if runs else 1.0
    concepts: list[Concept] = []
    for word in dict.fromkeys(_WORD.findall(question)):
        if word.lower() not in _FILLER and _is_telling(word):
            concepts.append(
                english.get(word_terms(word)[0], {})
                | {word: _VAGUE if word.lower() in _VAGUE_WORDS else weight}
            )
    for verb, particle in _PHRASAL.findall(folded):
        if others := english.get(word_terms(verb + particle)[0]):
            concepts.append(others | {verb + particle: 1.0})
    if runs and _is_telling(runs):
        concepts.insert(0, {runs: 1.0})
        concepts += [chinese[word] for word in dict.fromkeys(known.findall(runs))]
    return concepts[:_MOST_CONCEPTS]


def _is_telling(words: str) -> bool:
    """The analyser keeps a filler word that stands alone, so it is asked beside another."""
    return len(analyse_question(f"{words} 0000").terms) > 1


@cache
def _glossary() -> tuple[dict[int, Concept], dict[str, Concept], re.Pattern[str]]:
    """Other words for each English term and each Chinese word, and a pattern of the Chinese ones."""
    english: defaultdict[int, Concept] = defaultdict(dict)
    chinese: defaultdict[str, Concept] = defaultdict(dict)
    for entry in re.split(r"[;\n]", GLOSSARY):
        words = entry.split()
        for word in words:
            own = english[word_terms(word)[0]] if word.isascii() else chinese[word]
            for other in words:
                if other != word:
                    own[other] = _SYNONYM if other.isascii() == word.isascii() else _TRANSLATION
    return dict(english), dict(chinese), re.compile("|".join(sorted(chinese, key=len, reverse=True)))
