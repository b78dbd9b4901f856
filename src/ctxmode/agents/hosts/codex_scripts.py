"""Whether a call made by a Codex model's own JavaScript may be answered with a slice.

There a hook can replace a result only by rejecting the call's promise, with the slice as the reason. That
changes nothing but what is printed when the call is in the script's last `await`, and the rest only prints.
Only known ways of printing pass: a script that does anything else gets the whole result.
"""

import re

_STRING = "|".join(rf"{quote}(?>(?:[^{quote}\\]++|\\.)*){quote}" for quote in "\"'`")
_STRING_OR_COMMENT = rf"(?s:{_STRING}|/\*.*?\*/)|//.*"
_PLACEHOLDER = r"\$\{[^}]*\}?"

# These match a script's skeleton, which has no strings, comments or needless spaces.
_CALL = r"tools\.\w+\([^()+$]*\)"  # with its arguments written out
_PRINT_START = r"text\((?:JSON\.stringify\()?"
_CLOSING = r"(?:\)|\.output)"
_DECLARATION = r"(?:const|let|var) (?P<name>\w+)="
_CALL_PRINTED_OR_DROPPED = rf"(?:{_PRINT_START}\(?)?await {_CALL}(?>{_CLOSING}*)"
_HEADING = r"text\(\)"
_NAMED_STRING = r"const \w+=(?=;)"
_PRELUDE = rf"(?:(?:{_CALL_PRINTED_OR_DROPPED}|{_HEADING}|{_NAMED_STRING});?)*"  # it holds no result

# The three ways in which a script may make its last call.
_PRINTED_AT_ONCE = rf"{_PRELUDE}{_PRINT_START}\(?await {_CALL}(?>{_CLOSING}+);?"
_AWAITED_ALONE = rf"{_PRELUDE}{_DECLARATION}await {_CALL};?(?P<rest>.*)"
_ALL_SETTLED = rf"{_PRELUDE}{_DECLARATION}await Promise\.allSettled\(\[(?:{_CALL},?)+\]\);?(?P<rest>.*)"

_CONDITION = r"\bif\(|\?|&&|\|\|"
_FIELD_OR_FUNCTION = r"(?<!\.)\.\w+|\w+(?=\()"
_LOOKS_INTO_RESULT = r"\[(?![\w,]+\])|output\[|output[=!<>]"
_PRINTING_WORDS = {"text", "if", "for", ".stringify", ".forEach", ".entries"}
_RESULT_FIELDS = {".output", ".exit_code", ".session_id", ".status", ".value", ".reason"}


def only_prints(script: str, spellings: list[str]) -> bool:
    """Whether the call that holds one of these texts is made last, and its result is only printed."""
    if not _is_in_last_await(script, spellings):
        return False
    code = _skeleton(script)
    alone = re.fullmatch(_AWAITED_ALONE, code)
    if alone:  # a rejection ends the script, so it must print it all anyway
        return _always_prints(alone["rest"], alone["name"]) and _computes_nothing(alone["rest"])
    settled = re.fullmatch(_ALL_SETTLED, code)
    if settled:
        loop_end = f"<{settled['name']}.length;"
        rest = settled["rest"].replace(loop_end, ";")
        return _prints_a_rejection(rest, settled["name"]) and _computes_nothing(rest)
    return bool(re.fullmatch(_PRINTED_AT_ONCE, code))


def _is_in_last_await(script: str, spellings: list[str]) -> bool:
    tokens = re.finditer(rf"{_STRING_OR_COMMENT}|await\b", script)
    awaits = [token.start() for token in tokens if token[0] == "await"]
    mentions = [script.find(spelling) for spelling in spellings if spelling in script]
    return bool(awaits and mentions) and min(mentions) >= awaits[-1]


def _skeleton(script: str) -> str:
    """Without comments, the text of strings, and spaces other than those between words."""

    def code_inside(token: re.Match[str]) -> str:
        is_template = token[0].startswith("`")
        return "".join(re.findall(_PLACEHOLDER, token[0])) if is_template else ""

    words = re.sub(_STRING_OR_COMMENT, code_inside, script).split()
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(words))


def _always_prints(code: str, name: str) -> bool:
    unconditional = re.split(_CONDITION, code)[0]
    return bool(re.search(rf"\b{_PRINT_START}{name}(?:\.output)?[),]", unconditional))


def _computes_nothing(code: str) -> bool:
    used = set(re.findall(_FIELD_OR_FUNCTION, code))
    return used <= _PRINTING_WORDS | _RESULT_FIELDS and not re.search(_LOOKS_INTO_RESULT, code)


def _prints_a_rejection(code: str, name: str) -> bool:
    """A rejected call has a `reason`, and no `value` to look into."""
    words = set(re.findall(r"\w+", code))
    if not {"text", name} <= words:
        return False
    if "value." in code:
        return {"status", "reason"} <= words
    return "reason" in words or words.isdisjoint({"value", "status"})
