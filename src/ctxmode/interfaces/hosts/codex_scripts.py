"""Whether a call made by a Codex model's own JavaScript may be answered with a slice.

There a hook can replace a result only by rejecting the call's promise, with the slice as the reason. That
changes nothing but what is printed when the call is in the script's last `await`, and the rest only prints.
"""

import re

_QUOTED = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\'|`(?:[^`\\$]|\\.|\$(?!\{))*+`|//[^\n]*', re.DOTALL
)
_CALL = r"tools\.\w+\([^()]*\)"
_AWAITED = re.compile(rf"await(?:(?P<alone>{_CALL})|Promise\.allSettled\(\[(?:{_CALL},?)+\]\))")
_PRINTED_AT_ONCE = re.compile(r"text\((?:JSON\.stringify)?\(?$")
_NAMED = re.compile(r"(?:const|let|var)(\w+)=$")
_BRANCHING = re.compile(r"\b(?:for|while|do|if|try|function)\b|=>")
_CALLED = re.compile(r"(\w+)\(")
_TOOL = re.compile(r"tools\.\w+")
_PRINTING = {"allSettled", "text", "stringify", "forEach", "entries", "for", "if"}


def only_prints(script: str, marks: list[str]) -> bool:
    """Whether the call that one of these texts is part of is made last, and its result is only printed."""
    code = _QUOTED.sub(lambda quoted: " " * len(quoted[0]), script)
    if (start := code.rfind("await")) < 0 or _BRANCHING.search(code, 0, start):
        return False
    if any(mark in script[:start] for mark in marks) or not any(mark in script[start:] for mark in marks):
        return False
    before, after = ("".join(part.split()) for part in (code[:start], code[start:]))
    if not (awaited := _AWAITED.match(after)):
        return False
    rest = after[awaited.end() :]
    called = set(_CALLED.findall(_TOOL.sub("", code[start:])))
    # What an earlier call returned would go unprinted too.
    if called - _PRINTING or re.search(r"\.output[.\[]|tools", rest) or "=await" in before:
        return False
    if _PRINTED_AT_ONCE.search(before):
        return bool(re.fullmatch(r"\)+(?:\.output\))?;?", rest))
    if not (named := _NAMED.search(before)):
        return False
    if awaited["alone"]:
        return bool(re.search(rf"text\((?:JSON\.stringify\()?{named[1]}(?:\.output)?\)", rest))
    # A rejected call has a reason, and no value.
    return "text" in rest and (".reason" in rest or not re.search(r"value|status", rest))
