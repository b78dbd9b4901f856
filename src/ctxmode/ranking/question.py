"""The one question parser. Each part of a `Question` is worked out when a caller first reads it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from ctxmode.ranking.dates import Period, take_periods
from ctxmode.ranking.filters import Filter, FilterOf, take_filters
from ctxmode.ranking.glossary import chinese_words, other_words
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.scoring import Concept
from ctxmode.text.terms import Query, analyse_question, fold, telling_terms

_MOST_CONCEPTS = 40
_MOST_DIRECT_CONCEPTS = 12  # with more, it is a task's description rather than a question
_LONGEST_DIRECT = 500  # characters
_SIGNS_OF_FAILURE = dict.fromkeys(["error", "fail", "exception", "fatal", "错误", "失败", "异常"], 0.4)

# Patterns are compiled when first used, as each caller needs few of them.
_LETTERS = r"(?:(?=\w)[\0-\u2e7f])+"  # of any script before CJK
_WORD = rf"{_LETTERS}(?:[.-]{_LETTERS})*"
_CJK_RUN = r"(?:(?=\w)[^\0-\u2e7f])+"
_QUOTE = r'"([^"]{1,300})"|“([^”]{1,300})”'
# Output writes "log in" and "timed out" as one word.
_PHRASAL_VERB = r"\b([a-z]{3,12}?)(?:ged|ging|ed|d|s|ing)? (in|out|up|down|back)\b"
_NO_CONCEPT = (
    "i me my we our you any anything can could should would will much many about please tell show happen "
    "happens happened got there these those if so some most than then into"
)
_NOT_CONCEPTS = frozenset(_NO_CONCEPT.split())
# Every turn of a conversation has these. In output or code, many of them would be telling.
_SMALL_TALK = (
    "i me my you your he she him her his they them we our us would could should can will kind kinds type "
    "types some any about many much mention mentioned say said tell told remember remind likely both during "
    "after before again earlier please one ones those these else so but then also"
)
_SMALL_WORDS = frozenset(_SMALL_TALK.split())
_CONTRACTION = r"['’](?i:s|m|re|ve|d|ll)\b"
_CHINESE_SMALL_TALK = (
    "刚才|刚刚|之前|上次|曾经|还?记得|[和跟给][你我]|[说提聊]过|提到过?|[这那][个天些]|告诉过?|一下"
)
# A question says "did you buy" of what was told as "bought", which no stemmer joins.
_IRREGULAR = (
    "go went gone, get got, take took taken, make made, meet met, buy bought, win won, see saw seen, "
    "write wrote written, run ran, give gave given, find found, feel felt, begin began, lose lost, eat ate, "
    "think thought, teach taught, build built, spend spent, drive drove, fly flew, choose chose, leave left, "
    "pay paid, send sent, sell sold, break broke broken, bring brought, come came, keep kept, hold held, "
    "draw drew, sing sang, hear heard, child children"
)
_WORD_FORMS = {word: forms for forms in _IRREGULAR.split(", ") for word in forms.split()}


@dataclass(frozen=True)
class Question:
    """What is asked: words to match, and the conditions that were taken out of them."""

    text: str
    """As it was given."""
    words: str
    """What is left to match."""
    filters: list[Filter] = field(default_factory=list)
    speakers: list[str] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)
    terms: tuple[str, ...] = ()
    """The caller's guesses at words that the answer holds."""

    @cached_property
    def folded(self) -> str:
        """The text in one case and script."""
        return fold(self.text)

    def wants(self, intent: Intent) -> bool:
        """Whether its wording shows this intent."""
        return intent.is_in(self.folded)

    @cached_property
    def query(self) -> Query:
        """The terms of its own words."""
        return analyse_question(self.words)

    @cached_property
    def guessed(self) -> Query:
        """What the caller's guesses add to `query`."""
        guesses = telling_terms(" ".join(self.terms))
        return Query([term for term in guesses.terms if term not in self.query.terms], {})

    @cached_property
    def inflected(self) -> str:
        """Its words, and the other forms of the irregular ones."""
        words = self.words.lower().replace("?", " ").split()
        forms = [_WORD_FORMS[word] for word in words if word in _WORD_FORMS]
        return " ".join([self.words, *forms])

    @cached_property
    def quotes(self) -> list[str]:
        """The phrases that it has in quotation marks."""
        phrases = [straight or curly for straight, curly in re.findall(_QUOTE, self.words)]
        return [phrase for phrase in phrases if phrase.strip()]

    @property
    def is_one_quote(self) -> bool:
        """Whether it has no words outside one quoted phrase."""
        return re.fullmatch(_QUOTE, self.words.strip()) is not None

    @cached_property
    def telling_words(self) -> list[str]:
        """Its words as written, apart from Chinese and those that only make it a question."""
        return _telling_words(self.words, fold(self.words))

    @cached_property
    def concepts(self) -> list[Concept]:
        """The things that it asks about, each with its synonyms and translations."""
        concepts = _concepts(self.words, fold(self.words)) or [{self.words: 1.0}]
        if self.wants(Intent.FAILURE) and not self._failed_parts:
            concepts.append(_SIGNS_OF_FAILURE)
        return concepts

    @property
    def topic(self) -> list[Concept]:
        """The concepts apart from failure itself: none in "why did the build fail?"."""
        return self._failed_parts if self.wants(Intent.FAILURE) else self.concepts

    @property
    def is_rambling(self) -> bool:
        """A task's description, passed along as a hint, has many words that are beside the point."""
        return len(self.concepts) > _MOST_DIRECT_CONCEPTS

    @property
    def is_about_totals(self) -> bool:
        """Whether it asks how many tests or problems there were."""
        return Intent.TOTALS.is_in(self.folded[:_LONGEST_DIRECT])

    @cached_property
    def end(self) -> int | None:
        """The index of what it asks for among things in order of time: -1, 0, or None for neither end."""
        if self._wants_directly(Intent.LATEST):
            return -1
        if self._wants_directly(Intent.EARLIEST):
            return 0
        return None

    @cached_property
    def extreme(self) -> int:
        """1 when it asks for the greatest of some number, -1 for the least, or else 0."""
        if self._wants_directly(Intent.GREATEST):
            return 1
        if self._wants_directly(Intent.LEAST):
            return -1
        return 0

    def _wants_directly(self, intent: Intent) -> bool:
        return not self.is_rambling and intent.is_in(self.folded[:_LONGEST_DIRECT])

    @cached_property
    def _failed_parts(self) -> list[Concept]:
        rest = Intent.FAILURE.pattern.sub(" ", fold(self.words))
        rest = Intent.WHOLE_JOB.pattern.sub(" ", rest)
        kept = set(re.findall(_WORD, rest))
        as_written = [word for word in re.findall(_WORD, self.words) if fold(word) in kept]
        return _concepts(" ".join(as_written), rest)


def parse(
    text: str,
    *,
    terms: Sequence[str] = (),
    filter_of: FilterOf | None = None,
    speakers: Iterable[str] | None = None,
) -> Question:
    """Read a question.

    Args:
        text: As the user or the model wrote it. No text is a syntax error.
        terms: Guesses at the answer's words. Without other words, they are the question.
        filter_of: For a corpus with fields: what `name=value` asks of it.
        speakers: For a conversation: who takes part. Their names, dates and small talk are then not
            matched as words.
    """
    words = text
    filters: list[Filter] = []
    if filter_of:
        words, filters = take_filters(words, filter_of)
    if terms and not words.strip():
        words = " ".join(terms)
    if speakers is None:
        return Question(text, words, filters, terms=tuple(terms))
    words, periods = take_periods(words if words.isascii() else fold(words))
    words, named = _take_names(words, speakers)
    return Question(text, without_small_talk(words), filters, speakers=named, periods=periods)


def without_small_talk(text: str) -> str:
    """A message without the words that every turn of a conversation has."""
    pieces = re.split(r"(\w+)", text)
    text = "".join([" " if piece.lower() in _SMALL_WORDS else piece for piece in pieces])
    text = re.sub(_CONTRACTION, " ", text)
    return text if text.isascii() else re.sub(_CHINESE_SMALL_TALK, " ", text)


def _take_names(text: str, names: Iterable[str]) -> tuple[str, list[str]]:
    """The text without these names, and those that it had."""
    found = []
    for name in names:
        folded = fold(name)
        if folded in text.lower():
            text, mentions = re.subn(rf"(?i)(?<![a-z]){re.escape(folded)}(?![a-z])", " ", text)
            if mentions:
                found.append(name)
    return text, found


def _telling_words(text: str, folded: str) -> list[str]:
    joined_verbs = [verb + particle for verb, particle in re.findall(_PHRASAL_VERB, folded)]
    words = dict.fromkeys([*re.findall(_WORD, text), *filter(other_words, joined_verbs)])
    telling = (word for word in words if word.lower() not in _NOT_CONCEPTS and telling_terms(word).terms)
    return list(islice(telling, _MOST_CONCEPTS))


def _concepts(text: str, folded: str) -> list[Concept]:
    """Words keep their case, which splits identifiers. Chinese is one concept, then its known words."""
    concepts = [other_words(word) | {word: 1.0} for word in _telling_words(text, folded)]
    chinese = " ".join(re.findall(_CJK_RUN, folded))
    if chinese and telling_terms(chinese).terms:
        known_words = dict.fromkeys(chinese_words(chinese))
        concepts = [{chinese: 1.0}, *concepts, *map(other_words, known_words)]
    return concepts[:_MOST_CONCEPTS]
