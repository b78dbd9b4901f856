"""What a user's message asks of the past, read from its wording in English and Chinese."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxmode.chat.recall.dates import Period, take_periods
from ctxmode.chat.slices import ends_of
from ctxmode.text.terms import Query, analyse, analyse_question, fold

SENTENCE = re.compile(
    r"(?:[^。！？!?\n.]++|\.(?!\s|$)|(?<=\b[A-Z]\.)|(?<=\b(?:Mr|Ms|Dr|St|No))\.)+[。！？!?.]*[”’\"')）]*"
)
_QUESTION = re.compile(
    r"[?？]\W*$|吗\W*$|[呢么][^\w!！]*$|什么|多少|多久|哪|谁|怎[么样]|如何|是不是|有没有|几[个点号天月岁]"
    r"|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|list|name|tell me|give me|show me)\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"刚才|刚刚|之前|先前|前面(?=[的说提那讲聊问你我])|上次|上回|曾经|记得|说过|提到|提过|聊过|告诉过|最开始|一开始"
    r"|\b(?:remind me|(?:you|to) (?:remember|recall)|earlier|previously|last time"
    r"|(?:i|you|we) (?:said|told|mentioned|gave|discussed)|did (?:i|you|we) (?:say|tell|mention|give))\b",
    re.IGNORECASE,
)
_LEANING = re.compile(
    r"^\W*(?:and|but|so|then|also|(?:what|how) about|那|还有|然后)|呢\W*$|[这那][个些款种件家本部里样]"
    r"|[它他她]|第.[个种款件]"
    r"|\b(?:it|its|that|this|those|these|they|them|there|ones?|else|he|she|him)\b",
    re.IGNORECASE,
)
_ORDINAL = re.compile(r"那?第.[个种款件]|\b(?:first|second|third|last|other)\b")
_WHEN = re.compile(
    r"^\W*when\b|how long|wh(?:at|ich) (?:year|month|day|date)|什么时候|哪[天年]|多久|几[月号]", re.I
)
_NEW_TOPIC = re.compile(
    r"换个?话题|换个问题|另一个问题|另外一?件事|说点别的"
    r"|\b(?:new|different|another|unrelated) (?:topic|question)\b"
    r"|\b(?:chang\w+|switch\w*) (?:of |the )?(?:topics?|subject)\b",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b(?:i|me|my|you|your|he|she|him|her|his|they|them|we|our|us|would|could|should|can|will|kinds?|types?"
    r"|some|any|about|many|much|mention(?:ed)?|say|said|tell|told|remember|remind|likely|both|during|after"
    r"|before|again|earlier|please|ones?|those|these|else|so|but|then|also)\b|['’](?:s|m|re|ve|d|ll)\b"
    r"|刚才|刚刚|之前|上次|曾经|还?记得|[和跟给][你我]|[说提聊]过|提到过?|[这那][个天些]|告诉过?|一下",
    re.IGNORECASE,
)
# A question says "did you buy" of what was told as "bought", which no stemmer joins.
_VERBS = (
    "go went gone,get got,take took taken,make made,meet met,buy bought,win won,see saw seen,"
    "write wrote written,"
    "run ran,give gave given,find found,feel felt,begin began,lose lost,eat ate,think thought,teach taught,"
    "build built,spend spent,drive drove,fly flew,choose chose,leave left,pay paid,send sent,sell sold,"
    "break broke broken,bring brought,come came,keep kept,hold held,draw drew,sing sang,"
    "hear heard,child children"
)
_FORMS = {word: family for family in _VERBS.split(",") for word in family.split()}
_FEW_TERMS, _ANY_WORD = 5, "qqq"


class Question(NamedTuple):
    text: str
    words: str
    """What is left to match, without names, dates and filler."""
    size: int
    """How many telling words it has."""
    speakers: list[str]
    periods: list[Period]
    asks: bool
    """Whether it is mainly a question, rather than talk that may end with one."""
    looks_back: bool
    leans: bool
    """Whether it makes sense only after the previous turn."""
    asks_when: bool


def read_question(text: str, speakers: Iterable[str] = ()) -> Question:
    given = ends_of(text)
    text = given if given.isascii() else "\n".join(map(fold, given.splitlines()))  # traditional to simplified
    words, periods = take_periods(text)
    named = []
    for name in speakers:
        if (folded := fold(name)) in words.lower():
            words, found = re.subn(rf"(?i)(?<![a-z]){re.escape(folded)}(?![a-z])", " ", words)
            named += [name] if found else []
    words = _FILLER.sub(" ", words)
    size = _size(_ORDINAL.sub(" ", words))
    leans = not (named or periods) and (not size or (size <= _FEW_TERMS and bool(_LEANING.search(text))))
    words += "".join(f" {_FORMS[word]}" for word in words.lower().replace("?", " ").split() if word in _FORMS)
    asked = sum(len(sentence) for sentence in SENTENCE.findall(text) if _QUESTION.search(sentence))
    asks, looks_back, asks_when = 2 * asked > len(text), bool(_PAST.search(text)), bool(_WHEN.search(text))
    return Question(given, words, size, named, periods, asks, looks_back, leans, asks_when)


def query_of(text: str) -> Query:
    """The telling terms, if any. Alone, the analyser would fall back on "what" and "that"."""
    terms, characters = analyse_question(f"{_ANY_WORD} {_FILLER.sub(' ', text)}")
    return Query(terms[1:], characters)


def _size(words: str) -> int:
    """Roughly how many words it has. Chinese words are about two pairs of characters each."""
    terms = query_of(words).terms
    return len(terms) if words.isascii() else (len(terms) + 1) // 2


def starts_topic(text: str, recent: list[str]) -> bool:
    """Whether it says so, or says enough to stand alone and shares no word with the recent messages."""
    if _NEW_TOPIC.search(fold(text[:200])):
        return True
    question = read_question(text)
    if question.leans or question.looks_back or question.size < 3 or not recent:
        return False
    if recent[-1].rstrip().endswith(("?", "？")) and not question.asks:
        return False  # an answer need share nothing with its question
    return set(analyse(recent).terms.tolist()).isdisjoint(query_of(question.words).terms)
