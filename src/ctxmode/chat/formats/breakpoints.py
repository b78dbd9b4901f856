"""Cache breakpoints. They belong to one request, so they leave the history and are placed in each window."""

from itertools import groupby

from ctxmode.chat.formats.messages import Json, as_blocks

KEYS = _KEY, _OPENAI_KEY = "cache_control", "prompt_cache_breakpoint"  # the first is Anthropic's and Qwen's
_MOST = 4
_SYSTEM = "system", "developer"  # these keep their own
_HOLDERS = "content", "output"
_OUTPUTS = "function_call_output", "custom_tool_call_output"
_MARKABLE = (
    *("text", "image", "document", "tool_use", "tool_result"),
    *("image_url", "file", "input_text", "input_image", "input_file"),
)


def breakpoints_in(value: object) -> list[Json]:
    """The breakpoints of a `system`, or of a list of tools, messages or blocks."""
    found = []
    for one in value if isinstance(value, list) else ():
        if isinstance(one, dict):
            found += breakpoints_in(one.get("content") or one.get("output"))
            found += [one[key] for key in KEYS if isinstance(one.get(key), dict)]
    return found


def without_breakpoints(raw: Json) -> Json:
    plain = {key: value for key, value in raw.items() if key not in KEYS}
    for key in _HOLDERS:
        if isinstance(blocks := plain.get(key), list):
            plain[key] = [without_breakpoints(one) if isinstance(one, dict) else one for one in blocks]
    return plain


def place_breakpoints(
    request: Json, format: str, marker: Json, taken: int, *, is_last_repeated: bool
) -> None:
    """Mark where the next request will repeat this one, where this repeats the last, and the system's end.

    The second is needed because a provider looks back from a breakpoint 20 blocks at most.
    """
    messages, own = request.get("messages") or request.get("input", []), breakpoints_in(request.get("system"))
    if format == "anthropic":
        places = [(one, "content") for one in messages[-1 if is_last_repeated else -2 :: -2][:2]]
        places += [(request, "system")] if not own else []
    else:
        ends = [list(run)[-1] for is_input, run in groupby(messages, _is_input) if is_input]
        ends = ends[-1 if is_last_repeated else -2 :: -1][:3]  # of this request and of those before it
        places = [(one, "output" if "output" in one else "content") for one in ends]
    taken += len(own) + len(breakpoints_in([one for one in messages if one.get("role") in _SYSTEM]))
    for holder, key in [(holder, key) for holder, key in places if holder.get(key)][: max(_MOST - taken, 0)]:
        if not isinstance(holder[key], str | list):
            continue  # a screenshot, say
        holder[key] = as_blocks(holder[key], "input_text" if format == "responses" else "text")
        if markable := [one for one in holder[key] if isinstance(one, dict) and one.get("type") in _MARKABLE]:
            markable[-1][_OPENAI_KEY if "mode" in marker else _KEY] = dict(marker)


def _is_input(item: Json) -> bool:
    return item.get("role") in ("user", "tool") or item.get("type") in _OUTPUTS
