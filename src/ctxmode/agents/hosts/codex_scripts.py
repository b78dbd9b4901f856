"""Whether a call made by a Codex model's own JavaScript may be answered with a slice.

There a hook can replace a result only by rejecting the call's promise, with the slice as the reason. That
changes nothing but what is printed when the call is in the script's last `await`, and the rest only prints.
Only known ways of printing pass: a script that does anything else gets the whole result.
"""

import re

_QUOTED = r"""(?s:"(?>(?:[^"\\]++|\\.)*)"|'(?>(?:[^'\\]++|\\.)*)'|`(?>(?:[^`\\]++|\\.)*)`|/\*.*?\*/)|//.*"""
_CALL = r"tools\.\w+\([^()+$]*\)"  # with its arguments written out
_PRINT = r"text\((?:JSON\.stringify\()?"
_NAMED = r"(?:const|let|var) (?P<name>\w+)="
# Before the last call: calls that are printed or dropped, headings, and named strings. No result is held.
_EARLIER = rf"(?:(?:(?:{_PRINT}\(?)?await {_CALL}(?>(?:\)|\.output)*)|text\(\)|const \w+=(?=;));?)*"
_PRINTED_AT_ONCE = rf"{_EARLIER}{_PRINT}\(?await {_CALL}(?>(?:\)|\.output)+);?"
_ALONE = rf"{_EARLIER}{_NAMED}await {_CALL};?(?P<rest>.*)"
_SETTLED = rf"{_EARLIER}{_NAMED}await Promise\.allSettled\(\[(?:{_CALL},?)+\]\);?(?P<rest>.*)"
_PRINTING = {"text", "if", "for", ".stringify", ".forEach", ".entries"}
_FIELDS = {".output", ".exit_code", ".session_id", ".status", ".value", ".reason"}


def only_prints(script: str, marks: list[str]) -> bool:
    """Whether the call that holds one of these texts is made last, and its result is only printed."""
    awaits = [found.start() for found in re.finditer(rf"{_QUOTED}|await\b", script) if found[0] == "await"]
    places = [at for mark in marks if (at := script.find(mark)) >= 0]
    if not (awaits and places) or min(places) < awaits[-1]:
        return False
    code = _code(script)
    if found := re.fullmatch(_ALONE, code):  # a rejection ends the script, so it must print it all anyway
        unconditional = re.split(r"\bif\(|\?|&&|\|\|", found["rest"])[0]
        is_shown = re.search(rf"\b{_PRINT}{found['name']}(?:\.output)?[),]", unconditional)
        return bool(is_shown) and _computes_nothing(found["rest"])
    if found := re.fullmatch(_SETTLED, code):
        rest = found["rest"].replace(f"<{found['name']}.length;", ";")  # a loop's end
        return _shows_a_rejection(rest, found["name"]) and _computes_nothing(rest)
    return bool(re.fullmatch(_PRINTED_AT_ONCE, code))


def _code(script: str) -> str:
    """Without comments, the text of strings, and spaces other than those between words."""

    def placeholders(quoted: re.Match[str]) -> str:
        return "".join(re.findall(r"\$\{[^}]*\}?", quoted[0])) if quoted[0].startswith("`") else ""

    words = " ".join(re.sub(_QUOTED, placeholders, script).split())
    return re.sub(r"(?<!\w) | (?!\w)", "", words)


def _computes_nothing(code: str) -> bool:
    calls_and_fields = re.findall(r"(?<!\.)\.\w+|\w+(?=\()", code)
    is_indexed = re.search(r"\[(?![\w,]+\])|output\[|output[=!<>]", code)
    return _PRINTING.union(_FIELDS).issuperset(calls_and_fields) and not is_indexed


def _shows_a_rejection(code: str, name: str) -> bool:
    """A rejected call has a `reason`, and no `value` to look into."""
    words = set(re.findall(r"\w+", code))
    if "value." in code:
        return {"text", name, "status", "reason"} <= words
    return {"text", name} <= words and ("reason" in words or words.isdisjoint({"value", "status"}))
