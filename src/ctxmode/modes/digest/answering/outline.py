"""What a source has to ask about, for when a question finds little."""

from collections import Counter

from ctxmode.modes.digest.answering.clues import VAGUE
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import parse
from ctxmode.readers.chunks import shortened
from ctxmode.readers.reading import DATA
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Unit

_SAMPLED = 300  # units
_LONGEST_NAME = 40  # characters
_LONGEST_READ = 1000
_FEWEST_TITLES = 3
_LEAST_TOKENS = 20
_WORD = lazy_regex(r"(?<![\w/.-])[A-Za-z][A-Za-z_-]{3,30}(?![\w/])|[\u3400-\u9fff]{2,8}")


def outline(plan: Plan, format: str, budget: int) -> str:
    """One line within the budget: the schema, the main headings or symbols, or else the words that recur."""
    if budget < _LEAST_TOKENS:
        return ""
    if format in (*DATA, "table"):
        return f"\n[outline: {', '.join(_fitting(plan.summary.split(', '), budget))}]"
    units = [plan.units[index] for index in best_first(plan.scores)[:_SAMPLED]]
    lines_by_name: dict[str, int] = {}
    for unit in units:
        if unit.title:
            lines_by_name.setdefault(shortened(unit.title.rpartition(" > ")[2], _LONGEST_NAME), unit.first)
    if len(lines_by_name) < _FEWEST_TITLES:
        words = _recurring_words(units)
        return f"\n[outline, by word: {', '.join(_fitting(words, budget))}]" if words else ""
    entries = {f"{line} {name}": line for name, line in lines_by_name.items()}
    shown = sorted(_fitting(list(entries), budget), key=entries.__getitem__)
    if len(shown) < len(entries):
        shown.append("…")
    return f"\n[outline, by line: {', '.join(shown)}]"


def _recurring_words(units: list[Unit]) -> list[str]:
    counts: Counter[str] = Counter()
    for unit in units:
        counts.update(dict.fromkeys(_WORD.findall(unit.text[:_LONGEST_READ]), 1))
    common = [word for word, _ in counts.most_common(_SAMPLED)]
    return parse(" ".join(word for word in common if word.lower() not in VAGUE)).telling_words or common


def _fitting(entries: list[str], budget: int) -> list[str]:
    budget -= _LEAST_TOKENS // 2  # for the words around them
    shown = []
    for entry in entries:
        budget -= count_tokens(f", {entry}")
        if budget < 0:
            break
        shown.append(entry)
    return shown
