"""Cache breakpoints. They belong to one request, so they leave the history and are placed in each window."""

from itertools import groupby

from ctxmode.chat.formats.messages import Json, as_blocks

_ANTHROPIC_KEY = "cache_control"  # Qwen's too
_OPENAI_KEY = "prompt_cache_breakpoint"
BREAKPOINT_KEYS = (_ANTHROPIC_KEY, _OPENAI_KEY)

_MOST_BREAKPOINTS = 4  # in a request, the app's own included
_MOST_PLACED = 3
_LOOK_BACK_BLOCKS = 20
_SYSTEM_ROLES = ("system", "developer")  # these keep their own
_OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output")
_MARKABLE_BLOCKS = (
    *("text", "image", "document", "tool_use", "tool_result"),
    *("image_url", "file", "input_text", "input_image", "input_file"),
)

Place = tuple[Json, str]
"""A message or a request, and the key of its content."""


def breakpoints_in(value: object) -> list[Json]:
    """The breakpoints of a `system`, or of a list of tools, messages or blocks."""
    if not isinstance(value, list):
        return []
    found = []
    for item in value:
        if isinstance(item, dict):
            found += breakpoints_in(item.get("content") or item.get("output"))
            found += [item[key] for key in BREAKPOINT_KEYS if isinstance(item.get(key), dict)]
    return found


def without_breakpoints(raw: Json) -> Json:
    """A copy of a message, a block or a tool, with none at any depth."""
    plain = {key: value for key, value in raw.items() if key not in BREAKPOINT_KEYS}
    for key in ("content", "output"):
        blocks = plain.get(key)
        if isinstance(blocks, list):
            plain[key] = [without_breakpoints(b) if isinstance(b, dict) else b for b in blocks]
    return plain


def place_breakpoints(
    request: Json,
    format: str,
    marker: Json,
    *,
    taken: int,
    is_last_repeated: bool,
    requests_since_edge: int = 0,
) -> None:
    """Mark where the next request will repeat this one, where this repeats the last, and the system's end.

    The second is needed because a provider looks back from a breakpoint 20 blocks at most.

    Args:
        request: A written window, which is changed in place.
        format: Its format.
        marker: A breakpoint's value.
        taken: How many the app has put on its tools.
        is_last_repeated: Whether the next request will repeat the last message as it is.
        requests_since_edge: Which earlier request's end to mark too, as the history will change after it.
    """
    messages = request.get("messages") or request.get("input", [])
    system_messages = [message for message in messages if message.get("role") in _SYSTEM_ROLES]
    on_system = breakpoints_in(request.get("system"))
    free = _MOST_BREAKPOINTS - taken - len(on_system) - len(breakpoints_in(system_messages))

    latest = -1 if is_last_repeated else -2
    if format == "anthropic":
        # A system message takes none: one with `clear_at` would be refused.
        turns = [message for message in messages if message["role"] != "system"]
        ends = [(message, "content") for message in turns[::-2]]
        places = [(message, "content") for message in turns[latest::-2][: _MOST_PLACED - 1]]
        if not on_system:
            places.append((request, "system"))
    else:
        ends = _ends_of_inputs(messages)[::-1]
        places = ends[-latest - 1 :][:_MOST_PLACED]
    if 1 < requests_since_edge < len(ends):
        # With few breakpoints free, the edge comes before the last request's end while that is in reach.
        is_in_reach = _blocks_since(ends[1][0], messages) < _LOOK_BACK_BLOCKS
        places.insert(1 if is_in_reach else 2, ends[requests_since_edge])

    places = [(holder, key) for holder, key in places if holder.get(key)]
    for place in places[: max(free, 0)]:
        _mark(place, marker, "input_text" if format == "responses" else "text")


def _blocks_since(earlier: Json, messages: list[Json]) -> int:
    blocks = 0
    for message in reversed(messages):
        if message is earlier:
            break
        content = message.get("content")
        blocks += len(content) if isinstance(content, list) else 1
    return blocks


def _ends_of_inputs(messages: list[Json]) -> list[Place]:
    """Where this request ends, and where each of those before it did."""
    places = []
    for is_input, run in groupby(messages, _is_input):
        if is_input:
            last = list(run)[-1]
            places.append((last, "output" if "output" in last else "content"))
    return places


def _is_input(item: Json) -> bool:
    return item.get("role") in ("user", "tool") or item.get("type") in _OUTPUT_ITEMS


def _mark(place: Place, marker: Json, text_type: str) -> None:
    holder, key = place
    if not isinstance(holder[key], str | list):
        return  # a screenshot, say
    holder[key] = as_blocks(holder[key], text_type)
    for block in reversed(holder[key]):
        if isinstance(block, dict) and block.get("type") in _MARKABLE_BLOCKS:
            block[_OPENAI_KEY if "mode" in marker else _ANTHROPIC_KEY] = dict(marker)
            return
