"""Cache breakpoints. They belong to one request, so they leave the history and are placed in each window."""

from ctxmode.chat.formats.messages import Json

KEYS = "cache_control", "prompt_cache_breakpoint"  # Anthropic's and Qwen's; OpenAI's
_MOST = 4
_SYSTEM = "system", "developer"  # these keep their own
_HOLDERS = "content", "output"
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
        is_input = [*map(_is_input, messages), False]
        ends = [one for at, one in enumerate(messages) if is_input[at] and not is_input[at + 1]]
        ends = ends[-1 if is_last_repeated else -2 :: -1][:3]  # of this request and of those before it
        places = [(one, "output" if "output" in one else "content") for one in ends]
    left = (
        _MOST
        - taken
        - len(own)
        - len(breakpoints_in([one for one in messages if one.get("role") in _SYSTEM]))
    )
    for holder, key in [(holder, key) for holder, key in places if holder.get(key)][: max(left, 0)]:
        if isinstance(holder[key], str):
            holder[key] = [{"type": "input_text" if format == "responses" else "text", "text": holder[key]}]
        blocks = holder[key] if isinstance(holder[key], list) else ()
        for block in [one for one in blocks if isinstance(one, dict) and one.get("type") in _MARKABLE][-1:]:
            block[KEYS["mode" in marker]] = dict(marker)


def _is_input(item: Json) -> bool:
    return item.get("role") in ("user", "tool") or item.get("type") in (
        "function_call_output",
        "custom_tool_call_output",
    )
