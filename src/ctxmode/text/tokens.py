"""The one token counter: o200k, offline."""

import sys
from functools import cache
from typing import Any

from ctxmode.text.decoding import valid

_LONGEST_TOKEN = 128  # characters


@cache
def _tokenizer() -> Any:
    if sys.version_info >= (3, 14):
        return _import_alone("bpe_openai", "_bindings").tokenizer_for_encoding("o200k_base")
    else:
        from rs_bpe.bpe import openai

        return openai.o200k_base()


def _import_alone(package: str, module: str) -> Any:
    """A module without its package, which would spend ten times as long on vocabularies of its own."""
    from importlib.machinery import PathFinder
    from importlib.util import find_spec, module_from_spec

    name = f"{package}.{module}"
    if name not in sys.modules:
        parent = find_spec(package)
        spec = PathFinder.find_spec(name, parent.submodule_search_locations) if parent else None
        if not (spec and spec.loader):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        loaded = module_from_spec(spec)
        spec.loader.exec_module(loaded)
        sys.modules[name] = loaded
    return sys.modules[name]


def count_tokens(text: str) -> int:
    """The text's tokens in o200k."""
    try:
        return int(_tokenizer().count(text))
    except UnicodeEncodeError:
        return int(_tokenizer().count(valid(text)))


def count_within(text: str, budget: int) -> int | None:
    """The text's tokens, or None when they exceed the budget. It costs no more than the budget does."""
    if budget < 0 or len(text) > budget * _LONGEST_TOKEN:
        return None
    try:
        count: int | None = _tokenizer().count_till_limit(text, budget)
    except UnicodeEncodeError:
        count = _tokenizer().count_till_limit(valid(text), budget)
    return count


def fitting_length(text: str, budget: int) -> int:
    """How many characters from the start of the text fit the budget."""
    low = 0
    high = min(len(text), max(budget, 0) * _LONGEST_TOKEN)
    while low < high:
        middle = (low + high + 1) // 2
        if count_within(text[:middle], budget) is None:
            high = middle - 1
        else:
            low = middle
    return low
