"""A script's globs and regular expressions, compiled so that none can run away."""

import re
from math import prod
from typing import Any

from ctxmode.errors import BadInput, TooLarge

MATCH_SECONDS = 3
_MOST_REPEATS = 1_000_000
_GROUP_REPEAT = re.compile(r"\)[?+]?\{(?P<count>\d{1,12})")
_OTHER_REPEAT = re.compile(r"[^)]\{(?P<count>\d{1,12})")


class Glob:
    """A glob such as "*.h", "src/**/*.{ts,tsx}" or "!*.md"."""

    def __init__(self, glob: str) -> None:
        import regex
        from wcmatch import glob as wcglob

        self._is_negated = glob.startswith("!")
        wanted = glob.removeprefix("!").removeprefix("./")
        forms = [wanted, wcglob.escape(wanted)]  # a name such as [id].tsx also stands for itself
        if wanted.endswith("/"):
            forms.append(f"{wanted}**")
        flags = wcglob.GLOBSTAR | wcglob.BRACE | wcglob.DOTGLOB | wcglob.MATCHBASE
        try:
            expressions, _ = wcglob.translate(forms, flags=flags)
            self._expression = regex.compile("|".join(expressions) or "^$")
        except Exception as error:  # its limit on braces has no public class
            raise BadInput(f"{glob!r:.80} is not a usable glob: {error}.") from None

    def matches(self, *names: str) -> bool:
        """Whether it takes a file that has all these names."""
        is_matched = any(self._expression.match(name, timeout=MATCH_SECONDS) for name in names)
        return is_matched != self._is_negated


def compile_expression(pattern: str, *, ignore_case: bool = False, literal: bool = False) -> Any:
    """A pattern of the `regex` package, whose searches take a time limit."""
    import regex

    if literal:
        pattern = regex.escape(pattern)
    else:
        _check_repeats(pattern)
    flags = regex.MULTILINE
    if ignore_case:
        flags |= regex.IGNORECASE
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError) as error:
        message = f"{pattern!r:.80} is not a regular expression: {error}. Or set literal: true."
        raise BadInput(message) from None


def _check_repeats(pattern: str) -> None:
    """Compiling unrolls counted repeats, and has no time limit."""
    of_groups = prod(int(count) or 1 for count in _GROUP_REPEAT.findall(pattern))
    largest_other = max(map(int, _OTHER_REPEAT.findall(pattern)), default=1)
    if of_groups * largest_other > _MOST_REPEATS:
        raise TooLarge(f"The pattern's counted repeats multiply to more than {_MOST_REPEATS:,}. Use * or +.")
