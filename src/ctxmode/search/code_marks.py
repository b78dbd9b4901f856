"""What the index notes of a file's passages, beside their words, so that code can be ranked as code.

A mark is a filter term that no caller can spell. Those of a whole file stand on its first passage.
"""

import re
from enum import StrEnum
from pathlib import PurePosixPath

from ctxmode.ranking.postings import filter_term
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.terms import analyse_question, fold
from ctxmode.types import Metadata, Unit


class Role(StrEnum):
    """What a file is to its project."""

    SOURCE = "source"
    TEST = "test"
    EXAMPLE = "example"
    OTHER = "other"


_TEST_PATH = lazy_regex(
    r"""
      (?i: (?:^|[/_.-]) (?:tests?|specs?|testdata|e2e|mocks?|fixtures?|conftest) (?:$|[/_.-]) )
    | (?:^|/) testing /
    | [a-z] (?:Tests?|Spec|IT) (?:\.\w+$|/)
    """,
    re.VERBOSE,
)
_EXAMPLE_PATH = lazy_regex(
    r"""(?ix)
      (?:^|/) _* (?:examples?|samples?|demos?|docs?|website|www|bench(?:es|marks?)?|sandbox|playground) /
    | (?:^|/) (?:scripts|vendor|third_party|dist|generated|\.[^/]+) /
    | \.(?:min\.js|d\.[cm]?ts|pb\.go)$ | _pb2\.py$
    """
)
_TITLE_STEP = lazy_regex(r" > |\.|::")
_NOT_A_LETTER = lazy_regex(r"[\W_]+")
_BETWEEN_WORDS = lazy_regex(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]")
_START_LETTERS = 4
_NAMED_BY_FOLDER = frozenset({"index", "mod", "__init__", "main", "lib"})


def mark(kind: str, value: object = "") -> int:
    return filter_term(f"\0{kind}", str(value))


START = mark("start")
"""On the first passage of every source."""


def name_mark(name: str) -> int:
    """On the passages of the definition or section with this name, however it is cased and spaced."""
    return mark("named", _NOT_A_LETTER.sub("", fold(name)))


def marks_of(metadata: Metadata, unit: Unit, *, is_first: bool) -> list[int]:
    """A passage's marks."""
    marks = [START] if is_first else []
    if not metadata.origin.startswith("file:"):
        return marks
    if unit.title and metadata.kind == "code":
        marks.append(name_mark(_TITLE_STEP.split(unit.title)[-1]))
    elif unit.title:
        marks += map(name_mark, unit.title.split(" > "))
    if is_first:
        marks += _file_marks(metadata)
    return marks


def stem_of(path: str) -> str:
    """What a file is called where it is used: its name, or its folder's for one such as `index.ts`."""
    file = PurePosixPath(path)
    stem = file.name.lstrip(".").partition(".")[0]
    return file.parent.name if stem in _NAMED_BY_FOLDER and file.parent.name else stem


def role_of_code(path: str) -> Role:
    if _TEST_PATH.search(path):
        return Role.TEST
    return Role.EXAMPLE if _EXAMPLE_PATH.search(path) else Role.SOURCE


def word_starts(text: str) -> list[str]:
    """How each word of a name or question starts, so that `config` meets `configuration`."""
    return list(dict.fromkeys(word[:_START_LETTERS] for word in _spaced(text).lower().split()))


def _file_marks(metadata: Metadata) -> list[int]:
    stem = stem_of(metadata.name)
    terms = analyse_question(_spaced(stem)).terms

    return [
        mark("role", role_of_code(metadata.name) if metadata.kind == "code" else Role.OTHER),
        mark("name length", len(terms)),
        *(mark("name", term) for term in terms),
        *(mark("name start", start) for start in word_starts(stem)),
    ]


def _spaced(name: str) -> str:
    return _BETWEEN_WORDS.sub(" ", name)
