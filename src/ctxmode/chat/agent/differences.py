"""Shows a repeated read or run as what differs from the earlier one."""

from ctxmode.chat.agent.trimming import without_number

_CONTEXT = 2  # lines that stay at each end of an unchanged run
_SHORTEST_RUN = 10


def difference(text: str, earlier: str) -> str:
    """The text with a marker in place of each long run of lines that the earlier text has too."""
    lines = text.split("\n")
    new = [without_number(line) for line in lines]
    old = [without_number(line) for line in earlier.split("\n")]
    starts: dict[tuple[str, ...], int] = {}
    for start in range(len(old) - _SHORTEST_RUN + 1):
        starts.setdefault(tuple(old[start : start + _SHORTEST_RUN]), start)

    shown = []
    at = 0
    old_at = 0  # runs are taken in order, so that lines which moved are not called unchanged
    while at < len(new):
        opening = new[at : at + _SHORTEST_RUN]
        is_next = len(opening) == _SHORTEST_RUN and old[old_at : old_at + _SHORTEST_RUN] == opening
        start = old_at if is_next else starts.get(tuple(opening), -1)
        if start < old_at:
            shown.append(lines[at])
            at += 1
            continue
        length = _SHORTEST_RUN
        while (
            at + length < len(new) and start + length < len(old) and new[at + length] == old[start + length]
        ):
            length += 1
        run = lines[at : at + length]
        shown += [*run[:_CONTEXT], f"[… {length - 2 * _CONTEXT} lines as before]", *run[-_CONTEXT:]]
        at += length
        old_at = start + length
    return "\n".join(shown)
