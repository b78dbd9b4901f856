"""How one element differs from another: a state from the default, a repeat, or a later version."""

from collections import Counter
from collections.abc import Iterator

from ctxmode.modes.selection.readers.element import Difference, Element

PRESENCE = "element"
"""The property of a child that only one side has."""
PLACE_AND_WORDS = frozenset({"name", "text", "position", "size"})
_MOST_QUOTED = 200


def differences(before: Element, after: Element) -> Iterator[Difference]:
    """Lazily, the element's own first. A descendant goes by its name, or by its path if others share that."""
    names: Counter[str] = Counter()

    def compare(old: Element, new: Element, path: str) -> Iterator[Difference]:
        label = path if names[old.name] > 1 or not path else old.name
        yield from _own(old, new, label)
        if (old.hidden and new.hidden and path) or old.type == new.type == "shape":
            return
        if old.children and not names:
            names.update(element.name for child in before.children for element in child.walk())
        for step, was, now in _paired(old.children, new.children):
            inner = f"{path}/{step}" if path else step
            if was and now:
                yield from compare(was, now, inner)
            elif now:
                yield Difference(PRESENCE, None, _summary(now), inner)
            elif was:
                yield Difference(PRESENCE, was.type, None, inner)

    return compare(before, after, "")


def _own(old: Element, new: Element, label: str) -> Iterator[Difference]:
    if old.name != new.name:
        yield Difference("name", old.name, new.name, label)
    if old.text != new.text:
        yield Difference("text", old.text, new.text, label, new.tokens.get("text", ()))
    if old.hidden != new.hidden:
        yield Difference("visible", str(new.hidden).lower(), str(old.hidden).lower(), label)
    if old.hidden and new.hidden and label:
        return
    if old.box and new.box and old.box != new.box:
        if old.box.position != new.box.position:
            yield Difference("position", old.box.position, new.box.position, label)
        if old.box.size != new.box.size:
            yield Difference("size", old.box.size, new.box.size, label)
    was, now = old.properties, new.properties
    if was != now or old.tokens != new.tokens:
        for name in {**was, **now}:
            if was.get(name) != now.get(name) or old.tokens.get(name) != new.tokens.get(name):
                yield Difference(name, was.get(name), now.get(name), label, new.tokens.get(name, ()))
    if old.type != new.type:
        yield Difference("type", old.type, new.type, label)


def _paired(old: list[Element], new: list[Element]) -> Iterator[tuple[str, Element | None, Element | None]]:
    """Match children by id, then by name in order, then by place if they are of one type."""
    free = {element.id: element for element in new}
    matches = [free.pop(element.id, None) for element in old]
    by_name: dict[str, list[str]] = {}
    for element in reversed(free.values()):
        by_name.setdefault(element.name, []).append(element.id)
    for at, element in enumerate(old):
        if not matches[at] and by_name.get(element.name):
            matches[at] = free.pop(by_name[element.name].pop())
    seen: Counter[str] = Counter()
    for at, (element, match) in enumerate(zip(old, matches, strict=True)):
        if not match and at < len(new) and new[at].type == element.type:
            match = free.pop(new[at].id, None)
        seen[element.name] += 1
        yield element.name + (f"[{seen[element.name]}]" if seen[element.name] > 1 else ""), element, match
    for element in free.values():
        yield element.name, None, element


def _summary(element: Element) -> str:
    words = " ".join(part.text for part in element.walk() if part.text)[:_MOST_QUOTED]
    place = f"{element.box.position} {element.box.size}" if element.box else ""
    own = " ".join(f"{name}={value}" for name, value in element.style.items())
    return " ".join(filter(None, (element.type, words and f"“{words}”", place, own)))
