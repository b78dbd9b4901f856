"""The titles that a script prints before each of its items, such as `===== NAME`."""

from bisect import bisect_right
from collections import defaultdict

from ctxmode.readers.findings.scanning import Lines, verbose

_FEWEST = 3  # of one style
_TITLE = verbose(
    r"""
    (?P<style> ={2,}>? | -{3,}>? | \#{2,} | \*{3,} | >{3,} ) \ +
    (?! (?:RUN|CONT|PAUSE|NAME|PASS|FAIL|SKIP)\b ) [^-=\s]
    """
)
_TITLE_START = verbose(r"\n [=#*>-]{2}")


class Headings:
    """Each style of title that is used for several different items."""

    def __init__(self, lines: Lines) -> None:
        styles = defaultdict(list)
        for number in [1, *lines.holding(_TITLE_START)]:
            match = _TITLE.match(lines[number])
            if match:
                styles[match["style"]].append(number)
        self._styles = [
            numbers for numbers in styles.values() if len({lines[number] for number in numbers}) >= _FEWEST
        ]
        self._start = lines.nearest(0, 1)

    def needed(self, shown: list[int]) -> dict[int, int]:
        """The title of each of these lines that would be misread without it.

        That is so where the whole output is a list of titled items, or where another item's title is shown.
        """
        titles: dict[int, int] = {}
        for numbers in self._styles:
            is_title = set(numbers)
            is_needed = numbers[0] == self._start
            for line in sorted(shown):
                if line in is_title:
                    is_needed = True
                elif is_needed and line > numbers[0]:
                    title = numbers[bisect_right(numbers, line) - 1]
                    titles[line] = max(title, titles.get(line, 0))
        return titles
