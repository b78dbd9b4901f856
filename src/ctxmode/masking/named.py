"""Finds the secrets that names point to: the value after a name, or the column below it."""

from ctxmode.masking.assignments import Span, assigned_secret
from ctxmode.masking.names import Secrecy, secrecy_of
from ctxmode.text.regexes import lazy_regex

# Quick tests that spare most names a closer look.
_LONG_VALUE_FOLLOWS = lazy_regex(
    r"(?:\W{1,40}value)?(?:: \w+ =| is)?\W{1,40}+"  # a sign
    r"(?=[^\s(]{10})[^\s\d]{0,60}+[\d=]"  # ten characters, and a digit or base64's padding
)
_CELL_ENDS = lazy_regex(r"""(?: ?[(（][^()\n]{1,20}[)）])?["`*\]]{0,2}(?: ?[,，;|│\t)\r\n]|  |\\[nrt])""")
_BEFORE_CELL = (",", ";", "\t", "| ", ',"')


def named_secrets(text: str, names: list[Span]) -> tuple[list[Span], int]:
    """The secrets of these names, which are in the text's order; and where the last table ends."""
    spans = []
    value_end = 0
    table_end = 0
    for start, end in names:
        secrecy = secrecy_of(text[start:end])
        if not secrecy or end <= value_end:
            continue
        is_ambiguous = secrecy is Secrecy.IF_RANDOM

        may_head_column = not is_ambiguous or text.endswith(_BEFORE_CELL, 0, start)
        if may_head_column and start >= table_end and _CELL_ENDS.match(text, end):
            from ctxmode.masking.tables import column_secrets  # a hook loads only what it uses

            cells, table_end = column_secrets(text, start)
            spans += cells

        if is_ambiguous and not _LONG_VALUE_FOLLOWS.match(text, end):
            continue
        value = assigned_secret(text, (start, end), secrecy)
        if value:
            value_end = value[1]
            spans.append(value)
    return spans, table_end
